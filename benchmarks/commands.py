"""Every command's time from start to end, on a small and a large input."""

import shutil
from pathlib import Path

from benchmarks.timing import Job, run
from enface.evaluation import datasets
from enface.geometry.pose import Pose
from enface.head.synthetic import photograph, synthetic_head
from tests.support import write_video

Case = tuple[str, list[object]]  # what the input is, and the command's arguments


def timed_commands(enface: list[str], data: Path, scratch: Path, large_photos: Path) -> list[list[str]]:
    """Return a row for each command. They run in order, since the later ones read what the first ones write."""
    rows = []
    for name, cases in _cases(data, scratch, large_photos).items():
        cells = [f"`{name}`"]
        for about, arguments in cases:
            timing = run(Job([*enface, *name.split(), *arguments], cores=2))
            cells += [about, f"{timing.wall / 1000:.1f} s, {timing.mb:.0f} MB"]
        rows.append(cells)
    return rows


def _cases(data: Path, scratch: Path, large_photos: Path) -> dict[str, tuple[Case, Case]]:
    people = datasets.by_person(each for each in datasets.london(data) if each.view.startswith("neutral"))
    for person, samples in people.items():
        (scratch / "people" / person).mkdir(parents=True)
        for sample in samples:
            shutil.copy(sample.path, scratch / "people" / person)
    everyone = scratch / "people"
    own = max(everyone.iterdir())
    left, front, right = (next(own.glob(f"*_0{number}.jpg")) for number in (2, 3, 4))
    portrait, other = sorted(large_photos.iterdir())[:2]
    street = data / "clips/street.mp4"
    head = synthetic_head(103)
    turning = write_video(scratch / "turning.mp4", [photograph(head, Pose(yaw), 480) for yaw in range(-75, 75)])
    small, large = (["-g", scratch / f"{size}.db"] for size in ("small", "large"))
    few, many = (["--index", scratch / f"{size}.index"] for size in ("few", "many"))

    def on_galleries(*arguments: object, ending: str = "") -> tuple[Case, Case]:
        outputs = [[scratch / f"{size}{ending}"] if ending else [] for size in ("small", "large")]
        return ("1 person", [*arguments, *outputs[0], *small]), ("102 people", [*arguments, *outputs[1], *large])

    def on_indexes(*arguments: object) -> tuple[Case, Case]:
        return ("5 photos", [*arguments, *few, *small]), ("510 photos", [*arguments, *many, *large])

    return {
        "enroll": (
            ("3 photos", [own.name, front, left, right, *small]),
            ("510 photos of 102 people", ["--folder", everyone, "--force", *large]),
        ),
        "identify": (("1 photo", [front, *small]), ("510 photos", [everyone, *large])),
        "verify": (("2 photos", [front, left]), ("2 of 12 MP", [portrait, other])),
        "pose --expression": (("1 photo", [front]), ("`street.mp4`", [street])),
        "redact": (("1 photo", [front, "-o", scratch / "photo"]), ("`street.mp4`", [street, "-o", scratch / "street"])),
        "frontalize": (
            ("1 photo", [left, "-o", scratch / "small.png"]),
            ("1 of 12 MP", [portrait, "-o", scratch / "large.png"]),
        ),
        "reconstruct --rig": (
            ("3 photos", [front, left, right, "-o", scratch / "still.glb"]),
            ("150 frames, animated", [turning, "--animate", "-o", scratch / "moving.glb"]),
        ),
        "group": (("5 photos", [own, *few, *small]), ("510 photos", [everyone, *many, *large])),
        "find": on_indexes(front),
        "decide": on_indexes("--face", 1, "--ignore"),
        "list": on_indexes(),
        "photos": on_galleries(own.name),
        "export": on_galleries(own.name, "-o", ending=" export"),
        "backup": on_galleries(ending=" backup.db"),
        "forget": on_indexes(own.name),
    }
