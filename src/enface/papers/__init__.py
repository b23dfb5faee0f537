"""The two papers. Each has its settings, and modules that are named for its sections. docs/papers.md is the guide."""
