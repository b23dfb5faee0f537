"""Numba's side of a compiled loop, and where its machine code is kept."""

import hashlib
import os
import pickle
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import FunctionCache, IndexDataCacheFile

from enface.folders import cache_folder


class _CheckedFiles(IndexDataCacheFile):
    """Keeps each signature's machine code under a checksum, since Numba would run a damaged copy as it is."""

    def __init__(self, folder: str, stem: str, source_stamp: object) -> None:
        self._stem, self._stamp = Path(folder) / stem, (numba.__version__, source_stamp)

    def load(self, key: Any) -> Any:
        with suppress(OSError), self._path(key).open("rb") as file:
            checksum, content = file.read(32), file.read()
            if checksum == self._checksum(key, content):
                return pickle.loads(content)
        return None

    def save(self, key: Any, data: Any) -> None:
        content = self._dump(data)  # type: ignore[no-untyped-call]
        with self._open_for_write(str(self._path(key))) as file:
            file.write(self._checksum(key, content) + content)

    def _path(self, key: Any) -> Path:
        signature_and_processor = repr(key[:2]).encode()
        return Path(f"{self._stem}.{hashlib.sha256(signature_and_processor).hexdigest()[:12]}.nbc")

    def _checksum(self, key: Any, content: bytes) -> bytes:
        """Return a digest of the code, its source and Numba's version, so a stale file fails like a damaged one."""
        return hashlib.sha256(repr((self._stamp, key)).encode() + content).digest()


class _DispensableCache(FunctionCache):
    """Compiles again where Numba's own cache would fail: at a damaged file, or at a full disk."""

    _impl: Any

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)  # type: ignore[no-untyped-call]
        stamp = self._impl.locator.get_source_stamp()
        self._cache_file = _CheckedFiles(self.cache_path, self._impl.filename_base, stamp)

    def save_overload(self, *arguments: Any) -> None:
        with suppress(OSError):
            super().save_overload(*arguments)  # type: ignore[no-untyped-call]


def dispatcher_of(function: Callable[..., Any]) -> Any:
    """Return Numba's dispatcher for a function.

    The machine code is kept beside the package, or in enface's cache if that is read-only, or else nowhere.
    """
    dispatcher: Any = numba.njit(nogil=True, error_model="numpy")(function)
    settings: Any = numba.config
    users_folder = settings.CACHE_DIR
    if not users_folder and not os.access(Path(__file__).parent, os.W_OK):
        settings.CACHE_DIR = str(cache_folder() / "compiled")
    try:
        with suppress(RuntimeError):  # no folder can be written
            dispatcher._cache = _DispensableCache(function)
    finally:
        settings.CACHE_DIR = users_folder
    return dispatcher
