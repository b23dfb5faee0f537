"""Recognise a face at any angle. docs/reference.md is the reference."""

import os
from importlib import import_module
from typing import TYPE_CHECKING

from enface.errors import EnfaceError

if TYPE_CHECKING:
    from enface.defaults import embed, find_faces, frontalize, pose, reconstruct, use_device, verify
    from enface.engine import Engine
    from enface.expression.posed import PosedFace
    from enface.faces.face import Face
    from enface.gallery.gallery import Gallery
    from enface.gallery.identification import Matches
    from enface.geometry.pose import Pose
    from enface.head.reconstruction import Head
    from enface.library.grouping import Grouping, group
    from enface.library.index import Index
    from enface.papers.multi_view.s3_own_model import fit_mblpe
    from enface.recognition.decision import Match
    from enface.recognition.method import Method
    from enface.recognition.recogniser import Embedding
    from enface.recognition.verification import Verdict
    from enface.redaction.redactor import Redacted, redact
    from enface.video.live import frames
    from enface.video.tracked import Tracked
    from enface.video.tracker import Tracker

__version__ = "0.7.0"
__all__ = [
    "Embedding",
    "EnfaceError",
    "Engine",
    "Face",
    "Gallery",
    "Grouping",
    "Head",
    "Index",
    "Match",
    "Matches",
    "Method",
    "Pose",
    "PosedFace",
    "Redacted",
    "Tracked",
    "Tracker",
    "Verdict",
    "embed",
    "find_faces",
    "fit_mblpe",
    "frames",
    "frontalize",
    "group",
    "pose",
    "reconstruct",
    "redact",
    "use_device",
    "verify",
]

# Without this, importing ONNX Runtime writes a device id into the user's home, and looks up Microsoft's server.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

# Each is imported on first use, so that `import enface` and `enface --help` are instant.
_HOMES = {
    **dict.fromkeys(("embed", "find_faces", "frontalize", "pose", "reconstruct", "use_device", "verify"), "defaults"),
    "Embedding": "recognition.recogniser",
    "Engine": "engine",
    "Face": "faces.face",
    "Gallery": "gallery.gallery",
    **dict.fromkeys(("Grouping", "group"), "library.grouping"),
    "Head": "head.reconstruction",
    "Index": "library.index",
    "Match": "recognition.decision",
    "Matches": "gallery.identification",
    "Method": "recognition.method",
    "Pose": "geometry.pose",
    "PosedFace": "expression.posed",
    **dict.fromkeys(("Redacted", "redact"), "redaction.redactor"),
    "Tracked": "video.tracked",
    "Tracker": "video.tracker",
    "Verdict": "recognition.verification",
    "frames": "video.live",
    "fit_mblpe": "papers.multi_view.s3_own_model",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'enface' has no attribute {name!r}")
    return getattr(import_module(f"enface.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
