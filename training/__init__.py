"""Scripts that compute the files in `enface/models/trained`. Not installed."""
