"""What the methods learn from the training people: `python -m training.recognition DATA OUTPUT STEP`."""
