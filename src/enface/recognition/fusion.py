"""The default method: a learned descriptor, helped by the 3D head. docs/methods.md explains each part."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from enface.arrays import Floats, unit
from enface.faces.face import Shot
from enface.recognition.conditions import BAND_YAWS, Condition
from enface.recognition.descriptors import ArcFaceDescriptor
from enface.recognition.fusion_metric import shipped_metric
from enface.recognition.fusion_observer import Cutout, Observer
from enface.recognition.method import Enrolment, Matcher, Probe, Template, model_name


class Fusion:
    name = "fusion"
    is_shipped = True

    def __init__(self) -> None:
        self._observer, self._metric = Observer(), shipped_metric()
        self.model = model_name(self.name, 4, "appearance.npz", "fusion.npz")

    def template(self, person: Enrolment) -> Template:
        keys = self._metric.person_keys(self._observer.person(person.shots))
        return Template(keys.ravel(), keys)

    def probe(self, shot: Shot) -> Probe:
        return self.probes([shot])[0]

    def probes(self, shots: Iterable[Shot]) -> list[Probe]:
        """The same as one by one, and faster. No shot's pixels are kept once the next is taken."""
        taken = [(shot.face, Condition.of(shot), Cutout.of_probe(shot)) for shot in shots]
        looks = self._observer.looks([cutout for _, _, cutout in taken])
        return [
            Probe(face, condition, self._metric.probe_key(look), condition.band)
            for (face, condition, _), look in zip(taken, looks, strict=True)
        ]

    def matcher(self, templates: Sequence[Floats]) -> Matcher:
        keys = np.array(templates).reshape(len(templates), len(BAND_YAWS), -1).transpose(1, 0, 2).copy()
        return lambda probe: keys[probe.band] @ probe.key

    def likeness(self, shots: Sequence[Shot]) -> Floats:
        """The score of each photo against each other, without the cost of fitting heads."""
        metric, looks = self._metric, self._observer.looks([Cutout.of(shot, mirrored_too=True) for shot in shots])
        directions = unit(np.array([metric.corrected(look) for look in looks]) @ metric.whitening[1])
        crowding = np.array([metric.crowding(direction, 1) for direction in directions])
        scores: Floats = directions @ directions.T - crowding - crowding[:, None]
        return scores


class OwnFusion:
    """A user's descriptor, by plain cosine. What was learned for dlib's network says nothing of another."""

    name = "fusion"
    is_shipped = False

    def __init__(self, path: Path) -> None:
        self._describe = ArcFaceDescriptor(path)
        self.model = f"own-1-{self._describe.sha256[:16]}"

    def template(self, person: Enrolment) -> Template:
        key = unit(self._directions(person.shots).mean(axis=0))
        return Template(key, key[None])

    def probe(self, shot: Shot) -> Probe:
        return Probe(shot.face, Condition.of(shot), self._directions([shot])[0])

    def matcher(self, templates: Sequence[Floats]) -> Matcher:
        keys = np.array(templates)
        return lambda probe: keys @ probe.key

    def likeness(self, shots: Sequence[Shot]) -> Floats:
        directions = self._directions(shots)
        return directions @ directions.T

    def _directions(self, shots: Sequence[Shot]) -> Floats:
        return unit(np.array([self._describe(shot.pixels, shot.face.points) for shot in shots]))
