"""What a gallery needs from a recognition method."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from enface.arrays import Floats
from enface.faces.face import Face, Shot
from enface.head.mblpe import fit_faces
from enface.recognition.conditions import Condition
from enface.models.shipped import fingerprint


@dataclass(frozen=True, eq=False)
class Enrolment:
    """All that any method may build a person's template from."""

    shots: Sequence[Shot]
    head: Floats  # (68, 3), from MBLPE

    @classmethod
    def of(cls, shots: Sequence[Shot]) -> "Enrolment":
        """The head is rounded as a gallery stores it, so that a rebuilt template is the same."""
        return cls(shots, fit_faces([shot.face for shot in shots]).points.astype(np.float32).astype(np.float64))


@dataclass(frozen=True, eq=False)
class Template:
    numbers: Floats  # flat, in the method's own layout
    keys: Floats  # (bands, D): what a large gallery is searched by, for probes in each band of pose


@dataclass(frozen=True, eq=False)
class Probe:
    face: Face
    condition: Condition
    key: Floats  # (D,): the larger its dot product with a person's key, the likelier that person
    band: int = 0
    crop: Shot | None = None  # for a method that looks at the pixels again for each candidate


def model_name(method: str, version: int, *files: str) -> str:
    """Raise `version` with any change to the code that alters a method's templates."""
    return f"{method}-{version}-{fingerprint('generic_head.npz', *files)}"


Matcher = Callable[[Probe], Floats]  # a score for each template, higher for a closer match


class Method(Protocol):
    name: str
    model: str  # changes with anything that templates depend on, so that two models' numbers are never compared
    is_shipped: bool  # whether enface has thresholds for it

    def __hash__(self) -> int: ...

    def template(self, person: Enrolment) -> Template: ...

    def probe(self, shot: Shot) -> Probe: ...

    def matcher(self, templates: Sequence[Floats]) -> Matcher: ...
