"""The shipped thresholds: strangers' scores in studios and in everyday photos, and the worst of them."""

import numpy as np

from enface.evaluation.calibrating import Measured, StrangerScores, fit_calibration, photo_shift, stranger_scores
from enface.evaluation.trials import Bench, enrolments
from enface.recognition.calibration import Calibration
from enface.recognition.method import Method, Probe
from training.recognition.fusion import galleries_of, mapped
from training.recognition.photos import Shots, TrainingPhotos

# Everyday people to enrol, and every how-manyth photo to probe with. CNFS takes too long for more.
SIZES = {"fusion": (500, 1), "waveletface": (150, 2), "eigenface": (400, 2)}


def measure_thresholds(method: Method, photos: TrainingPhotos) -> Calibration:
    people, step = SIZES[method.name]

    def probes(shots: Shots) -> list[tuple[str, Probe]]:
        degraded = {sample: shot for sample, shot in photos.degraded.items() if sample in shots}
        both = (mapped(method.probe, dict(list(each.items())[::step])) for each in (shots, degraded))
        return [(sample.person, probe) for each in both for sample, probe in each.items()]

    def scores(gallery: Shots, shown: list[tuple[str, Probe]]) -> Measured:
        bench = Bench(method, enrolments(gallery))
        return stranger_scores(bench.names, bench.matcher, shown)

    # Part of the everyday gallery is degraded too, since two poor photos may look alike.
    enrolled = {
        sample: photos.degraded.get(sample, shot) if place % 5 < 3 else shot
        for place, (sample, shot) in enumerate(list(photos.calibrating.items())[:people])
    }
    everyday = probes(photos.calibrating)
    settings = [scores(enrolled, everyday)]
    for is_london in (True, False):
        studio = {sample: shot for sample, shot in photos.studio.items() if bool(sample.view) == is_london}
        shown, galleries = probes(studio), galleries_of(studio)
        measured = {way: scores(gallery, shown) for way, gallery in galleries.items() if gallery}
        three = measured.pop("three photos")
        if is_london:
            shifts = photo_shift(list(measured.values()), three)
            if method.name == "waveletface":  # alone among the methods, its scores depend on who else is enrolled
                settings += [
                    scores(dict(list(galleries["front"].items())[first::12][:size]), shown)
                    for first, size in enumerate((1, 1, 3, 5))
                ]
        # Fusion evens out the ways of enrolling, so the worst of them would only be the unluckiest sample.
        settings += [_pooled(list(measured.values()))] if method.name == "fusion" else measured.values()
    return fit_calibration(settings, shifts)


def _pooled(ways: list[Measured]) -> Measured:
    """The same people each time, so there are no more pairs."""
    return {
        condition: StrangerScores(np.concatenate([way[condition].scores for way in ways]), first.pairs)
        for condition, first in ways[0].items()
    }
