"""The detector of faces at any roll. training/README.md describes it."""
