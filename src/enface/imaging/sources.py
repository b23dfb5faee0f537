"""Paths, bytes, pipes and open files, each as a file that can be read more than once."""

import io
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, TypeAlias

from enface.errors import ImageTooLargeError, UnreadableImageError
from enface.imaging.limits import out_of_memory

MAX_BUFFERED_BYTES = 2 * 10**9  # a pipe may never end

FileLike: TypeAlias = str | os.PathLike[str] | bytes | bytearray | memoryview | IO[bytes]


def is_open_file(source: object) -> bool:
    return callable(getattr(source, "read", None))


@contextmanager
def opened(source: object) -> Iterator[IO[bytes]]:
    """Yield a seekable binary file at its start, or raise a PhotoError that says why there is none.

    The caller's own file is copied, so that no decoder can close it.
    """
    with ExitStack() as stack:
        file: IO[bytes]
        with _read_errors():
            if isinstance(source, bytes | bytearray | memoryview):
                file = io.BytesIO(source if isinstance(source, bytes) else bytes(source))
            elif isinstance(source, str | os.PathLike):
                file = stack.enter_context(Path(os.fsdecode(source)).open("rb"))
                file = file if file.seekable() else io.BytesIO(contents(file))
            elif is_open_file(source):
                file = io.BytesIO(contents(source))  # type: ignore[arg-type]
            else:
                raise UnreadableImageError(
                    f"pass a path, bytes, an open file, a PIL image or an RGB array, not {type(source).__name__}"
                )
            if not file.read(1):
                raise UnreadableImageError("the file is empty")
            file.seek(0)
        yield file


def contents(file: IO[bytes]) -> bytes:
    """Return all of a file, and leave its position as it was. A stream gives what is left of it."""
    with _read_errors(), ExitStack() as stack:
        if getattr(file, "closed", False):
            raise UnreadableImageError("the file is closed; pass it while it is open, or pass its path")
        if (hasattr(file, "readable") and not file.readable()) or not isinstance(file.read(0), bytes):
            raise UnreadableImageError("the file isn't open for reading bytes; open it with mode 'rb'")
        if hasattr(file, "seekable") and file.seekable():
            stack.callback(file.seek, file.tell())
            file.seek(0)
        buffer = io.BytesIO()
        while chunk := file.read(2**20):
            if buffer.tell() + buffer.write(chunk) > MAX_BUFFERED_BYTES:
                raise ImageTooLargeError(
                    f"more than {MAX_BUFFERED_BYTES // 10**9} GB came from a pipe or an open file; pass a file's path"
                )
        return buffer.getvalue()


def contents_of(source: FileLike) -> bytes:
    with opened(source) as file:
        return contents(file)


def lasting_path(source: object) -> Path | None:
    """Return the path by which any process can open a file again. A pipe has none, and /dev/stdin isn't one."""
    if not (isinstance(source, str | os.PathLike) and os.path.isfile(source)):  # noqa: PTH113 - it never raises
        return None
    path = Path(os.fsdecode(source)).resolve()
    return path if path.is_file() and not path.is_relative_to("/dev/fd") else None


@contextmanager
def _read_errors() -> Iterator[None]:
    try:
        yield
    except MemoryError as error:
        raise out_of_memory() from error
    except (OSError, ValueError) as error:
        raise UnreadableImageError(getattr(error, "strerror", None) or f"the file can't be read ({error})") from error
