"""Fitting, texturing, rendering and exporting heads: Faces -> Head -> view."""
