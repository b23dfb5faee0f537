"""The protocols on everyday photos: profiles taken years apart, and strangers who look like the gallery."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np

from enface.engine import Engine
from enface.evaluation import datasets
from enface.evaluation.datasets import Sample
from enface.evaluation.metrics import add_named, add_ranking, score_rows, shares, with_thresholds, worst_mistakes
from enface.evaluation.results import Evaluation, Figure
from enface.evaluation.trials import Bench, Outcome, Recognisers, Trial, enrolments, mapped, run_trials, stored_faces
from enface.faces.face import Face
from enface.json_lines import MethodName
from enface.recognition.consistency import IN_PHOTOS, agreement
from enface.recognition.recogniser import Recogniser

# The sizes of the galleries that are cut from a group, and how many of each at most.
LOOKALIKE_GALLERIES = {10: 10, 100: 2}
MIN_STRANGERS = 20


def cfp_galleries(samples: Sequence[Sample]) -> dict[str, list[Sample]]:
    pairs = [sample for sample in samples if sample.path.stem in ("01", "02")]
    return {"one photo": [sample for sample in samples if sample.is_mugshot], "four photos": pairs}


def cfp(engine: Engine, data: Path, recognisers: Recognisers, validation: bool = False) -> Evaluation:
    samples = datasets.cfp(data)
    held = cfp_galleries(samples)
    probes = [sample for sample in samples if sample.training == validation and not sample.is_mugshot]
    faces = stored_faces(engine, sorted({*held["four photos"], *probes}, key=samples.index))
    galleries = [enrolments({sample: faces[sample] for sample in each if sample in faces}) for each in held.values()]
    results = run_trials(engine, recognisers, galleries, [Trial(sample, sample.view) for sample in probes])

    evaluation = Evaluation(
        "Everyone is enrolled from one frontal photo, and then from two frontal and two profile photos. The test "
        "people's other photos are probes. For strangers, each is also searched with its own person left out. "
        "Names are given at the default rate, 1%."
    )
    for (label, enrolled), people, outcomes in zip(held.items(), galleries, results, strict=True):
        unseen = {name: [o for o in each if o.trial.sample not in enrolled] for name, each in outcomes.items()}
        add_named(evaluation, unseen, f", {label}")
        add_ranking(engine, evaluation, unseen, people, f", {label}")
        if label == "one photo":
            evaluation.figures += shares("true claims accepted", with_thresholds(unseen), partial(_claims, True))
            evaluation.figures += shares("false claims accepted", with_thresholds(unseen), partial(_claims, False))
    for label, recogniser in recognisers.items():
        if label == MethodName.fusion and recogniser.calibration.distributions:
            tried = [sample for sample in samples if sample.training == validation and sample in faces]
            evaluation.figures += _enrolment_check(engine, label, recogniser, {each: faces[each] for each in tried})
    return evaluation


def _claims(are_true: bool, outcome: Outcome) -> float:
    """Return the share of the probe's true or false claims that `verify --as` accepts."""
    asked = np.array([name == outcome.person for name in outcome.names]) == are_true
    return float(outcome.claims[asked].mean()) if outcome.claims is not None and asked.any() else 0.0


def _enrolment_check(engine: Engine, label: str, recogniser: Recogniser, faces: dict[Sample, Face]) -> list[Figure]:
    """Offer each photo to each person who is held in one frontal photo."""
    samples = list(faces)
    probes = mapped(engine, recogniser.probe, faces, "Probing")
    accepted = agreement(recogniser, list(probes.values()), IN_PHOTOS) >= 0
    own, others = (defaultdict[str, list[tuple[str, bool]]](list) for _ in range(2))
    for offered, row in zip(samples, accepted, strict=True):
        for held, passes in zip(samples, row.tolist(), strict=True):
            if held.is_mugshot and not offered.is_mugshot:
                (own if held.person == offered.person else others)[offered.view].append((offered.person, passes))
    figures = []
    for view in own:
        refused = [(person, not passes) for person, passes in own[view]]
        figures.append(Figure.mean_of(f"enrolling a second photo, own {view} refused", label, refused))
        figures.append(Figure.mean_of(f"enrolling a second photo, a stranger's {view} accepted", label, others[view]))
    return figures


def lookalike_groups(data: Path, validation: bool = False) -> dict[str, list[Sample]]:
    """Return each age label under 20, and each race and gender label among adults, in a seeded order."""
    groups = defaultdict(list)
    for name, kinds in (("children", (2,)), ("fairface", (0, 1))):
        samples = [sample for sample in datasets.fairface(data, name) if sample.training == validation]
        for index in np.random.default_rng(0).permutation(len(samples)):
            for kind in kinds:
                groups[samples[index].groups[kind]].append(samples[index])
    return dict(sorted(groups.items()))


def lookalike_galleries(group: Sequence[Sample]) -> list[Sequence[Sample]]:
    return [
        group[first : first + size]
        for size, count in LOOKALIKE_GALLERIES.items()
        for first in range(0, min(size * count, len(group) - size + 1), size)
        if len(group) >= size + MIN_STRANGERS
    ]


def lookalikes(engine: Engine, data: Path, recognisers: Recognisers, validation: bool = False) -> Evaluation:
    groups = lookalike_groups(data, validation)
    galleries = {label: lookalike_galleries(group) for label, group in groups.items()}
    faces = stored_faces(engine, list(dict.fromkeys(sample for group in groups.values() for sample in group)))
    held = {sample for each in galleries.values() for gallery in each for sample in gallery}
    people = enrolments({sample: face for sample, face in faces.items() if sample in held})

    outcomes: dict[str, list[Outcome]] = defaultdict(list)
    for name, recogniser in recognisers.items():
        templates = mapped(engine, recogniser.template, people, f"Building {name} templates")
        probes = mapped(engine, recogniser.probe, faces, "Probing")
        for label, group in groups.items():
            for gallery in galleries[label]:
                bench = Bench(recogniser, {each.person: templates[each.person] for each in gallery if each in faces})
                trials = [Trial(each, f"{label}, gallery of {len(gallery)}") for each in group if each not in gallery]
                pairs = [(bench, trial, probes.get(trial.sample)) for trial in trials]
                outcomes[name] += engine.in_threads(lambda each: Bench.outcome(*each), pairs, label)

    evaluation = Evaluation(
        "Galleries of 10 and of 100 are cut from one of FairFace's groups, and the group's other photos are strangers. "
        "FairFace shows a few people twice, and those count as strangers too. Names are given at the default rate, 1%."
    )
    evaluation.figures += shares("strangers named", outcomes, lambda outcome: outcome.name is not None)
    evaluation.scores += score_rows(outcomes)
    name, each = next(iter(outcomes.items()))
    evaluation.mistakes += worst_mistakes(engine, f"{name}, a stranger", (one for one in each if one.name), people)
    return evaluation
