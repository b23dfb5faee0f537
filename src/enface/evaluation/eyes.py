"""How well shut eyes are told from open ones."""

from collections.abc import Sequence
from pathlib import Path
from statistics import fmean

import numpy as np

from enface.engine import Engine
from enface.errors import BadArgumentError, PhotoError
from enface.evaluation.datasets import files_of
from enface.evaluation.results import Evaluation, Figure
from enface.expression.posed import PosedFace
from enface.expression.posing import SIDES
from enface.support.arrays import Floats

VALIDATION_PHOTOS = 40  # of each kind, from 1
PASSING_OPEN = 0.05


def eye_photos(data: Path, kind: str, validation: bool) -> list[Path]:
    """Return the "shut" or the "open" ones."""
    numbered = (path for path in files_of(data, "eyes", f"{kind}/*.jpg") if path.stem.isdecimal())
    paths = [path for path in numbered if (int(path.stem) <= VALIDATION_PHOTOS) == validation]
    if not paths:
        raise BadArgumentError(f"{data} holds no test photos in eyes/{kind}, which are those from 41.jpg")
    return paths


def weight_of(faces: Sequence[PosedFace], name: str) -> float:
    """Return the largest face's mean of a left and a right weight, or NaN if neither shows."""
    weights = [face.expression[name + side] for face in faces[:1] if face.expression for side in SIDES]
    showing = [weight for weight in weights if weight is not None]
    return fmean(showing) if showing else np.nan


def caught(shut: Floats, open_eyes: Floats, method: str) -> Figure:
    """Return the share of shut eyes that score higher than all but 5% of open ones. A score of NaN is a miss."""
    threshold = np.quantile(np.nan_to_num(open_eyes, nan=-np.inf), 1 - PASSING_OPEN, method="inverted_cdf")
    return Figure.share_of("shut eyes caught", method, shut > threshold)


def eyes(engine: Engine, data: Path, validation: bool = False) -> Evaluation:
    def blink_in(path: Path) -> float:
        try:
            return weight_of(engine.pose(path, expression=True), "eyeBlink")
        except PhotoError:
            return np.nan

    evaluation = Evaluation(
        "A photo's score is the mean `eyeBlink` of its largest face. Shut eyes are caught at the threshold that 5% of "
        "open ones pass. A face that isn't found, or whose eyes are taken to be hidden, is a miss, and counts as 0 in "
        "a median.",
        intervals="that are exact",
    )
    blinks = {}
    for kind in ("shut", "open"):
        paths = eye_photos(data, kind, validation)
        blinks[kind] = np.array(list(engine.in_threads(blink_in, paths, f"Reading {kind} eyes")))
        for path, blink in zip(paths, blinks[kind].tolist(), strict=True):
            score = None if np.isnan(blink) else blink
            evaluation.scores.append({"method": "enface", "photo": f"{kind}/{path.name}", "eyeBlink": score})
    evaluation.figures.append(caught(blinks["shut"], blinks["open"], "enface"))
    for kind, scores in blinks.items():
        median = float(np.median(np.nan_to_num(scores)))
        evaluation.figures.append(Figure(f"median eyeBlink of {kind} eyes", "enface", median, "", len(scores)))
    return evaluation
