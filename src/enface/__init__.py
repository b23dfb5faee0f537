"""enface."""
