"""The feature network, which reads the eyes, brows and lips in detail."""
