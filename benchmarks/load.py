"""Many clients at once against a server on loopback, enrolling and identifying."""

import threading
import time
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import httpx

from benchmarks.timing import memory_mb
from tests.support import KNOWN, encoded, rendered

ENROL_EVERY = 10


@dataclass
class Load:
    statuses: Counter[int] = field(default_factory=Counter)
    enrolled: int = 0
    identified: int = 0
    lost: int = 0
    health_failures: int = 0
    slowest_health: float = 0.0
    memory_mb: list[float] = field(default_factory=list)


def run_load(server: Any, clients: int, seconds: float, photos: list[bytes] | None = None, enrol: bool = True) -> Load:
    """Keep so many clients busy against a server from `tests.web.serving`, and return how it fared."""
    photos = photos or [encoded(rendered(name)) for name in KNOWN]
    load, promised, lock, end = Load(), set(), threading.Lock(), time.monotonic() + seconds

    def client(number: int) -> None:
        # It is plain HTTP, and loading the certificates for each client would take seconds.
        with httpx.Client(base_url=server.url, timeout=120, trust_env=False, verify=False) as own:
            turn = number
            while time.monotonic() < end:
                photo, name, enrolling = (
                    photos[turn % len(photos)],
                    f"{number}-{turn}",
                    enrol and turn % ENROL_EVERY == 0,
                )
                if enrolling:
                    answer = own.post("/api/enroll", data={"name": name, "force": True}, files={"photos": photo})
                else:
                    answer = own.post("/api/identify", files={"photo": photo})
                with lock:
                    load.statuses[answer.status_code] += 1
                    if answer.is_success:
                        turn += 1
                        load.identified += not enrolling
                        promised.update([name] * enrolling)
                time.sleep(float(answer.headers.get("retry-after", 0)))

    with ThreadPoolExecutor(clients) as pool:
        running = [pool.submit(client, number) for number in range(clients)]
        while (asked := time.monotonic()) < end:
            load.health_failures += not server.client.get("/healthz").is_success
            load.slowest_health = max(load.slowest_health, time.monotonic() - asked)
            load.memory_mb.append(memory_mb(server.pid) if Path("/proc").exists() else 0)
            time.sleep(0.25)
        for each in running:
            each.result()
    load.enrolled = len(promised)
    load.lost = len(promised - {person["name"] for person in server.client.get("/api/list").json()})
    return load


def photo_times(server: Any, photo: bytes, videos: Sequence[bytes] = ()) -> list[float]:
    """Return the seconds of a photo's answer, asked again and again from when the videos are sent until one is done."""
    times: list[float] = []
    with ThreadPoolExecutor(len(videos) + 1) as pool:
        running = [pool.submit(server.client.post, "/api/identify", files={"photo": video}) for video in videos]
        while not any(each.done() for each in running) if videos else len(times) < 50:
            time.sleep(0.1)
            times.append(server.client.post("/api/identify", files={"photo": photo}).elapsed.total_seconds())
        assert all(each.result().is_success for each in running)
    return times


def seconds_to_stop(server: Any, video: bytes) -> float:
    with suppress(httpx.ReadTimeout):
        server.client.post("/api/identify", files={"photo": video}, timeout=1)
    left = time.monotonic()
    while "enface_videos 0.0" not in server.client.get("/metrics").text:
        time.sleep(0.01)
    return time.monotonic() - left


def frame_rates(server: Any, photo: bytes, seconds: float = 4) -> dict[int, float]:
    """Return, by the number of cameras, the frames a second that each gets answered."""

    def camera(name: str) -> float:
        frames, end = 0, time.monotonic() + seconds
        while time.monotonic() < end:
            frames += server.client.post("/api/track", data={"camera": name}, files={"photo": photo}).is_success
        return frames / seconds

    with ThreadPoolExecutor(8) as pool:
        return {count: min(pool.map(camera, [f"{count}-{each}" for each in range(count)])) for count in (2, 8)}
