"""Faces -> templates -> scores -> a name or "unknown". docs/identify.md explains the steps."""
