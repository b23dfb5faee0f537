"""The default engine, and the module-level calls that use it. `Engine` documents each call."""

import os
from collections.abc import Iterable

from PIL import Image

from enface.engine import Engine, shared_engine
from enface.expression.posed import PosedFace
from enface.faces.face import Face, Source
from enface.faces.finder import Box
from enface.head.reconstruction import Head
from enface.models.runtime import check_device
from enface.papers.paper import Paper
from enface.recognition.calibration import DEFAULT_RATE
from enface.recognition.recogniser import Embedding
from enface.recognition.verification import Verdict
from enface.settings import Settings, descriptor_path
from enface.support.parallel import core_count

_device = "cpu"


def use_device(device: str) -> None:
    """Run the default engine's networks on "cpu" or "cuda" from now on. Other engines keep their own."""
    global _device
    check_device(device)
    _device = str(device)


def default_engine(descriptor: str | os.PathLike[str] | None = None) -> Engine:
    return shared_engine(Settings(_device, core_count(), descriptor_path(descriptor), None))


def find_faces(photo: Source, *, boxes: Iterable[Box] | None = None) -> list[Face]:
    """Return the faces, largest first, or those in another detector's `boxes`."""
    return default_engine().find_faces(photo, boxes=boxes)


def pose(
    source: Source, *, points: bool = False, expression: bool = False, fov: float | None = None
) -> list[PosedFace]:
    """Return each head's pose and position in a photo or a video, and its landmarks, expression and gaze if asked."""
    return default_engine().pose(source, points=points, expression=expression, fov=fov)


def embed(photo: Source, *, boxes: Iterable[Box] | None = None) -> list[Embedding]:
    """Return a unit vector for each face that `find_faces` gives."""
    return default_engine().embed(photo, boxes=boxes)


def verify(
    first: Source,
    second: Source,
    *,
    method: str | None = None,
    false_accept_rate: float = DEFAULT_RATE,
    descriptor: str | os.PathLike[str] | None = None,
) -> Verdict:
    """Return whether two photos show one person. `false_accept_rate` is the chance that two people pass."""
    return default_engine(descriptor).verify(first, second, method=method, false_accept_rate=false_accept_rate)


def reconstruct(
    photos: Source | Iterable[Source],
    *,
    method: str | Paper | None = None,
    face: int | None = None,
    track: int | None = None,
    force: bool = False,
    animate: bool = False,
) -> Head:
    """Fit one textured head to photos or clips of a person."""
    return default_engine().reconstruct(photos, method=method, face=face, track=track, force=force, animate=animate)


def frontalize(
    photos: Source | Iterable[Source],
    *,
    yaw: float = 0.0,
    pitch: float = 0.0,
    size: int = 640,
    method: str | Paper | None = None,
    face: int | None = None,
    track: int | None = None,
    force: bool = False,
    as_printed: bool = False,
) -> Image.Image:
    """Return a square portrait from the front, or from any other direction."""
    return default_engine().frontalize(
        photos,
        yaw=yaw,
        pitch=pitch,
        size=size,
        method=method,
        face=face,
        track=track,
        force=force,
        as_printed=as_printed,
    )
