"""Verification on a user's list of pairs: tenfold accuracy as in LFW, and the ROC."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

import numpy as np

from enface.engine import Engine
from enface.errors import BadArgumentError
from enface.evaluation.datasets import Sample
from enface.evaluation.metrics import MISTAKES
from enface.evaluation.pair_lists import Pair, read_pairs
from enface.evaluation.results import Chart, Evaluation, Figure, Mistake
from enface.evaluation.trials import Recognisers, Skipped, Trial, with_faces
from enface.faces.face import Face
from enface.recognition.calibration import DEFAULT_RATE
from enface.recognition.method import Template
from enface.recognition.recogniser import Probe
from enface.storage.records import StoredPhoto
from enface.support.arrays import Floats, Indices, Mask

FOLDS = 10
FALSE_MATCH_RATES = (0.1, 0.01, 0.001)
ROC_POINTS = 200


@dataclass(frozen=True, eq=False)
class _Described:
    """A photo's face, as each recogniser enrols it and probes with it."""

    photo: StoredPhoto  # compressed, since a list has thousands. Of the scores, only CNFS reads it
    templates: dict[str, Template]
    keys: dict[str, Floats]


def pairs(
    engine: Engine, path: Path, recognisers: Recognisers, photos: Path | None = None, skipped: Skipped | None = None
) -> Evaluation:
    """Score each pair as `verify` does. Each photo is searched and described once, however many pairs it is in."""
    listed = read_pairs(path, photos)
    same = np.array([pair.same for pair in listed], bool)
    if min(same.sum(), (~same).sum()) < 2:
        raise BadArgumentError(f"{path} must list at least two pairs of one person, and two of different people")
    described = _described(engine, recognisers, listed, skipped)

    def scored(pair: Pair) -> list[float]:
        first, second = described[pair.first], described[pair.second]
        return _scores(recognisers, first, second) if first and second else [np.nan] * len(recognisers)

    scores, folds = np.array(list(engine.in_threads(scored, listed, "Comparing"))).T, folds_of(same)
    evaluation = Evaluation(
        f"{same.sum()} pairs of one person and {(~same).sum()} of different people, in {folds.max() + 1} folds. "
        "Each fold's accuracy is at the threshold that is best on the others. The default threshold is for 1%.",
        intervals="that take the pairs to be independent",
    )
    for (label, recogniser), each in zip(recognisers.items(), scores, strict=True):
        default = recogniser.calibration.threshold(DEFAULT_RATE) if recogniser.calibration.distributions else None
        _add_method(evaluation, label, listed, each, folds, default)
    evaluation.figures.append(Figure.share_of("pairs with both faces found", "finder", ~np.isnan(scores[0])))
    curves = {label: _thinned(*roc(each, same)) for label, each in zip(recognisers, scores, strict=True)}
    evaluation.charts.append(Chart("ROC", "false matches, %", "true matches, %", curves, logarithmic=True, rising=True))
    evaluation.mistakes += _worst_mistakes(next(iter(recognisers)), listed, described, scores[0], folds)
    return evaluation


def folds_of(same: Mask) -> Indices:
    """Return each pair's fold, cutting each kind of pair into equal runs. For LFW's list, those are its own folds."""
    count, folds = min(FOLDS, same.sum(), (~same).sum()), np.empty(len(same), int)
    for kind in (same, ~same):
        folds[kind] = np.arange(kind.sum()) * count // kind.sum()
    return folds


def fold_thresholds(scores: Floats, same: Mask, folds: Indices) -> Floats:
    """Return for each pair the threshold that makes the fewest errors on the other folds. NaN scores have no say."""
    thresholds = np.empty(len(scores))
    for fold in range(folds.max() + 1):
        others = (folds != fold) & ~np.isnan(scores)
        values = np.unique(scores[others])
        candidates = np.concatenate([[-np.inf], (values[1:] + values[:-1]) / 2, [np.inf]])
        missed, rejected = (np.searchsorted(np.sort(scores[others & kind]), candidates) for kind in (same, ~same))
        thresholds[folds == fold] = candidates[(missed - rejected).argmin()]
    return thresholds


def are_right(scores: Floats, same: Mask, thresholds: Floats | float) -> Mask:
    """Return which pairs are answered rightly. One with no face has a NaN score, and is wrong whatever its label."""
    right: Mask = np.where(same, scores >= thresholds, scores < thresholds)
    return right


def roc(scores: Floats, same: Mask) -> tuple[Floats, Floats]:
    """Return the false and the true match rates as the threshold falls.

    A pair with no face is never a true match, and is no credit as a rejection either: it is left out of the false ones.
    """
    genuine, impostor = (np.sort(scores[kind & ~np.isnan(scores)]) for kind in (same, ~same))
    thresholds = np.unique(np.concatenate([genuine, impostor, [np.inf]]))[::-1]
    false, true = (len(each) - np.searchsorted(each, thresholds) for each in (impostor, genuine))
    return false / max(len(impostor), 1), true / same.sum()


def _described(
    engine: Engine, recognisers: Recognisers, listed: Sequence[Pair], skipped: Skipped | None
) -> dict[Path, _Described | None]:
    def describe(_: Trial, faces: list[Face]) -> _Described | None:
        if not faces:
            return None
        face = next(filter(_is_in_the_middle, faces), faces[0])  # LFW's subjects are, even beside a larger face
        face = face.cropped()
        return _Described(
            StoredPhoto.of(face),
            {label: recogniser.template([face]) for label, recogniser in recognisers.items()},
            {label: recogniser.probe(face).key for label, recogniser in recognisers.items()},
        )

    paths = list(dict.fromkeys(path for pair in listed for path in (pair.first, pair.second)))
    trials = [Trial(Sample(path, "", False), "") for path in paths]
    return dict(zip(paths, with_faces(engine, describe, trials, "Describing faces", skipped), strict=True))


def _is_in_the_middle(face: Face) -> bool:
    (x0, y0, x1, y1), (width, height) = face.box, face.region.photo_size
    return x0 <= width / 2 <= x1 and y0 <= height / 2 <= y1


def _scores(recognisers: Recognisers, first: _Described, second: _Described) -> list[float]:
    ways = [(first, second, second.photo.face()), (second, first, first.photo.face())]
    return [
        fmean(
            recogniser.matcher([enrolled.templates[label]])(Probe(face, probe.keys[label]))[0]
            for enrolled, probe, face in ways
        )
        for label, recogniser in recognisers.items()
    ]


def _add_method(
    evaluation: Evaluation, method: str, listed: Sequence[Pair], scores: Floats, folds: Indices, default: float | None
) -> None:
    same = np.array([pair.same for pair in listed])
    thresholds = fold_thresholds(scores, same, folds)
    right = are_right(scores, same, thresholds)

    by_fold = np.bincount(folds, right) / np.bincount(folds)
    standard_error = 100 * float(by_fold.std(ddof=1) / np.sqrt(len(by_fold)))
    evaluation.figures += [
        Figure.share_of(f"accuracy, {len(by_fold)} folds", method, right),
        Figure("standard error over the folds", method, standard_error, "pt", len(right)),
    ]
    if default is not None:
        right_by_default = are_right(scores, same, default)
        evaluation.figures += [
            Figure.share_of("accuracy at the default threshold", method, right_by_default),
            Figure.share_of("true matches at the default threshold", method, right_by_default[same]),
            Figure.share_of("false matches at the default threshold", method, scores[~same] >= default),
        ]
    false, true = roc(scores, same)
    area = np.diff(false) @ (true[1:] + true[:-1]) / 2
    evaluation.figures.append(Figure("area under the ROC", method, 100 * float(area), "%", len(scores)))
    evaluation.figures += [
        Figure(
            f"true matches at {100 * rate:g}% false",
            method,
            100 * float(true[false <= rate].max()),
            "%",
            int(same.sum()),
        )
        for rate in FALSE_MATCH_RATES
        if rate * (~same & ~np.isnan(scores)).sum() >= 1  # fewer pairs can't show that rate
    ]
    evaluation.scores += [
        {
            "method": method,
            "fold": fold + 1,
            "first": str(pair.first),
            "second": str(pair.second),
            "same": int(pair.same),
            "score": None if np.isnan(score) else score,
            "threshold": threshold if np.isfinite(threshold) else None,
            "right": int(is_right),
        }
        for pair, fold, score, threshold, is_right in zip(
            listed, folds.tolist(), scores.tolist(), thresholds.tolist(), right.tolist(), strict=True
        )
    ]


def _thinned(false: Floats, true: Floats) -> tuple[list[float], list[float]]:
    """Return the ROC in percent, at the false match rates that the pairs have, thinned evenly on a logarithmic axis."""
    if not len(rates := np.unique(false[false > 0])):
        return [], []
    rates = rates[np.unique(np.geomspace(1, len(rates), ROC_POINTS).round().astype(int)) - 1]
    return (100 * rates).tolist(), (100 * true[np.searchsorted(false, rates, "right") - 1]).tolist()


def _worst_mistakes(
    method: str, listed: Sequence[Pair], described: dict[Path, _Described | None], scores: Floats, folds: Indices
) -> list[Mistake]:
    same = np.array([pair.same for pair in listed])
    thresholds = fold_thresholds(scores, same, folds)
    wrong = np.flatnonzero(~are_right(scores, same, thresholds) & ~np.isnan(scores)).tolist()
    mistakes = []
    for index in sorted(wrong, key=lambda index: -abs(scores[index] - thresholds[index]))[:MISTAKES]:
        pair = listed[index]
        faces = [(path, each.photo.face()) for path in (pair.first, pair.second) if (each := described[path])]
        caption = f"{method}: score {scores[index]:.2f}, labelled {'one person' if pair.same else 'different people'}"
        mistakes.append(Mistake(caption, [(path.name, face.upright_crop()) for path, face in faces]))
    return mistakes
