"""Our side of `make speed`: `python -m benchmarks.jobs JOB ARGUMENT...`. Each job returns the work of one round.

The previous release runs this too, so it imports nothing that has moved since.
"""

import sys
from collections.abc import Callable
from pathlib import Path

from PIL import Image

from benchmarks.peers.rounds import serve
from enface import Engine, Gallery, find_faces
from enface.papers.multi_view.s3_mblpe import fit_faces

Work = Callable[[], int]


def identify(location: str, folder: str, method: str = "fusion") -> Work:
    gallery, paths = Gallery(location), sorted(Path(folder).iterdir())
    return lambda: len([[match.as_json() for match in gallery.identify(path, method=method)] for path in paths])


def identify_many(location: str, folder: str) -> Work:
    gallery, paths = Gallery(location), 4 * sorted(Path(folder).iterdir())
    return lambda: len([[match.as_json() for match in matches] for matches in gallery.identify_many(paths)])


def decode(folder: str) -> Work:
    def one(path: Path) -> None:
        with Image.open(path) as image:
            image.load()

    return lambda: len([one(path) for path in sorted(Path(folder).iterdir())])


def video(path: str) -> Work:
    engine = Engine()
    return lambda: len({each.as_json()["frame"] for each in engine.pose(path)})


def fit(folder: str) -> Work:
    faces = [find_faces(path)[0] for path in sorted(Path(folder).iterdir())]
    return lambda: len([fit_faces(faces) for _ in range(10)])


if __name__ == "__main__":
    serve(globals()[sys.argv[1]](*sys.argv[2:]))
