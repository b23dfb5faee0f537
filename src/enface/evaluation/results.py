"""What an evaluation produces."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from enface.support.arrays import Mask, Pixels

RESAMPLES = 2000
Row = dict[str, str | float | None]  # one trial, by column; the first is `method`


@dataclass(frozen=True)
class Figure:
    measure: str
    method: str
    value: float
    unit: str
    count: int
    interval: tuple[float, float] | None = None  # 95%

    @classmethod
    def mean_of(cls, measure: str, method: str, values: Sequence[tuple[str, float]], unit: str = "%") -> "Figure":
        """Return the mean of (person, value) pairs. One person's photos aren't independent, so people are resampled."""
        people: dict[str, list[float]] = defaultdict(list)
        for person, value in values:
            people[person].append(value * (100 if unit == "%" else 1))
        sums, counts = np.array([(sum(each), len(each)) for each in people.values()]).T
        draws = np.random.default_rng(0).integers(len(sums), size=(RESAMPLES, len(sums)))
        low, high = np.percentile(sums[draws].sum(axis=1) / counts[draws].sum(axis=1), [2.5, 97.5]).round(2).tolist()
        if unit == "%" and low == high and low in (0, 100):  # resampling can't see past none, or all
            bound = round(100 * (1 - 0.025 ** (1 / len(sums))), 2)  # Clopper and Pearson's, counting people
            low, high = (0.0, bound) if high == 0 else (100 - bound, 100.0)
        return cls(measure, method, float(sums.sum() / counts.sum()), unit, len(values), (low, high))

    @classmethod
    def share_of(cls, measure: str, method: str, counted: Mask) -> "Figure":
        """Return the share of independent trials that count, with Clopper and Pearson's interval."""
        from scipy.stats import binomtest

        low, high = (round(100 * float(end), 2) for end in binomtest(int(counted.sum()), len(counted)).proportion_ci())
        return cls(measure, method, 100 * float(counted.mean()), "%", len(counted), (low, high))

    def as_json(self) -> dict[str, object]:
        return {**vars(self), "value": round(self.value, 4), "interval": self.interval and list(self.interval)}


@dataclass(frozen=True)
class Chart:
    title: str
    x_label: str
    y_label: str
    lines: dict[str, tuple[list[float], list[float]]]
    logarithmic: bool = False
    rising: bool = False  # toward 100, where a logarithmic y would hide the differences


@dataclass(frozen=True, eq=False)
class Mistake:
    caption: str
    pictures: list[tuple[str, Pixels]]


@dataclass
class Evaluation:
    protocol: str  # in a sentence or two
    figures: list[Figure] = field(default_factory=list)
    charts: list[Chart] = field(default_factory=list)
    mistakes: list[Mistake] = field(default_factory=list)
    scores: list[Row] = field(default_factory=list)
    intervals: str = "from resampling people, or exact bounds at 0 and 100%"  # how they were found

    def add_mean(self, measure: str, method: str, values: Sequence[tuple[str, float]], unit: str = "%") -> float:
        """Add the figure for (subject, value) pairs, and a row of the scores for each. Return the figure's value."""
        self.figures.append(Figure.mean_of(measure, method, values, unit))
        scale = 100.0 if unit == "%" else 1.0
        self.scores += [
            {"method": method, "measure": measure, "subject": subject, "value": scale * value, "unit": unit}
            for subject, value in values
        ]
        return self.figures[-1].value
