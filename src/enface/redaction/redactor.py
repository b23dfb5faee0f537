"""Copies of photos and videos in which faces are hidden: each file gets a plan, and then a copy that follows it."""

import json
import logging
import os
import threading
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import BinaryIO

import numpy as np
from PIL import Image

from enface.engine import Engine
from enface.errors import (
    BadArgumentError,
    BadPlanError,
    EnfaceError,
    MissingModelError,
    OutOfMemoryError,
    PhotoError,
    UnwritableError,
    writing_to,
)
from enface.gallery.gallery import Gallery, gallery_or_empty
from enface.imaging.contact_sheets import Section, pages, sheet
from enface.imaging.copies import CopyFolder, free_name
from enface.imaging.encoding import encoded
from enface.imaging.folders import media_in
from enface.imaging.media import portable
from enface.imaging.photo_copy import altered_photo
from enface.imaging.planes import Plane
from enface.imaging.reading import read_photo
from enface.imaging.video import Clip, is_video
from enface.imaging.video_copy import altered
from enface.json_lines import Cover, RedactLine
from enface.models.manifest import YUNET
from enface.redaction.choice import Choice
from enface.redaction.covers import covered_share, draw
from enface.redaction.photo_plans import plan_photo
from enface.redaction.plan import Media, Plan, PlayedPlan, digest_of, entry_of, plans_for, read_plans
from enface.redaction.video_plans import plan_video
from enface.support.arguments import checked_path, checked_paths
from enface.support.arrays import Pixels
from enface.support.memory import memory_errors
from enface.support.outputs import creating, replacing, write_outputs
from enface.support.progress import bar
from enface.support.text import counted

logger = logging.getLogger(__name__)

TILE = 392
TILES_OF_A_VIDEO = 12

PathLike = str | os.PathLike[str]
Tiles = Sequence[tuple[str, bytes]]


@dataclass(frozen=True)
class Redacted:
    """What was done with one file. If `error` is set, no copy was written."""

    path: Path
    copy: Path | None = None
    hidden: int = 0  # a photo's covers, or a video's tracks that have one
    kept: tuple[str, ...] = ()
    covered: float = 0.0  # the share of the pixels; 0 where no copy was asked for
    error: EnfaceError | None = None
    unsure: tuple[str, ...] = ()  # who was named, but not surely enough to be kept
    _plan: Plan | None = field(default=None, repr=False, compare=False)
    _tiles: Tiles = field(default=(), repr=False, compare=False)

    def as_json(self) -> RedactLine:
        return RedactLine(
            path=str(self.path),
            copy=str(self.copy) if self.copy else None,
            hidden=self.hidden,
            kept=list(self.kept),
            unsure=list(self.unsure),
            covered=round(self.covered, 4),
        )


@dataclass(frozen=True)
class Outputs:
    """Where a run's results go. It needs at least one of the two."""

    folder: Path | None
    plan: Path | None = None


def redact(
    paths: PathLike | Iterable[PathLike],
    folder: PathLike | None = None,
    *,
    gallery: Gallery | None = None,
    keep: str | Iterable[str] = (),
    keep_enrolled: bool = False,
    hide: str | Iterable[str] = (),
    cover: str = Cover.blur,
    plan: PathLike | None = None,
    save_plan: PathLike | None = None,
    false_accept_rate: float | None = None,
    engine: Engine | None = None,
) -> list[Redacted]:
    """Write copies of photos, videos or folders of them into `folder`, with a contact sheet. No file is replaced.

    Every face is hidden, but for those that the `gallery` names as someone to `keep`, or with `keep_enrolled` as
    anyone. With `hide`, only those people are. `false_accept_rate` is the chance that a stranger is taken for one
    of them. `save_plan` is a new file for what is covered, and with such a `plan`, exactly that is covered.
    """
    given = checked_paths(paths)
    keep = [keep] if isinstance(keep, str) else list(keep)
    hide = [hide] if isinstance(hide, str) else list(hide)
    if gallery is None and (keep or keep_enrolled or hide):
        raise BadArgumentError("keeping or hiding someone by name needs the gallery that they are in")
    if cover not in list(Cover):
        raise BadArgumentError(f"the cover must be one of {', '.join(Cover)}")
    outputs = Outputs(_optional_path(folder, "the folder"), _optional_path(save_plan, "the plan to save"))
    with gallery_or_empty(gallery, engine) as people:
        redactor = Redactor(people.engine, Choice(people, keep, keep_enrolled, hide, false_accept_rate), Cover(cover))
        passed_over = Counter[str]()
        media = list(media_in(given, passed_over))
        for reason, count in passed_over.items():
            logger.warning("passed over %s: %s", counted(count, "file"), reason)
        return list(redactor.files(media, given, outputs, _optional_path(plan, "the plan")))


class Redactor:
    def __init__(self, engine: Engine, choice: Choice, cover: Cover = Cover.blur) -> None:
        self._engine = engine
        self._choice = choice
        self._cover = cover
        self._naming = threading.Lock()

    def files(
        self, media: Sequence[Path], given: Sequence[Path], outputs: Outputs, plan_file: Path | None = None
    ) -> Iterator[Redacted]:
        """Yield each file's result once it is done. `given` are the paths that the `media` were found by."""
        media = _each_once(media)
        _check_outputs(outputs, plan_file)
        plans = self._read(plan_file, media) if plan_file else None
        if plans is None:
            self._check_models()
        sections = []
        with ExitStack() as stack:
            saved = stack.enter_context(_new_private_file(outputs.plan)) if outputs.plan else None
            copies = CopyFolder(outputs.folder, [*given, *media]) if outputs.folder else None

            def of_photo(path: Path) -> Redacted | None:  # a video has threads of its own
                return None if is_video(path) else self._file(path, plans, copies)

            for path, done in zip(media, self._engine.in_threads(of_photo, media, "Hiding faces"), strict=True):
                result = done or self._file(path, plans, copies)
                if saved and result._plan:
                    saved.writelines(f"{json.dumps(line)}\n".encode() for line in result._plan.as_json(str(path)))
                if result.copy:  # the sheet lies among the copies, so it names nobody
                    heading = f"{result.hidden} hidden" + f", {len(result.kept)} kept" * bool(result.kept)
                    sections.append(Section(heading, bool(result.kept), result._tiles, TILE))
                yield replace(result, _plan=None, _tiles=())
        if outputs.plan and not outputs.plan.stat().st_size:  # no file could be read
            outputs.plan.unlink()
        for page in pages(sections):
            assert outputs.folder
            write_outputs({free_name(outputs.folder, "contact-sheet", ".jpg"): sheet(page)})

    def plan(self, media: Media) -> Plan:
        self._check_models()
        if isinstance(media, Clip):
            return plan_video(self._engine.finder, self._choice, media, self._engine.jobs)
        return plan_photo(self._engine.finder, self._choice, media)

    def given_plans(self, content: bytes) -> dict[str, Plan]:
        """Return the plans in a plan's file, by path."""
        if self._choice.needs_names:
            raise BadArgumentError("a plan already says who is hidden, so name nobody to keep or to hide")
        return read_plans(content)

    def copy(self, media: Media, plan: Plan, name: str, target: BinaryIO) -> tuple[float, Tiles]:
        """Write the copy of a file of this name. Return the share that is covered, and pictures to check it by."""
        played = PlayedPlan(plan)
        seed = int(digest_of(media), 16)  # the same for each copy, and unknown without the original
        shares: dict[int | None, float] = {}
        tiles = []

        def alter(number: int | None, plane: Plane) -> None:
            places = plan.places if number is None else played.at(number)
            draw(plane, places, self._cover, seed)
            if number not in shares:
                shares[number] = covered_share(places, plane.shown_size)

        if isinstance(media, Clip):
            count = media.count_frames()
            wanted = set(np.linspace(0, count - 1, TILES_OF_A_VIDEO).round().tolist())
            with bar("Writing frames", count) as advance:
                for number, (time, picture) in enumerate(altered(media, target, name, alter)):
                    tiles += [(f"{name}, {time:.1f} s", _tile(picture()))] if number in wanted else []
                    advance(1)
        else:
            content = altered_photo(media, lambda plane: alter(None, plane))
            target.write(content)
            tiles.append((name, _tile_of_file(content)))
        return float(np.mean(list(shares.values()))), tiles

    def _check_models(self) -> None:
        self._engine.finder  # noqa: B018 - loading it shows what is missing
        if YUNET in self._engine.models.missing:
            raise MissingModelError("hiding faces needs YuNet, since enface's own detector alone misses many", "models")

    def _read(self, plan_file: Path, media: Sequence[Path]) -> dict[Path, Plan]:
        try:
            content = plan_file.read_bytes()
        except OSError as error:
            raise BadPlanError(f"can't read the plan {plan_file}: {error.strerror}") from error
        return plans_for(media, self.given_plans(content))

    def _file(self, path: Path, plans: dict[Path, Plan] | None, copies: CopyFolder | None) -> Redacted:
        try:
            with memory_errors():
                return self._done(path, plans, copies)
        except (PhotoError, BadPlanError, UnwritableError) as error:
            return Redacted(path, error=error.detached())
        except MemoryError:
            return Redacted(path, error=OutOfMemoryError("memory ran out; free some, or use fewer threads"))

    def _done(self, path: Path, plans: dict[Path, Plan] | None, copies: CopyFolder | None) -> Redacted:
        target = copies.same_name(path) if copies else None
        if target:
            _check_free(target)
        media = media_of(path)
        if plans is None:
            plan = self.plan(media)
        elif path in plans:
            plan = plans[path]
            plan.check_fit(media)
        else:
            raise BadPlanError("the plan has no line for this file; make a new plan, or leave the file out")
        result = Redacted(path, None, plan.hidden, plan.kept, unsure=plan.unsure, _plan=plan)
        if target is None:
            return result
        with ExitStack() as renaming:
            partial = renaming.enter_context(replacing(target))
            with partial.open("wb") as file:
                covered, tiles = self.copy(media, plan, path.name, file)
            with self._naming:  # another copy may have taken the name meanwhile
                _check_free(target)
                renaming.close()
        return replace(result, copy=target, covered=covered, _tiles=tiles)


def media_of(source: Path | bytes) -> Media:
    held = portable(source)
    if not isinstance(held, bytes | Clip):
        read_photo(held)  # which says why it can't be read
    assert isinstance(held, bytes | Clip)
    return Clip(held) if isinstance(held, bytes) and is_video(held) else held


def _each_once(media: Iterable[Path]) -> list[Path]:
    """Return each file by the first of its paths."""
    first_paths: dict[Path, Path] = {}
    for path in media:
        first_paths.setdefault(entry_of(path), path)
    return list(first_paths.values())


def _check_free(target: Path) -> None:
    if os.path.lexists(target):
        raise UnwritableError(f"{target} is already there; remove it, or write to another folder")


def _optional_path(path: PathLike | None, what: str) -> Path | None:
    return None if path is None else checked_path(path, what)


def _check_outputs(outputs: Outputs, plan_file: Path | None) -> None:
    if outputs.folder is None and (outputs.plan is None or plan_file):
        raise BadArgumentError(
            "give a folder for the copies" + ("" if plan_file else ", or a file to save the plan in")
        )
    for path in filter(None, (outputs.plan, plan_file)):
        if outputs.folder and Path(os.path.realpath(path)).is_relative_to(os.path.realpath(outputs.folder)):
            raise BadArgumentError(f"a plan holds names, so it can't lie among the copies in {outputs.folder}")
    if outputs.plan and os.path.lexists(outputs.plan):
        raise UnwritableError(f"{outputs.plan} is already there; remove it, or choose another name")


def _new_private_file(path: Path) -> AbstractContextManager[BinaryIO]:
    with writing_to(path):
        path.parent.mkdir(parents=True, exist_ok=True)
    return creating(path)


def _tile_of_file(content: bytes) -> bytes:
    photo = read_photo(content)
    return _tile((photo.halved if min(photo.size) > 2 * TILE else photo).pixels)


def _tile(pixels: Pixels) -> bytes:
    picture = Image.fromarray(pixels)
    picture.thumbnail((TILE, TILE))
    return encoded(picture, "JPEG", quality=85)
