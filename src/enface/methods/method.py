"""What a gallery needs from a recognition method."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

from enface.arrays import Floats
from enface.faces.face import Face, Shot
from enface.methods.conditions import Condition


@dataclass(frozen=True, eq=False)
class Enrolment:
    """All that any method may build a person's template from."""

    shots: Sequence[Shot]
    head: Floats  # (68, 3), from MBLPE


@dataclass(frozen=True, eq=False)
class Template:
    numbers: Floats  # flat, in the method's own layout
    keys: Floats  # (bands, D): what a large gallery is searched by, for probes in each band of pose


@dataclass(frozen=True, eq=False)
class Probe:
    face: Face
    condition: Condition
    numbers: Floats  # in the method's own layout
    key: Floats  # (D,): the larger its dot product with a person's key, the likelier that person
    band: int = 0
    crop: Shot | None = None  # for a method that looks at the pixels again for each candidate


Matcher = Callable[[Probe], Floats]  # a score for each template, higher for a closer match


class Method(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def model(self) -> str:
        """Changes with anything that templates depend on, so that two models' numbers are never compared."""

    def template(self, person: Enrolment) -> Template: ...

    def probe(self, shot: Shot) -> Probe: ...

    def matcher(self, templates: Sequence[Floats]) -> Matcher: ...
