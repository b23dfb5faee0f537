"""Learning fusion's metric, from real pairs of photos and from pairs of a photo and its rendered head."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np
from scipy.cluster.vq import kmeans2

from enface.arrays import Floats, unit
from enface.evaluation.datasets import Sample, by_person
from enface.recognition.conditions import BAND_YAWS, band_of
from enface.recognition.fusion_metric import Look, Metric, PersonLooks
from enface.recognition.fusion_observer import FIRST_PROFILE_BAND, Observer
from enface.progress import in_parallel
from training.recognition.photos import Shots, TrainingPhotos, near_frontal, weight_of
from training.recognition.pixel_methods import whitening
from training.recognition.variations import variations

BANDS = range(len(BAND_YAWS))
RENDERED_PEOPLE = 300
COHORT_SIZE = 400  # clusters of several faces each, so that the file holds nobody's descriptor
# These were chosen by cross-validation over the training people.
SHRINKAGE = (0.4, 0.4, 1.0, 1.5)
RENDERED_WEIGHT = (0.3, 0.5, 0.55, 0.5)
VARIED_WEIGHT = (1.0, 1.0, 0.3, 0.0)  # a head from one everyday photo has a poor profile
COHORT_WEIGHT = 0.45
OUTLINE_SHARE = (0.0, 0.0, 0.2, 0.25)  # of the descriptor's spread among strangers
OUTLINE_AXES = 30
Key = TypeVar("Key")
Value = TypeVar("Value")
Result = TypeVar("Result")


@dataclass(frozen=True, eq=False)
class Measurements:
    studio: dict[Sample, Look]
    everyday: dict[Sample, Look]
    degraded: dict[Sample, Look]
    galleries: dict[str, dict[str, PersonLooks]]  # the studio people, enrolled in each of several ways
    rendered: list[PersonLooks]  # everyday people, from their one photo
    varied: list[list[Look]]  # the same people, in synthetic photos


def galleries_of(studio: Shots) -> dict[str, Shots]:
    ways: dict[str, Callable[[Sample], bool]] = {
        "front": lambda sample: sample.is_mugshot,
        "three photos": lambda sample: sample.in_three_photos,
        "three-quarter": lambda sample: sample.view == "neutral_left_3quarter",
        "profile": lambda sample: sample.view == "neutral_left_profile",
    }
    return {name: {sample: shot for sample, shot in studio.items() if way(sample)} for name, way in ways.items()}


def mapped(work: Callable[[Value], Result], values: dict[Key, Value]) -> dict[Key, Result]:
    return dict(zip(values, in_parallel(work, values.values(), "Measuring"), strict=True))


def measure(photos: TrainingPhotos, observer: Observer) -> Measurements:
    def people(shots: Shots) -> dict[str, PersonLooks]:
        return mapped(
            observer.person, {name: [shots[s] for s in samples] for name, samples in by_person(shots).items()}
        )

    def varied(seed: int) -> list[Look]:
        return [observer.look(shot, mirrored_too=False) for shot in variations(list(fronts.values())[seed], seed)]

    fronts = near_frontal(photos.learning, 30, RENDERED_PEOPLE)
    return Measurements(
        mapped(observer.probe, photos.studio),
        mapped(observer.probe, photos.learning),
        mapped(observer.probe, {s: shot for s, shot in photos.degraded.items() if s in photos.learning}),
        {name: people(shots) for name, shots in galleries_of(photos.studio).items()},
        list(people(fronts).values()),
        list(in_parallel(varied, range(len(fronts)), "Varying")),
    )


def learn_metric(seen: Measurements) -> Metric:
    metric = _with_outline(_with_cohort(_with_whitening(_offsets(seen), seen), seen), seen)
    return replace(metric, photo_bias=_photo_bias(metric, seen))


def _offsets(seen: Measurements) -> Metric:
    """The metric that only centres each kind of view."""
    fronts = {person: looks.photos[0].descriptor for person, looks in seen.galleries["front"].items()}
    yaws, root = (
        [abs(look.yaw) for look in seen.studio.values()],
        np.sqrt([[weight_of(s)] for s in seen.studio]),
    )
    hats = np.column_stack([np.interp(yaws, BAND_YAWS, row) for row in np.eye(len(BANDS))])[:, 1:]
    moved = np.array([look.descriptor - fronts[sample.person] for sample, look in seen.studio.items()])
    pose_offsets = np.vstack([np.zeros(moved.shape[1]), np.linalg.lstsq(hats * root, moved * root)[0]])
    drawn = [
        np.mean([each.rendered - each.photos[0].descriptor for each in people], axis=0)
        for people in (seen.rendered, seen.galleries["front"].values())
    ]
    size, outline_size = moved.shape[1], len(seen.rendered[0].outline)
    metric = Metric(
        centre=np.zeros(size),
        pose_offsets=pose_offsets,
        rendered_offsets=np.mean(drawn, axis=0),
        rendered_weight=np.array(RENDERED_WEIGHT),
        whitening=np.tile(np.eye(size), (len(BANDS), 1, 1)),
        cohort=np.eye(size),
        cohort_weight=np.array(0.0),
        usual_crowding=np.zeros(len(BANDS)),
        outline_means=np.zeros((len(BANDS) + 1, outline_size)),
        outline_axes=np.zeros((outline_size, OUTLINE_AXES)),
        outline_weight=np.zeros(len(BANDS)),
        photo_bias=np.zeros((len(BANDS), len(BANDS))),
    )
    return replace(metric, centre=np.mean([metric.corrected(look) for look in seen.everyday.values()], axis=0))


def _with_whitening(metric: Metric, seen: Measurements) -> Metric:
    expected = {person: metric.expected(looks) for person, looks in seen.galleries["front"].items()}
    probes = {sample: look for sample, look in seen.studio.items() if not sample.is_mugshot}
    worsened = np.array(
        [metric.corrected(look) - metric.corrected(seen.everyday[s]) for s, look in seen.degraded.items()]
    )
    varied = np.array([[look.descriptor for look in looks] for looks in seen.varied])
    varied -= varied.mean(axis=1, keepdims=True)
    varied_bands = np.array([[band_of(look.yaw) for look in looks] for looks in seen.varied])
    matrices = []
    for band in BANDS:
        misses = np.array([metric.corrected(look) - expected[s.person][band] for s, look in probes.items()])
        weights = np.array([0.2 ** abs(band_of(look.yaw) - band) for look in probes.values()])
        drawn = np.cov(np.array([each.rendered[max(band, 1)] - each.photos[0].descriptor for each in seen.rendered]).T)
        scatter = (misses.T * weights) @ misses / weights.sum() + drawn + worsened.T @ worsened / len(worsened)
        scatter += VARIED_WEIGHT[band] * np.cov(varied[varied_bands == band].T)
        matrices.append(whitening(scatter, SHRINKAGE[band]))
    return replace(metric, whitening=np.array(matrices))


def _with_cohort(metric: Metric, seen: Measurements) -> Metric:
    faces = np.array([metric.corrected(look) for look in (*seen.everyday.values(), *seen.degraded.values())])
    labels = kmeans2(unit(faces @ metric.whitening[1]), COHORT_SIZE, minit="++", seed=0)[1]
    cohort = np.array([faces[labels == label].mean(axis=0) for label in np.flatnonzero(np.bincount(labels) >= 4)])
    metric = replace(metric, cohort=cohort, cohort_weight=np.array(1.0))
    usual = [
        np.mean([metric.crowding(each, band) for each in unit(faces[::5] @ metric.whitening[band])]) for band in BANDS
    ]
    return replace(metric, cohort_weight=np.array(COHORT_WEIGHT), usual_crowding=np.array(usual))


def _with_outline(metric: Metric, seen: Measurements) -> Metric:
    def mean(way: str) -> Floats:
        return np.asarray(np.mean([person.outline for person in seen.galleries[way].values()], axis=0))

    probes = {sample: look.outline for sample, look in seen.studio.items() if look.outline is not None}
    weights = [weight_of(sample) for sample in probes]
    probe_mean, heads = (
        np.average(list(probes.values()), axis=0, weights=weights),
        seen.galleries["three photos"],
    )
    means = np.array([mean("front"), mean("three photos"), mean("profile"), mean("profile"), probe_mean])
    misses = np.array([outline - heads[sample.person].outline for sample, outline in probes.items()])
    shrunk = whitening(np.cov(misses.T, aweights=weights), 0.5)
    axes = shrunk @ np.linalg.svd((np.array(list(probes.values())) - probe_mean) @ shrunk)[2][:OUTLINE_AXES].T
    metric = replace(metric, outline_means=means, outline_axes=axes, outline_weight=np.ones(len(BANDS)))

    size = len(metric.centre)
    shown = np.array([metric.probe_key(seen.studio[sample]) for sample in probes])
    held = np.array([metric.person_keys(person)[FIRST_PROFILE_BAND] for person in heads.values()])
    spreads = [(shown[:, part] @ held[:, part].T).std() for part in (slice(size), slice(size, size + OUTLINE_AXES))]
    return replace(metric, outline_weight=np.array(OUTLINE_SHARE) * spreads[0] / spreads[1])


def _photo_bias(metric: Metric, seen: Measurements) -> Floats:
    """Two strangers' profiles look more alike than a profile and a front view do."""
    london = {sample: look for sample, look in seen.studio.items() if sample.view}
    levels = np.zeros((len(BANDS), 3))
    for column, way in enumerate(("front", "three-quarter", "profile")):
        people = {name: metric.person_keys(looks) for name, looks in seen.galleries[way].items() if "london" in name}
        keys, names = np.array(list(people.values())), np.array(list(people))
        scores: Sequence[list[float]] = [[] for _ in BANDS]
        for sample, look in london.items():
            band = band_of(look.yaw)
            scores[band].extend(keys[names != sample.person, band] @ metric.probe_key(look))
        levels[:, column] = [np.quantile(each, 0.995) for each in scores]
    rises = np.maximum(levels - levels[:, :1], 0)
    return np.column_stack([rises[:, :2], rises[:, 1:].mean(axis=1), rises[:, 2]])
