"""The one way that loops are compiled."""

import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache

from enface.folders import cache_folder

Function = TypeVar("Function", bound=Callable[..., Any])


class _DispensableCache(FunctionCache):
    """Compiles again where Numba's own cache would raise: at a damaged file, or at a full disk."""

    def load_overload(self, *arguments: Any) -> Any:
        try:
            return super().load_overload(*arguments)  # type: ignore[no-untyped-call]
        except Exception:  # unpickling fails in every way there is
            with suppress(OSError):
                self.flush()  # type: ignore[no-untyped-call]
            return None

    def save_overload(self, *arguments: Any) -> None:
        with suppress(OSError):
            super().save_overload(*arguments)  # type: ignore[no-untyped-call]


def compiled(function: Function) -> Function:
    """Compile with Numba on the first call, free of the GIL.

    The machine code is kept beside the package, or in enface's cache if that is read-only, or else nowhere.
    """
    dispatcher: Any = numba.njit(nogil=True, error_model="numpy")(function)
    settings: Any = numba.config
    users_folder = settings.CACHE_DIR
    if not users_folder and not os.access(Path(__file__).parent, os.W_OK):
        settings.CACHE_DIR = str(cache_folder() / "compiled")
    try:
        with suppress(RuntimeError):  # no folder can be written
            dispatcher._cache = _DispensableCache(function)  # type: ignore[no-untyped-call]
    finally:
        settings.CACHE_DIR = users_folder
    return cast(Function, dispatcher)
