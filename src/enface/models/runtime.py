"""Running ONNX networks. On a CPU each call takes one thread; on a GPU the threads' calls are joined into batches."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

import numpy as np

from enface.errors import BadArgumentError, MissingDeviceError
from enface.support.arrays import Array
from enface.support.memory import memory_errors

PROVIDERS = {"cpu": "CPUExecutionProvider", "cuda": "CUDAExecutionProvider"}
NO_GPU = "no CUDA device can be used; install the `gpu` extra as docs/accuracy.md says"

Run = Callable[[Array], list[Array]]


def check_device(device: str) -> None:
    if not isinstance(device, str) or device not in PROVIDERS:
        raise BadArgumentError(f"the device must be one of {', '.join(PROVIDERS)}")
    if device != "cpu":
        import onnxruntime

        if PROVIDERS[device] not in onnxruntime.get_available_providers():
            raise MissingDeviceError(NO_GPU, "cpu")
        onnxruntime.preload_dlls()


class OnnxNetwork:
    """A network with one input, safe to call from several threads."""

    def __init__(self, content: bytes, device: str) -> None:
        import onnxruntime

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 4
        # TF32 would keep three digits, and move the scores.
        settings = {"use_tf32": 0, "cudnn_conv_algo_search": "HEURISTIC"} if device == "cuda" else {}
        with memory_errors():
            self._session: Any = onnxruntime.InferenceSession(content, options, [(PROVIDERS[device], settings)])
        if self._session.get_providers()[0] != PROVIDERS[device]:  # it falls back to the CPU without an error
            raise MissingDeviceError(NO_GPU, "cpu")
        source, *_ = ends = self._session.get_inputs() + self._session.get_outputs()
        # Some exports call the input's batch free, and keep it at 1 within.
        self._input_name, self._fixed_batch = source.name, any(each.shape[:1] == [1] for each in ends)
        self._run: Run = self._run_now if device == "cpu" else Batching(self._run_now)

    def __call__(self, batch: Array) -> list[Array]:
        return self._run(batch)

    def _run_now(self, batch: Array) -> list[Array]:
        inputs = batch[:, None] if self._fixed_batch else [batch]
        with memory_errors():
            parts: list[list[Array]] = [self._session.run(None, {self._input_name: part}) for part in inputs]
        return parts[0] if len(parts) == 1 else [np.concatenate(output) for output in zip(*parts, strict=True)]


class Batching:
    """Joins threads' calls into batches: whichever gets the device next runs all that are waiting."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._waiting: list[tuple[Array, Future[list[Array]]]] = []
        self._busy = threading.Lock()

    def __call__(self, batch: Array) -> list[Array]:
        answer: Future[list[Array]] = Future()
        self._waiting.append((batch, answer))
        with self._busy:
            if not answer.done():
                self._serve([self._waiting.pop(0) for _ in range(len(self._waiting))])
        return answer.result()

    def _serve(self, calls: list[tuple[Array, Future[list[Array]]]]) -> None:
        try:
            joined = np.concatenate([batch for batch, _ in calls])
            # cuDNN plans each convolution anew for each size of batch, so there are only a few sizes.
            padded = np.resize(joined, (1 << (len(joined) - 1).bit_length(), *joined.shape[1:]))
            outputs, start = self._run(padded), 0
        except Exception as error:
            for _, answer in calls:
                answer.set_exception(error)
            return
        for batch, answer in calls:
            answer.set_result([output[start : start + len(batch)] for output in outputs])
            start += len(batch)
