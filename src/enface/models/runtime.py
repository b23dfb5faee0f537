"""Running ONNX networks. Each call takes one thread, and batches of photos share out the cores."""

from pathlib import Path
from typing import Any

from enface.arrays import Array


class OnnxNetwork:
    """A network with one input, safe to call from several threads."""

    def __init__(self, path: Path) -> None:
        import onnxruntime

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 4
        self._session: Any = onnxruntime.InferenceSession(str(path), options, ["CPUExecutionProvider"])
        self.input: Any = self._session.get_inputs()[0]

    def __call__(self, batch: Array) -> list[Array]:
        outputs: list[Array] = self._session.run(None, {self.input.name: batch})
        return outputs
