"""Recognise a face at any angle. docs/python.md is the reference."""

from importlib import import_module
from typing import TYPE_CHECKING

from enface.errors import EnfaceError

if TYPE_CHECKING:
    from enface.faces.face import Face
    from enface.faces.finder import find_faces
    from enface.gallery.decision import Match
    from enface.gallery.gallery import Gallery
    from enface.geometry.pose import Pose
    from enface.head.reconstruction import Head
    from enface.models.runtime import use_device
    from enface.workflows.heads import frontalize, reconstruct
    from enface.recognition.verification import Verdict, verify

__all__ = [
    "EnfaceError",
    "Face",
    "Gallery",
    "Head",
    "Match",
    "Pose",
    "Verdict",
    "find_faces",
    "frontalize",
    "reconstruct",
    "use_device",
    "verify",
]

# Each is imported on first use, so that `import enface` and `enface --help` are instant.
_HOMES = {
    "Face": "faces.face",
    "find_faces": "faces.finder",
    "Match": "gallery.decision",
    "Gallery": "gallery.gallery",
    "Pose": "geometry.pose",
    "Head": "head.reconstruction",
    "use_device": "models.runtime",
    "frontalize": "tasks.heads",
    "reconstruct": "tasks.heads",
    "Verdict": "tasks.verifying",
    "verify": "tasks.verifying",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'enface' has no attribute {name!r}")
    return getattr(import_module(f"enface.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
