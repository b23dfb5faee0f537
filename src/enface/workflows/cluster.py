"""Spreading a batch over an existing Dask cluster. Dask retries the work of a worker that dies."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from typing import Any, TypeVar

from enface.errors import BadArgumentError, ConnectionLostError
from enface.progress import bar

Result = TypeVar("Result")
CONNECT_SECONDS = 15


def on_cluster(
    address: str, work: Callable[[Any], Result], items: Iterable[Any], total: int, description: str
) -> Iterator[Result]:
    """Yield `work(item)` in the order of the items. Only a few are read and sent ahead."""
    try:
        from distributed import Client, KilledWorker
    except ImportError as error:
        raise BadArgumentError("--scheduler needs the `dask` extra: pip install '.[dask]'") from error

    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise ConnectionLostError(f"no Dask scheduler answers at {address}") from error
    with client, bar(description, total) as advance:

        def collected() -> Result:
            try:
                result: Result = running.popleft().result()
            except (CancelledError, KilledWorker, OSError) as error:
                raise ConnectionLostError(f"the cluster at {address} lost the work ({type(error).__name__})") from error
            advance(1)
            return result

        ahead = 3 * max(sum(client.nthreads().values()), 1)
        running: deque[Any] = deque()
        for item in items:
            running.append(client.submit(work, item, pure=False))
            if len(running) > ahead:
                yield collected()
        while running:
            yield collected()
