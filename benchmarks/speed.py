"""Regenerate docs/performance.md, with us beside the peers in one run: `make speed`. It needs Linux."""

import argparse
import json
import os
import platform
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from benchmarks import crowd
from benchmarks.load import memory_mb, run_load
from benchmarks.tables import publish, table
from enface import Gallery
from enface.evaluation import datasets
from enface.geometry.pose import Pose
from enface.head.synthetic import photograph, synthetic_head
from tests.support import saved, write_video
from tests.web.serving import serving

PAGE = "performance.md"
# Without their own dependency lists, which would compile dlib and fetch JAX.
PEERS = {
    "face_recognition": (
        ["face_recognition==1.3.0"],
        ["dlib-bin", "face_recognition_models", "numpy", "pillow", "setuptools<80"],
    ),
    "mediapipe": (
        ["mediapipe==0.10.21"],
        ["absl-py", "attrs", "flatbuffers", "matplotlib", "numpy<2", "opencv-python-headless<4.12", "protobuf<5"],
    ),
}
ENFACE, JOB = [sys.executable, "-m", "enface"], [sys.executable, "-m", "benchmarks.jobs"]


def peer(name: str) -> list[Any]:
    folder, (alone, needs) = Path(sys.prefix) / "peers" / name, PEERS[name]
    if not (folder / "ready").exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        for packages in (needs, ["--no-deps", *alone]):
            subprocess.run([folder / "bin/pip", "install", "--quiet", *packages], check=True)
        (folder / "ready").touch()
    return [folder / "bin/python", Path(__file__).parent / "peers" / f"{name}_job.py"]


def run(command: list[Any], cores: int = 1) -> dict[str, Any]:
    """The command's last line if that is JSON, with its wall time and peak memory."""
    cpus = ",".join(map(str, sorted(os.sched_getaffinity(0))[:cores]))
    started, environment = time.perf_counter(), {**os.environ, "OMP_NUM_THREADS": "1"}
    with tempfile.TemporaryFile() as output:
        process, peak = (
            subprocess.Popen(["taskset", "-c", cpus, *map(str, command)], stdout=output, env=environment),
            0.0,
        )
        # The kernel's own count for a child starts from its parent's, so the peak is read while it runs.
        while process.poll() is None:
            with suppress(OSError, IndexError):
                peak = memory_mb(process.pid, "VmHWM")
            time.sleep(0.02)
        seconds = time.perf_counter() - started
        output.seek(0)
        last = output.readlines()[-1]
    assert process.returncode == 0, command
    return {**(json.loads(last) if last.startswith(b"{") else {}), "seconds": seconds, "mb": peak}


def fastest(command: list[Any], *cores: int) -> list[dict[str, Any]]:
    """The best run on each number of cores. They alternate, so that a busy neighbour slows each alike."""
    rounds = [[run(command, count) for count in cores] for _ in range(3)]
    return [min(runs, key=lambda result: result["ms"]) for runs in zip(*rounds, strict=True)]


def make_photos(samples: list[datasets.Sample], folder: Path) -> Path:
    """London's photos as 640 × 480 JPEGs."""
    for sample in samples:
        square = np.asarray(Image.open(sample.path).resize((480, 480)))
        saved(folder / sample.path.name, np.pad(square, ((0, 0), (80, 80), (0, 0)), mode="edge"))
    return folder


def one_machine(data: Path, work: Path, gallery: Path, photos: Path) -> None:
    profiles = make_photos(
        [s for s in datasets.london(data) if s.view == "smiling_left_profile"][:40], work / "profiles"
    )
    head, yaws = synthetic_head(103), 35 * np.sin(np.arange(150) / 12)
    frames = [np.pad(photograph(head, Pose(yaw), 480), ((0, 0), (80, 80), (0, 0)), mode="edge") for yaw in yaws]
    clip = write_video(work / "clip.mp4", frames)
    theirs, cnfs = run([*peer("face_recognition"), photos]), run([*JOB, "identify", gallery, photos, "waveletface"])
    ours, two = fastest([*JOB, "identify", gallery, photos, "fusion"], 1, 2)
    side = run([*JOB, "identify", gallery, profiles, "fusion"])
    mesh, tracked = run([*peer("mediapipe"), clip], 2), run([*JOB, "video", clip], 2)
    mesh_alone, tracked_alone = run([*peer("mediapipe"), clip]), run([*JOB, "video", clip])
    spent = run([*JOB, "breakdown", gallery, photos])
    parts = {name: spent[name] for name in ("decoding", "detectors", "landmarks", "descriptor", "all else")}
    whole, one_photo = sum(parts.values()), [*ENFACE, "identify", min(photos.iterdir()), "-g", gallery]

    def row(name: str, result: dict[str, Any], ratio: str = "") -> list[str]:
        return [
            name,
            f"{result['ms']:.1f} ms" if "ms" in result else f"{result['seconds']:.2f} s",
            ratio,
            f"{result['mb']:.0f} MB",
        ]

    rows = [
        row("face_recognition, one core", theirs),
        row("`identify`, one core", ours, f"{theirs['ms'] / ours['ms']:.1f}× face_recognition's speed"),
        row("`identify`, two cores", two, f"{ours['ms'] / two['ms']:.2f}× one core's speed"),
        row("`identify` at profile, one core", side, f"{side['ms'] / ours['ms']:.1f}× the time"),
        row("`identify` with full CNFS, one core", cnfs, f"{cnfs['ms'] / ours['ms']:.1f}× `fusion`'s time"),
        row("MediaPipe Face Mesh on video, one core", mesh_alone),
        row(
            "`pose` on video, one core",
            tracked_alone,
            f"{mesh_alone['ms'] / tracked_alone['ms']:.2f}× MediaPipe's frame rate",
        ),
        row("MediaPipe Face Mesh on video, two cores", mesh),
        row("`pose` on video, two cores", tracked, f"{mesh['ms'] / tracked['ms']:.2f}× MediaPipe's frame rate"),
        row(
            "MBLPE from four sets of points",
            run([*JOB, "fit", make_photos(datasets.london(data)[::102][:4], work / "four")]),
        ),
        row("`enface --help`", run([*ENFACE, "--help"])),
        row(
            "`enface identify` of one photo, start to end",
            min((run(one_photo) for _ in range(2)), key=lambda r: r["seconds"]),
        ),
    ]
    publish(PAGE, "one machine", table(["Job", "Time", "Ratio", "Peak memory"], rows))
    shares = [[name, f"{ms:.2f} ms", f"{ms / whole:.0%}"] for name, ms in parts.items()]
    ratio = f"\n\nThe whole is {whole / (whole - parts['all else']):.2f}× the bare decoding and network calls."
    publish(PAGE, "breakdown", table(["Part", "Time", "Share"], shares) + ratio)


def large_gallery(data: Path, work: Path, gallery: Path, photos: Path) -> None:
    everyday = [sample.path for sample in datasets.fairface(data) if not sample.training]
    probes = everyday[:200] + [sample.path for sample in datasets.london(data) if "smiling" in sample.view][::2]
    (newcomers := work / "newcomers").mkdir()
    for person in range(1, 8):
        shutil.copy(data / f"orl/s{person}/1.pgm", newcomers / f"{person}.jpg")
    stores = {"SQLite, 100 people": (str(shutil.copy(gallery, work / "small.db")), 100)}
    stores["SQLite, 100,000 people"] = (str(work / "large.db"), 100_000)
    if address := os.environ.get("ENFACE_SPEED_POSTGRES"):
        stores["PostgreSQL, 5,000 people"] = (address, 5_000)
    rows, base = [], None
    for name, (location, size) in stores.items():
        with Gallery(gallery) as real, Gallery(location) as filled:
            agreed = crowd.agreement(filled, *crowd.fill(real, filled, size), probes)
        asked, added = run([*JOB, "identify", location, photos, "fusion"]), run([*JOB, "enrol", location, newcomers])
        base = base or (asked["ms"], added["ms"])
        times = [
            f"{each['ms']:.1f} ms ({each['ms'] / first:.2f}×)" for each, first in zip((asked, added), base, strict=True)
        ]
        rows.append([name, *times, f"{agreed:.1%} of {len(probes)}", f"{asked['mb']:.0f} MB"])
    publish(
        PAGE, "large gallery", table(["Gallery", "`identify`", "`enroll`", "Same first candidate", "Peak memory"], rows)
    )


def long_runs(data: Path, work: Path, gallery: Path, photos: Path) -> None:
    rows, paths = [], sorted(photos.iterdir())
    for count in (1_000, 10_000):
        (folder := work / str(count)).mkdir()
        for number in range(count):
            (folder / f"{number}.jpg").symlink_to(paths[number % len(paths)])
        batch = run([*ENFACE, "identify", folder, "-g", gallery, "--json"], 2)
        rows.append(
            [
                f"`enface identify`, {count:,} photos",
                f"{count / batch['seconds']:.0f} photos/s",
                f"{batch['mb']:.0f} MB",
                "",
            ]
        )
    contents = [path.read_bytes() for path in paths]
    for name, seconds, enrol in (("identifying for 15 s", 15, False), ("enrolling and identifying for 60 s", 60, True)):
        with serving(shutil.copy(gallery, work / "served.db")) as server:
            load = run_load(server, 32, seconds, contents, enrol)
        halves = [max(half) for half in np.array_split(load.memory_mb, 2)]
        errors = sum(count for status, count in load.statuses.items() if status not in (200, 429))
        rows.append(
            [
                f"API, 32 clients {name}",
                f"{load.identified / seconds:.0f} photos/s" + f", {load.enrolled / seconds:.1f} people/s" * enrol,
                "{:.0f} MB in the first half, {:.0f} MB in the second".format(*halves),
                f"{errors} errors, {load.lost} lost, {load.statuses[429]} told to retry; `/healthz` failed "
                f"{load.health_failures} times and took at most {load.slowest_health:.2f} s",
            ]
        )
    publish(PAGE, "long runs", table(["Job, on two cores", "Throughput", "Peak memory", "Outcome"], rows))


def main() -> None:
    parts = {"one_machine": one_machine, "large_gallery": large_gallery, "long_runs": long_runs}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("only", nargs="*", help=f"any of {', '.join(parts)}")
    options = parser.parse_args()
    london = datasets.london(options.data)
    processor = (
        Path("/proc/cpuinfo").read_text().partition("model name\t: ")[2].partition("\n")[0] or platform.machine()
    )
    publish(
        PAGE,
        "machine",
        f"The machine: {processor}, {len(os.sched_getaffinity(0))} cores, Python {platform.python_version()}.",
    )
    with tempfile.TemporaryDirectory() as scratch:
        work = Path(scratch)
        shown = [sample for sample in london if sample.view.startswith("smiling") and "profile" not in sample.view]
        photos = make_photos(shown[::3][:100], work / "photos")
        for sample in [sample for sample in london if sample.is_mugshot][:100]:
            (work / "people" / sample.person).mkdir(parents=True)
            shutil.copy(sample.path, work / "people" / sample.person)
        run([*ENFACE, "enroll", "--folder", work / "people", "-g", work / "people.db"], 2)
        for name in options.only or parts:
            parts[name](options.data, work, work / "people.db", photos)


if __name__ == "__main__":
    main()
