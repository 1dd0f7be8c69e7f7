"""Runs a graph over many inputs, and keeps its output files safe."""
