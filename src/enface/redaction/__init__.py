"""Copies of photos and video in which faces are hidden."""
