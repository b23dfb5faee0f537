"""Our side of `make speed`. Each job runs in a process of its own, and prints one line of JSON."""

import json
import sys
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from PIL import ImageFile, JpegImagePlugin

from enface import Gallery, find_faces
from enface.head.mblpe import fit_faces
from enface.models.litert import LiteNetwork
from enface.models.runtime import OnnxNetwork
from enface.workflows.batches import identify_files
from enface.workflows.videos import poses_in_video

REPEATS = 3


def best_ms(work: Callable[[], int]) -> float:
    """For each item that `work` says it did. The first run warms up."""
    times = []
    for _ in range(REPEATS + 1):
        started = time.perf_counter()
        items = work()
        times.append(1000 * (time.perf_counter() - started) / items)
    return min(times[1:])


def identify(location: str, folder: str, method: str) -> dict[str, float]:
    paths = sorted(Path(folder).glob("*.jpg"))[: 100 if method == "fusion" else 30]
    with Gallery(location) as gallery:
        choice = gallery.choice(method)

        def work() -> int:
            return len(
                [
                    match.as_json()
                    for result in identify_files(gallery, paths, choice, 0.01, 5)
                    for match in result.found
                ]
            )

        return {"ms": best_ms(work)}


def breakdown(location: str, folder: str) -> dict[str, float]:
    """The share of the time inside the decoder and the networks, from the same calls."""
    spent: Counter[str] = Counter()

    def timed(owner: type, attribute: str, label: Callable[..., str]) -> None:
        original = getattr(owner, attribute)

        def wrapper(*arguments: Any) -> Any:
            started = time.perf_counter()
            result = original(*arguments)
            spent[label(*arguments)] += time.perf_counter() - started
            return result

        setattr(owner, attribute, wrapper)

    timed(ImageFile.ImageFile, "load", lambda *_: "decoding")
    timed(JpegImagePlugin.JpegImageFile, "_open", lambda *_: "decoding")
    timed(LiteNetwork, "__call__", lambda *_: "detectors")
    timed(OnnxNetwork, "__call__", lambda _, batch: "landmarks" if batch.shape[1] == 128 else "descriptor")
    paths = sorted(Path(folder).glob("*.jpg"))
    with Gallery(location) as gallery:
        for _ in range(2):
            spent.clear()
            started = time.perf_counter()
            list(identify_files(gallery, paths, gallery.choice("fusion"), 0.01, 5))
            whole = time.perf_counter() - started
    return {name: 1000 * seconds / len(paths) for name, seconds in {**spent, "all else": whole - spent.total()}.items()}


def video(path: str) -> dict[str, float]:
    return {
        "ms": best_ms(lambda: len([face.as_json() for each in poses_in_video(path) for face in each.tracks.values()]))
    }


def fit(folder: str) -> dict[str, float]:
    faces = [find_faces(path)[0] for path in sorted(Path(folder).glob("*.jpg"))[:4]]
    return {"ms": best_ms(lambda: len([fit_faces(faces) for _ in range(10)]))}


def enrol(location: str, folder: str) -> dict[str, float]:
    """The median, with the search for the same person under another name, after one enrolment to warm up."""
    times = []
    with Gallery(location) as gallery:
        for path in sorted(Path(folder).glob("*.jpg")):
            started = time.perf_counter()
            gallery.enroll(f"newcomer {path.stem}", path)
            times.append(1000 * (time.perf_counter() - started))
    return {"ms": float(np.median(times[1:]))}


if __name__ == "__main__":
    print(json.dumps(globals()[sys.argv[1]](*sys.argv[2:])))
