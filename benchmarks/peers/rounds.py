"""How every job of `make speed` is timed, ours and the peers'. It uses only the standard library."""

import json
import sys
import time
from collections.abc import Callable


def serve(work: Callable[[], int]) -> None:
    """Time `work` once for each line on standard input. It returns how many items it did."""
    for _ in sys.stdin:
        wall, cpu = time.perf_counter(), time.process_time()
        scale = 1000 / work()
        print(
            json.dumps({"wall": scale * (time.perf_counter() - wall), "cpu": scale * (time.process_time() - cpu)}),
            flush=True,
        )
