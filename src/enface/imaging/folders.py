"""Finding photos and videos in folders as people keep them."""

import glob
import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

from enface.errors import BadArgumentError
from enface.imaging.decoding import looks_like_image
from enface.imaging.formats import Kind, kind_of

# A file with one of the first two groups of endings claims to be readable, so it is reported if it isn't.
ENDINGS = {
    f".{ending}": kind
    for kind, endings in {
        Kind.IMAGE: "jpg jpeg jpe jfif png webp avif heic heif hif tif tiff bmp gif pgm ppm pnm",
        Kind.VIDEO: "mp4 m4v mov mkv webm avi mpg mpeg 3gp mts",
        Kind.RAW: "dng cr2 cr3 crw nef nrw arw sr2 srf raf orf rw2 rwl pef srw x3f 3fr iiq erf kdc dcr mrw mos gpr",
        Kind.JPEG_XL: "jxl",
        Kind.OTHER_IMAGE: "jp2 j2k jpf jxr wdp psd psb xcf exr qoi tga pcx dds bpg dcm",
    }.items()
    for ending in endings.split()
}
# Each completes "Passed over 3 files: ".
REASONS = {
    Kind.RAW: "camera RAW, which enface doesn't read",
    Kind.JPEG_XL: "JPEG XL, which enface doesn't read",
    Kind.OTHER_IMAGE: "in a picture format that enface doesn't read",
}
LOOSE = "not in any person's folder"
STILL_UNNAMED = "in a group's folder that is still unnamed"
# What `enface group -o` writes besides the folders of people whom it can name.
UNNAMED_GROUP, UNGROUPED, CONTACT_SHEET = "unnamed-{:03}", "ungrouped", "contact-sheet{}.jpg"
IS_UNNAMED_GROUP, IS_CONTACT_SHEET = (
    re.compile(rf"unnamed-\d+|{UNGROUPED}").fullmatch,
    re.compile(r"contact-sheet(-\d+)?\.jpg").fullmatch,
)
THUMBNAIL_FOLDERS = frozenset({"__MACOSX", "@eaDir", "$RECYCLE.BIN"})


def media_in(paths: Iterable[Path], passed_over: Counter[str] | None = None) -> Iterator[Path]:
    """Yield the files that were named, and the photos and videos under folders, in order of name.

    Pictures under folders that can't be read are counted by reason in `passed_over`, as the search goes.
    A folder that can't be listed is yielded itself, so that reading it reports why.
    """
    passed_over = Counter() if passed_over is None else passed_over
    for pattern in paths:
        for path in _expanded(pattern):
            if os.path.isdir(path):  # noqa: PTH112 - unlike Path.is_dir, it never raises
                yield from _walk(path, set(), passed_over)
            else:
                yield path


def labelled_media(folder: Path, passed_over: Counter[str] | None = None) -> list[tuple[str, list[Path]]]:
    """Return each subfolder's name, with the photos and videos under it.

    `passed_over` counts as in `media_in`, and also the photos and videos that lie beside the subfolders, or in
    the folders of groups that are still unnamed.
    """
    passed_over = Counter() if passed_over is None else passed_over
    people, unnamed = list[Path](), list[Path]()
    try:
        for path in _listed(folder):
            if path.is_dir() and not folder.resolve().is_relative_to(path.resolve()):
                (unnamed if IS_UNNAMED_GROUP(path.name) else people).append(path)
            elif not IS_CONTACT_SHEET(path.name) and _is_media(path, passed_over):
                passed_over[LOOSE] += 1
    except OSError as error:
        raise BadArgumentError(f"can't read the folder {folder}: {error.strerror}") from error
    passed_over.update(STILL_UNNAMED for _ in media_in(unnamed))
    if unnamed and not people:
        raise BadArgumentError(f"every group in {folder} is still unnamed; rename the folders of those to be enrolled")
    if not people:
        raise BadArgumentError(f"{folder} must hold a folder of photos for each person")
    return [(person.name, list(media_in([person], passed_over))) for person in people]


def _expanded(path: Path) -> list[Path]:
    """Return what `*` and `?` match, since Windows' shells leave that to the program, or else the path itself."""
    if os.path.lexists(path) or not {"*", "?"} & set(str(path)):
        return [path]
    pattern = str(path).replace("[", "[[]")  # brackets are plain letters there
    return sorted(map(Path, glob.glob(pattern))) or [path]  # noqa: PTH207 - Path.glob takes no absolute pattern


def _is_media(path: Path, passed_over: Counter[str]) -> bool:
    """Return whether a file is a photo or a video to read, and count it if it is a picture of another kind."""
    if not path.is_file():
        return False
    kind = ENDINGS.get(path.suffix.lower()) or _kind_by_content(path)
    if kind in REASONS:
        passed_over[REASONS[kind]] += 1
    return kind in (Kind.IMAGE, Kind.HEIF, Kind.VIDEO)


def _kind_by_content(path: Path) -> Kind:
    try:
        with path.open("rb") as file:
            kind = kind_of(file)
            return Kind.UNKNOWN if kind is Kind.IMAGE and not looks_like_image(file) else kind
    except OSError:
        return Kind.UNKNOWN


def _listed(folder: Path) -> Iterator[Path]:
    names = sorted(os.listdir(folder))  # noqa: PTH208 - names alone keep a huge folder small in memory
    return (folder / name for name in names if not name.startswith(".") and name not in THUMBNAIL_FOLDERS)


def _walk(folder: Path, visited: set[Path], passed_over: Counter[str]) -> Iterator[Path]:
    if (real := folder.resolve()) in visited:
        return
    visited.add(real)
    try:
        for path in _listed(folder):
            if path.is_dir():
                # A link up the tree would bring in the folder's neighbours, such as other people's photos.
                if not real.is_relative_to(path.resolve()):
                    yield from _walk(path, visited, passed_over)
            elif _is_media(path, passed_over):
                yield path
    except OSError:
        yield folder
