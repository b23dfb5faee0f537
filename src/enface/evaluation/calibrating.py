"""Measuring how strangers score, and turning that into thresholds. docs/unknown.md explains the method."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from enface.arrays import Floats
from enface.errors import BadArgumentError, EnfaceError, NoFaceError
from enface.evaluation.datasets import by_person
from enface.evaluation.open_set import folder_samples
from enface.evaluation.trials import Bench, enrolments, stored_shots
from enface.recognition.calibration import DECADES, Calibration, save_calibration, shipped_calibration
from enface.recognition.conditions import BAND_YAWS, Condition
from enface.recognition.method import Matcher, Method, Probe
from enface.progress import in_parallel

MIN_PAIRS = 30
EVENTS = 3  # a quantile is believed while this many pairs of people lie beyond it
DEEPEST_DECADE = 4.5  # beyond it, unlabelled sets' few repeated people would pass for strangers
EXTRAPOLATION = 30  # how much rarer than one pair in the data a rate may be
SLOPE_DECADES = 1.5
MARGIN_DECADES = 0.5


@dataclass(frozen=True, eq=False)
class StrangerScores:
    scores: Floats
    pairs: int  # of different people; photos of the same two say little that is new

    @property
    def depth(self) -> float:
        return min(math.log10(self.pairs / EVENTS), DEEPEST_DECADE)

    def quantiles(self, decades: Floats | float) -> Floats:
        return np.asarray(np.quantile(self.scores, 1 - 10.0**-decades))

    def tail(self, guide: Floats | None) -> Floats:
        """Measured as deep as the data goes. From there it follows a `guide`, or else rises as it last did."""
        start, end = max(self.depth - SLOPE_DECADES, DECADES[0]), self.depth
        rise = float(self.quantiles(end) - self.quantiles(start))
        shape = DECADES if guide is None else guide
        steepness = rise / float(np.interp(end, DECADES, shape) - np.interp(start, DECADES, shape))
        if guide is not None:
            steepness = min(max(steepness, 0.9), 1.2)  # a small sample's own slope is mostly chance
        beyond = np.maximum(shape - np.interp(end, DECADES, shape), 0)
        return self.quantiles(np.minimum(DECADES, end)) + steepness * beyond


Measured = dict[Condition, StrangerScores]


def stranger_scores(names: Sequence[str], matcher: Matcher, probes: Sequence[tuple[str, Probe]]) -> Measured:
    """Each (person, probe) against everybody else."""
    scores, people, everyone = defaultdict(list), defaultdict(set), np.array(names)
    rows = in_parallel(lambda each: matcher(each[1])[everyone != each[0]], probes, "Scoring strangers")
    for (person, probe), row in zip(probes, rows, strict=True):
        scores[probe.condition].append(row)
        people[probe.condition].add((person, len(row)))
    measured = {
        condition: StrangerScores(np.concatenate(each), sum(others for _, others in people[condition]))
        for condition, each in scores.items()
    }
    return {condition: each for condition, each in measured.items() if each.pairs >= MIN_PAIRS}


def fit_calibration(settings: Iterable[Measured], photo_shift: Floats, base: Calibration | None = None) -> Calibration:
    """Each condition takes its worst setting. One that wasn't measured takes `base`'s, or else the worst of all."""
    cells = [cell for setting in settings for cell in setting.items()]
    largest = max((each for _, each in cells), key=lambda each: each.pairs)
    guide = base.tails[0, 0] if base else largest.tail(None)
    tails = np.full((len(BAND_YAWS), 2, len(DECADES)), -np.inf)
    for condition, each in cells:
        place = (condition.band, int(condition.poor))
        tails[place] = np.maximum(tails[place], each.tail(guide))
    margin = MARGIN_DECADES * float(np.diff(np.interp([3, 4], DECADES, guide))[0])
    tails = np.where(np.isfinite(tails), tails, base.tails if base else tails.max(axis=(0, 1)) + 2 * margin)
    tails[:, 1] = tails.max(axis=1)  # a poor photo is never named more easily
    return Calibration(tails, 1 / (EXTRAPOLATION * largest.pairs), margin, photo_shift)


def photo_shift(ones: Sequence[Measured], three: Measured) -> Floats:
    """For each band, how much higher strangers score against three photos than against the worst single one."""
    shifts = np.zeros(len(BAND_YAWS))
    for condition, each in three.items():
        singles = [float(one[condition].quantiles(2.0)) for one in ones if condition in one]
        if singles and not condition.poor:
            shifts[condition.band] = float(each.quantiles(2.0)) - max(singles)
    return np.maximum(shifts, max(shifts[0], 0))


def calibrate_on_folders(
    method: Method, folder: Path, skipped: Callable[[EnfaceError, Path], None]
) -> tuple[Path, float]:
    """Everyone is enrolled from one photo, and then from three, and every photo is a stranger to the others."""
    samples = folder_samples(folder)
    shots = stored_shots(samples)
    for sample in samples:
        if sample not in shots:
            skipped(NoFaceError("no face could be read in it"), sample.path)
    probes = list(
        zip(
            (sample.person for sample in shots),
            in_parallel(method.probe, shots.values(), "Probing"),
            strict=True,
        )
    )
    measured = []
    for held in (1, 3) if len(by_person(shots)) > 1 else ():
        chosen = {sample: shots[sample] for photos in by_person(shots).values() for sample in photos[:held]}
        bench = Bench(method, enrolments(chosen))
        measured.append(stranger_scores(bench.names, bench.matcher, probes))
    if not any(measured):
        raise BadArgumentError(
            "too few people to calibrate on: it takes at least 6 with similar photos, and hundreds are better"
        )
    base = shipped_calibration(method)
    calibration = fit_calibration(
        measured[:1], np.maximum(photo_shift(measured[:1], measured[1]), base.photo_shift if base else 0), base
    )
    return save_calibration(method, calibration), calibration.lowest_rate
