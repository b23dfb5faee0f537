"""Ordered streams of work, on this machine's threads or on a Dask cluster. Only a few items are read ahead."""

import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence, Sized
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar, copy_context
from functools import cache, lru_cache
from typing import Any, TypeVar

from enface.errors import BadArgumentError, ConnectionLostError
from enface.support.progress import bar

Item = TypeVar("Item")
Prepared = TypeVar("Prepared")
Result = TypeVar("Result")
CONNECT_SECONDS = 15
AHEAD_PER_THREAD = 3
FRAMES_AHEAD = 8
_IS_WORKER = ContextVar("is_worker", default=False)


def core_count() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def threads_for(jobs: int) -> int:
    """Return one thread more where every core is wanted, since each thread spends some time waiting for the GIL."""
    return jobs + 1 if jobs == core_count() > 1 else jobs


def in_threads(
    work: Callable[[Item], Result], items: Iterable[Item], description: str, jobs: int, total: int | None = None
) -> Iterator[Result]:
    """Yield `work(item)` in the order of the items, from `jobs` threads."""
    with bar(description, _total(items, total)) as advance, single_threaded_blas():
        if jobs == 1 or _total(items, total) == 1:  # a single item may use the other threads itself
            yield from _counted(map(work, items), advance)
            return
        pool = _pool(jobs)
        try:
            yield from _counted(
                _in_order(lambda item: pool.submit(work, item), items, AHEAD_PER_THREAD * jobs), advance
            )
        finally:
            pool.shutdown(cancel_futures=True)


def side_by_side(work: Callable[[Item], Result], items: Sequence[Item], jobs: int) -> list[Result]:
    """Return `work` of each of a few short items. The threads last, since starting them would take as long.

    A batch's worker does them all itself, since the other cores have photos of their own.
    """
    is_exiting = not threading.main_thread().is_alive()  # Python then takes no new work for threads
    if min(jobs, len(items)) < 2 or _IS_WORKER.get() or is_exiting:
        return list(map(work, items))
    return list(_lasting_threads(jobs).map(work, items))


def _pool(jobs: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(jobs, "enface", initializer=_IS_WORKER.set, initargs=(True,))


@cache
def _lasting_threads(jobs: int) -> ThreadPoolExecutor:
    return _pool(threads_for(jobs))


if hasattr(os, "register_at_fork"):  # a forked process has none of the threads, and would wait for them for ever
    os.register_at_fork(after_in_child=_lasting_threads.cache_clear)


def read_ahead(
    prepare: Callable[[Item], Prepared], follow: Callable[[Prepared], Result], items: Iterable[Item], jobs: int
) -> Iterator[Result]:
    """Yield `follow(prepare(item))` in order, some items ahead of a consumer that has work of its own.

    Several threads prepare the items. One follows them, in order, so `follow` may keep state.
    """
    with bar("Reading frames", None) as advance, single_threaded_blas():
        if jobs == 1:
            yield from _counted(map(follow, map(prepare, items)), advance)
            return
        source = iter(items)
        context = copy_context()
        running = deque[Future[Future[Result] | None]]()
        reader = _pool(1)
        workers = _pool(jobs)
        follower = _pool(1)

        def start(item: Item) -> Future[Result]:
            prepared = workers.submit(prepare, item)
            return follower.submit(lambda: follow(prepared.result()))

        def start_next() -> Future[Result] | None:
            return next(map(start, source), None)

        try:
            running.extend(reader.submit(context.run, start_next) for _ in range(FRAMES_AHEAD))
            while started := running.popleft().result():
                running.append(reader.submit(context.run, start_next))
                yield started.result()
                advance(1)
        finally:
            for pool in (reader, follower, workers):
                pool.shutdown(cancel_futures=True)


def on_cluster(
    work: Callable[[Item], Result], items: Iterable[Item], description: str, address: str, total: int | None = None
) -> Iterator[Result]:
    """Yield `work(item)` in the order of the items, from a cluster. Dask retries the work of a worker that dies."""
    try:
        from distributed import Client, KilledWorker
    except ImportError as error:
        raise BadArgumentError("a scheduler needs the `dask` extra: pip install '.[dask]'") from error

    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise ConnectionLostError(f"no Dask scheduler answers at {address}") from error
    with client, bar(description, _total(items, total)) as advance:
        ahead = AHEAD_PER_THREAD * max(sum(client.nthreads().values()), 1)
        try:
            yield from _counted(_in_order(lambda item: client.submit(work, item, pure=False), items, ahead), advance)
        except (CancelledError, KilledWorker, OSError) as error:
            raise ConnectionLostError(f"the cluster at {address} lost the work ({type(error).__name__})") from error


def _in_order(submit: Callable[[Item], Any], items: Iterable[Item], ahead: int) -> Iterator[Any]:
    running: deque[Any] = deque()
    for item in items:
        running.append(submit(item))
        while running and (len(running) > ahead or running[0].done()):
            yield running.popleft().result()
    while running:
        yield running.popleft().result()


def _counted(results: Iterable[Result], advance: Callable[[int], None]) -> Iterator[Result]:
    for result in results:
        yield result
        advance(1)


def _total(items: Iterable[Any], total: int | None) -> int | None:
    return len(items) if isinstance(items, Sized) else total


class _SharedLimit:
    """Holds BLAS to one thread while any work asks for that. It has one setting for the whole process."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._holders = 0
        self._limits = ExitStack()
        self._limited: Any = None

    @contextmanager
    def held(self) -> Iterator[None]:
        with self._lock:
            self._holders += 1
            pools = _thread_pools(len(sys.modules))
            if pools is not self._limited:
                self._limits.enter_context(pools.limit(limits=1))
                self._limited = pools
        try:
            yield
        finally:
            with self._lock:
                self._holders -= 1
                if not self._holders:
                    self._limits.close()
                    self._limited = None


@lru_cache(maxsize=1)
def _thread_pools(modules: int) -> Any:
    """Return the libraries' pools. Finding them takes as long as naming a face, and only an import can add one."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


single_threaded_blas = _SharedLimit().held
