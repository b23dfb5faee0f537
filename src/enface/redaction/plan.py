"""Plans: what a copy covers, between the finding and the drawing. People may correct one, so it is read with care."""

import hashlib
import io
import json
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self, cast

from enface.errors import BadPlanError
from enface.faces.measurement import PixelBox
from enface.imaging.sources import opened
from enface.imaging.video import Clip
from enface.json_lines import PlanLine

NO_BOX = (0, 0, 0, 0)
MAX_NUMBER = 10**7
DIGEST_DIGITS = 16

Media = bytes | Clip  # a photo's file, or a video


@dataclass(frozen=True, slots=True)
class Place:
    """A cover, or a face that stays visible."""

    box: PixelBox  # within the picture
    hide: bool
    name: str | None = None
    is_ellipse: bool = False  # or else it fills its box
    overhang: PixelBox = NO_BOX  # how far the ellipse goes on past the picture's left, top, right and bottom
    is_behind: bool = False  # the visible faces that it overlaps
    frames: range | None = None
    track: int | None = None

    @property
    def whole_box(self) -> PixelBox:
        x0, y0, x1, y1 = self.box
        left, top, right, bottom = self.overhang
        return x0 - left, y0 - top, x1 + right, y1 + bottom

    def as_json(self, path: str) -> PlanLine:
        line = PlanLine(path=path, box=list(self.box), hide=self.hide, name=self.name)
        if self.frames is not None:
            line["frame"] = self.frames[0]
            if len(self.frames) > 1:
                line["last_frame"] = self.frames[-1]
        if self.track is not None:
            line["track"] = self.track
        if self.is_ellipse:
            line["ellipse"] = True
        if any(self.overhang):
            line["overhang"] = list(self.overhang)
        if self.is_behind:
            line["behind"] = True
        return line

    @classmethod
    def from_json(cls, line: dict[str, Any]) -> Self:
        """Raises ValueError. A mistyped key must not leave a face bare, so an unknown one is refused."""
        if unknown := line.keys() - PlanLine.__annotations__.keys():
            raise ValueError(f"{min(unknown)[:50]!r} is not a key of a plan")
        x0, y0, x1, y1 = box = _four_numbers(line.get("box"), "box")
        hide = _typed(line, "hide", bool)
        if hide is None:
            raise ValueError("`hide` is missing")
        if hide and not (x0 < x1 and y0 < y1):
            raise ValueError("`box` must be [x0, y0, x1, y1], with x0 < x1 and y0 < y1")
        overhang = _four_numbers(line.get("overhang", list(NO_BOX)), "overhang")
        if min(overhang) < 0:
            raise ValueError("`overhang` can't be negative")
        return cls(
            box,
            hide,
            _typed(line, "name", str),
            bool(_typed(line, "ellipse", bool)),
            overhang,
            bool(_typed(line, "behind", bool)),
            _frames(_typed(line, "frame", int), _typed(line, "last_frame", int)),
            _typed(line, "track", int),
        )


@dataclass(frozen=True)
class Plan:
    """One file's plan."""

    places: Sequence[Place]
    digest: str | None = None  # of the file that it was made for
    # These help someone to check it, and aren't saved.
    doubtful: Sequence[Place] = field(default=(), compare=False)  # what may be a face, and is left bare
    unsure: tuple[str, ...] = field(default=(), compare=False)  # who was named, but not surely enough to be kept

    @property
    def hidden(self) -> int:
        """The number of covers. In a video, a track counts as one."""
        covers = [place for place in self.places if place.hide]
        tracks = {place.track for place in covers} - {None}
        return len(tracks) + sum(place.track is None for place in covers)

    @property
    def kept(self) -> tuple[str, ...]:
        return tuple(sorted({place.name for place in self.places if place.name and not place.hide}))

    def as_json(self, path: str) -> Iterator[PlanLine]:
        """A file with no faces gets a line with an empty box, to tell it from a file that was never searched."""
        for place in self.places or [Place(NO_BOX, hide=False)]:
            line = place.as_json(path)
            if self.digest:
                line["digest"] = self.digest
            yield line

    def check_fit(self, media: Media) -> None:
        """Refuse a plan that was made for another file, or that has frames which this one lacks."""
        if self.digest not in (None, digest_of(media)):
            raise BadPlanError("the plan was made for another file, or this one has changed since; make a new plan")
        count = media.count_frames() if isinstance(media, Clip) else None
        for place in self.places:
            if count is None and place.frames is not None:
                raise BadPlanError("the plan has frames, and this is a photo")
            if count is not None and place.frames is None:
                raise BadPlanError("this is a video, so each of the plan's lines needs a `frame`")
            if count is not None and place.frames is not None and place.frames[-1] >= count:
                raise BadPlanError(f"the plan has frame {place.frames[-1]}, and the video's last is {count - 1}")


class PlayedPlan:
    """Gives a video's places frame by frame."""

    def __init__(self, plan: Plan) -> None:
        self._single = defaultdict[int, list[Place]](list)
        self._spans: list[tuple[range, Place]] = []
        for place in plan.places:
            if place.frames is not None and len(place.frames) > 1:
                self._spans.append((place.frames, place))
            elif place.frames is not None:
                self._single[place.frames[0]].append(place)

    def at(self, frame: int) -> list[Place]:
        return self._single.get(frame, []) + [place for frames, place in self._spans if frame in frames]


def digest_of(media: Media) -> str:
    with opened(media.source if isinstance(media, Clip) else media) as file:
        return hashlib.file_digest(cast("io.BufferedReader", file), "sha256").hexdigest()[:DIGEST_DIGITS]


def read_plans(content: bytes) -> dict[str, Plan]:
    """Return the plan for each path in a plan's file, or raise a BadPlanError that names the line at fault."""
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise BadPlanError("the plan isn't text in UTF-8") from error
    places = defaultdict[str, list[Place]](list)
    digests: dict[str, str] = {}
    for number, written in enumerate(io.StringIO(text, newline=None), 1):
        if not written.strip():
            continue
        try:
            line = json.loads(written)
            if not (isinstance(line, dict) and (path := _typed(line, "path", str)) and "\0" not in path):
                raise ValueError("it must be an object with a `path`")
            place = Place.from_json(line)
            if (digest := _typed(line, "digest", str)) and digests.setdefault(path, digest) != digest:
                raise ValueError("its `digest` differs from that of the file's other lines")
        except (ValueError, RecursionError) as error:
            problem = str(error) if type(error) is ValueError else "it isn't JSON"
            raise BadPlanError(f"line {number} of the plan: {problem}") from error
        places[path] += [] if place.box == NO_BOX else [place]
    return {path: Plan(own, digests.get(path)) for path, own in places.items()}


def entry_of(path: Path) -> Path:
    """Return one spelling for all the paths of a file. A link stays apart from its target: each gets a copy."""
    return Path(os.path.realpath(path.parent), path.name)


def plans_for(files: Iterable[Path], plans: dict[str, Plan]) -> dict[Path, Plan]:
    """Return the plans by the files that they are for. One for any other file is refused: its path may be mistyped."""
    real_paths = {file: entry_of(file) for file in files}
    given = set(real_paths.values())
    joined: dict[Path, Plan] = {}
    for path, plan in plans.items():
        if (real := entry_of(Path(path))) not in given:
            raise BadPlanError(
                f"the plan is also for {real}, which isn't among these files; "
                "give the same files as for the plan, from the same folder"
            )
        held = joined.get(real, Plan(()))
        joined[real] = replace(plan, places=[*held.places, *plan.places], digest=held.digest or plan.digest)
    return {file: joined[real] for file, real in real_paths.items() if real in joined}


def _typed(line: dict[str, Any], key: str, kind: type) -> Any:
    if (value := line.get(key)) is not None and type(value) is not kind:
        expected = {bool: "true or false", int: "a whole number", str: "text"}[kind]
        raise ValueError(f"`{key}` must be {expected}")
    return value


def _four_numbers(value: Any, key: str) -> PixelBox:
    is_four = isinstance(value, list) and len(value) == 4
    if not (is_four and all(type(each) in (int, float) and abs(each) < MAX_NUMBER for each in value)):
        raise ValueError(f"`{key}` must be four numbers of pixels")
    x0, y0, x1, y1 = map(round, value)
    return x0, y0, x1, y1


def _frames(first: int | None, last: int | None) -> range | None:
    if first is None and last is None:
        return None
    last = first if last is None else last
    if first is None or last is None or not 0 <= first <= last < MAX_NUMBER:
        raise ValueError("`frame` counts from 0, and a `last_frame` must come after it")
    return range(first, last + 1)
