"""Training of the networks, which needs the `train` extra."""
