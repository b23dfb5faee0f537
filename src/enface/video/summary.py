"""Who is on screen when."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from enface.errors import PhotoError
from enface.faces.subject import merit_of
from enface.json_lines import SummaryLine
from enface.video.tracked import AnyTracked, Key

MAX_GAP_SECONDS = 1.0  # within one stretch
SAME_STRANGER_RATE = 0.01  # the chance that a stranger is taken for any of the earlier ones


@dataclass(frozen=True)
class Appearance:
    """A stretch of time in which one person is seen."""

    start: float
    end: float  # the time of its last frame
    best: AnyTracked
    who: str = ""

    def joined(self, other: "Appearance") -> "Appearance":
        best = max(self.best, other.best, key=lambda each: (each.key is not None, merit_of(each.face)))
        return Appearance(min(self.start, other.start), max(self.end, other.end), best, self.who)

    def as_json(self) -> SummaryLine:
        assert self.best.match
        return {**self.best.match.as_json(), "who": self.who, "start": round(self.start, 3), "end": round(self.end, 3)}


def appearances(frames: Iterable[Sequence[AnyTracked]]) -> Iterator[Appearance]:
    """Yield the stretches by their starts. Their keys tell which strangers' tracks are one person."""
    tracks: dict[tuple[int, str | None], list[Appearance]] = {}
    try:
        for each in (each for frame in frames for each in frame):
            _extend(tracks.setdefault((each.track, each.name), []), Appearance(each.time, each.time, each))
    except PhotoError:
        yield from _by_person(tracks)  # what came before the damage still counts
        raise
    yield from _by_person(tracks)


def _extend(stretches: list[Appearance], later: Appearance) -> None:
    is_near = stretches and later.start - stretches[-1].end <= MAX_GAP_SECONDS
    stretches.append(stretches.pop().joined(later) if is_near else later)


def _by_person(tracks: dict[tuple[int, str | None], list[Appearance]]) -> list[Appearance]:
    named = {track for track, name in tracks if name}
    people: dict[tuple[int, str], list[Appearance]] = {}
    strangers: list[list[Appearance]] = []
    for (track, name), stretches in tracks.items():
        if name:
            people.setdefault((0, name), []).extend(stretches)
        elif track not in named or any(map(_is_someone_else, stretches)):
            number = _earlier_stranger(stretches, strangers)
            if number is None:
                number = len(strangers)
                strangers.append(people.setdefault((1, f"stranger {number + 1}"), []))
            strangers[number] += stretches
    rows: list[Appearance] = []
    for (_, who), stretches in people.items():
        own: list[Appearance] = []
        for each in sorted(stretches, key=lambda each: each.start):
            _extend(own, replace(each, who=who))
        rows += own
    return sorted(rows, key=lambda each: each.start)


def _is_someone_else(unnamed: Appearance) -> bool:
    """Return whether a named track's unnamed stretch is more than a late name, or a face that was half hidden."""
    return unnamed.end - unnamed.start > MAX_GAP_SECONDS and unnamed.best.face.is_measured


def _earlier_stranger(track: list[Appearance], strangers: list[list[Appearance]]) -> int | None:
    """Return the stranger whom a track matches, among those who aren't on screen beside it."""
    if not (own := _keys(track)):
        return None
    recogniser = own[0].recogniser
    as_person = recogniser.normalisation.as_person_keys(np.array([key.vector for key in own])).mean(axis=0)
    scores = {}
    for number, stretches in enumerate(strangers):
        are_together = any(a.start <= b.end and b.start <= a.end for a in track for b in stretches)
        if not are_together and (known := _keys(stretches)):
            scores[number] = float(np.mean([key.vector for key in known], axis=0) @ as_person)
    threshold = recogniser.calibration.threshold(SAME_STRANGER_RATE, max(len(strangers), 10))
    return max((each for each in scores if scores[each] >= threshold), key=scores.__getitem__, default=None)


def _keys(stretches: list[Appearance]) -> list[Key]:
    return [each.best.key for each in stretches if each.best.key and not each.best.face.is_poor]
