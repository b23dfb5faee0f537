"""The protocols at profile as plain lists, and figures from a bare matrix of scores, for tools that have no gallery."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from enface.evaluation import datasets
from enface.evaluation.datasets import Sample
from enface.evaluation.everyday import cfp_galleries
from enface.evaluation.recognition import london_view, pointing_probes
from enface.evaluation.results import Figure
from enface.recognition.calibration import DEFAULT_RATE
from enface.support.arrays import Floats


@dataclass(frozen=True)
class Protocol:
    name: str
    enrolled: Sequence[Sample]
    probes: Sequence[Sample]

    @property
    def people(self) -> dict[str, list[Sample]]:
        return datasets.by_person(self.enrolled)

    def figures(self, method: str, scores: Floats, threshold: float | None = None) -> list[Figure]:
        """Return the figures of scores (probes, people), which are −∞ where a face wasn't found.

        "At 1%" uses the threshold that 1% of these very probes pass with their own person left out. That flatters a
        tool against a threshold that it ships, but it compares scores of any scale fairly.
        """
        is_own = np.array([[probe.person] for probe in self.probes]) == list(self.people)
        own, others = scores[is_own], np.where(is_own, -np.inf, scores).max(axis=1)
        first = own > others
        shares = {"rank-1": first, "named at 1%": first & (own > np.quantile(others, 1 - DEFAULT_RATE, method="lower"))}
        if threshold is not None:
            shares |= {"named rightly": first & (own >= threshold), "strangers named": others >= threshold}
        people = [probe.person for probe in self.probes]
        return [
            Figure.mean_of(f"{measure}, {self.name}", method, list(zip(people, hits.tolist(), strict=True)))
            for measure, hits in shares.items()
        ]


def protocols(data: Path, validation: bool = False) -> list[Protocol]:
    cfp, london, pointing = datasets.cfp(data), datasets.london(data), datasets.pointing(data)
    fronts, listed = [sample for sample in london if sample.is_mugshot], []
    for label, enrolled in cfp_galleries(cfp).items():
        unseen = [sample for sample in cfp if sample.training == validation and sample not in enrolled]
        for view in ("profile", "frontal")[: 2 if label == "one photo" else 1]:
            listed.append(Protocol(f"CFP {view}, {label}", enrolled, [each for each in unseen if each.view == view]))
    sideways = [sample for sample in london if sample.training == validation and london_view(sample) == "profile"]
    turned = [sample for sample in pointing_probes(pointing, validation) if abs(sample.pan) >= 75]
    return [
        *listed,
        Protocol("London profile, one photo", fronts, sideways),
        Protocol("Pointing'04 at 75° and 90°", fronts + [each for each in pointing if each.is_mugshot], turned),
    ]
