"""Where the copies of some files go."""

import os
from collections.abc import Iterable, Iterator
from itertools import count, takewhile
from pathlib import Path

from enface.errors import writing_to
from enface.imaging.sources import lasting_path
from enface.support.text import file_stem


class CopyFolder:
    """The copies lie as the originals do under the deepest folder that holds all the `inputs`, files or folders."""

    def __init__(self, folder: Path, inputs: Iterable[Path]) -> None:
        self._folder, homes = folder, {_home(path) for path in inputs} - {()}
        self._shared = len([*takewhile(lambda parts: len(set(parts)) == 1, zip(*homes, strict=False))])
        with writing_to(folder):
            folder.mkdir(parents=True, exist_ok=True)

    def same_name(self, source: Path) -> Path:
        parts = _home(source)[self._shared :]
        if parts and not self._shared:  # the inputs lie on several of Windows' drives
            parts = (file_stem(parts[0]), *parts[1:])
        return self._folder.joinpath(*parts, source.name)

    def free_name(self, source: Path, suffix: str) -> Path:
        return free_name(self.same_name(source).parent, source.stem[:60], suffix)


def numbered_names(folder: Path, stem: str, suffix: str) -> Iterator[Path]:
    return (folder / f"{stem}{f'-{copy}' if copy > 1 else ''}{suffix}" for copy in count(1))


def free_name(folder: Path, stem: str, suffix: str) -> Path:
    return next(path for path in numbered_names(folder, stem, suffix) if not os.path.lexists(path))


def _home(path: Path) -> tuple[str, ...]:
    """Return the parts of a folder's path, or of the path of a file's folder. A pipe lies in none."""
    whole = Path(os.path.abspath(path))  # noqa: PTH100 - unlike Path.absolute, it takes out ".."
    if os.path.isdir(whole):  # noqa: PTH112 - it never raises
        return whole.parts
    return whole.parent.parts if lasting_path(path) and str(whole.parent) not in ("/dev", "/dev/fd") else ()
