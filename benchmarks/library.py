"""An index of real photos, and one of 100,000 made faces: `python -m benchmarks.library DATA`."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np

from benchmarks.grouping import pair_counts, pile, synthetic_pile
from benchmarks.tables import figure_table, publish
from benchmarks.timing import memory_mb
from enface import Engine, Gallery, Index, Pose, group
from enface.errors import PhotoError
from enface.evaluation.datasets import by_person
from enface.evaluation.results import Figure
from enface.library.face_records import Described, FaceRecord
from enface.library.picture_hashes import HASH_BYTES
from enface.recognition.recogniser import Recogniser
from enface.storage.index import StoredFace, StoredFile
from enface.support.arrays import Floats, Indices

PHOTOS = 5000
FACES = 100_000
ADDED = 100
INSTALMENTS = 5


def add_faces(
    index: Index, recogniser: Recogniser, keys: Floats, photos: Indices, folder: Path = Path("/made")
) -> None:
    """Index made faces, as if they were in files with these numbers."""
    record = FaceRecord((0, 0, 99, 99), (99, 99), Pose(), 1, 1, (50, 50, 99), 1, 0, 0, 0, ())
    random = np.random.default_rng(int(photos[0]))
    order: dict[int, list[StoredFace]] = {}
    for row, photo in enumerate(photos.tolist()):
        order.setdefault(photo, []).append(Described(record, keys[row], random.bytes(HASH_BYTES)).stored())
    with index.store.writing():
        for photo, faces in order.items():
            index.store.put_file(f"{folder}/{photo}.jpg", StoredFile(0, 0, photo.to_bytes(32), recogniser.model), faces)


def command(*arguments: object) -> tuple[float, float]:
    """Return a command's seconds, and its peak memory in MB."""
    started = time.monotonic()
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    child = subprocess.Popen([sys.executable, "-m", "enface", *map(str, arguments)], **quiet)
    peak = 0.0
    while child.poll() is None:  # a child's own rusage starts from its parent's peak
        with suppress(OSError, IndexError):
            peak = memory_mb(child.pid, "VmHWM")
        time.sleep(0.02)
    assert child.returncode == 0
    return time.monotonic() - started, peak


def second_run(data: Path, folder: Path) -> list[Figure]:
    (folder / "photos").mkdir()
    for path in sorted((data / "lfw").rglob("*.jpg"))[:PHOTOS]:
        shutil.copy(path, folder / "photos")
    first, second = (command("group", folder / "photos", "--index", folder / "real.db")[0] for _ in range(2))
    rows = {"first run": (first, "s"), "second run": (second, "s"), "second of first": (100 * second / first, "%")}
    return [Figure(f"`group` over {PHOTOS:,} of LFW's photos: {row}", "enface", *rows[row], PHOTOS) for row in rows]


def large(engine: Engine, data: Path, folder: Path) -> list[Figure]:
    keys, _, photos = synthetic_pile(recogniser := engine.recogniser("fusion"), FACES)
    with Index(folder / "large.db", engine=engine) as index:
        add_faces(index, recogniser, keys, photos)
        started = time.monotonic()
        index.catalogue()
        rows = {"grouping them all": (time.monotonic() - started, "s")}
        index.name("Ada", groups=30)
    added = [each.path for each in pile(data, validation=False)[:ADDED]]
    seconds, peak = command("group", *added, "--index", folder / "large.db")
    rows |= {f"the command that adds {ADDED} photos": (seconds, "s"), "its peak memory": (peak, "MB")}
    for label, who in (("a name", "Ada"), ("a photo", added[0])):
        started = time.monotonic()
        with Index(folder / "large.db", engine=engine) as index:
            index.find(who)
        rows[f"opening it, and `find` with {label}"] = (time.monotonic() - started, "s")
    return [Figure(f"{FACES:,} made faces: {row}", "enface", *rows[row], FACES) for row in rows]


def instalments(engine: Engine, data: Path, folder: Path) -> list[Figure]:
    samples = pile(data, validation=False)
    figures = []
    paths = [each.path for each in samples]
    for label, parts in (("at once", 1), (f"in {INSTALMENTS} instalments", INSTALMENTS)):
        with Index(folder / f"{parts}.db", engine=engine) as index:
            for rows in np.array_split(np.random.default_rng(0).permutation(len(paths)), parts):
                index.group([paths[row] for row in rows])
            labels = [faces[0].group if faces else None for faces in index.group(paths).photos]
        right, grouped, true = pair_counts(labels, [each.person for each in samples])
        figures.append(Figure(f"pairwise precision, {label}", "enface", 100 * right / grouped, "%", grouped))
        figures.append(Figure(f"pairwise recall, {label}", "enface", 100 * right / true, "%", true))
    return figures


def searches(engine: Engine, data: Path, folder: Path, validation: bool = False) -> list[Figure]:
    """Each person is looked for by one frontal photo, among the rest of the pile."""
    samples = pile(data, validation)
    people = {each.path: each.person for each in samples}
    own = []
    strangers = []
    with Index(folder / "searched.db", engine=engine) as index:
        index.update([each.path for each in samples if not each.is_mugshot])
        for sample in (each for each in samples if each.is_mugshot):
            found = []
            with suppress(PhotoError):
                found = [people[each.path] == sample.person for each in index.find(sample.path)]
            own.append(sum(found) / 7)
            strangers.append(not all(found))
    rows = {"a person's other photos that `find` gives": own, "searches with anybody else among the results": strangers}
    return [Figure(row, "enface", 100 * float(np.mean(each)), "%", len(each)) for row, each in rows.items()]


def small_piles(engine: Engine, data: Path, validation: bool = False) -> list[Figure]:
    """Each pile has three photos each of one or eight enrolled people, and strangers from FairFace and CFP."""
    samples = pile(data, validation)
    random = np.random.default_rng(0)
    figures = []
    known = [each.person for each in samples if each.is_mugshot][:30]
    photos = {person: [each.path for each in own if not each.is_mugshot] for person, own in by_person(samples).items()}
    others = [person for person in photos if person not in known]
    with Gallery(":memory:", engine=engine) as gallery:
        for each in (each for each in samples if each.is_mugshot and each.person in known):
            gallery.enroll(each.person, each.path, force=True)
        for people, strangers, piles in ((1, 1, 600), (8, 6, 100)):
            joined = []
            named = []
            for _ in range(piles):
                paths = [random.choice(photos[each]) for each in random.choice(others, strangers, replace=False)]
                for person in random.choice(known, people, replace=False):
                    paths += [*random.choice(photos[person], 3, replace=False)]
                for faces in group(paths, gallery=gallery).photos[:strangers]:
                    joined.append(any(face.group for face in faces))
                    named.append(any(face.name for face in faces))
            for row, each in (("grouped", joined), ("named", named)):
                measure = f"strangers {row}, in piles of {len(paths)}"
                figures.append(Figure(measure, "enface", 100 * float(np.mean(each)), "%", len(each)))
    return figures


def main() -> None:
    data = Path(sys.argv[1])
    engine = Engine()
    with tempfile.TemporaryDirectory() as name:
        os.environ["ENFACE_DATA"] = name
        folder = Path(name)
        figures = [*large(engine, data, folder), *second_run(data, folder), *instalments(engine, data, folder)]
        figures += [*searches(engine, data, folder), *small_piles(engine, data)]
    publish("benchmarks/results.md", "library", figure_table(figures, intervals=False))


if __name__ == "__main__":
    main()
