"""Fetch the openly licensed sets from their makers, in the layout that tests and benchmarks read: `make data`."""

import argparse
import csv
import json
import shutil
import tarfile
import tempfile
import zipfile
from collections.abc import Callable
from pathlib import Path
from urllib.request import urlopen

from PIL import Image

DRIVE = "https://drive.usercontent.google.com/download?export=download&confirm=t&id="
ADDRESSES = {
    "london": "https://api.figshare.com/v2/articles/5047666",
    "pointing04": "http://crowley-coutaz.fr/HeadPoseDataSet/HeadPoseImageDatabase.tar.gz",
    "orl": "https://www.cl.cam.ac.uk/Research/DTG/attarchive/pub/data/att_faces.zip",
    "fairface": DRIVE + "1Z1RqRo0_JiavaZw2yzZG6WETdZQ8qX86",
    "fairface train": DRIVE + "1i1L3Yqwaio7YSOCj7ftgk8ZZchPG7dmH",
    "fairface val": DRIVE + "1wOdja-ezstMEp81tX1a-EYkFebev4h7D",
}
LONDON_SIDE = 810
CHILDREN = ("0-2", "3-9", "10-19")
# The last of FairFace's photos that is used, by split or by split and age. Small children are rare in it.
LAST_PHOTO = {"val": 2500, "train": 6700, ("train", "0-2"): 40_000, ("train", "3-9"): 12_529, ("train", "10-19"): 5274}


def downloaded(address: str, scratch: Path) -> Path:
    with urlopen(address, timeout=60) as response, tempfile.NamedTemporaryFile(dir=scratch, delete=False) as file:
        shutil.copyfileobj(response, file)
    return Path(file.name)


def unpacked(address: str, scratch: Path) -> Path:
    archive, folder = downloaded(address, scratch), Path(tempfile.mkdtemp(dir=scratch))
    if zipfile.is_zipfile(archive):
        shutil.unpack_archive(archive, folder, "zip")
    else:
        shutil.unpack_archive(archive, folder, "gztar", filter="data")
    return folder


def moved(file: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    file.rename(target)


def london(staged: Path, scratch: Path) -> None:
    for file in json.loads(downloaded(ADDRESSES["london"], scratch).read_bytes())["files"]:
        if (name := Path(file["name"])).suffix == ".zip" and name.stem.startswith(("neutral_", "smiling_")):
            (view := staged / "london" / name.stem).mkdir(parents=True)
            for photo in unpacked(file["download_url"], scratch).rglob("[0-9]*.jpg"):
                with Image.open(photo) as image:
                    image.thumbnail((LONDON_SIDE, LONDON_SIDE), Image.Resampling.LANCZOS)
                    image.save(view / photo.name, quality=92)


def plain(name: str, pattern: str) -> Callable[[Path, Path], None]:
    def fetch(staged: Path, scratch: Path) -> None:
        for photo in unpacked(ADDRESSES[name], scratch).rglob(pattern):
            moved(photo, staged / name / photo.parent.name / photo.name)

    return fetch


def fairface(staged: Path, scratch: Path) -> None:
    photos, rows = unpacked(ADDRESSES["fairface"], scratch), {"fairface": [], "children": []}
    for split in ("train", "val"):
        with downloaded(ADDRESSES[f"fairface {split}"], scratch).open(encoding="utf-8-sig", newline="") as labels:
            for row in csv.DictReader(labels):
                number, name = int(Path(row["file"]).stem), "children" if row["age"] in CHILDREN else "fairface"
                if number <= LAST_PHOTO.get((split, row["age"]), LAST_PHOTO[split]):
                    moved(photos / (file := f"{split}/{number}.jpg"), staged / name / file)
                    rows[name].append([file, row["age"], row["gender"], row["race"]])
    for name, each in rows.items():
        with (staged / name / "labels.csv").open("w", newline="") as labels:
            csv.writer(labels).writerows([["file", "age", "gender", "race"], *each])


SETS = {
    "london": london,
    "pointing04": plain("pointing04", "Person*/person*.jpg"),
    "orl": plain("orl", "s*/*.pgm"),
    "fairface": fairface,
}


def fetch_sets(data: Path) -> list[str]:
    """Fetch the sets that `data` lacks, and return those that failed. A set's folder appears only once it is whole."""
    data.mkdir(parents=True, exist_ok=True)
    failed = []
    for name in (each for each in SETS if not (data / each).exists()):
        print(f"Fetching {name} from {ADDRESSES[name]}", flush=True)
        with tempfile.TemporaryDirectory(dir=data) as scratch:
            try:
                SETS[name](staged := Path(scratch, "staged"), Path(scratch))
                for folder in sorted(staged.iterdir()):
                    folder.rename(data / folder.name)
            except (OSError, ValueError, KeyError, tarfile.TarError, zipfile.BadZipFile) as error:
                print(f"{name} could not be fetched: {error}")
                failed.append(name)
    return failed


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    failures = fetch_sets(parser.parse_args().data)
    print("docs/accuracy.md says where the other sets are.")
    raise SystemExit(bool(failures))
