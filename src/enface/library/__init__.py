"""A pile of photos: grouping it by person, the index that remembers it, and sidecars."""
