"""A network that turns an aligned face into an embedding: SFace, or a user's own ArcFace-style file."""

import hashlib
import logging
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from enface.arrays import Floats, Pixels, unit
from enface.errors import BadModelError, EnfaceError, MissingModelError
from enface.folders import derived
from enface.imaging.warps import Square, cut_patch
from enface.models.appearance import appearance_modes, appearance_texture
from enface.models.litert import LiteNetwork, is_litert
from enface.models.runtime import OnnxNetwork
from enface.recognition.alignment import SIZE

CONVERSION = 2  # raise it with any change to `_converted`
MIN_COSINE = 0.997  # between a face's embeddings in 8 bits and in float32; a file that falls short runs in float32
TRIAL_FACES = 4
logger = logging.getLogger(__name__)


class Embedder:
    """An ONNX file that takes RGB (batch, 3, 112, 112). It is converted for speed once, into the cache.

    On a CPU its products are in 8-bit integers, unless `exact` is set or a trial shows that they move its embeddings.
    """

    def __init__(self, path: Path, device: str, exact: bool = False) -> None:
        try:
            content = path.read_bytes()
        except OSError as error:
            raise MissingModelError(f"can't read the descriptor {path}: {error.strerror}") from error
        self.sha256, exact = hashlib.sha256(content).hexdigest(), exact or device != "cpu"
        name = f"embedder-{CONVERSION}-{self.sha256[:16]}{'-exact' * exact}.bin"
        try:
            converted = derived(name, lambda: _converted(path, exact))
            self.is_quantised, self._run = is_litert(converted), _loaded(converted, device)
            self.size = self([np.zeros((SIZE, SIZE, 3), np.uint8)]).shape[1]
        except EnfaceError:
            raise
        except Exception as error:  # ONNX's errors share no other base
            raise BadModelError(f"{path} is not an ONNX network that takes (batch, 3, 112, 112) floats") from error

    def __call__(self, faces: Sequence[Pixels]) -> Floats:
        """Return a row for each aligned face, at the length that the network gives it."""
        return self._run(faces)


def _loaded(content: bytes, device: str) -> Callable[[Sequence[Pixels]], Floats]:
    if is_litert(content):
        lite = LiteNetwork(content)
        return lambda faces: np.array([lite(face.astype(np.float32))[0] for face in faces])
    network = OnnxNetwork(content, device)

    def run(faces: Sequence[Pixels]) -> Floats:
        planes = np.ascontiguousarray(np.transpose(faces, (0, 3, 1, 2)), np.float32)
        return network(planes)[0].reshape(len(faces), -1)

    return run


def _converted(path: Path, exact: bool) -> bytes:
    import onnx

    from enface.models.onnx_graph import expand_prelu, fold_weights, take_pixel_levels

    model = onnx.load(path)
    fold_weights(model)
    take_pixel_levels(model, (1, 3, SIZE, SIZE))
    if not exact and (quick := _faithfully_quantised(model)):
        return quick
    expand_prelu(model)
    serialised: bytes = model.SerializeToString()
    return serialised


def _faithfully_quantised(model: Any) -> bytes | None:
    from enface.models.quantising import UnsupportedLayerError, quantised

    faces = _trial_faces()
    expected = unit(_loaded(model.SerializeToString(), "cpu")(faces))
    try:
        content = quantised(model, SIZE)
        cosine = (unit(_loaded(content, "cpu")(faces)) * expected).sum(axis=1).min()
    except (UnsupportedLayerError, ValueError, RuntimeError, LookupError) as error:  # the rest are of an odd layer too
        logger.debug("the descriptor will run in float32, because of %s", error)
        return None
    logger.debug("in 8 bits, the descriptor's embeddings keep a cosine of %.4f", cosine)
    return content if cosine >= MIN_COSINE else None


def _trial_faces() -> list[Pixels]:
    """Return the middles of a few heads' textures, which are as near to aligned faces as anything that ships."""
    weights = np.random.default_rng(0).normal(size=(TRIAL_FACES, appearance_modes()))
    textures = [appearance_texture(each) for each in weights]
    side = len(textures[0])
    middle = Square(0.5 * side, 0.5 * side, 0.55 * side).photo_from_patch(SIZE)
    return [cut_patch(texture, middle, (SIZE, SIZE)) for texture in textures]
