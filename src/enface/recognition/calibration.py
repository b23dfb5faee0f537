"""From a false-accept rate to a threshold, through the measured scores of strangers."""

import math
import zipfile
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from enface.arrays import Arrays, Floats
from enface.errors import BadArgumentError, BadModelError, UnsupportedRateError, writing_to
from enface.recognition.conditions import Condition
from enface.recognition.method import Method
from enface.models.folders import data_folder
from enface.models.shipped import trained

DEFAULT_RATE = 0.01
DECADES = np.arange(0.25, 9.01, 0.25)  # the table's rates for one pair are 10 ** −DECADES
MEASURED_PHOTOS = 3  # the galleries that `photo_shift` was measured on held this many of each person
RUNNERS_UP = np.arange(3, 13)  # the ranks that show how like a probe the gallery is; the first two may be the person
RUNNERS_UP_DECADES = float(np.log10(RUNNERS_UP - 0.5).mean())
ALWAYS_COUNTED, MOST_DISCOUNTED, MOST_MULTIPLIED = 25, 100, 10


@dataclass(frozen=True, eq=False)
class Calibration:
    tails: Floats  # (bands, clear or poor, DECADES): the score that a stranger passes against one person
    lowest_rate: float  # for one pair; the data says nothing about rarer events
    margin: float  # how far the best candidate must lead the next
    photo_shift: Floats  # (bands,): how much better strangers score against people who are held in several photos

    def check_reach(self, rate: float, people: int) -> None:
        if rate / max(people, 1) < self.lowest_rate:
            raise UnsupportedRateError(
                f"the calibration can't support a false-accept rate of {rate:g} over {people} "
                f"{'person' if people == 1 else 'people'}; the lowest is {self.lowest_rate * max(people, 1):.2g}"
            )

    def threshold(
        self, condition: Condition, rate: float, people: int = 1, photos: int = 1, scores: Floats | None = None
    ) -> float:
        """`photos` counts the whole gallery's, and `scores` are the probe's against it, or the best of them."""
        self.check_reach(rate, people)
        people = max(people, 1)
        held = math.log(min(max(photos / people, 1), MEASURED_PHOTOS**2), MEASURED_PHOTOS)
        shift = held * float(self.photo_shift[condition.band])
        rivals = people if scores is None else self._rivals(condition, scores - shift, people)
        return self.passed_by(condition, rate / rivals) + shift

    def _rivals(self, condition: Condition, scores: Floats, people: int) -> float:
        """How many of the table's strangers would give runners-up as strong as these, within limits."""
        if len(scores) < RUNNERS_UP[-1]:
            return people
        rarities = np.interp(np.sort(scores)[-RUNNERS_UP], self._tail(condition), DECADES)
        estimate: float = 10 ** (sum(rarities.tolist()) / len(rarities) + RUNNERS_UP_DECADES)
        return min(max(estimate, min(people, ALWAYS_COUNTED), people - MOST_DISCOUNTED), MOST_MULTIPLIED * people)

    def passed_by(self, condition: Condition, share: float) -> float:
        """The score that this share of strangers pass against one photo."""
        return float(np.interp(-math.log10(share), DECADES, self._tail(condition)))

    def _tail(self, condition: Condition) -> Floats:
        tail: Floats = self.tails[condition.band, int(condition.poor)]
        return tail

    def arrays(self) -> Arrays:
        return {name: np.asarray(value) for name, value in vars(self).items()}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "Calibration":
        return cls(arrays["tails"], float(arrays["lowest_rate"]), float(arrays["margin"]), arrays["photo_shift"])


def check_rate(rate: float) -> None:
    if not 0 < rate < 1:
        raise BadArgumentError("the false-accept rate must be between 0 and 1, such as 0.01 for one in a hundred")


@cache
def calibration_of(method: Method) -> Calibration:
    """The user's own, from `enface calibrate`, or else the shipped one."""
    if (path := _own_path(method)).exists():
        try:
            with np.load(path) as file:
                return Calibration.from_arrays(dict(file))
        except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile) as error:
            raise BadModelError(f"{path} is damaged; run `enface calibrate` again, or with --reset") from error
    if _own_paths(method):  # the shipped thresholds may be too lax for this user's people
        raise BadModelError(
            f"your calibration of {method.name} is for another version's model; "
            f"run `enface calibrate --method {method.name}` again, or with --reset"
        )
    if (shipped := shipped_calibration(method)) is None:
        raise UnsupportedRateError("this descriptor has no thresholds yet; run `enface calibrate DIR` with it")
    return shipped


def shipped_calibration(method: Method) -> Calibration | None:
    return Calibration.from_arrays(trained(f"{method.name}_thresholds")) if method.is_shipped else None


def save_calibration(method: Method, calibration: Calibration) -> Path:
    with writing_to(path := _own_path(method)):
        path.parent.mkdir(parents=True, exist_ok=True)
        np.savez(partial := path.with_suffix(".partial.npz"), allow_pickle=False, **calibration.arrays())
        partial.replace(path)
    calibration_of.cache_clear()
    return path


def remove_calibration(method: Method) -> None:
    for path in _own_paths(method):
        with writing_to(path):
            path.unlink(missing_ok=True)
    calibration_of.cache_clear()


def _own_path(method: Method) -> Path:
    return data_folder() / "calibrations" / f"{method.model}.npz"


def _own_paths(method: Method) -> list[Path]:
    """For a shipped method, those of its other versions too."""
    path = _own_path(method)
    return list(path.parent.glob(f"{method.name}-*.npz" if method.is_shipped else path.name))
