"""A network that turns an aligned face into an embedding: SFace, or a user's own ArcFace-style file."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from enface.arrays import Floats, Pixels
from enface.errors import BadModelError, EnfaceError, MissingModelError
from enface.folders import derived
from enface.models.runtime import OnnxNetwork
from enface.recognition.alignment import SIZE

CONVERSION = 1  # raise it with any change to `_converted`


class Embedder:
    """An ONNX file that takes RGB (batch, 3, 112, 112). It is converted for speed once, into the cache."""

    def __init__(self, path: Path, device: str) -> None:
        try:
            content = path.read_bytes()
        except OSError as error:
            raise MissingModelError(f"can't read the descriptor {path}: {error.strerror}") from error
        self.sha256 = hashlib.sha256(content).hexdigest()
        try:
            converted = derived(f"embedder-{CONVERSION}-{self.sha256[:16]}.bin", lambda: _converted(path))
            self._network = OnnxNetwork(converted, device)
            self.size = self([np.zeros((SIZE, SIZE, 3), np.uint8)]).shape[1]
        except EnfaceError:
            raise
        except Exception as error:  # ONNX's errors share no other base
            raise BadModelError(f"{path} is not an ONNX network that takes (batch, 3, 112, 112) floats") from error

    def __call__(self, faces: Sequence[Pixels]) -> Floats:
        """Return a row for each aligned face, at the length that the network gives it."""
        planes = np.ascontiguousarray(np.transpose(faces, (0, 3, 1, 2)), np.float32)
        return self._network(planes)[0].reshape(len(faces), -1)


def _converted(path: Path) -> bytes:
    import onnx

    from enface.models.onnx_graph import optimise, take_pixel_levels

    model = onnx.load(path)
    optimise(model)
    take_pixel_levels(model, (1, 3, SIZE, SIZE))
    serialised: bytes = model.SerializeToString()
    return serialised
