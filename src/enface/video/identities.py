"""Which identity each tracklet shows: embeddings part one from a tracklet, and find it again in another."""

import itertools
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from enface.faces.face import Face
from enface.geometry.assignment import best_pairs
from enface.recognition.decision import Match
from enface.recognition.recogniser import Probe, Recogniser
from enface.support.parallel import side_by_side
from enface.video.identity import REMEMBERED_SECONDS, Identity, Naming, State
from enface.video.tracked import Key, Tracked
from enface.video.tracklets import Sighting, Tracklet

REJOIN_RATE = 1e-6  # the chance that a new face is taken for a stranger who was lost
HANDOVER_STEP = 1000


class Identities:
    """The people of one video. Each is on at most one tracklet, and each tracklet shows at most one of them."""

    def __init__(self, checker: Recogniser | None, naming: Naming | None, is_careful: bool, jobs: int) -> None:
        self._checker = checker
        self._naming = naming
        self._is_careful = is_careful
        self._jobs = jobs
        self._identities: list[Identity] = []

    def update(self, sightings: Sequence[Sighting], frame: int, time: float) -> list[Tracked]:
        self._identities = [each for each in self._identities if 0 <= time - each.seen <= REMEMBERED_SECONDS]
        on = {each.tracklet: each for each in self._identities}
        shown = {each: on[each.tracklet] for each in sightings if each.tracklet in on}
        due = [each for each in sightings if each not in shown or shown[each].follow(each, time, self._is_careful)]
        crops = {each: each.face.cropped() for each in due}

        probes: dict[Sighting, Probe] = {}
        if checker := self._checker:
            probes = dict(zip(due, side_by_side(checker.probe, list(crops.values()), self._jobs), strict=True))
            for sighting, probe in probes.items():
                if sighting in shown and shown[sighting].is_contradicted_by(checker, probe):
                    shown.pop(sighting).tracklet = None
            shown |= self._rejoined(checker, probes, shown, time)
        for sighting in sightings:
            if sighting not in shown:
                shown[sighting] = self._newcomer(sighting, time)

        matches = self._answers(shown, crops, time)
        found = []
        for sighting in sightings:
            identity = shown[sighting]
            face = crops.get(sighting, sighting.face)
            key = Key(probes[sighting].key, checker) if checker and sighting in probes else None
            tracked = Tracked(identity.number, frame, time, face, None, identity.since, key, sighting.tracklet.number)
            found.append(tracked.answered(matches[identity]))
        return found

    def _rejoined(
        self, checker: Recogniser, probes: dict[Sighting, Probe], shown: dict[Sighting, Identity], time: float
    ) -> dict[Sighting, Identity]:
        """Move the people who aren't in sight to the unclaimed faces that surely are theirs."""
        unclaimed = [each for each in probes if each not in shown]
        absent = [each for each in self._identities if each not in shown.values()]
        if not (unclaimed and absent):
            return {}
        scores = np.array([[identity.similarity(checker, probes[each]) for identity in absent] for each in unclaimed])
        pairs = best_pairs(scores - checker.calibration.threshold(REJOIN_RATE))
        rejoined = {unclaimed[row]: absent[column] for row, column in pairs}
        for sighting, identity in rejoined.items():
            identity.move_to(sighting, time)
            sighting.tracklet.people += 1
        return rejoined

    def _newcomer(self, sighting: Sighting, time: float) -> Identity:
        identity = Identity(self._number_for(sighting.tracklet), sighting, time)
        sighting.tracklet.people += 1
        self._identities.append(identity)
        return identity

    def _number_for(self, tracklet: Tracklet) -> int:
        """Return the tracklet's own number for its first person, and 1,000 more for each who takes it over.

        A count of the people would be simpler. But `pose` has no embeddings, so its count would differ from that of
        `identify`, and `enroll --track` would then enrol the wrong person.
        """
        taken = {each.number for each in self._identities}
        numbers = itertools.count(tracklet.number + HANDOVER_STEP * tracklet.people, HANDOVER_STEP)
        return next(number for number in numbers if number not in taken)

    def _answers(
        self, shown: dict[Sighting, Identity], crops: dict[Sighting, Face], time: float
    ) -> dict[Identity, Match | None]:
        """Return each identity's answer in this frame. A name goes to the one that has scored best for it."""
        revision = self._naming.revision() if self._naming and shown else None
        matches: dict[Identity, Match | None] = {}
        for sighting, identity in shown.items():
            if self._naming:
                identity.refresh(self._naming, revision)
            crop = crops.get(sighting)
            matches[identity] = identity.look(crop, time, self._checker, self._naming) if crop else identity.unscored()

        holders: dict[str | None, Identity] = {}
        named = [each for each in matches if each.state is State.NAMED]
        for identity in sorted(named, key=lambda each: -each.best_score):
            holder = holders.setdefault(identity.name, identity)
            if holder is not identity and (match := matches[identity]):
                matches[identity] = identity.yield_to(holder, replace(match, face=match.face.cropped()))
        return matches
