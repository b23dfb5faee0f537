"""Finding photos and videos in folders as people keep them."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from enface.errors import BadArgumentError
from enface.imaging.reading import looks_like_image
from enface.imaging.video import is_video

# A file with one of these endings claims to be a picture, so it is reported if it isn't one.
ENDINGS = frozenset(
    [
        ".jpg",
        ".jpeg",
        ".jpe",
        ".jfif",
        ".png",
        ".webp",
        ".avif",
        ".heic",
        ".heif",
        ".hif",
        ".tif",
        ".tiff",
        ".bmp",
        ".gif",
        ".pgm",
        ".ppm",
        ".pnm",
        ".mp4",
        ".m4v",
        ".mov",
        ".mkv",
        ".webm",
        ".avi",
        ".mpg",
        ".mpeg",
        ".3gp",
        ".mts",
    ]
)
THUMBNAIL_FOLDERS = frozenset({"__MACOSX", "@eaDir", "$RECYCLE.BIN"})


def media_in(paths: Iterable[Path]) -> Iterator[Path]:
    """Files that were named, and the photos and videos under folders, in order of name.

    A folder that can't be listed is yielded itself, so that reading it reports why.
    """
    for path in paths:
        if os.path.isdir(path):  # noqa: PTH112 - unlike Path.is_dir, it never raises
            yield from _walk(path, set())
        else:
            yield path


def labelled_media(folder: Path) -> list[tuple[str, list[Path]]]:
    """Each subfolder's name, with the photos and videos under it."""
    try:
        people = [
            path for path in _listed(folder) if path.is_dir() and not folder.resolve().is_relative_to(path.resolve())
        ]
    except OSError as error:
        raise BadArgumentError(f"can't read the folder {folder}: {error.strerror}") from error
    if not people:
        raise BadArgumentError(f"{folder} must hold a folder of photos for each person")
    return [(person.name, list(media_in([person]))) for person in people]


def _listed(folder: Path) -> Iterator[Path]:
    names = sorted(os.listdir(folder))  # noqa: PTH208 - names alone keep a huge folder small in memory
    return (folder / name for name in names if not name.startswith(".") and name not in THUMBNAIL_FOLDERS)


def _walk(folder: Path, visited: set[Path]) -> Iterator[Path]:
    if (real := folder.resolve()) in visited:
        return
    visited.add(real)
    try:
        for path in _listed(folder):
            if path.is_dir():
                # A link up the tree would bring in the folder's neighbours, such as other people's photos.
                if not real.is_relative_to(path.resolve()):
                    yield from _walk(path, visited)
            elif path.is_file() and (path.suffix.lower() in ENDINGS or looks_like_image(path) or is_video(path)):
                yield path
    except OSError:
        yield folder
