"""Finding photos and videos in folders as people keep them."""

import glob
import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path, PurePath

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
# These are read if their content is of a known kind, and counted if it isn't.
OTHER_VIDEO_ENDINGS = frozenset(
    {
        ".mxf",
        ".dv",
        ".h264",
        ".264",
        ".h265",
        ".265",
        ".hevc",
        ".m2v",
        ".mjpeg",
        ".y4m",
        ".rm",
        ".rmvb",
        ".braw",
        ".r3d",
        ".m1v",
        ".ivf",
        ".nut",
        ".wtv",
        ".dav",
    }
)
# Each completes "Passed over 3 files: ".
OTHER_VIDEO = "in a video format that enface doesn't read"
REASONS = {
    Kind.RAW: "camera RAW, which enface doesn't read",
    Kind.JPEG_XL: "JPEG XL, which enface doesn't read",
    Kind.OTHER_IMAGE: "in a picture format that enface doesn't read",
    Kind.OTHER_VIDEO: OTHER_VIDEO,
}
OWN_OUTPUT = "in a folder that `enface group` wrote"
LOOSE = "not in any person's folder"
STILL_UNNAMED = "in a group's folder that is still unnamed"
# What `enface group -o` writes besides the folders of people whom it can name.
UNNAMED_GROUP = "unnamed-{:03}"
UNGROUPED = "ungrouped"
CONTACT_SHEET = "contact-sheet{}.jpg"
IS_UNNAMED_GROUP = re.compile(rf"unnamed-\d+|{UNGROUPED}").fullmatch
IS_CONTACT_SHEET = re.compile(r"contact-sheet(-\d+)?\.jpg").fullmatch
IS_HEAD = re.compile(r"\d{3,} .+\.jpg").fullmatch
# The thumbnails, bins and snapshots that systems and network disks keep among the photos, in any case.
SYSTEM_FOLDERS = frozenset(
    {
        "__macosx",
        "$recycle.bin",
        "recycler",
        "@eadir",
        "#recycle",
        "#snapshot",
        "@recycle",
        "@recently-snapshot",
        "~snapshot",
    }
)


def media_in(
    paths: Iterable[Path], passed_over: Counter[str] | None = None, exclude: Sequence[str] = ()
) -> Iterator[Path]:
    """Yield the files that were named, and the photos and videos under folders, in order of name.

    Pictures under folders that can't be read are counted by reason in `passed_over`, as the search goes.
    A folder that can't be listed is yielded itself, so that reading it reports why.
    Files and folders are left out if the end of their path matches a pattern in `exclude`.
    """
    passed_over = Counter() if passed_over is None else passed_over
    if not all(PurePath(pattern).parts for pattern in exclude):
        raise BadArgumentError("a pattern to exclude can't be empty")
    for pattern in paths:
        for path in _expanded(pattern):
            if _is_excluded(path, exclude):
                continue
            if os.path.isdir(path):  # noqa: PTH112 - unlike Path.is_dir, it never raises
                yield from _walk(path, set(), passed_over, exclude)
            else:
                yield path


def labelled_media(folder: Path, passed_over: Counter[str] | None = None) -> list[tuple[str, list[Path]]]:
    """Return each subfolder's name, with the photos and videos under it.

    `passed_over` counts as in `media_in`, and also the photos and videos that lie beside the subfolders, or in
    the folders of groups that are still unnamed.
    """
    passed_over = Counter() if passed_over is None else passed_over
    people = list[Path]()
    unnamed = list[Path]()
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
    elif kind is Kind.UNKNOWN and path.suffix.lower() in OTHER_VIDEO_ENDINGS:
        passed_over[OTHER_VIDEO] += 1
    return kind in (Kind.IMAGE, Kind.HEIF, Kind.VIDEO)


def _kind_by_content(path: Path) -> Kind:
    try:
        with path.open("rb") as file:
            kind = kind_of(file)
            return Kind.UNKNOWN if kind is Kind.IMAGE and not looks_like_image(file) else kind
    except OSError:
        return Kind.UNKNOWN


def is_hidden(name: str) -> bool:
    """Return whether a file or a folder of this name is passed over where it is found in a folder."""
    return name.startswith(".") or name.lower() in SYSTEM_FOLDERS


def _listed(folder: Path) -> Iterator[Path]:
    names = sorted(os.listdir(folder))  # noqa: PTH208 - names alone keep a huge folder small in memory
    return (folder / name for name in names if not is_hidden(name))


def _is_excluded(path: Path, patterns: Sequence[str]) -> bool:
    return any(path.match(pattern) or path.absolute().match(pattern) for pattern in patterns)


def _written_by_group(folder: Path) -> frozenset[Path]:
    """Return the heads and contact sheets, if `enface group` wrote this folder. A user may have added other photos."""
    if not os.path.exists(folder / CONTACT_SHEET.format("")):  # noqa: PTH110 - it never raises
        return frozenset()
    pictures = [path for path in folder.glob("*/[!.]*") if path.suffix.lower() in ENDINGS]
    heads = [path for path in pictures if IS_HEAD(path.name)]
    if 2 * len(heads) <= len(pictures):
        return frozenset()
    return frozenset([*heads, *folder.glob(CONTACT_SHEET.format("*"))])


def _walk(
    folder: Path,
    visited: set[Path],
    passed_over: Counter[str],
    exclude: Sequence[str],
    own_output: frozenset[Path] = frozenset(),
) -> Iterator[Path]:
    if (real := folder.resolve()) in visited:
        return
    visited.add(real)
    try:
        for path in _listed(folder):
            if _is_excluded(path, exclude):
                continue
            if path in own_output:
                passed_over[OWN_OUTPUT] += not IS_CONTACT_SHEET(path.name)
            elif not path.is_dir():
                if _is_media(path, passed_over):
                    yield path
            # A link up the tree would bring in the folder's neighbours, such as other people's photos.
            elif not real.is_relative_to(path.resolve()):
                yield from _walk(path, visited, passed_over, exclude, _written_by_group(path) or own_output)
    except OSError:
        yield folder
