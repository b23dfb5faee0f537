"""Who is on screen when."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from enface.errors import PhotoError
from enface.faces.subject import merit_of
from enface.json_lines import SummaryLine
from enface.recognition.recogniser import Recogniser
from enface.recognition.tracking import Tracked

MAX_GAP_SECONDS = 1.0  # within one stretch
SAME_STRANGER_RATE = 0.01  # the chance that a stranger is taken for any of the earlier ones


@dataclass(frozen=True)
class Appearance:
    """A stretch of time in which one person is seen."""

    start: float
    end: float  # the time of its last frame
    best: Tracked
    who: str = ""

    def joined(self, other: "Appearance") -> "Appearance":
        best = max(self.best, other.best, key=lambda each: (each.key is not None, merit_of(each.face)))
        return Appearance(min(self.start, other.start), max(self.end, other.end), best, self.who)

    def as_json(self) -> SummaryLine:
        assert self.best.match
        return {**self.best.match.as_json(), "who": self.who, "start": round(self.start, 3), "end": round(self.end, 3)}


def appearances(frames: Iterable[list[Tracked]], checker: Recogniser | None) -> Iterator[Appearance]:
    """Yield the stretches by their starts. The `checker`'s keys tell which strangers' tracks are one person."""
    tracks: dict[tuple[int, str | None], list[Appearance]] = {}
    try:
        for each in (each for frame in frames for each in frame):
            _extend(tracks.setdefault((each.track, each.name), []), Appearance(each.time, each.time, each))
    except PhotoError:
        yield from _by_person(tracks, checker)  # what came before the damage still counts
        raise
    yield from _by_person(tracks, checker)


def _extend(stretches: list[Appearance], later: Appearance) -> None:
    is_near = stretches and later.start - stretches[-1].end <= MAX_GAP_SECONDS
    stretches.append(stretches.pop().joined(later) if is_near else later)


def _by_person(tracks: dict[tuple[int, str | None], list[Appearance]], checker: Recogniser | None) -> list[Appearance]:
    named = {track for track, name in tracks if name}
    people, strangers = dict[tuple[int, str], list[Appearance]](), list[list[Appearance]]()
    for (track, name), stretches in tracks.items():
        if name:
            people.setdefault((0, name), []).extend(stretches)
        elif track not in named or any(map(_is_someone_else, stretches)):
            number = _earlier_stranger(stretches, strangers, checker)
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
    return unnamed.end - unnamed.start > MAX_GAP_SECONDS and unnamed.best.face.landmarks.is_measured


def _earlier_stranger(
    track: list[Appearance], strangers: list[list[Appearance]], checker: Recogniser | None
) -> int | None:
    """Return the stranger whom a track matches, among those who aren't on screen beside it."""

    def keys(stretches: list[Appearance]) -> list[np.ndarray]:
        return [each.best.key for each in stretches if each.best.key is not None and not each.best.face.is_poor]

    if checker is None or not (own := keys(track)):
        return None
    theirs, scores = checker.normalisation.as_person_keys(np.array(own)).mean(axis=0), {}
    for number, stretches in enumerate(strangers):
        if (known := keys(stretches)) and not any(
            a.start <= b.end and b.start <= a.end for a in track for b in stretches
        ):
            scores[number] = float(np.mean(known, axis=0) @ theirs)
    threshold = checker.calibration.threshold(SAME_STRANGER_RATE, max(len(strangers), 10))
    return max((each for each in scores if scores[each] >= threshold), key=scores.__getitem__, default=None)
