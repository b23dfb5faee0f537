"""The `scenes` protocol: finding the faces in whole photos, against WIDER FACE's labels."""

import csv
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from enface.engine import Engine
from enface.errors import BadArgumentError
from enface.evaluation.datasets import files_of
from enface.evaluation.results import Evaluation, Figure, Mistake
from enface.evaluation.trials import THUMBNAIL
from enface.geometry.boxes import iou
from enface.imaging.reading import read_photo
from enface.imaging.warps import Square, cut_patch
from enface.support.arrays import Floats, Indices, Mask

CORNERS, DIFFICULTIES = ("x0", "y0", "x1", "y1"), ("easy", "medium", "hard")
FLAGS = ("turned", "occlusion", "invalid", *DIFFICULTIES)
FOUND_IOU, PRECISE_IOU, COUNTED_HEIGHT = 0.3, 0.5, 32
MOST_MISTAKES = 40

Found = Mapping[Path, Floats]  # each photo's rows of x0, y0, x1, y1 and a score, the surest first


@dataclass(frozen=True, eq=False)
class Labels:
    boxes: Floats  # (N, 4)
    flags: dict[str, Mask]

    @property
    def counted(self) -> Mask:
        return ~self.flags["invalid"] & (self.boxes[:, 3] - self.boxes[:, 1] >= COUNTED_HEIGHT)

    def matches(self, found: Floats, least_iou: float) -> Indices:
        """Return the label that each box finds, or −1. A label is found once, by the surest box."""
        overlaps, matches = iou(found, self.boxes), np.full(len(found), -1)
        for number, row in enumerate(overlaps):
            if row.max() >= least_iou:
                matches[number] = row.argmax()
                overlaps[:, matches[number]] = 0
        return matches

    def missed(self, found: Floats) -> Mask:
        return self.counted & ~np.isin(np.arange(len(self.boxes)), self.matches(found, FOUND_IOU))

    def false(self, found: Floats) -> Mask:
        return np.asarray(iou(found, self.boxes).max(axis=1) < FOUND_IOU)


def scene_labels(data: Path, validation: bool = False) -> dict[Path, Labels]:
    [path], rows = files_of(data, "scenes", "faces.csv"), defaultdict(list)
    with path.open(encoding="utf-8-sig", newline="") as file:
        try:
            for row in csv.DictReader(file):
                if row["file"].startswith("validation" if validation else "test"):
                    rows[path.parent / row["file"]].append([float(row[name]) for name in CORNERS + FLAGS])
        except (KeyError, TypeError, ValueError) as error:
            raise BadArgumentError(f"{path} needs a file and numbers for {', '.join(CORNERS + FLAGS)}") from error
    if not rows:
        raise BadArgumentError(f"{path} lists no photos in the folder test")
    tables = {photo: np.array(each) for photo, each in rows.items()}
    return {photo: Labels(each[:, :4], dict(zip(FLAGS, each.T[4:] > 0, strict=True))) for photo, each in tables.items()}


def scenes(engine: Engine, data: Path, validation: bool = False) -> Evaluation:
    def boxes(path: Path) -> Floats:
        faces = sorted(engine.faces_in(path), key=lambda face: -face.confidence)
        return np.array([(*face.box, face.confidence) for face in faces]).reshape(-1, 5)

    labels = scene_labels(data, validation)
    found = dict(zip(labels, engine.in_threads(boxes, labels, "Finding faces"), strict=True))
    missed = [
        (box[3] - box[1], path, box) for path, each in labels.items() for box in each.boxes[each.missed(found[path])]
    ]
    false = [(box[4], path, box) for path, each in labels.items() for box in found[path][each.false(found[path])]]
    return Evaluation(
        "Valid faces from 32 pixels tall are counted, and one box finds one at an IoU of 0.3. A false face is a box "
        "that matches no label of any size. Average precision is at an IoU of 0.5, by confidence.",
        scene_figures(labels, found, "enface"),
        mistakes=[_shown("The largest misses", missed), _shown("The surest false faces", false)],
        intervals="from resampling photos",
    )


def scene_figures(labels: Mapping[Path, Labels], found: Found, method: str) -> list[Figure]:
    figures = []
    for measure, flag in (("faces found", ""), ("turned faces found", "turned"), ("occluded faces found", "occlusion")):
        hits = [
            (path.name, float(not missed))
            for path, each in labels.items()
            for missed in each.missed(found[path])[each.counted & each.flags.get(flag, True)]
        ]
        figures += [Figure.mean_of(measure, method, hits)] if hits else []
    false = [(path.name, float(each.false(found[path]).sum())) for path, each in labels.items()]
    figures.append(Figure.mean_of("false faces a photo", method, false, ""))
    return figures + [_average_precision(labels, found, difficulty, method) for difficulty in DIFFICULTIES]


def _average_precision(labels: Mapping[Path, Labels], found: Found, difficulty: str, method: str) -> Figure:
    """A box that finds a face of another difficulty counts neither way, as in the set's own protocol."""
    rows, total = [], sum(int(each.flags[difficulty].sum()) for each in labels.values())
    for path, each in labels.items():
        matches = zip(found[path][:, 4], each.matches(found[path], PRECISE_IOU), strict=True)
        rows += [(score, match >= 0) for score, match in matches if match < 0 or each.flags[difficulty][match]]
    hits = np.array([hit for _, hit in sorted(rows, key=lambda row: -row[0])], bool)
    precision = np.maximum.accumulate((hits.cumsum() / np.arange(1, len(hits) + 1))[::-1])[::-1]
    return Figure(f"average precision, {difficulty}", method, 100 * precision[hits].sum() / max(total, 1), "%", total)


def _shown(caption: str, mistakes: list[tuple[float, Path, Floats]]) -> Mistake:
    pictures = []
    for _, path, (x0, y0, x1, y1, *_) in sorted(mistakes, key=lambda each: -each[0])[:MOST_MISTAKES]:
        around = Square((x0 + x1) / 2, (y0 + y1) / 2, 2 * max(x1 - x0, y1 - y0, 1)).photo_from_patch(THUMBNAIL)
        pictures.append((path.stem, cut_patch(read_photo(path).pixels, around, (THUMBNAIL, THUMBNAIL), False)))
    return Mistake(caption, pictures)
