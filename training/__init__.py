"""Scripts that compute the files in `enface/models/trained`. Not installed."""

import enface  # noqa: F401 - it turns ONNX Runtime's telemetry off, before any script imports that
