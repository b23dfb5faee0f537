"""Making a video's plan."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from enface.faces.finder import FaceFinder, same_place
from enface.imaging.video import Clip
from enface.imaging.warps import Square
from enface.redaction.choice import Choice, Judged, Verdict
from enface.redaction.covers import behind_faces, head_place
from enface.redaction.paths import steady_path
from enface.redaction.plan import Place, Plan, digest_of
from enface.redaction.tracks import Linker, Shot, Track, searched_frames
from enface.support.arrays import Floats
from enface.video.backdating import backdated
from enface.video.tracked import Tracked

KEPT_SECONDS = 0.5  # for which a kept person stays visible while their face can't be measured, as when it turns
FLASH_FRAMES = 2  # a shot this short is a flash, which may have hidden the faces from the search


@dataclass
class _Frame:
    time: float
    size: tuple[int, int]
    firm: list[Place] = field(default_factory=list)  # the visible faces, and the covers of clear ones
    unclear: list[Place] = field(default_factory=list)
    doubtful: list[Place] = field(default_factory=list)


def plan_video(finder: FaceFinder, choice: Choice, clip: Clip, jobs: int) -> Plan:
    linker = Linker(finder, jobs)
    tracker = choice.tracker() if choice.needs_names else None
    frames: list[_Frame] = []

    def tracked() -> Iterator[list[Tracked]]:
        for searched in searched_frames(finder, clip, jobs):
            frames.append(_Frame(searched.frame.time, searched.frame.size))
            faces = tracker.follow(searched.frame) if tracker else []
            linker.update(searched, [each.face.photo_frame for each in faces if each.face.is_measured])
            yield faces

    judged = choice.of_video(backdated(tracked())) if tracker else [[] for _ in tracked()]
    times = np.array([frame.time for frame in frames])
    numbers: dict[tuple[Track, bool], int] = {}  # the hidden and the visible parts of a track each have their own
    for track in linker.tracks:
        path = steady_path(track.squares, times, _with_flashes(track.shot, linker.shots))
        verdicts = _along(path, _verdicts_on(track, judged), times, choice)
        for number, square in path.items():
            frame = frames[number]
            verdict = verdicts[number]
            is_face = track.is_face or verdict.name is not None
            place = head_place(square, frame.size, verdict.hide and is_face, verdict.name)
            if place and (is_face or track.is_notable):
                own_number = numbers.setdefault((track, place.hide), len(numbers) + 1)
                is_firm = number in track.clear_frames or not place.hide
                kind = frame.doubtful if not is_face else frame.firm if is_firm else frame.unclear
                kind.append(replace(place, frames=range(number, number + 1), track=own_number))

    places: list[Place] = []
    doubtful: list[Place] = []
    for frame in frames:
        places += frame.firm
        places += [place for each in frame.unclear if (place := behind_faces(each, frame.firm))]
        doubtful += [each for each in frame.doubtful if behind_faces(each, frame.firm)]
    plan = Plan(places, digest_of(clip), doubtful)
    unsure = {verdict.unsure for frame in judged for _, verdict in frame if verdict.unsure}
    return replace(plan, unsure=tuple(sorted(unsure - set(plan.kept))))


def _with_flashes(shot: Shot, shots: list[Shot]) -> range:
    """Return the frames into which a shot's covers may reach."""
    place = shots.index(shot)
    near = shots[max(place - 1, 0) : place + 2]
    joined = [each for each in near if each is shot or each.last - each.first < FLASH_FRAMES]
    return range(joined[0].first, joined[-1].last + 1)


def _verdicts_on(track: Track, judged: Sequence[Sequence[Judged]]) -> dict[int, Verdict]:
    """Return the verdicts on a track's face, by frame."""
    verdicts = {}
    for number, square in track.squares.items():
        near = [each for each in judged[number] if same_place(each[0], square)]
        if near:
            verdicts[number] = min(near, key=lambda each: abs(each[0].x - square.x) + abs(each[0].y - square.y))[1]
    return verdicts


def _along(path: dict[int, Square], given: dict[int, Verdict], times: Floats, choice: Choice) -> dict[int, Verdict]:
    """Return a verdict for every frame of a path, from those that were given. A doubt means hiding."""
    verdicts = dict.fromkeys(path, choice.for_strangers)
    if not choice.hides_strangers:
        # Someone to hide is hidden all along their track, except where it is surely another person's.
        if hidden := next((each for each in given.values() if each.hide), None):
            verdicts = dict.fromkeys(path, hidden)
        return verdicts | {number: each for number, each in given.items() if each.name}
    numbers = list(given)
    for number in path:
        place = bisect_left(numbers, number)
        neighbours = numbers[max(place - 1, 0) : place + 1]
        around = [each for each in neighbours if abs(times[each] - times[number]) <= KEPT_SECONDS]
        if around and all(given[each] == given[around[0]] for each in around):
            verdicts[number] = given[around[0]]
    return verdicts | given
