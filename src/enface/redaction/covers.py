"""What a redacted copy covers. Where there is a doubt, it covers more."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise

import cv2
import numpy as np

from enface.faces.finder import is_within
from enface.imaging.warps import Square
from enface.support.arrays import Pixels
from enface.video.tracklets import LOST_SECONDS

# A head's ellipse, in sides of its face's square. It holds the hair, and the back of a head in profile.
WIDTH, HEIGHT, RISE = 1.25, 1.45, 0.1
EXTENDED_SECONDS, NEIGHBOUR_FRAMES = 0.4, 2


@dataclass
class Seen:
    """What one picture shows."""

    time: float
    proposed: list[Square]  # all that may be a face, however faint
    hidden: dict[int, Square] = field(default_factory=dict)  # by track
    kept: list[Square] = field(default_factory=list)


def covers(frames: Sequence[Seen]) -> list[list[Square]]:
    """Return the heads to cover in each frame of a video, or in the one of a photo."""
    guessed: list[list[Square]] = [[] for _ in frames]
    tracks, times = defaultdict[int, list[tuple[float, Square]]](list), [frame.time for frame in frames]
    for number, frame in enumerate(frames):
        for neighbour in guessed[max(number - NEIGHBOUR_FRAMES, 0) : number + NEIGHBOUR_FRAMES + 1]:
            neighbour += frame.proposed
        for track, square in frame.hidden.items():
            tracks[track].append((frame.time, square))
    for sightings in tracks.values():
        for start, end, first, second in _unseen(sightings):
            for number in range(bisect_right(times, start), bisect_left(times, end)):
                guessed[number].append(_on_line(first, second, times[number]))
    return [
        [*frame.hidden.values(), *(each for each in squares if not any(is_within(each, at) for at in frame.kept))]
        for frame, squares in zip(frames, guessed, strict=True)
    ]


def mask_of(heads: Iterable[Square], size: tuple[int, int]) -> Pixels:
    mask = np.zeros(size[::-1], np.uint8)
    for head in heads:
        centre = head.photo_from_patch(1) @ (0, -RISE, 1)
        cv2.ellipse(mask, (centre.tolist(), (WIDTH * head.side, HEIGHT * head.side), head.angle), 255, -1)
    return mask


_Sighting = tuple[float, Square]


def _unseen(sightings: list[_Sighting]) -> Iterator[tuple[float, float, _Sighting, _Sighting]]:
    """Yield the spans before, between and after a track's sightings, each with two that show where it then is."""
    runs = [sightings[:1]]
    for before, after in pairwise(sightings):
        if after[0] - before[0] > LOST_SECONDS:
            runs.append([])
        else:
            yield before[0], after[0], before, after
        runs[-1].append(after)
    for run in runs:
        for edge, inner, reach in ((run[0], run[:6][-1], -EXTENDED_SECONDS), (run[-1], run[-6:][0], EXTENDED_SECONDS)):
            start, end = sorted((edge[0], edge[0] + reach))
            yield start, end, edge, edge  # they may have stopped
            yield start, end, edge, (inner[0], replace(inner[1], side=edge[1].side))


def _on_line(first: _Sighting, second: _Sighting, time: float) -> Square:
    (start, a), (end, b) = first, second
    share = (time - start) / (end - start) if end != start else 0
    return Square(a.x + share * (b.x - a.x), a.y + share * (b.y - a.y), max(a.side, b.side), a.angle)
