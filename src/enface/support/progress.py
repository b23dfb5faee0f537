"""Progress, as bars where a shell turns them on, and otherwise as a line of the log every few seconds."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.progress import Progress

LOG_SECONDS = 10.0

logger = logging.getLogger("enface.progress")  # the manual names it
_logged = time.monotonic()
_bars: "Progress | None" = None  # a process has one terminal
# Called as any video is opened, and for each frame. It may wait, to let other work by, or raise, to end this work.
before_frame = ContextVar[Callable[[], None]]("before_frame", default=lambda: None)


def show_bars(bars: "Progress | None") -> None:
    global _bars, _logged
    _logged = time.monotonic()
    if _bars is not None:
        _bars.stop()
    _bars = bars


@contextmanager
def bar(description: str, total: int | None) -> Iterator[Callable[[int], None]]:
    """Yield a function that advances a bar by so many steps."""
    bars = _bars
    if bars is None:
        yield _logging(description, total)
        return
    task = bars.add_task(description, total=total)
    bars.start()
    try:
        yield lambda steps: bars.advance(task, steps)
    finally:
        bars.remove_task(task)
        if not bars.tasks:
            bars.stop()


def _logging(description: str, total: int | None) -> Callable[[int], None]:
    done = 0

    def advance(steps: int) -> None:
        global _logged  # shared, so that a long run of short bars is logged too
        nonlocal done
        done += steps
        if time.monotonic() - _logged >= LOG_SECONDS:
            _logged = time.monotonic()
            logger.info("%s: %d%s", description, done, f" of {total}" if total else "")

    return advance
