"""An engine that does no work twice, since the protocols share most of their photos."""

import hashlib
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from enface import Engine, Face
from enface.faces.face import Source
from enface.faces.finder import Box
from enface.json_lines import MethodName
from enface.recognition.recogniser import Recogniser


class RememberingEngine(Engine):
    def __init__(self) -> None:
        super().__init__()
        self.memory: dict[object, Any] = {}
        load = self.models._recogniser
        self.models._recogniser = lambda name: self._remembering(name, load(name))

    def faces_in(self, photo: Source, boxes: Iterable[Box] | None = None) -> list[Face]:
        find = super().faces_in
        if isinstance(photo, Path) and boxes is None:
            return self._recalled(photo, lambda: [face.cropped() for face in find(photo)])
        return find(photo, boxes)

    def _remembering(self, name: MethodName, recogniser: Recogniser) -> Recogniser:
        method = recogniser.method
        embed, glance, enroll = method.embed, method.glance, method.enroll
        model = (name, method.fingerprint)
        method.glance = lambda face: self._recalled((model, "glance", _digest(face)), lambda: glance(face))
        method.embed = lambda face: self._recalled((model, _digest(face)), lambda: embed(face))
        method.enroll = lambda faces: self._recalled((model, tuple(map(_digest, faces))), lambda: enroll(faces))
        return recogniser

    def _recalled(self, key: object, work: Callable[[], Any]) -> Any:
        if key not in self.memory:
            self.memory[key] = work()
        return self.memory[key]


def _digest(face: Face) -> bytes:
    return hashlib.sha256(face.pixels[::4, ::4].tobytes() + face.landmarks.points.tobytes()).digest()
