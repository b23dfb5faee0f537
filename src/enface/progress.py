"""Progress bars and ordered parallel work. The library is silent unless a shell turns the bars on."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from rich.progress import Progress

Item = TypeVar("Item")
Result = TypeVar("Result")


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


_bars: "Progress | None" = None
_jobs = _cores()


def show_bars(bars: "Progress | None") -> None:
    global _bars
    if _bars is not None:
        _bars.stop()
    _bars = bars


def set_jobs(count: int | None) -> None:
    """Set the number of threads for batches. None is one for each core."""
    global _jobs
    _jobs = count or _cores()


def jobs() -> int:
    return _jobs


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


def in_parallel(work: Callable[[Item], Result], items: Iterable[Item], description: str) -> Iterator[Result]:
    """Yield `work(item)` in the order of the items, holding only a few results at a time."""
    from threadpoolctl import threadpool_limits

    waiting = list(items)
    running: deque[Future[Result]] = deque()
    with bar(description, len(waiting)) as advance, threadpool_limits(1), ThreadPoolExecutor(_jobs) as pool:
        for item in waiting:
            if _jobs == 1:
                yield work(item)
                advance(1)
                continue
            running.append(pool.submit(work, item))
            if len(running) > 2 * _jobs:
                yield running.popleft().result()
                advance(1)
        while running:
            yield running.popleft().result()
            advance(1)
