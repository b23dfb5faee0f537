"""The scripts behind the figures in docs/. Not installed."""
