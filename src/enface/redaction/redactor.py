"""Copies of photos and videos in which every face is hidden, but for those of people who are named."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import BinaryIO

import numpy as np
from PIL import Image

from enface.engine import Engine
from enface.errors import BadArgumentError, EnfaceError, MissingModelError, PhotoError, UnwritableError
from enface.gallery.gallery import Gallery, gallery_or_empty
from enface.imaging.contact_sheets import Section, pages, sheet
from enface.imaging.copies import CopyFolder, free_name
from enface.imaging.encoding import encoded
from enface.imaging.folders import media_in
from enface.imaging.media import portable
from enface.imaging.photo_copy import covered_photo
from enface.imaging.reading import read_photo
from enface.imaging.video import Clip, is_video
from enface.imaging.video_copy import covered
from enface.json_lines import RedactLine
from enface.models.manifest import YUNET
from enface.redaction.covers import Seen, covers, mask_of
from enface.support.arguments import checked_path, checked_paths
from enface.support.arrays import Pixels
from enface.support.outputs import replacing, write_outputs
from enface.video.backdating import backdated
from enface.video.tracked import Tracked
from enface.video.tracker import TrackerOptions

KEEP_RATE = 0.001  # a stranger who gets a name is published, so this is stricter than for `identify`
TILE, TILES_OF_A_VIDEO = 392, 12


@dataclass(frozen=True)
class Redacted:
    """What was done with one file. If `error` is set, no copy was written."""

    path: Path
    copy: Path | None = None
    hidden: int = 0  # a photo's faces, or a video's tracks. Faint detections are covered too, and not counted.
    kept: tuple[str, ...] = ()
    covered: float = 0.0  # the share of the pixels
    error: EnfaceError | None = None
    _tiles: Sequence[tuple[str, bytes]] = field(default=(), repr=False)

    def as_json(self) -> RedactLine:
        paths = str(self.path), str(self.copy)
        return RedactLine(
            path=paths[0], copy=paths[1], hidden=self.hidden, kept=[*self.kept], covered=round(self.covered, 4)
        )


def redact(
    paths: str | os.PathLike[str] | Iterable[str | os.PathLike[str]],
    folder: str | os.PathLike[str],
    *,
    gallery: Gallery | None = None,
    keep: str | Iterable[str] = (),
    keep_enrolled: bool = False,
    false_accept_rate: float = KEEP_RATE,
    engine: Engine | None = None,
) -> list[Redacted]:
    """Write copies of photos, videos or folders of them into `folder`, with a contact sheet. No file is replaced.

    Every face is hidden, but for those that the `gallery` names as someone to `keep`, or with `keep_enrolled` as
    anyone. `false_accept_rate` is the chance that a stranger is taken for one of them.
    """
    given, keep = checked_paths(paths), [keep] if isinstance(keep, str) else list(keep)
    if gallery is None and (keep or keep_enrolled):
        raise BadArgumentError("keeping someone visible needs the gallery that they are in")
    with gallery_or_empty(gallery, engine) as people:
        redactor = Redactor(people, keep, keep_enrolled, false_accept_rate)
        return list(redactor.files(list(media_in(given)), checked_path(folder, "the folder"), given))


class Redactor:
    def __init__(
        self, gallery: Gallery, keep: Sequence[str] = (), keep_enrolled: bool = False, rate: float = KEEP_RATE
    ) -> None:
        self._engine, self._finder = gallery.engine, gallery.engine.finder
        if YUNET in self._engine.models.missing:
            raise MissingModelError("hiding faces needs YuNet, since enface's own detector alone misses many", "models")
        self._keep = None if keep_enrolled else {gallery.record(name).person.name for name in keep}
        self._identifier = gallery.identifier(None, rate) if keep or keep_enrolled else None

    def files(self, media: Sequence[Path], folder: Path, given: Sequence[Path] = ()) -> Iterator[Redacted]:
        """Yield each file's result once its copy is written, and then write the contact sheets."""
        copies, sections, media = CopyFolder(folder, [*given, *media]), [], list(dict.fromkeys(media))

        def one(path: Path) -> Redacted:
            try:
                if os.path.lexists(target := copies.same_name(path)):
                    raise UnwritableError(f"{target} is already there; remove it, or write to another folder")
                if not isinstance(source := portable(path), bytes | Clip):
                    read_photo(source)  # which says why it can't be
                assert isinstance(source, bytes | Clip)
                with replacing(target) as partial, partial.open("wb") as file:
                    return replace(self.copy(source, path, file), copy=target)
            except (PhotoError, UnwritableError) as error:
                return Redacted(path, error=error.detached())

        # A video has threads of its own.
        photos = self._engine.in_threads(lambda path: None if is_video(path) else one(path), media, "Hiding faces")
        for path, done in zip(media, photos, strict=True):
            yield (result := done or one(path))
            if not result.error:
                kept = f", kept {', '.join(result.kept)}" if result.kept else ""
                sections.append(Section(f"{result.hidden} hidden{kept}", bool(kept), result._tiles, TILE))
        for page in pages(sections):
            write_outputs({free_name(folder, "contact-sheet", ".jpg"): sheet(page)})

    def copy(self, source: bytes | Clip, path: Path, target: BinaryIO) -> Redacted:
        """Write the copy of a photo's bytes, or of a video. `path` is what the original is called."""
        if isinstance(source, bytes) and not is_video(source):
            return self._photo(source, Redacted(path), target)
        return self._video(Clip(source) if isinstance(source, bytes) else source, Redacted(path), target)

    def _is_kept(self, name: str | None) -> bool:
        return name is not None and (self._keep is None or name in self._keep)

    def _photo(self, content: bytes, result: Redacted, target: BinaryIO) -> Redacted:
        proposals = self._finder.propose(photo := read_photo(content), is_thorough=True)
        faces, seen, kept = (
            self._finder.find(photo, (), proposals),
            Seen(0, self._finder.possible_faces(proposals)),
            set(),
        )
        names = [each.name for each in self._identifier.together(faces)] if self._identifier else [None] * len(faces)
        for number, (face, name) in enumerate(zip(faces, names, strict=True)):
            if name and self._is_kept(name):
                seen.kept.append(face.photo_frame)
                kept.add(name)
            else:
                seen.hidden[number] = face.photo_frame
        copy = covered_photo(content, mask := mask_of(covers([seen])[0], photo.size))
        target.write(copy)
        tiles, share = [(result.path.name, _tile(read_photo(copy).pixels))], np.count_nonzero(mask) / mask.size
        return replace(result, hidden=len(seen.hidden), kept=(*sorted(kept),), covered=share, _tiles=tiles)

    def _video(self, clip: Clip, result: Redacted, target: BinaryIO) -> Redacted:
        frames, kept, shares = list[Seen](), set[str](), list[float]()
        plain = self._engine.subjects.tracker(TrackerOptions(searches_every_frame=True))

        def tracked() -> Iterator[list[Tracked]]:
            for faces, frame in (self._identifier.tracker(is_careful=True) if self._identifier else plain).through(
                clip
            ):
                frames.append(Seen(frame.time, self._finder.possible_faces(frame.proposals or ())))
                yield faces

        for number, faces in enumerate(backdated(tracked())):
            for each in faces:
                if each.name and self._is_kept(each.name):
                    frames[number].kept.append(each.face.photo_frame)
                    kept.add(each.name)
                else:
                    frames[number].hidden[each.track] = each.face.photo_frame
        heads = covers(frames)

        def mask(number: int, size: tuple[int, int]) -> Pixels:
            shares.append(np.count_nonzero(drawn := mask_of(heads[number], size)) / drawn.size)
            return drawn

        wanted, tiles = set(np.linspace(0, len(frames) - 1, TILES_OF_A_VIDEO).round().tolist()), []
        for number, picture in enumerate(covered(clip, target, result.path.name, mask)):
            if number in wanted:
                tiles.append((f"{result.path.name}, {frames[number].time:.1f} s", _tile(picture())))
        hidden = len({track for frame in frames for track in frame.hidden})
        return replace(result, hidden=hidden, kept=(*sorted(kept),), covered=float(np.mean(shares)), _tiles=tiles)


def _tile(pixels: Pixels) -> bytes:
    (picture := Image.fromarray(pixels)).thumbnail((TILE, TILE))
    return encoded(picture, "JPEG", quality=85)
