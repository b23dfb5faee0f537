"""Scoring probes against a store: everyone in a small gallery, and a shortlist in a large one."""

import threading
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from statistics import fmean

import numpy as np

from enface.arrays import Floats
from enface.errors import UnwritableError
from enface.gallery.decision import Match, decide
from enface.storage.records import Census
from enface.storage.store import Store
from enface.recognition.calibration import calibration_of
from enface.recognition.method import Matcher, Method, Probe
from enface.progress import in_parallel

EXHAUSTIVE_PEOPLE = 500
SHORTLIST = 200


@dataclass(frozen=True, eq=False)
class _Snapshot:
    state: tuple[int, date]
    census: Census
    held: dict[str, Floats]  # everyone's templates in a small gallery; in a large one, those it couldn't store
    matcher: Matcher | None  # for a small gallery


class Search:
    """One method's view of a store. It follows changes that anyone makes, and keeps nothing on disk."""

    def __init__(self, store: Store, method: Method) -> None:
        self._store, self._method = store, method
        self._lock = threading.Lock()
        self._snapshot: _Snapshot | None = None

    def census(self) -> Census:
        return self._current().census

    def check(self, false_accept_rate: float) -> None:
        """Build any missing templates, and refuse a rate that can't be kept at this size."""
        calibration_of(self._method).check_reach(false_accept_rate, self.census().people)

    def match(self, probes: Sequence[Probe], false_accept_rate: float, top: int) -> Match:
        """Name one face from one or more looks at it.

        Several looks are averaged, scores and thresholds alike. They share a face, so their errors are far from
        independent, and a stranger's mean passes no more often than a single look does.
        """
        snapshot, calibration = self._current(), calibration_of(self._method)
        people, photos = snapshot.census.people, snapshot.census.photos
        names, scores = self._scores(snapshot, probes, top)
        threshold = fmean(
            calibration.threshold(probe.condition, false_accept_rate, people, photos, row)
            for probe, row in zip(probes, scores, strict=True)
        )
        return decide(probes[0].face, self._method.name, names, scores.mean(axis=0), threshold, calibration.margin, top)

    def scores(self, probes: Sequence[Probe]) -> tuple[list[str], Floats]:
        """The people who were compared, and the (probes, people) scores."""
        return self._scores(self._current(), probes, 1)

    def _scores(self, snapshot: _Snapshot, probes: Sequence[Probe], at_least: int) -> tuple[list[str], Floats]:
        templates, matcher, model = snapshot.held, snapshot.matcher, self._method.model
        if snapshot.census.people > EXHAUSTIVE_PEOPLE:
            count = max(SHORTLIST, at_least)
            ids = {found for probe in probes for found in self._store.nearest(model, probe.band, probe.key, count)}
            templates = templates | self._store.templates(model, sorted(ids))
        if not templates:
            return [], np.zeros((len(probes), 0))
        matcher = matcher or self._method.matcher(list(templates.values()))
        return list(templates), np.array([matcher(probe) for probe in probes])

    def _current(self) -> _Snapshot:
        with self._lock:
            if not self._store.exists():
                return _Snapshot((0, date.today()), Census(0, 0), {}, None)
            state = (self._store.revision(), date.today())
            if self._snapshot is None or self._snapshot.state != state:
                held, census, matcher = self._rebuilt(), self._store.census(), None
                if census.people <= EXHAUSTIVE_PEOPLE and (held := self._store.templates(self._method.model) | held):
                    matcher = self._method.matcher(list(held.values()))
                self._snapshot = _Snapshot(state, census, held, matcher)
            return self._snapshot

    def _rebuilt(self) -> dict[str, Floats]:
        """Build missing templates from the stored crops. Returns those that a read-only gallery couldn't take."""
        unsaved = {}

        def rebuild(name: str) -> None:
            if record := self._store.record(name):
                template = self._method.template(record.enrolment())
                unsaved[name] = template.numbers.astype(np.float32)
                with suppress(UnwritableError):
                    self._store.add_template(record, self._method.model, template)
                    del unsaved[name]

        if names := self._store.lacking(self._method.model):
            list(in_parallel(rebuild, names, f"Building {self._method.name} templates"))
        return dict(sorted(unsaved.items()))
