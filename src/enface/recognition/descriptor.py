"""A network that turns an aligned face into an embedding: SFace, or a user's own ArcFace-style file."""

import copy
import hashlib
import logging
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from enface.errors import BadModelError, EnfaceError, MissingModelError
from enface.imaging.warps import Square, cut_patch
from enface.models.appearance import appearance_modes, appearance_texture
from enface.models.fetch import file_sha256
from enface.models.runtime import OnnxNetwork
from enface.recognition.alignment import SIZE
from enface.support.arrays import Floats, Pixels, unit
from enface.support.folders import derived

CONVERSION = 4  # raise it with any change to `_converted`
MIN_COSINE = 0.997  # between a face's embeddings in 8 bits and in float32; a file that falls short runs in float32
TRIAL_FACES = 4
logger = logging.getLogger(__name__)


class Descriptor:
    """An ONNX file that takes RGB (batch, 3, 112, 112). It is converted for speed once, into the cache.

    On a CPU its products are in 8-bit integers, unless `exact` is set or a trial shows that they move its embeddings.
    """

    def __init__(self, path: Path, device: str, exact: bool = False) -> None:
        try:
            self.sha256 = _sha256(path)
        except OSError as error:
            raise MissingModelError(f"can't read the descriptor {error.filename or path}: {error.strerror}") from error
        exact = exact or device != "cpu"
        name = f"descriptor-{CONVERSION}-{self.sha256[:16]}{'-exact' * exact}.bin"
        try:
            self._network = OnnxNetwork(derived(name, lambda: _converted(path, exact)), device)
            self.size = self([np.zeros((SIZE, SIZE, 3), np.uint8)]).shape[1]
        except EnfaceError:
            raise
        except Exception as error:  # ONNX's errors share no other base
            raise BadModelError(f"{path} is not an ONNX network that takes (batch, 3, 112, 112) floats") from error

    def __call__(self, faces: Sequence[Pixels]) -> Floats:
        """Return a row for each aligned face, at the length that the network gives it."""
        return _embedded(self._network, faces)


def _sha256(path: Path) -> str:
    """Return the hash of a network's file, and of any files beside it that hold its weights."""
    digest = hashlib.sha256(content := path.read_bytes())
    if b"\x08location" in content:  # the key that names such a file; without it, the slow import is spared
        import onnx
        from google.protobuf.message import DecodeError

        with suppress(DecodeError):
            tensors = onnx.load_from_string(content).graph.initializer
            for name in sorted({each.value for one in tensors for each in one.external_data if each.key == "location"}):
                digest.update(file_sha256(path.parent / name).encode())
    return digest.hexdigest()


def _embedded(network: OnnxNetwork, faces: Sequence[Pixels]) -> Floats:
    """Run the faces one at a time, since in 8 bits the faces of a batch would share their scales."""
    planes = np.ascontiguousarray(np.transpose(faces, (0, 3, 1, 2)), np.float32)
    return np.array([network(each[None])[0].ravel() for each in planes])


def _converted(path: Path, exact: bool) -> bytes:
    import onnx

    from enface.models.onnx_graph import fold_weights, take_pixel_levels
    from enface.models.quantising import quantise_products

    model = onnx.load(path)
    fold_weights(model)
    take_pixel_levels(model, (1, 3, SIZE, SIZE))
    if exact or not quantise_products(quantised := copy.deepcopy(model)):
        return _serialised(model)
    quick, precise, faces = _serialised(quantised), _serialised(model), _trial_faces()
    cosine = np.multiply(*(unit(_embedded(OnnxNetwork(each, "cpu"), faces)) for each in (quick, precise))).sum(1).min()
    logger.debug("in 8 bits, the descriptor's embeddings keep a cosine of %.4f", cosine)
    return quick if cosine >= MIN_COSINE else precise


def _serialised(model: Any) -> bytes:
    from enface.models.onnx_graph import expand_prelu

    expand_prelu(model)
    content: bytes = model.SerializeToString()
    return content


def _trial_faces() -> list[Pixels]:
    """Return the middles of a few heads' textures, which are as near to aligned faces as anything that ships."""
    weights = np.random.default_rng(0).normal(size=(TRIAL_FACES, appearance_modes()))
    textures = [appearance_texture(each) for each in weights]
    side = len(textures[0])
    middle = Square(0.5 * side, 0.5 * side, 0.55 * side).photo_from_patch(SIZE)
    return [cut_patch(texture, middle, (SIZE, SIZE)) for texture in textures]
