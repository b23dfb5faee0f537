"""Fitting a method's normalisation and its tail. Every method goes through the same steps.

1. The pose offset and the cohort are learned.
2. Strangers' scores are measured in several settings, and the tail is the highest of theirs.
3. The allowance for a turn is the most that leaves the tail where it is.
4. The costs of shared conditions and of sets are the least that bring those settings down to that tail.

London's people serve in the cohort and as strangers, so each half of them is scored with the other half's cohort.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from enface import Engine, Face
from enface.arrays import Arrays, Floats
from enface.evaluation.datasets import Sample, by_person
from enface.evaluation.occlusion import STUDIO_STYLES, style_of
from enface.evaluation.trials import enrolments, mapped
from enface.json_lines import MethodName
from enface.recognition.calibration import Calibration, Tail
from enface.recognition.method import Description, Method, Template
from enface.recognition.normalisation import CONDITIONS, Normalisation, conditions_of
from enface.recognition.recogniser import Probe, Recogniser
from training.recognition.cohort import blended_centres, cluster_centres
from training.recognition.photos import Faces, TrainingPhotos

# These were chosen on validation people.
POSE_OFFSET_SHARE = 0.8
EVERYDAY_CENTRES, STUDIO_CENTRES, SYNTHETIC_CENTRES = 1400, 30, 20
RATE_SHARE = 0.5  # the tail aims at this share of the rate, since some galleries are more alike than any setting
MIN_SET_SPREADS = 0.15  # London's sets are from one sitting; strangers score higher against everyday ones
ANCHOR_RATES = (1e-2, 1e-4)
# How many everyday adults are enrolled, and how many are strangers to them. CNFS takes too long for more.
SIZES = {MethodName.fusion: (400, 1700), MethodName.eigenface: (300, 900), MethodName.waveletface: (150, 700)}
COSTS, ALLOWANCES = np.arange(0, 1, 0.005), np.arange(0, 0.2, 0.005)
SAME_TAIL = 0.003


@dataclass(frozen=True, eq=False)
class Measured:
    """Photos as one method sees them."""

    faces: Faces
    embeddings: Floats
    conditions: Floats

    @property
    def people(self) -> list[str]:
        return [sample.person for sample in self.faces]

    def where(self, wanted: Callable[[Sample], bool]) -> "Measured":
        kept = [wanted(sample) for sample in self.faces]
        faces = {sample: face for sample, face in self.faces.items() if wanted(sample)}
        return Measured(faces, self.embeddings[kept], self.conditions[kept])


@dataclass(frozen=True, eq=False)
class StrangerScores:
    scores: Floats
    conditions: Floats  # a row for each score: how far both faces were in each of the CONDITIONS, then one alone
    pairs: int
    is_small: bool = False  # so that its tail is taken at the upper confidence bound

    def __add__(self, other: "StrangerScores") -> "StrangerScores":
        scores = np.concatenate([self.scores, other.scores])
        return StrangerScores(scores, np.vstack([self.conditions, other.conditions]), self.pairs + other.pairs)

    def threshold(self, rate: float, costs: Floats) -> float:
        tail = Tail.fit(self.scores - self.conditions @ costs.ravel(), self.pairs)
        return (tail.cautious_threshold if self.is_small else tail.threshold)(RATE_SHARE * rate)


class Measurer:
    def __init__(self, engine: Engine, method: Method) -> None:
        self._engine, self._method = engine, method
        self._embed = cache(lambda face: (method.embed(face), conditions_of(face)))
        self._descriptions: dict[tuple[Face, ...], Description] = {}

    def measure(self, faces: Faces) -> Measured:
        embeddings, conditions = zip(*mapped(self._engine, self._embed, faces, "Embedding").values(), strict=True)
        return Measured(faces, np.array(embeddings), np.array(conditions))

    def strangers(self, normalisation: Normalisation, gallery: Faces, shown: Measured) -> StrangerScores:
        """Score each photo against everybody else. The normalisation's costs must be 0."""
        people, templates, held = enrolments(gallery), [], []
        new = {tuple(each.faces): each for each in people.values() if tuple(each.faces) not in self._descriptions}
        self._descriptions |= mapped(self._engine, self._method.describe, new, "Enrolling")
        for person in people.values():
            description, conditions = self._descriptions[*person.faces], np.array([*map(conditions_of, person.faces)])
            templates.append(Template(normalisation.person_keys(description, conditions), description.details))
            held.append(conditions.mean(axis=0))
        matcher = Recogniser(self._method, normalisation, Calibration(None)).matcher(templates)
        probes = list(map(Probe, shown.faces.values(), normalisation.probe_keys(shown.embeddings, shown.conditions)))
        scores = np.array(list(self._engine.in_threads(matcher, probes, "Scoring strangers")))
        others = np.array(shown.people)[:, None] != list(people)
        pairs = sum(len(people) - (person in people) for person in set(shown.people))
        both = shown.conditions[:, None] * np.array(held)
        one = shown.conditions[:, None] + np.array(held) - 2 * both
        return StrangerScores(scores[others], np.dstack([both, one])[others], pairs)


def learn_scoring(engine: Engine, method: Method, photos: TrainingPhotos) -> Arrays:
    measurer = Measurer(engine, method)
    london = measurer.measure({sample: face for sample, face in photos.studio.items() if sample.view})
    normalisation_for = _normalisations(measurer, photos, london)
    everyone = sorted(set(london.people))
    whole, halves = normalisation_for(everyone), [everyone[::2], everyone[1::2]]
    folds = [(normalisation_for(learned), scored) for learned, scored in (halves, halves[::-1])]

    def in_studio(shown: Measured, enrolled: Callable[[Sample], bool], probed: str = "") -> StrangerScores:
        first, second = (
            measurer.strangers(
                normalisation,
                {sample: face for sample, face in shown.faces.items() if sample.person in people and enrolled(sample)},
                shown.where(lambda sample, people=people: sample.person in people and probed in sample.view),
            )
            for normalisation, people in folds
        )
        return first + second

    def everyday(faces: Faces, people: int, probes: int) -> StrangerScores:
        faces = faces | {sample: photos.altered[sample] for sample in list(faces)[::2] if sample in photos.altered}
        return measurer.strangers(whole, _first(faces, people), measurer.measure(_first(faces, probes)))

    people, probes = SIZES[method.name]
    settings = {
        "everyday adults": everyday(photos.adults, people, probes),
        "everyday children": everyday(photos.children, people // 2, probes // 2),
        **{f"studio, {view}": in_studio(london, _is_mugshot, view) for view in ("front", "3quarter", "profile")},
    }

    def behind(kind: str) -> list[StrangerScores]:
        """Return strangers' scores behind each style of an occluder, since people are most alike behind the same."""
        wearing = measurer.measure(photos.occluded[kind])
        styles = (wearing.where(lambda each, style=style: style_of(each) == style) for style in range(STUDIO_STYLES))
        return [in_studio(each, lambda sample: "neutral" in sample.view) for each in styles]

    left_profiles = {sample: face for sample, face in photos.behind_hair.items() if sample.pan > 0}
    behind_hair = measurer.strangers(whole, left_profiles, measurer.measure(photos.behind_hair))
    alike = [  # for each of the CONDITIONS
        [in_studio(london, lambda sample: sample.view == "neutral_left_profile", "profile")],
        behind("sunglasses"),
        behind("a mask"),
        [*behind("both"), replace(behind_hair, is_small=True)],
    ]
    # In raw pixels a shared occluder decides the match, and it may be noticed on only one of the two faces.
    # The papers' methods name nobody behind one anyway, so they lose nothing by paying for it on either.
    costs, tail = _fitted_costs(list(settings.values()), alike, on_either_face=method.name is not MethodName.fusion)
    sets = {
        f"three photos, {view}": in_studio(london, lambda sample: sample.in_three_photos, view)
        for view in ("front", "3quarter", "profile")
    }
    set_cost = max(MIN_SET_SPREADS * tail.spread, *(_excess(each, tail, costs) / math.log(3) for each in sets.values()))

    for label, setting in (settings | sets).items():
        print(f"{method.name}, {label}: {_excess(setting, tail, costs):+.3f} from the tail")
    both, one = costs
    print(f"{method.name}: {tail}, costs for both faces {both}, for one {one}, set cost {set_cost:.3f}")
    fitted = replace(whole, shared_costs=both - 2 * one, condition_costs=one, set_cost=set_cost, spread=tail.spread)
    arrays = {name: np.asarray(value, np.float32) for name, value in vars(fitted).items()}
    return arrays | {"cohort": fitted.cohort.astype(np.float16), "tail": np.array([*vars(tail).values()])}


def _normalisations(
    measurer: Measurer, photos: TrainingPhotos, london: Measured
) -> Callable[[Sequence[str]], Normalisation]:
    """Return a function that gives the normalisation whose cohort has these of London's people."""
    learning, synthetic = measurer.measure(photos.learning), measurer.measure(photos.synthetic)
    altered = measurer.measure({sample: face for sample, face in photos.altered.items() if sample in photos.learning})
    posed = replace(Normalisation.neutral(london.embeddings.shape[1]), pose_offset=_pose_offset(london, learning))

    def corrected(measured: Measured) -> Floats:
        return posed.corrected(measured.embeddings, measured.conditions)

    everyday = np.vstack([corrected(learning), corrected(altered)])
    centres = [
        cluster_centres(everyday, learning.people + altered.people, EVERYDAY_CENTRES),
        cluster_centres(corrected(synthetic), synthetic.people, SYNTHETIC_CENTRES),
    ]
    usual = float(np.median(replace(posed, cohort=np.vstack(centres)).cohort_scores(corrected(london))))

    def normalisation_for(people: Sequence[str]) -> Normalisation:
        studio = london.where(lambda sample: sample.person in people)
        cohort = np.vstack([*centres, blended_centres(corrected(studio), studio.people, STUDIO_CENTRES)])
        return replace(posed, cohort=cohort, usual_cohort_score=usual)

    return normalisation_for


def _pose_offset(london: Measured, everyday: Measured) -> Floats:
    """Return the slope of embeddings against the turn, averaged over London's people and everyday faces."""
    rows = {sample: row for row, sample in enumerate(london.faces)}
    fronts = {person: rows[next(filter(_is_mugshot, samples))] for person, samples in by_person(rows).items()}
    moved, turns = (
        london.embeddings - london.embeddings[[fronts[each] for each in london.people]],
        london.conditions[:, 0],
    )
    across = np.polyfit(everyday.conditions[:, 0], everyday.embeddings, 1)[0]
    return POSE_OFFSET_SHARE * (turns @ moved / (turns @ turns) + across) / 2


def _fitted_costs(
    plain: Sequence[StrangerScores], alike: Sequence[Sequence[StrangerScores]], on_either_face: bool
) -> tuple[Floats, Tail]:
    """Return the costs (2, CONDITIONS) where both faces are in each and where one is, and the tail that they leave."""
    costs = np.zeros((2, len(CONDITIONS)))

    def with_cost(row: int, condition: int, cost: float) -> Floats:
        changed = costs.copy()
        changed[row, condition] = cost
        return changed

    for _ in range(2):  # the costs lower the plain settings a little too
        tail = _highest_tail(plain, costs)
        for condition, settings in enumerate(alike):
            excess = [max(_excess(each, tail, with_cost(0, condition, cost)) for each in settings) for cost in COSTS]
            costs[0, condition] = COSTS[np.maximum(excess, 0).argmin()]
            if on_either_face and condition:
                costs[1, condition] = costs[0, condition]
    tails = [_highest_tail(plain, with_cost(1, 0, -allowance)) for allowance in ALLOWANCES]
    heights = np.array([[tail.threshold(rate) for rate in ANCHOR_RATES] for tail in tails])
    chosen = np.flatnonzero((heights <= heights[0] + SAME_TAIL).all(axis=1))[-1]
    return with_cost(1, 0, -ALLOWANCES[chosen]), tails[chosen]


def _highest_tail(settings: Sequence[StrangerScores], costs: Floats) -> Tail:
    thresholds = {rate: max(setting.threshold(rate, costs) for setting in settings) for rate in ANCHOR_RATES}
    return Tail.through(thresholds, max(setting.pairs for setting in settings))


def _excess(setting: StrangerScores, tail: Tail, costs: Floats) -> float:
    rate = math.sqrt(math.prod(ANCHOR_RATES))
    return setting.threshold(rate, costs) - tail.threshold(rate)


def _is_mugshot(sample: Sample) -> bool:
    return sample.is_mugshot


def _first(faces: Faces, count: int) -> Faces:
    return dict(list(faces.items())[:count])
