"""Model files: those fetched from their makers, and those that `training/` computes."""
