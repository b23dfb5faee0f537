"""The benchmark photo sets, and who is in training and who in test (docs/accuracy.md)."""

import csv
import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from enface.errors import BadArgumentError
from enface.imaging.folders import labelled_media
from enface.imaging.video import is_video


@dataclass(frozen=True)
class Sample:
    path: Path
    person: str
    training: bool  # or, for CFP, among the validation people
    view: str = ""  # London's or CFP's folder
    series: int = 0  # Pointing'04
    pan: int = 0
    tilt: int = 0
    groups: tuple[str, ...] = ()  # FairFace's annotators' labels, for reporting errors alone

    @property
    def is_mugshot(self) -> bool:
        """Whether it is the one frontal photo that each person of London, Pointing'04 and CFP is enrolled from."""
        if self.view == "frontal":
            return self.path.stem == "01"
        return self.view == "neutral_front" or (self.series == 1 and self.pan == self.tilt == 0)

    @property
    def in_three_photos(self) -> bool:
        """Whether it is the mugshot, or the three-quarter view of either side that is enrolled with it."""
        side = self.view.startswith("neutral") and "3quarter" in self.view
        return self.is_mugshot or side or (self.series == 1 and self.tilt == 0 and abs(self.pan) == 45)


def london(data: Path) -> list[Sample]:
    return [
        Sample(path, f"london {path.name[:3]}", int(path.name[:3]) <= 107, view=path.parent.name)
        for path in files_of(data, "london", "*/[0-9]*.jpg")
    ]


def pointing(data: Path) -> list[Sample]:
    samples = []
    for path in files_of(data, "pointing04", "*/person*.jpg"):
        if named := re.fullmatch(r"person(\d\d)(\d)\d\d([+-]\d+)([+-]\d+)", path.stem):
            person, series, tilt, pan = map(int, named.groups())
            samples.append(Sample(path, f"pointing {person:02}", person <= 7, series=series, pan=pan, tilt=tilt))
    return samples


def orl(data: Path) -> list[Sample]:
    paths = sorted(files_of(data, "orl", "s*/[0-9]*.pgm"), key=lambda path: (path.parent.name, int(path.stem)))
    return [Sample(path, f"orl {path.parent.name}", False) for path in paths]


def cfp(data: Path) -> list[Sample]:
    return [
        Sample(path, f"cfp {path.parts[-3]}", int(path.parts[-3]) <= 125, view=path.parent.name)
        for path in files_of(data, "cfp", "[0-9][0-9][0-9]/*/[0-9]*.jpg")
    ]


def fairface(data: Path, name: str = "fairface") -> list[Sample]:
    """Return FairFace's adults or, by the name "children", those whom it labels under 20."""
    [labels] = files_of(data, name, "labels.csv")
    with labels.open(encoding="utf-8-sig", newline="", errors="replace") as file:
        rows = csv.DictReader(file)
        if not {"file", "age", "gender", "race"} <= set(rows.fieldnames or ()):
            raise BadArgumentError(f"{labels} must be FairFace's own: UTF-8, with the header file,age,gender,race")
        return [
            Sample(
                labels.parent / row["file"],
                f"{name} {row['file']}",
                row["file"].startswith("train"),
                groups=(row["race"], row["gender"], f"age {row['age']}"),
            )
            for row in rows
            if row["file"]
        ]


def valid_heads(data: Path) -> list[Sample]:
    return [
        Sample(path, f"valid {path.stem}", "_3" not in path.stem) for path in files_of(data, "heads/valid", "*.glb")
    ]


def folder_samples(folder: Path, passed_over: Counter[str] | None = None) -> list[Sample]:
    """Return the photos in a user's folders, one for each person."""
    samples = [Sample(path, name, False) for name, paths in labelled_media(folder, passed_over) for path in paths]
    photos = [sample for sample in samples if not is_video(sample.path)]
    if passed_over is not None and len(photos) < len(samples):
        passed_over["video, and only photos are used here"] += len(samples) - len(photos)
    return photos


def by_person(samples: Iterable[Sample]) -> dict[str, list[Sample]]:
    people = defaultdict(list)
    for sample in samples:
        people[sample.person].append(sample)
    return dict(sorted(people.items()))


def files_of(data: Path, name: str, pattern: str) -> list[Path]:
    """Return a set's files. `data` holds the set's folder, or is that folder."""
    folder = data / name if (data / name).is_dir() else data
    if not (paths := sorted(folder.glob(pattern))):
        raise BadArgumentError(f"{data} holds no {name}/{pattern}; docs/accuracy.md gives the layout")
    return paths
