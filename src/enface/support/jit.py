"""Compiling loops with Numba, which is imported only when one is first called, since that takes most of a second."""

from collections.abc import Callable
from functools import cached_property, update_wrapper
from typing import Any, TypeVar, cast

Function = TypeVar("Function", bound=Callable[..., Any])


class _Compiled:
    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        update_wrapper(self, function)

    def __call__(self, *arguments: Any) -> Any:
        return self.dispatcher(*arguments)

    @cached_property
    def dispatcher(self) -> Any:
        from numba import njit

        try:
            return njit(nogil=True, error_model="numpy", cache=True)(self._function)
        except RuntimeError:  # no folder can be written, as in a read-only container
            return njit(nogil=True, error_model="numpy")(self._function)

    @property
    def _numba_type_(self) -> Any:
        """Numba's type for the loop, which lets one compiled loop call another."""
        return self.dispatcher._numba_type_


def compiled(function: Function) -> Function:
    """Compile with Numba on the first call. The loop runs without the GIL."""
    return cast(Function, _Compiled(function))
