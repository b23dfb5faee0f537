"""Running the jobs of `make speed`, each in a process of its own that is pinned to its cores. It needs Linux."""

import json
import os
import subprocess
import time
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROUNDS = 4  # the first also warms up


@dataclass(frozen=True)
class Job:
    command: Sequence[object]
    cores: int = 1

    def start(self, **streams: Any) -> subprocess.Popen[str]:
        cpus = ",".join(map(str, sorted(os.sched_getaffinity(0))[: self.cores]))
        threads = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"), "1")
        return subprocess.Popen(
            ["taskset", "-c", cpus, *map(str, self.command)], env=os.environ | threads, text=True, **streams
        )


@dataclass(frozen=True)
class Timing:
    wall: float  # ms for each item
    cpu: float  # the same in processor time, which a busy neighbour disturbs less
    mb: float  # the peak


def memory_mb(pid: int | str, kind: str = "VmRSS") -> float:
    """Return a process's resident memory: now, or with "VmHWM" at its peak."""
    return int(Path(f"/proc/{pid}/status").read_text().split(f"{kind}:")[1].split()[0]) / 1024


def race(*jobs: Job, rounds: int = ROUNDS) -> list[Timing]:
    """Return the best round of each job that calls `rounds.serve`. They take turns, so that noise slows all alike."""

    def one_round(process: subprocess.Popen[str]) -> dict[str, float]:
        print(file=process.stdin, flush=True)
        line = process.stdout.readline()
        assert line, f"{process.args} failed"
        return json.loads(line)

    with ExitStack() as stack:
        processes = [stack.enter_context(job.start(stdin=subprocess.PIPE, stdout=subprocess.PIPE)) for job in jobs]
        results = zip(*([one_round(process) for process in processes] for _ in range(rounds)), strict=True)
        return [
            Timing(min(each["wall"] for each in own), min(each["cpu"] for each in own), memory_mb(process.pid, "VmHWM"))
            for process, own in zip(processes, results, strict=True)
        ]


def run(job: Job) -> Timing:
    """Time a command from its start to its end."""
    before, started, peak = os.times(), time.perf_counter(), 0.0
    with job.start(stdout=subprocess.DEVNULL) as process:
        # The kernel's own count for a child starts from its parent's, so the peak is read while it runs.
        while process.poll() is None:
            with suppress(OSError, IndexError):
                peak = memory_mb(process.pid, "VmHWM")
            time.sleep(0.01)
    assert process.returncode == 0, f"{process.args} failed"
    wall, after = time.perf_counter() - started, os.times()
    cpu = after.children_user + after.children_system - before.children_user - before.children_system
    return Timing(1000 * wall, 1000 * cpu, peak)


def race_whole(*jobs: Job) -> list[Timing]:
    """Return the best of several runs of each command, in turns."""
    results = zip(*([run(job) for job in jobs] for _ in range(ROUNDS)), strict=True)
    return [min(own, key=lambda timing: timing.cpu) for own in results]
