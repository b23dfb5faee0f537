"""Running networks with LiteRT, which is the quicker runtime for the detectors and for 8-bit arithmetic."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from queue import Empty, SimpleQueue
from typing import Any

from enface.arrays import Array, Floats

_starting = threading.Lock()


def is_litert(content: bytes) -> bool:
    return content[4:8] == b"TFL3"


class LiteNetwork:
    """One network with one input. An interpreter serves one thread at a time, so idle ones are pooled."""

    def __init__(self, content: bytes) -> None:
        self._content = content
        self._idle: SimpleQueue[tuple[Any, int, list[int]]] = SimpleQueue()

    def __call__(self, picture: Array) -> list[Floats]:
        """Return the outputs for one picture (H, W, 3) of float32."""
        try:
            interpreter, entrance, exits = self._idle.get_nowait()
        except Empty:
            interpreter, entrance, exits = self._start()
        interpreter.set_tensor(entrance, picture[None])
        interpreter.invoke()
        outputs = [interpreter.get_tensor(index)[0] for index in exits]
        self._idle.put((interpreter, entrance, exits))
        return outputs

    def _start(self) -> tuple[Any, int, list[int]]:
        from ai_edge_litert.interpreter import Interpreter

        with _starting, _native_stderr_silenced():
            interpreter = Interpreter(model_content=self._content, num_threads=1)
            interpreter.allocate_tensors()
        exits = [output["index"] for output in interpreter.get_output_details()]
        return interpreter, interpreter.get_input_details()[0]["index"], exits


@contextmanager
def _native_stderr_silenced() -> Iterator[None]:
    """Discard what is written to the process's standard error meanwhile.

    LiteRT announces its delegate from C++, and has no setting to stop it.
    """
    saved, nowhere = os.dup(2), os.open(os.devnull, os.O_WRONLY)
    os.dup2(nowhere, 2)
    try:
        yield
    finally:
        os.dup2(saved, 2)
        os.close(saved)
        os.close(nowhere)
