"""Writing results. An output replaces only a file of its own kind, never an input, and only once it is whole."""

import errno
import os
import secrets
import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from enface.errors import BadArgumentError, writing_to

OBJ_WORDS = (b"#", b"v ", b"o ", b"g ", b"mtllib ")
# By ending: whether a file's first bytes are of that kind.
KINDS: dict[str, Callable[[bytes], bool]] = {
    ".png": lambda start: start.startswith(b"\x89PNG"),
    **dict.fromkeys((".jpg", ".jpeg"), lambda start: start.startswith(b"\xff\xd8\xff")),
    ".webp": lambda start: start[8:12] == b"WEBP",
    ".glb": lambda start: start.startswith(b"glTF"),
    ".ply": lambda start: start.startswith((b"ply\n", b"ply\r")),
    ".obj": lambda start: start.lstrip().startswith(OBJ_WORDS) and b"\nv " in b"\n" + start,
    ".mtl": lambda start: b"newmtl " in start,
    ".npz": lambda start: b"pose_offset.npy" in start,
    ".csv": lambda start: start.startswith(b"\xef\xbb\xbfset,method"),
    ".html": lambda start: b"<title>enface" in start,
    ".json": lambda start: start.startswith(b'{\n "set"'),
}


def check_output(path: Path, inputs: Iterable[Path] = ()) -> None:
    """Refuse a path that is one of the inputs, or that holds anything but a file of the kind its ending names."""
    with writing_to(path):
        if not (real := Path(os.path.realpath(path))).exists():  # as `replacing` will take it
            return
        if any(_is_same_file(real, source) for source in inputs):
            raise BadArgumentError(f"{path} is one of the inputs; write the result elsewhere")
        if not (real.is_file() and _is_of_kind(real, path.suffix)):
            raise BadArgumentError(f"{path} exists, and isn't the kind of file that would replace it; choose another")


def _is_same_file(path: Path, other: Path) -> bool:
    with suppress(OSError, ValueError):
        return path.samefile(other)
    return False


def _is_of_kind(path: Path, ending: str) -> bool:
    with path.open("rb") as file:
        start = file.read(2048)
    return not start or KINDS.get(ending.lower(), lambda _: False)(start)


def write_outputs(files: Mapping[Path, bytes], inputs: Iterable[Path] = (), private: bool = False) -> None:
    """Write files that belong together: none is replaced until all are whole. Only the owner reads `private` ones."""
    inputs = list(inputs)
    for path in files:
        check_output(path, inputs)
    with ExitStack() as renames:
        for path, content in files.items():
            renames.enter_context(replacing(path, private)).write_bytes(content)


@contextmanager
def replacing(path: Path, private: bool = False) -> Iterator[Path]:
    """Yield a new file's path beside `path`, and rename it to that if all goes well."""
    with writing_to(path):
        path = Path(os.path.realpath(path))
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_name(f"{path.name[:40]}.{secrets.token_hex(4)}.partial")
        try:
            mode = 0o600 if private else path.stat().st_mode & 0o777 if path.exists() else 0o666
            partial.touch(mode, exist_ok=False)
            yield partial
            if path.exists() and not private:
                _inherit(path, partial)
            with partial.open("r+b") as file:
                os.fsync(file.fileno())  # or a power cut could leave an empty file in the old one's place
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)


def _inherit(old: Path, new: Path) -> None:
    """Give a file the owner, mode and extended attributes of the one that it replaces, as far as the user may."""
    status = old.stat()
    for owner in (-1, status.st_uid):  # only root can give a file away, but any member can keep its group
        with suppress(AttributeError, OSError):
            os.chown(new, owner, status.st_gid)
    with suppress(OSError):
        shutil.copystat(old, new)
        os.utime(new)


@contextmanager
def creating(path: Path) -> Iterator[BinaryIO]:
    """Yield a private file that gets the name `path` if all goes well, and that is still free.

    Where the file system allows, it has no name before that, so even a killed process leaves nothing.
    """
    descriptor = None
    with suppress(AttributeError, OSError):  # not Linux, or a file system such as FAT or NFS
        descriptor = os.open(path.parent, os.O_TMPFILE | os.O_WRONLY, 0o600)
    if descriptor is None:
        with replacing(path, private=True) as partial, partial.open("wb") as file:
            yield file
            if os.path.lexists(path):
                raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST))
        return
    with writing_to(path), os.fdopen(descriptor, "wb") as file:
        yield file
        file.flush()
        os.fsync(descriptor)
        # Python follows the link in /proc only if it is given a descriptor too.
        os.link(f"/proc/self/fd/{descriptor}", path, src_dir_fd=descriptor)
