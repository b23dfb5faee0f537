"""Naming tracks, so that the false-accept rate holds for a whole track however often the gallery is asked."""

import math
from collections import Counter
from collections.abc import Callable, Container, Hashable
from dataclasses import dataclass, field, replace
from itertools import compress

from enface.faces.face import Face
from enface.recognition.consistency import agreement_threshold
from enface.recognition.decision import Match, Ranking

ASK_EVERY_SECONDS, REMEMBERED_SECONDS = 0.3, 3.0
# Each grade of view has its own share of the rate, so a long wait at a bad angle costs a good view nothing.
GOOD, FAIR, POOR = range(3)
GRADE_SHARES = (0.4, 0.3, 0.3)
GOOD_TURN, FAIR_TURN, GOOD_QUALITY = 30.0, 55.0, 0.7


@dataclass(eq=False)
class _Track:
    seen: float
    questions: Counter[int] = field(default_factory=Counter)  # by grade
    asked: dict[int, float] = field(default_factory=dict)  # the time of the latest, by grade
    answer: Match | None = None
    rate: float = 0.0  # at which that was decided
    gallery_state: Hashable = None
    is_doubted: bool = False  # its name waits for a view that can be measured
    agreeing: dict[str, float] = field(default_factory=dict)  # whom it could be, and since when

    @property
    def name(self) -> str | None:
        return self.answer.name if self.answer else None


class TrackNamer:
    """Asks a gallery about each track until it is named, and checks the name at each look from then on.

    The k-th question in a grade gets 1 / (k · (k + 1)) of that grade's share of the rate. All those shares sum to 1.
    """

    def __init__(
        self,
        rank: Callable[[Face], Ranking],
        state: Callable[[], Hashable],
        rate: float,
        top: int,
        is_checked: bool = True,
    ) -> None:
        """`rank` scores a face against the gallery, and `state` changes whenever the gallery does.

        Unless embeddings check that the tracks stay with one person, a name must be earned again at each look.
        """
        self._rank, self._state, self._rate, self._top, self._is_checked = rank, state, rate, top, is_checked
        self._tracks: dict[int, _Track] = {}

    def __call__(
        self, faces: dict[int, Face], time: float, looked_at: Container[int] | None = None, broken: Container[int] = ()
    ) -> dict[int, Match]:
        """Return each track's match. Only those that are `looked_at`, by default all, are scored.

        A `broken` track may have passed to someone else, so it loses its name unless this view agrees with it.
        """
        self._tracks = {n: each for n, each in self._tracks.items() if 0 <= time - each.seen <= REMEMBERED_SECONDS}
        state, rankings, matches = self._state() if faces else None, {}, dict[int, Match]()
        for number, face in faces.items():
            track = self._tracks.setdefault(number, _Track(time))
            if track.answer and track.name and track.gallery_state != state:  # they may be renamed, or forgotten
                track.answer = self._rank(track.answer.face).decide(track.rate, self._top)
            track.seen, track.gallery_state = time, state
            if track.answer is None or looked_at is None or number in looked_at:
                rankings[number] = self._rank(face)
        for number in sorted(faces, key=lambda n: -rankings[n].best_score if n in rankings else -math.inf):
            track, taken = self._tracks[number], {match.name for match in matches.values()}
            if number in rankings:
                matches[number] = self._looked(track, rankings[number], time, number in broken, taken)
            elif track.answer:
                matches[number] = _doubted(track.answer) if track.is_doubted and track.name else track.answer.unscored()
        return matches

    def is_named(self, number: int) -> bool:
        return number in self._tracks and self._tracks[number].name is not None

    def since(self, number: int) -> float:
        """Return the time from which a track has agreed with its name. Before a dissolve, it was someone else."""
        track = self._tracks[number]
        return track.agreeing.get(track.name, math.inf) if track.name else math.inf

    def _looked(self, track: _Track, ranking: Ranking, time: float, is_broken: bool, taken: set[str | None]) -> Match:
        grade, enough = _grade(ranking.face), agreement_threshold(ranking.recogniser, ranking.face)
        names = list(compress(ranking.names, ranking.scores >= enough))
        if self._is_checked and track.answer and track.name:
            own, is_broken = ranking.decide(self._rate, 1).name, is_broken or track.is_doubted
            # A face that is half hidden may be the next person's, and agrees with anyone too easily.
            track.is_doubted = own is None and not ranking.face.landmarks.is_measured
            if track.is_doubted:
                return _doubted(track.answer)
            # A better match to somebody else outweighs agreement. A poor view says nothing against the name.
            agrees = track.name in names and own in (track.name, None)
            if agrees or (grade == POOR and not is_broken and track.name not in names):
                return ranking.confirming(track.answer, enough, self._top)
        track.agreeing = {name: track.agreeing.get(name, time) if self._is_checked else time for name in names}
        if not (track.name and not self._is_checked):
            if track.answer and not track.name and time - track.asked.get(grade, -math.inf) < ASK_EVERY_SECONDS:
                return track.answer.unscored()
            track.asked[grade], count = time, track.questions[grade] + 1
            track.questions[grade], track.rate = count, self._rate * GRADE_SHARES[grade] / (count * (count + 1))
        track.answer = ranking.decide(track.rate, self._top, taken)
        return track.answer


def _doubted(answer: Match) -> Match:
    return replace(answer.unscored(), name=None, reason="poor_face")


def _grade(face: Face) -> int:
    if face.pose.turn > FAIR_TURN or face.is_poor:
        return POOR
    return GOOD if face.pose.turn < GOOD_TURN and face.quality > GOOD_QUALITY else FAIR
