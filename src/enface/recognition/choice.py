"""Which method is meant."""

import logging
import os
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from enface.errors import BadArgumentError, MissingModelError
from enface.faces.face import Shot
from enface.recognition.eigenface import Eigenface
from enface.recognition.fusion import Fusion, OwnFusion
from enface.recognition.method import Method, Probe
from enface.recognition.waveletface import Waveletface
from enface.models.fetch import find
from enface.models.manifest import DESCRIPTOR

METHODS = ("fusion", "waveletface", "eigenface")
logger = logging.getLogger("enface")


@dataclass(frozen=True)
class Choice:
    """A method by name. It is small, so it can be sent to other machines."""

    name: str
    descriptor: Path | None = None

    @classmethod
    def of(cls, method: str | None = None, descriptor: str | os.PathLike[str] | None = None) -> "Choice":
        """With no `method` it is `fusion`, or `waveletface` where fusion's descriptor can't be had."""
        if method is not None and method not in METHODS:
            raise BadArgumentError(f"the method must be one of {', '.join(METHODS)}")
        descriptor = descriptor or os.environ.get("ENFACE_DESCRIPTOR")
        own = Path(descriptor).absolute() if descriptor else None
        choice = cls(method or ("fusion" if own else _default_method()), own)
        choice.method()  # a missing model fails now, not at each photo
        return choice

    def method(self) -> Method:
        return _fusion(self.descriptor) if self.name == "fusion" else _classic(self.name)

    def probes(self, shots: Iterable[Shot]) -> list[Probe]:
        method = self.method()
        return method.probes(shots) if isinstance(method, Fusion) else [method.probe(shot) for shot in shots]

    def judge(self) -> Fusion | OwnFusion | None:
        """Fusion if it is at hand. The papers' methods are too weak to tell a user that a photo is wrong."""
        return _fusion(self.descriptor) if self.name == "fusion" or self.descriptor or _descriptor_is_here() else None


@cache
def _default_method() -> str:
    try:
        return _fusion(None).name
    except MissingModelError as error:
        logger.warning("using waveletface, which is weaker than fusion, because %s", error)
        return "waveletface"


@cache
def _descriptor_is_here() -> bool:
    return find(DESCRIPTOR) is not None


@cache
def _fusion(descriptor: Path | None) -> Fusion | OwnFusion:
    return OwnFusion(descriptor) if descriptor else Fusion()


@cache
def _classic(name: str) -> Method:
    return Waveletface() if name == "waveletface" else Eigenface()
