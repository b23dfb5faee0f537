"""Scoring probes against a store: everyone in a small gallery, and a shortlist in a large one."""

import logging
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date

import numpy as np

from enface.engine import Engine
from enface.errors import DifferentPeopleError, UnwritableError
from enface.faces.face import Face
from enface.gallery.vetting import Vetter
from enface.recognition.decision import Ranking
from enface.recognition.method import Template
from enface.recognition.recogniser import Matcher, Probe, Recogniser
from enface.recognition.verification import Verdict
from enface.storage.store import Store
from enface.support.arrays import Floats

EXHAUSTIVE_PEOPLE = 500
SHORTLIST = 200
logger = logging.getLogger(__name__)


def calibrated(recogniser: Recogniser, store: Store) -> Recogniser:
    """Return the recogniser with the gallery's own calibration, if it has one.

    One that was measured on an earlier model's scale is carried over to today's, and may then only raise a threshold.
    """
    if (own := store.calibration(recogniser.method.family) if store.exists() else None) is None:
        return recogniser
    fitted = recogniser.calibration.fitted
    if own.fitted == (fitted and replace(fitted, pairs=0)):
        return recogniser.with_own_impostors(own.impostors)
    if fitted and own.fitted:
        return recogniser.with_own_impostors(replace(own.impostors.carried(own.fitted, fitted), may_lower=False))
    return recogniser  # the descriptor's own calibration has come or gone since, and its scores have another scale


@dataclass(frozen=True, eq=False)
class _Snapshot:
    state: object
    recogniser: Recogniser
    people: int  # who may be named today
    held: dict[str, Template]  # everyone's in a small gallery; in a large one, those that it couldn't store
    matcher: Matcher | None  # for a small gallery


class Search:
    """One recogniser's view of a store. It follows changes that anyone makes, and keeps nothing on disk."""

    def __init__(self, store: Store, engine: Engine, recogniser: Recogniser) -> None:
        self._store = store
        self._engine = engine
        self._recogniser = recogniser
        self._lock = threading.Lock()
        self._snapshot: _Snapshot | None = None

    @property
    def recogniser(self) -> Recogniser:
        return self._current().recogniser

    def state(self) -> object:
        """Return a value that changes whenever the answers may."""
        return (self._store.revision() if self._store.exists() else None), date.today()

    def checked(self, false_accept_rate: float) -> Recogniser:
        """Build any missing templates, refuse a rate that can't be kept at this size, and return the recogniser."""
        snapshot = self._current()
        snapshot.recogniser.calibration.check_reach(false_accept_rate, snapshot.people)
        return snapshot.recogniser

    def verify(self, face: Face, name: str, rate: float) -> Verdict:
        """Return whether a face is this person's, at the rate for one pair. The others help to set the threshold."""
        recogniser = self.recogniser
        recogniser.calibration.check_reach(rate, 1)
        ranking = self.rank(recogniser.probe(face), including=name)
        if name not in ranking.names:
            raise DifferentPeopleError(f"{name}'s photos seem to show different people", "photos")
        score = float(ranking.scores[ranking.names.index(name)])
        return Verdict.of(score, ranking.threshold(rate, compared=1), recogniser.name, face)

    def template_of(self, name: str) -> Template | None:
        snapshot = self._current()
        return snapshot.held.get(name) or self._store.templates_of(name).get(snapshot.recogniser.model)

    def rank(self, probe: Probe, at_least: int = 1, including: str | None = None) -> Ranking:
        return self._ranking(probe.key, lambda matcher: matcher(probe), at_least, including)

    def rank_key(self, key: Floats, at_least: int = 1) -> Ranking:
        """Rank a face of which only the key was kept, as in an index."""
        return self._ranking(key, lambda matcher: matcher.by_key(key), at_least, None)

    def _ranking(
        self, key: Floats, score: Callable[[Matcher], Floats], at_least: int, including: str | None
    ) -> Ranking:
        snapshot = self._current()
        templates = snapshot.held
        recogniser = snapshot.recogniser
        if snapshot.people > EXHAUSTIVE_PEOPLE:
            ids = self._store.nearest(recogniser.model, key, max(SHORTLIST, at_least))
            templates = templates | self._store.templates(recogniser.model, ids)
            if including and (own := self.template_of(including)):
                templates[including] = own
        scores = score(snapshot.matcher or recogniser.matcher(list(templates.values()))) if templates else np.zeros(0)
        return Ranking(list(templates), scores, snapshot.people, recogniser)

    def _current(self) -> _Snapshot:
        with self._lock:
            state = self.state()
            if self._snapshot is None or self._snapshot.state != state:
                self._snapshot = self._taken(state)
            return self._snapshot

    def _taken(self, state: object) -> _Snapshot:
        recogniser = calibrated(self._recogniser, self._store)
        if not self._store.exists():
            return _Snapshot(state, recogniser, 0, {}, None)
        held, people, matcher = self._rebuilt(recogniser), self._store.count(), None
        if people <= EXHAUSTIVE_PEOPLE and (held := self._store.templates(recogniser.model) | held):
            matcher = recogniser.matcher(list(held.values()))
        logger.debug("searching %d people with %s", people, recogniser.model)
        return _Snapshot(state, recogniser, people, held, matcher)

    def _rebuilt(self, recogniser: Recogniser) -> dict[str, Template]:
        """Build missing templates from the stored crops. Return those that a read-only gallery couldn't take."""
        model, unsaved = recogniser.model, {}

        def rebuild(name: str) -> None:
            if stored := self._store.record(name):
                vetter = Vetter(self._engine, recogniser)
                record = vetter.up_to_date(stored)
                if (template := vetter.template(record)) is None:
                    return
                unsaved[name] = template
                with suppress(UnwritableError):
                    if record is stored:
                        self._store.add_template(record, model, template)
                    elif not self._store.save(record, {model: template}):
                        return  # they have changed meanwhile, and the next snapshot will see how
                    del unsaved[name]

        if names := self._store.lacking(model):
            list(self._engine.in_threads(rebuild, names, f"Building {self._recogniser.name} templates"))
        return dict(sorted(unsaved.items()))
