"""Frames -> tracks -> who is on screen, and when."""
