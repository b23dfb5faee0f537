"""Figures, curves, scores and the worst mistakes, from the outcomes of trials."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence

import numpy as np

from enface.engine import Engine
from enface.evaluation.results import Chart, Evaluation, Figure, Mistake, Row
from enface.evaluation.trials import Outcome, People

RANKS = 10
MISTAKES = 8
YAW_STEP = 15
ByMethod = Mapping[str, Sequence[Outcome]]


def shares(label: str, outcomes: ByMethod, counted: Callable[[Outcome], float]) -> list[Figure]:
    """Return the share of probes that count, for each group of trials and each method."""
    values = defaultdict(list)
    for method, each in outcomes.items():
        for outcome in each:
            values[outcome.trial.group, method].append((outcome.person, float(counted(outcome))))
    return [
        Figure.mean_of(f"{label}, {group}", method, values[group, method])
        for group, method in sorted(values, key=lambda key: key[0])
    ]


def with_thresholds(outcomes: ByMethod) -> ByMethod:
    """Return the methods that can give a name. The others would seem to name nobody, and no stranger."""
    return {method: each for method, each in outcomes.items() if all(outcome.can_name for outcome in each)}


def score_rows(outcomes: ByMethod, gallery: str = "") -> list[Row]:
    """Return a row for each probe and method, with all that ranks, names and open-set curves are made from."""
    return [_score_row(method, gallery, outcome) for method, each in outcomes.items() for outcome in each]


def _score_row(method: str, gallery: str, outcome: Outcome) -> Row:
    own = outcome.names.index(outcome.person) if len(outcome.scores) and outcome.person in outcome.names else None
    other = next((int(index) for index in np.argsort(-outcome.scores, kind="stable")[:2] if index != own), None)
    return {
        "method": method,
        "gallery": gallery,
        "group": outcome.trial.group,
        "probe": str(outcome.trial.sample.path),
        "person": outcome.person,
        "face_found": int(len(outcome.scores) > 0),
        "yaw": outcome.yaw,
        "pitch": outcome.pitch,
        "roll": outcome.roll,
        "rank": None if own is None else int(outcome.rank),
        "own_score": None if own is None else float(outcome.scores[own]),
        "best_other": None if other is None else outcome.names[other],
        "best_other_score": None if other is None else float(outcome.scores[other]),
        "threshold": outcome.threshold if np.isfinite(outcome.threshold) else None,
        "name": outcome.name,
    }


def add_named(evaluation: Evaluation, outcomes: ByMethod, note: str = "") -> None:
    """Add the shares that are named rightly, and that are named when their own person is left out."""
    outcomes = with_thresholds(outcomes)
    evaluation.figures += shares(f"named rightly{note}", outcomes, lambda outcome: outcome.name == outcome.person)
    evaluation.figures += shares(f"strangers named{note}", outcomes, lambda outcome: bool(outcome.name_as_stranger))


def add_ranking(engine: Engine, evaluation: Evaluation, outcomes: ByMethod, people: People, note: str = "") -> None:
    """Add rank-1 by group, each probe's scores, the curves, and the first method's worst mistakes."""
    evaluation.scores += score_rows(outcomes, note.removeprefix(", "))
    evaluation.figures += shares(f"rank-1{note}", outcomes, lambda outcome: outcome.rank == 1)
    by_pose, cumulative, detection = {}, {}, {}
    for method, each in outcomes.items():
        ranks = np.array([outcome.rank for outcome in each])
        cumulative[method] = (
            list(map(float, range(1, RANKS + 1))),
            [100 * np.mean(ranks <= k + 1) for k in range(RANKS)],
        )
        yaws = np.array(
            [np.nan if outcome.yaw is None else round(abs(outcome.yaw) / YAW_STEP) * YAW_STEP for outcome in each]
        )
        if steps := sorted(set(yaws[~np.isnan(yaws)].tolist())):
            by_pose[method] = (steps, [100 * np.mean(ranks[yaws == step] == 1) for step in steps])
        detection[method] = _error_trade_off(each)
    evaluation.charts += [
        Chart(f"Rank-1 by pose{note}", "measured yaw of the faces found, degrees", "rank-1, %", by_pose),
        Chart(f"CMC{note}", "rank", "identified, %", cumulative),
        Chart(f"DET{note}", "false matches, % of pairs", "false non-matches, %", detection, logarithmic=True),
    ]
    method, each = next(iter(outcomes.items()))
    evaluation.mistakes += worst_mistakes(
        engine, f"{method}{note}", (outcome for outcome in each if outcome.rank > 1), people
    )


def worst_mistakes(engine: Engine, method: str, wrong: Iterable[Outcome], people: People) -> list[Mistake]:
    """Return those that came nearest to a wrong name, or went furthest past the threshold."""

    def severity(outcome: Outcome) -> float:
        return float(outcome.scores.max() - (outcome.threshold if np.isfinite(outcome.threshold) else 0))

    mistakes = []
    for outcome in sorted((each for each in wrong if len(each.scores)), key=severity, reverse=True)[:MISTAKES]:
        first, face = outcome.names[int(outcome.scores.argmax())], outcome.trial.face(engine)
        assert face is not None
        pictures = [(f"probe: {outcome.trial.sample.path.name}", face.upright_crop())]
        for role, name in (("ranked first", first), ("true", outcome.person)):
            if name in people:
                pictures.append((f"{role}: {name}", people[name][0].upright_crop()))
        answer = "named wrongly" if outcome.name else "answered unknown"
        mistakes.append(
            Mistake(f"{method}, {outcome.trial.group}: score {outcome.scores.max():.2f}, {answer}", pictures)
        )
    return mistakes


def _error_trade_off(outcomes: Sequence[Outcome]) -> tuple[list[float], list[float]]:
    """Return the DET curve. A probe with no face is a false non-match at every threshold."""
    own, others = [], [np.zeros(0)]
    for outcome in outcomes:
        is_own = np.array([name == outcome.person for name in outcome.names])[: len(outcome.scores)]
        own.append(outcome.scores[is_own].max(initial=-np.inf))
        others.append(outcome.scores[~is_own])
    if not len(strangers := np.concatenate(others)):
        return [], []
    rates = np.geomspace(1 / len(strangers), 0.5, 40)
    missed = np.mean(np.array(own)[:, None] <= np.quantile(strangers, 1 - rates), axis=0)
    return (100 * rates).tolist(), (100 * missed).tolist()
