"""Regenerate the tables of speed.md, with us beside the peers in one run: `make speed`. It needs Linux."""

import argparse
import compileall
import os
import platform
import shutil
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
from PIL import ExifTags, Image
from threadpoolctl import threadpool_limits

import enface
from benchmarks import crowd, fidelity, scenes
from benchmarks.commands import timed_commands
from benchmarks.load import frame_rates, photo_times, run_load, seconds_to_stop
from benchmarks.peers import peer_python
from benchmarks.peers.previous import previous_python
from benchmarks.tables import publish, table
from benchmarks.timing import Job, Timing, memory_mb, race, race_whole, run
from enface import Engine, Gallery
from enface.evaluation import datasets
from enface.faces.detectors import Detector
from enface.faces.landmarks import LandmarkReader
from enface.geometry.pose import Pose
from enface.head.synthetic import photograph, synthetic_head
from enface.models.manifest import SFACE, YUNET
from enface.recognition.descriptor import Descriptor
from tests.model_folder import provide
from tests.support import saved, write_video
from tests.web.serving import serving

PAGE = "benchmarks/speed.md"
PEER_JOBS = Path(__file__).parent / "peers"
ENFACE, OURS = [sys.executable, "-m", "enface"], [sys.executable, "-m", "benchmarks.jobs"]
PHOTOS, PEOPLE, CROWD = 30, 100, 100_000
SCENES_EVERY = 2
BUSY_LOAD = 1.0
PORTRAIT_HEIGHTS = (400, 600, 900, 1400)  # of the face, in pixels


@dataclass
class Inputs:
    """What the jobs read, each made in the scratch folder when it is first needed."""

    data: Path
    scratch: Path

    @cached_property
    def gallery(self) -> Path:
        return self.enrolled([sys.executable], "people.db", PEOPLE)

    @cached_property
    def photos(self) -> Path:
        views = ("smiling_front", "smiling_left_3quarter", "smiling_right_3quarter")
        return self.small("photos", [path for view in views for path in self.london(view)[: PHOTOS // len(views)]])

    @cached_property
    def newcomers(self) -> Path:
        return self.small("newcomers", [self.data / f"orl/s{person}/1.pgm" for person in range(1, 21)])

    def london(self, view: str) -> list[Path]:
        return [sample.path for sample in datasets.london(self.data) if sample.view == view]

    def enrolled(self, python: list[Any], name: str, people: int) -> Path:
        folder = self.scratch / f"{name} people"
        for path in self.london("neutral_front")[:people]:
            (folder / path.stem).mkdir(parents=True)
            shutil.copy(path, folder / path.stem)
        run(Job([*python, "-m", "enface", "enroll", "--folder", folder, "--force", "-g", self.scratch / name], 2))
        return self.scratch / name

    def small(self, name: str, paths: Iterable[Path]) -> Path:
        """Return a folder of the photos as 640 × 480 JPEGs."""
        for number, path in enumerate(paths):
            image = Image.open(path).convert("RGB")
            saved(
                self.scratch / name / f"{number:03}.jpg",
                widened(np.asarray(image.resize((480 * image.width // image.height, 480)))),
            )
        return self.scratch / name

    def large(self, name: str, pictures: Iterable[np.ndarray]) -> Path:
        """Return a folder of 12 MP JPEGs. Every other one is stored on its side, with EXIF that turns it upright."""
        (folder := self.scratch / name).mkdir()
        for number, pixels in enumerate(pictures):
            exif = Image.Exif()
            if number % 2:
                pixels, exif[ExifTags.Base.Orientation] = np.ascontiguousarray(np.rot90(pixels)), 6
            (folder / f"{number}.jpg").write_bytes(scenes.as_a_phone_saves(pixels, number, exif=exif))
        return folder


def widened(pixels: np.ndarray) -> np.ndarray:
    margin = 640 - pixels.shape[1]
    return np.pad(pixels, ((0, 0), (margin // 2, margin - margin // 2), (0, 0)), mode="edge")


def peer(name: str, *arguments: object) -> Job:
    return Job([peer_python(name), PEER_JOBS / f"{name}_job.py", *arguments])


def duration(ms: float) -> str:
    return f"{ms / 1000:.2f} s" if ms >= 500 else f"{ms:.0f} ms" if ms >= 50 else f"{ms:.1f} ms"


def faster(job: str, ours: Timing, other: str, theirs: Timing) -> list[str]:
    return [job, duration(ours.cpu), f"{other}: {duration(theirs.cpu)}", f"**{theirs.cpu / ours.cpu:.1f}×** as fast"]


def headline(inputs: Inputs) -> None:
    def identify(folder: Path) -> Job:
        return Job([*OURS, "identify", inputs.gallery, folder])

    rows = []
    profiles = inputs.small(
        "profiles",
        [path for side in ("left", "right") for path in inputs.london(f"smiling_{side}_profile")[: PHOTOS // 2]],
    )
    for name, folder in (("front and three-quarter", inputs.photos), ("profile", profiles)):
        ours, theirs = race(identify(folder), peer("opencv", provide(YUNET), provide(SFACE), folder))
        rows.append(faster(f"`identify`, 640 × 480, {name}", ours, "OpenCV's YuNet and SFace", theirs))

    few = sorted((inputs.data / "scenes" / "test").iterdir())[::SCENES_EVERY]
    (whole := inputs.scratch / "scenes").mkdir()
    for path in few:
        shutil.copy(path, whole)
    ours, theirs = race(identify(whole), peer("opencv", provide(YUNET), provide(SFACE), whole), rounds=2)
    rows.append(faster("`identify`, whole scenes", ours, "OpenCV's YuNet and SFace", theirs))

    animals = sorted((inputs.data / "animals").iterdir())
    backdrops = [scenes.mosaic(animals[10 * across :], across) for across in (1, 2, 3, 4)]
    people = list(zip(backdrops, inputs.london("smiling_front"), PORTRAIT_HEIGHTS, strict=False))
    for name, pictures in {
        "portrait": (scenes.with_person(backdrop, path, height, (2000, 1400)) for backdrop, path, height in people),
        "no face": backdrops,
        "one face of 90 pixels": (scenes.with_person(backdrop, path, 90, (900, 700)) for backdrop, path, _ in people),
    }.items():
        folder = inputs.large(name, pictures)
        ours, theirs = race(identify(folder), Job([*OURS, "decode", folder]))
        beside = f"Pillow's decoding alone: {duration(theirs.cpu)}"
        rows.append(
            [f"`identify`, 12 MP, {name}", duration(ours.cpu), beside, f"**{ours.cpu / theirs.cpu:.1f}×** the time"]
        )

    releases = [
        (python, inputs.enrolled(python, name, 10))
        for python, name in (([sys.executable], "new.db"), (previous_python(), "old.db"))
    ]
    for name, folder in (("640 × 480", inputs.photos), ("640 × 480, profile", profiles), ("whole scenes", whole)):
        ours, theirs = race(*(Job([*python, *OURS[1:], "identify", db, folder]) for python, db in releases), rounds=2)
        rows.append(faster(f"`identify`, {name}", ours, "enface 0.6", theirs))
    photo = min(inputs.photos.iterdir())
    ours, theirs = race_whole(*(Job([*python, "-m", "enface", "identify", photo, "-g", db]) for python, db in releases))
    rows.append(faster("`enface identify` of one photo, start to end", ours, "enface 0.6", theirs))
    street = inputs.data / "clips/street.mp4"
    ours, theirs = race_whole(
        *(Job([*python, "-m", "enface", "identify", street, "-g", db]) for python, db in releases)
    )
    rows.append(faster("`enface identify street.mp4`", ours, "enface 0.6", theirs))
    ours, theirs = race(*(Job([*python, PEER_JOBS / "enrol_job.py", db, inputs.newcomers]) for python, db in releases))
    rows.append(faster("`enroll`, a person from one photo", ours, "enface 0.6", theirs))

    portraits = [np.asarray(Image.open(path).resize((240, 240))) for path in inputs.london("smiling_front")[:30]]
    class_photo = np.vstack([np.hstack(portraits[first : first + 6]) for first in range(0, 30, 6)])
    for name, job, folder in (
        ("`identify_many`", "identify_many", inputs.photos),
        ("`identify` of one photo of 30 faces", "identify", saved(inputs.scratch / "class/1.jpg", class_photo).parent),
    ):
        one, two = race(*(Job([*OURS, job, inputs.gallery, folder], cores) for cores in (1, 2)))
        gain = f"**{one.wall / two.wall:.2f}×** as fast"
        rows.append([f"{name}, on two cores", duration(two.wall), f"One core: {duration(one.wall)}", gain])
    publish(PAGE, "headline", table(["Job", "enface", "Beside", "Ratio"], rows))


def other_jobs(inputs: Inputs) -> None:
    def row(name: str, timing: Timing, ratio: str = "") -> list[str]:
        return [name, duration(timing.cpu), ratio, f"{timing.mb:.0f} MB"]

    head = synthetic_head(103)
    turn = [widened(photograph(head, Pose(yaw), 480)) for yaw in np.linspace(-35, 35, 30)]
    clip = write_video(inputs.scratch / "clip.mp4", 2 * (turn + turn[::-1]))
    four = inputs.small("four", [sample.path for sample in datasets.london(inputs.data)[::102][:4]])
    fusion, cnfs = (
        Job([*OURS, "identify", inputs.gallery, inputs.photos, method]) for method in ("fusion", "waveletface")
    )
    fusion, cnfs, dlib = race(fusion, cnfs, peer("face_recognition", inputs.photos), rounds=2)
    tracked, mesh, fit = race(Job([*OURS, "video", clip]), peer("mediapipe", clip), Job([*OURS, "fit", four]))
    tracked_on_two, mesh_on_two = race(Job([*OURS, "video", clip], 2), replace(peer("mediapipe", clip), cores=2))
    street, playing = inputs.data / "clips/street.mp4", 4200
    [whole] = race_whole(Job([*ENFACE, "identify", street, "-g", inputs.gallery, "--json"], 2))
    rows = [
        row("`identify`", fusion, f"{dlib.cpu / fusion.cpu:.0f}× face_recognition's speed"),
        row("face_recognition", dlib),
        row("`identify --method waveletface`", cnfs, f"{cnfs.cpu / fusion.cpu:.1f}× `fusion`'s time"),
        row("`pose` on video, a frame", tracked, f"{mesh.cpu / tracked.cpu:.2f}× MediaPipe's frame rate"),
        row("MediaPipe Face Mesh on video", mesh),
        row(
            "`pose` on video, two cores",
            tracked_on_two,
            f"{mesh_on_two.wall / tracked_on_two.wall:.2f}× MediaPipe's frame rate",
        ),
        row("`enface identify street.mp4`, two cores", whole, f"{playing / whole.wall:.2f}× as fast as it plays"),
        row("MBLPE from four sets of points", fit),
        row("`enface --help`", race_whole(Job([*ENFACE, "--help"]))[0]),
    ]
    publish(PAGE, "other jobs", table(["Job", "Time", "Ratio", "Peak memory"], rows))


def breakdown(inputs: Inputs) -> None:
    spent, paths = Counter[str](), sorted(inputs.photos.iterdir())

    def timed(part: str, original: Callable[..., Any]) -> Callable[..., Any]:
        def wrapper(*arguments: Any, **named: Any) -> Any:
            started, result = time.thread_time(), original(*arguments, **named)
            spent[part] += time.thread_time() - started
            return result

        return wrapper

    parts = {
        "Decoding": (enface.subjects, "read_media"),
        "Detectors": (Detector, "__call__"),
        "Landmarks": (LandmarkReader, "__call__"),
        "Descriptor": (Descriptor, "__call__"),
    }
    with Gallery(inputs.gallery, engine=Engine(jobs=1)) as gallery, ExitStack() as patches, threadpool_limits(1):
        gallery.identify(paths[0])
        for part, (owner, name) in parts.items():
            patches.enter_context(patch.object(owner, name, timed(part, getattr(owner, name))))
        started = time.thread_time()
        for path in 3 * paths:
            gallery.identify(path)
        whole = time.thread_time() - started
    spent["All else"] = whole - spent.total()
    rows = [
        [part, duration(1000 * seconds / 3 / len(paths)), f"{seconds / whole:.0%}"] for part, seconds in spent.items()
    ]
    publish(PAGE, "breakdown", table(["Part", "Time", "Share"], rows))


def large_gallery(inputs: Inputs) -> None:
    engine = Engine()
    everyday = [sample.path for sample in datasets.fairface(inputs.data) if not sample.training]
    photos = everyday[:100] + inputs.london("smiling_left_profile")[::2] + inputs.london("smiling_front")[1::2]
    found = engine.in_threads(
        lambda path: [engine.recogniser().probe(face) for face in engine.find_faces(path)], photos, ""
    )
    probes = [probe for each in found for probe in each]
    stores = {f"SQLite, {size:,} people": (str(inputs.scratch / f"{size}.db"), size) for size in (PEOPLE, CROWD)}
    if address := os.environ.get("ENFACE_SPEED_POSTGRES"):
        stores["PostgreSQL, 5,000 people"] = (address, 5_000)
    agreed = []
    for location, size in stores.values():
        with Gallery(inputs.gallery, engine=engine) as real, Gallery(location, engine=engine) as filled:
            agreed.append(crowd.agreement(filled, *crowd.fill(real, filled, size), probes))
    locations = [location for location, _ in stores.values()]
    asked = race(*(Job([*OURS, "identify", location, inputs.photos]) for location in locations), rounds=3)
    added = race(
        *(Job([sys.executable, PEER_JOBS / "enrol_job.py", at, inputs.newcomers]) for at in locations), rounds=2
    )
    rows = [
        [
            name,
            *(f"{duration(job[index].wall)} ({job[index].wall / job[0].wall:.2f}×)" for job in (asked, added)),
            f"{agreed[index]:.1%} of {len(probes)}",
            f"{asked[index].mb:.0f} MB",
        ]
        for index, name in enumerate(stores)
    ]
    publish(
        PAGE, "large gallery", table(["Gallery", "`identify`", "`enroll`", "Same first candidate", "Peak memory"], rows)
    )


def long_runs(inputs: Inputs) -> None:
    rows, paths = [], sorted(inputs.photos.iterdir())
    for count in (300, 3_000):
        (folder := inputs.scratch / str(count)).mkdir()
        for number in range(count):
            (folder / f"{number}.jpg").hardlink_to(paths[number % len(paths)])
        batch = run(Job([*ENFACE, "identify", folder, "-g", inputs.gallery, "--json"], 2))
        rows.append(
            [
                f"`enface identify`, {count:,} photos",
                f"{1000 * count / batch.wall:.0f} photos/s",
                f"{batch.mb:.0f} MB",
                "",
            ]
        )
    contents = [path.read_bytes() for path in paths]
    for name, seconds, enrol in (("identifying", 8, False), ("enrolling and identifying", 20, True)):
        with serving(shutil.copy(inputs.gallery, inputs.scratch / f"{name}.db")) as server:
            load = run_load(server, 32, seconds, contents, enrol)
        halves = [max(half) for half in np.array_split(load.memory_mb, 2)]
        errors = sum(count for status, count in load.statuses.items() if status not in (200, 429))
        rows.append(
            [
                f"API, 32 clients {name} for {seconds} s",
                f"{load.identified / seconds:.0f} photos/s" + f", {load.enrolled / seconds:.1f} people/s" * enrol,
                "{:.0f} MB in the first half, {:.0f} MB in the second".format(*halves),
                f"{errors} errors, {load.lost} lost, {load.statuses[429]} told to retry; `/healthz` failed "
                f"{load.health_failures} times and took at most {load.slowest_health:.2f} s",
            ]
        )
    publish(PAGE, "long runs", table(["Job, on two cores", "Throughput", "Peak memory", "Outcome"], rows))


def beside_videos(inputs: Inputs) -> None:
    photo, clip = sorted(inputs.photos.iterdir())[0].read_bytes(), (inputs.data / "clips/street.mp4").read_bytes()
    with serving(inputs.gallery) as server:
        alone, beside = photo_times(server, photo), photo_times(server, photo, [clip] * 4)
        abandoned, cameras = seconds_to_stop(server, clip), frame_rates(server, photo)
        megabytes = memory_mb(server.pid, "VmHWM")
    usual, slow = np.median(alone), np.percentile(beside, [50, 95, 100])
    rows = [
        ["A photo, alone", duration(1000 * usual)],
        [
            "A photo beside four 1080p videos: median, 95th percentile, slowest",
            ", ".join(f"{duration(1000 * each)} ({each / usual:.1f}×)" for each in slow),
        ],
        ["A video goes on after its client has left", duration(1000 * abandoned)],
        *([f"Frames a second for each of {count} cameras", f"{rate:.0f}"] for count, rate in cameras.items()),
        ["Peak memory", f"{megabytes:.0f} MB"],
    ]
    publish(PAGE, "one server", table(["On two cores", "Measured"], rows))


def commands(inputs: Inputs) -> None:
    backdrop = scenes.mosaic(sorted((inputs.data / "animals").iterdir()), 2)
    people = inputs.london("smiling_front")[-2:]
    large = inputs.large("commands", (scenes.with_person(backdrop, path, 900, (2000, 1400)) for path in people))
    (scratch := inputs.scratch / "commands' files").mkdir()
    rows = timed_commands(ENFACE, inputs.data, scratch, large)
    publish(PAGE, "commands", table(["Command", "Small input", "Takes", "Large input", "Takes"], rows))


def precision(inputs: Inputs) -> None:
    publish(PAGE, "precision", fidelity.precision(Engine(), inputs.data))


def machine() -> str:
    name = Path("/proc/cpuinfo").read_text().partition("model name\t: ")[2].partition("\n")[0] or platform.machine()
    text = f"The machine: {name}, {len(os.sched_getaffinity(0))} cores, Python {platform.python_version()}."
    if (load := os.getloadavg()[0]) > BUSY_LOAD:
        text += f" **It was busy (load {load:.1f}), so the times are high and the rows for two cores mean little.**"
    return text


def main() -> None:
    parts = {
        part.__name__: part
        for part in (headline, other_jobs, breakdown, commands, precision, large_gallery, long_runs, beside_videos)
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("only", nargs="*", help=f"any of {', '.join(parts)}")
    options = parser.parse_args()
    compileall.compile_dir(Path(enface.__file__).parent, quiet=1)  # as installing would, and did for the old release
    publish(PAGE, "machine", machine())
    with tempfile.TemporaryDirectory() as scratch:
        inputs = Inputs(options.data, Path(scratch))
        for name in options.only or parts:
            started = time.perf_counter()
            parts[name](inputs)
            print(f"{name} took {time.perf_counter() - started:.0f} s", flush=True)


if __name__ == "__main__":
    main()
