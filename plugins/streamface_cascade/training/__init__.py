"""Trains cascades, and reruns the experiment of the combined model."""
