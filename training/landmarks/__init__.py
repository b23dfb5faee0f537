"""The wide-angle landmark network: `python -m training.landmarks DATA WORK`."""
