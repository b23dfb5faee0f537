"""From a false-accept rate to a threshold, through the distribution of strangers' (impostors') scores."""

import math
from dataclasses import dataclass
from functools import lru_cache
from numbers import Real
from statistics import NormalDist

import numpy as np

from enface.errors import BadArgumentError, UnsupportedRateError
from enface.support.arrays import Floats

DEFAULT_RATE = 0.01
FITTED_RATES = (0.03, 0.003)  # no rarer, since unlabelled sets show a few people twice
FITTED_EVENTS = 10  # the fewest pairs that may lie beyond the rarer of those
MEASURED_EVENTS = 3  # a rate counts as measured if this many of the pairs would pass at it
EXTRAPOLATION = 30  # the lowest rate is one in this many times the number of pairs that were measured
CONFIDENCE_SIGMAS = 1.645
RATE_SHARE = 0.5  # thresholds aim at this share of the rate, since no model of strangers is exact
# For `threshold_beside`, chosen on validation people. The priors are the weights of the fitted centre and spread.
RUNNERS_UP, CENTRE_PRIOR, SPREAD_PRIOR, ERROR_SHARE, LOWERED_SPREADS = 199, 1.0, 10.0, 0.25, 1.0
CLOSE_SPREADS = 0.3  # the best candidate must lead the next by this
GLANCE_SPREADS = 0.5  # a glance's score is within this of a full look's, 99 times in 100


def sigmas(rate: float) -> float:
    """Return the number of standard deviations that this share of a normal distribution lies beyond."""
    return -NormalDist().inv_cdf(max(rate, 1e-300))


@dataclass(frozen=True)
class ImpostorDistribution:
    """The normal distribution that matches the upper tail of the scores of pairs of different people."""

    centre: float
    spread: float
    pairs: int  # of people that it was fitted on; more photos of the same two say little that is new
    may_lower: bool = True  # whether an owner's calibration may lower a threshold as well as raise it

    @classmethod
    def fit(cls, scores: Floats, pairs: int) -> "ImpostorDistribution":
        rates = np.array(FITTED_RATES) * min(max(FITTED_EVENTS / pairs / FITTED_RATES[1], 1), 15)
        return cls.through(dict(zip(rates.tolist(), np.quantile(scores, 1 - rates).tolist(), strict=True)), pairs)

    @classmethod
    def through(cls, thresholds: dict[float, float], pairs: int) -> "ImpostorDistribution":
        """Return the distribution that has these two thresholds, by rate."""
        (common, low), (rare, high) = thresholds.items()
        spread = (high - low) / (sigmas(rare) - sigmas(common))
        return cls(high - spread * sigmas(rare), spread, pairs)

    def carried(self, before: "ImpostorDistribution", after: "ImpostorDistribution") -> "ImpostorDistribution":
        """Return the distribution that lies as far from `after` as this one does from `before`, in their spreads."""
        zoom = after.spread / before.spread
        return ImpostorDistribution(after.centre + zoom * (self.centre - before.centre), zoom * self.spread, self.pairs)

    def threshold(self, pair_rate: float) -> float:
        return self.centre + self.spread * sigmas(pair_rate)

    def cautious_threshold(self, pair_rate: float) -> float:
        """Return the threshold's upper confidence bound, which is far above it for a small sample."""
        error = self.spread * math.sqrt((2 + sigmas(pair_rate) ** 2) / self.pairs)  # each pair counts both ways round
        return self.threshold(pair_rate) + CONFIDENCE_SIGMAS * error


@dataclass(frozen=True)
class Calibration:
    """The impostors that were fitted with a model, and those that a gallery's owner measured, if any."""

    fitted: ImpostorDistribution | None
    own: ImpostorDistribution | None = None

    @property
    def distributions(self) -> list[ImpostorDistribution]:
        return [impostors for impostors in (self.fitted, self.own) if impostors]

    @property
    def lowest_rate(self) -> float:
        """The lowest rate for one pair that can be asked for."""
        if not self.distributions:
            raise UnsupportedRateError("this descriptor has no thresholds until it is calibrated", "calibrate")
        return 1 / (EXTRAPOLATION * max(impostors.pairs for impostors in self.distributions))

    @property
    def largest_gallery(self) -> int:
        """The most people for whom the default rate can be kept."""
        return int(DEFAULT_RATE / self.lowest_rate)

    @property
    def margin(self) -> float:
        return CLOSE_SPREADS * self.distributions[0].spread

    @property
    def glance_error(self) -> float:
        return GLANCE_SPREADS * self.distributions[0].spread

    def check_reach(self, rate: float, people: int) -> None:
        if rate < (lowest := self.lowest_rate * max(people, 1)):
            raise UnsupportedRateError(
                f"the calibration can't support a false-accept rate of {rate:g} over {people} "
                f"{'person' if people == 1 else 'people'}; the lowest is {lowest:.2g}"
            )

    def threshold(self, rate: float, people: int = 1) -> float:
        """Return the score that this share of strangers reach against any of so many people.

        An owner's calibration may always raise the threshold, and lowers it only as far as its data shows is safe.
        """
        pair_rate, own = rate / max(people, 1), self.own
        if own is None:
            return self.distributions[0].threshold(pair_rate)
        if self.fitted is None:
            return own.cautious_threshold(pair_rate)
        threshold = max(self.fitted.threshold(pair_rate), own.threshold(pair_rate))
        is_measured = own.may_lower and pair_rate * own.pairs / 2 >= MEASURED_EVENTS
        return min(threshold, own.cautious_threshold(pair_rate)) if is_measured else threshold

    def threshold_beside(self, runners_up: Floats, rate: float, people: int, compared: int) -> float:
        """Return the threshold for a face that has these scores, in falling order, for all but its best candidate.

        Those people are strangers to the face, so they show what it shares with this gallery's photos, whatever that
        is: a blur, a lamp or a pair of spectacles. A line through their scores, against the quantiles that so many
        `people` give, is this face's own distribution (adaptive T-norm). With few, it stays near the fitted one.
        `compared` is the number of people whom the face might be taken for.
        """
        usual, impostors, scores = self.threshold(rate, compared), self.distributions[0], runners_up[:RUNNERS_UP]
        if not len(scores):
            return usual
        middle, offsets = _runner_up_quantiles(max(people, len(scores) + 1), len(scores))
        weight, reach = offsets @ offsets + SPREAD_PRIOR, sigmas(RATE_SHARE * rate / compared) - middle
        spread = (scores @ offsets + SPREAD_PRIOR * impostors.spread) / weight
        expected, trust = impostors.centre + impostors.spread * middle, len(scores) / (len(scores) + CENTRE_PRIOR)
        level = expected + trust * (scores.mean() - expected)
        widening = math.sqrt(1 + ERROR_SHARE * (offsets @ offsets) * (reach / weight) ** 2)  # for the slope's own error
        lowest = usual if self.own else usual - LOWERED_SPREADS * impostors.spread
        return max(lowest, float(level + spread * reach * widening))


@lru_cache(maxsize=64)
def _runner_up_quantiles(people: int, count: int) -> tuple[float, Floats]:
    """Return the mean of where the runners-up of so many normal scores lie (Blom), and their offsets from it."""
    quantiles = np.array([sigmas((rank - 0.375) / (people + 0.25)) for rank in range(2, count + 2)])
    return float(quantiles.mean()), quantiles - quantiles.mean()


def check_rate(rate: float) -> None:
    if not (isinstance(rate, Real) and 0 < rate < 1):
        raise BadArgumentError("the false-accept rate must be between 0 and 1, such as 0.01 for one in a hundred")
