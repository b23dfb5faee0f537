"""Taking a photo or a video from whatever the caller holds."""

from pathlib import Path

from enface.errors import PhotoError
from enface.imaging.formats import Kind, kind_of
from enface.imaging.reading import Decoded, Photo, PhotoLike, Unreadable, photo_errors, read_file, read_photo
from enface.imaging.sources import contents, lasting_path, opened
from enface.imaging.video import Clip


def read_media(source: PhotoLike) -> Photo | Clip:
    """Return a decoded photo, or a clip whose frames are yet to be decoded.

    The source is opened only once, since a pipe can't be read twice.
    """
    if isinstance(source, Clip):
        return source
    if isinstance(source, Decoded | Unreadable):
        return read_photo(source)
    with photo_errors(), opened(source) as file:
        return Clip(lasting_path(source) or contents(file)) if kind_of(file) is Kind.VIDEO else read_file(file)


def portable(source: PhotoLike) -> PhotoLike:
    """Return the same photo or video in a form that can be pickled and sent to a worker.

    A photo's file becomes its bytes, and a video on disk a clip of its path. Nothing is raised: what can't be read
    fails when the result is read, so that one bad photo doesn't end a batch.
    """
    if isinstance(source, Clip | Unreadable | bytes):
        return source
    try:
        if isinstance(source, Decoded):
            return read_photo(source)
        with photo_errors(), opened(source) as file:
            path = lasting_path(source)
            return Clip(path) if path and kind_of(file) is Kind.VIDEO else contents(file)
    except PhotoError as error:
        if isinstance(source, str | Path) and not _is_pipe(source):
            return source
        return Unreadable(error)


def _is_pipe(path: str | Path) -> bool:
    """Return whether opening a path again would wait for another writer."""
    try:
        return Path(path).is_fifo()
    except OSError:
        return False
