"""A photo library that remembers its faces, and what its user decided about them."""
