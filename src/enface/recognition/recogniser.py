"""A method with its normalisation and its calibration, which travel together under one hash."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from enface.faces.face import Face
from enface.json_lines import EmbeddingLine, MethodName
from enface.models.shipped import TRAINED, fingerprint
from enface.recognition.calibration import Calibration, ImpostorDistribution
from enface.recognition.method import Method, Template
from enface.recognition.normalisation import TERMS, Normalisation
from enface.recognition.scoring import ENDING, Scoring
from enface.support.arrays import Floats

PAIR_THRESHOLD = 0.36  # the cosine of SFace's embeddings that about one pair of adults in 1,000 reaches


@dataclass(frozen=True, eq=False)
class Embedding:
    """A unit vector for one face. Compare two by their dot product, and only if their `model` is the same."""

    face: Face
    vector: Floats
    model: str

    def as_json(self) -> EmbeddingLine:
        return {**self.face.as_json(), "vector": self.vector.tolist(), "model": self.model}


@dataclass(frozen=True, eq=False)
class Probe:
    """A face that is to be named."""

    face: Face
    key: Floats  # its dot product with a template's key is the score, or for CNFS an estimate of it
    is_glance: bool = False  # whether the key is a rough one, which can't settle a doubtful answer


class Matcher:
    """Gives a score for each of some templates, higher for a closer match. A person's score is their best key's."""

    def __init__(self, method: Method, templates: Sequence[Template]) -> None:
        self._compare = method.comparer(templates)
        self._keys = np.vstack([template.keys for template in templates])
        self._starts = np.cumsum([0, *(len(template.keys) for template in templates[:-1])])

    def __call__(self, probe: Probe) -> Floats:
        similarities = self._compare(probe.face, probe.key[:-TERMS])
        return np.maximum.reduceat(similarities + self._keys[:, -TERMS:] @ probe.key[-TERMS:], self._starts)

    def by_key(self, key: Floats) -> Floats:
        """Score a face of which only the key was kept. For `fusion`, that gives the same."""
        return np.maximum.reduceat(self._keys @ key, self._starts)


@dataclass(frozen=True, eq=False)
class Recogniser:
    method: Method
    normalisation: Normalisation
    calibration: Calibration

    @classmethod
    def load(cls, method: Method, scoring: Scoring | None = None) -> "Recogniser":
        """Return the method with what was fitted to its embeddings: this, or else what enface ships, if anything."""
        if (scoring := scoring or Scoring.read(TRAINED / f"{method.family}{ENDING}")) is None:
            return cls(method, Normalisation.neutral(method.size), Calibration(None))
        return cls(method, scoring.normalisation, Calibration(scoring.impostors))

    def with_own_impostors(self, own: ImpostorDistribution | None) -> "Recogniser":
        return self if own == self.calibration.own else replace(self, calibration=replace(self.calibration, own=own))

    @property
    def name(self) -> MethodName:
        return MethodName(self.method.name)

    @cached_property
    def model(self) -> str:
        """A name that changes with anything that scores depend on, so that two models' numbers are never compared."""
        return self._named(*vars(self.normalisation).values(), self.calibration.fitted)

    def embed(self, face: Face) -> Embedding:
        probe = self.probe(face)
        return Embedding(probe.face, probe.key[:-TERMS], self._embedding_model)

    def probe(self, face: Face) -> Probe:
        """Describe a face from its crop, so that a photo and its `Face` get the same scores."""
        face = face.cropped()
        return Probe(face, self._key(face, self.method.embed(face)))

    def glance(self, face: Face) -> Probe | None:
        """Return a rougher probe in less time, if the method has one for this face."""
        face = face.cropped()
        embedding = self.method.glance(face)
        return None if embedding is None else Probe(face, self._key(face, embedding), is_glance=True)

    def first_probe(self, face: Face) -> Probe:
        face = face.cropped()
        return self.glance(face) or self.probe(face)

    def template(self, faces: Sequence[Face]) -> Template:
        embeddings, details = self.method.enroll(faces)
        conditions = np.array([self.method.conditions(face) for face in faces])
        return Template(self.normalisation.person_keys(embeddings, conditions), details)

    def matcher(self, templates: Sequence[Template]) -> Matcher:
        return Matcher(self.method, templates)

    def pair_scores(self, probes: Sequence[Probe]) -> Floats:
        """Return the score of each face against each other, from their keys alone, with no head fitted."""
        keys = np.array([probe.key for probe in probes])
        scores: Floats = keys @ self.normalisation.as_person_keys(keys).T
        return scores

    def _key(self, face: Face, embedding: Floats) -> Floats:
        [key] = self.normalisation.probe_keys(np.atleast_2d(embedding), self.method.conditions(face)[None])
        return np.asarray(key)

    @cached_property
    def _embedding_model(self) -> str:
        return self._named(self.normalisation.pose_offset)

    def _named(self, *parts: object) -> str:
        digest = hashlib.sha256(f"{self.method.fingerprint} {fingerprint('landmarks.onnx')}".encode())
        for part in parts:
            digest.update(part.tobytes() if isinstance(part, np.ndarray) else repr(part).encode())
        return f"{self.method.name}-{digest.hexdigest()[:12]}"
