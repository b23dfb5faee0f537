"""The shape, and each photo's pose and expression, from the landmarks and the outline."""
