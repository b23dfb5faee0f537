"""Progress bars. The library is silent unless a shell turns them on."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.progress import Progress

_bars: "Progress | None" = None  # a process has one terminal


def show_bars(bars: "Progress | None") -> None:
    global _bars
    if _bars is not None:
        _bars.stop()
    _bars = bars


@contextmanager
def bar(description: str, total: int | None) -> Iterator[Callable[[int], None]]:
    """Yield a function that advances a bar by so many steps."""
    bars = _bars
    if bars is None:
        yield lambda steps: None
        return
    task = bars.add_task(description, total=total)
    bars.start()
    try:
        yield lambda steps: bars.advance(task, steps)
    finally:
        bars.remove_task(task)
        if not bars.tasks:
            bars.stop()
