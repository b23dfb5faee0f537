"""Faces -> templates -> scores -> a name or "unknown". docs/unknown.md explains the steps."""
