"""Benchmark protocols, their metrics and the report."""
