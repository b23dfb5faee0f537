"""The one way that loops are compiled.

Numba takes most of a second to start, and far longer to compile, so it is imported when a loop is first called.
Finding and naming faces calls none: only fitting and drawing heads does.
"""

from collections.abc import Callable
from functools import cached_property, update_wrapper
from typing import Any, TypeVar, cast

Function = TypeVar("Function", bound=Callable[..., Any])


class _Compiled:
    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        update_wrapper(self, function)

    def __call__(self, *arguments: Any, **named: Any) -> Any:
        return self.dispatcher(*arguments, **named)

    @cached_property
    def dispatcher(self) -> Any:
        from enface.jit.dispatch import dispatcher_of

        return dispatcher_of(self._function)

    @property
    def _numba_type_(self) -> Any:
        """Numba's type for the loop, which lets one compiled loop call another."""
        return self.dispatcher._numba_type_


def compiled(function: Function) -> Function:
    """Compile with Numba on the first call, free of the GIL."""
    return cast(Function, _Compiled(function))
