"""One texture from all the photos. `baking.py` runs the steps."""
