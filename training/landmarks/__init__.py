"""The wide-angle landmark network. training/README.md describes it."""
