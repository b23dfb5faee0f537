"""Where the copies of some files go."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import count
from pathlib import Path

from enface.errors import writing_to
from enface.support.text import file_stem


class CopyFolder:
    """A file's copy has its name, and a folder's copies lie as its files do.

    Copies that would clash also get the names of their folders, as many as tell them apart.
    `inputs` are the folders that were given, and all the files.
    """

    def __init__(self, folder: Path, inputs: Iterable[Path]) -> None:
        self._folder = folder
        paths = set(map(_absolute, inputs))
        roots = set(filter(os.path.isdir, paths))
        self._depths = {path: _depth_under(path, roots) for path in paths - roots}
        while clashing := self._clashing():
            for path in clashing:
                self._depths[path] += 1
        with writing_to(folder):
            folder.mkdir(parents=True, exist_ok=True)

    def same_name(self, source: Path) -> Path:
        path = _absolute(source)
        folders = path.parts[-self._depths.get(path, 1) : -1]
        return self._folder.joinpath(*(_plain(name, path) for name in folders), source.name)

    def free_name(self, source: Path, suffix: str) -> Path:
        return free_name(self.same_name(source).parent, source.stem[:60], suffix)

    def _clashing(self) -> list[Path]:
        """Return the files that share a copy's name, and that have another folder to be told apart by."""
        sharing = defaultdict[str, list[Path]](list)
        for path in self._depths:
            sharing[str(self.same_name(path)).casefold()].append(path)  # as macOS and Windows compare names
        clashes = [paths for paths in sharing.values() if len({path.parent for path in paths}) > 1]
        return [path for paths in clashes for path in paths if self._depths[path] < len(path.parts)]


def numbered_names(folder: Path, stem: str, suffix: str) -> Iterator[Path]:
    return (folder / f"{stem}{f'-{copy}' if copy > 1 else ''}{suffix}" for copy in count(1))


def free_name(folder: Path, stem: str, suffix: str) -> Path:
    return next(path for path in numbered_names(folder, stem, suffix) if not os.path.lexists(path))


def _absolute(path: Path) -> Path:
    return Path(os.path.abspath(path))  # noqa: PTH100 - unlike Path.absolute, it takes out ".."


def _depth_under(path: Path, roots: set[Path]) -> int:
    """Return how many parts a path has below the outermost of these folders that holds it, or else 1."""
    return max((depth for depth, parent in enumerate(path.parents, 1) if parent in roots), default=1)


def _plain(folder: str, path: Path) -> str:
    """Return a folder's name so that it is neither hidden nor a drive."""
    return file_stem(folder) if folder == path.anchor else re.sub(r"^\.", "_", folder)
