"""The scorings that ship: what `enface calibrate` fits to a descriptor, for each method, on the training photos."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from enface import Engine, Face, Pose
from enface.evaluation.calibrating import pile_of
from enface.evaluation.datasets import fairface, london
from enface.head.synthetic import photograph, synthetic_head
from enface.json_lines import MethodName
from enface.recognition.calibration import LOWERED_SPREADS
from enface.recognition.fitting import fit
from enface.recognition.method import Method, Template
from enface.recognition.piles import Pile
from enface.recognition.scoring import Scoring
from enface.support.arrays import Floats, Indices

SYNTHETIC_SEEDS = range(1000, 1240)
# The papers' methods are slow, so they get the faces of every third person, and CNFS fewer strangers among those.
PEOPLE_EVERY, CNFS_STRANGERS = 3, 600
# In pixels, the very same turn, mask or sunglasses decide a match. Few of the pile's pairs share one, so these costs
# were chosen on London's training people. Each poor face pays, since a cover may be noticed on only one of the two.
LEAST_BOTH_TURNED_COST, POOR_COST = 0.25, 0.3


def learn_scorings(engine: Engine, data: Path, names: Sequence[MethodName]) -> Iterator[Scoring]:
    samples = [each for each in fairface(data) + fairface(data, "children") + london(data) if each.training]
    poses = (Pose(*np.random.default_rng(seed).normal(0, [45, 10]).clip(-90, 90)) for seed in SYNTHETIC_SEEDS)
    drawn = [photograph(synthetic_head(seed), pose, 360) for seed, pose in zip(SYNTHETIC_SEEDS, poses, strict=True)]
    fusion, faces = engine.recogniser(MethodName.fusion).method, list[Face]()
    pile = pile_of(engine, fusion.embed, [*(sample.path for sample in samples), *drawn], print, faces)
    for method in (engine.recogniser(name).method for name in names):
        if method is fusion:
            yield Scoring(*fit(pile), method.family)
            continue
        # They are too weak to tell who recurs, so `fusion` says that.
        chosen = np.flatnonzero(pile.people % PEOPLE_EVERY == 0)
        own_faces, part = [faces[each] for each in chosen], Pile(*(each[chosen] for each in vars(pile).values()))
        part = replace(part, embeddings=np.array(list(engine.in_threads(method.embed, own_faces, "Embedding"))))
        if method.name is MethodName.waveletface:
            fitted, impostors = fit(part, partial(_compared, engine, method, own_faces), CNFS_STRANGERS)
            # CNFS's highest scores lie farther out than a face's runners-up suggest, so those mustn't lower the fit.
            impostors = replace(impostors, centre=impostors.centre + LOWERED_SPREADS * impostors.spread)
        else:
            fitted, impostors = fit(part)
        own = np.array([fitted.condition_costs[0], POOR_COST])
        shared = np.array([max(fitted.shared_costs[0], LEAST_BOTH_TURNED_COST), 0])
        yield Scoring(replace(fitted, condition_costs=own, shared_costs=shared), impostors, method.family)


def _compared(engine: Engine, method: Method, faces: list[Face], probes: Indices, sets: Sequence[Indices]) -> Floats:
    described = engine.in_threads(lambda members: method.enroll([faces[each] for each in members]), sets, "Enrolling")
    compare = method.comparer([Template(embeddings[:1], details) for embeddings, details in described])
    return np.array(list(engine.in_threads(lambda probe: compare(faces[probe], np.zeros(0)), probes, "Comparing")))
