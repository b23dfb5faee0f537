"""Heads as files."""
