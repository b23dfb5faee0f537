"""What the two papers' methods need in order to work with one person, or one photo each."""

from collections.abc import Mapping

import numpy as np

from enface import Engine
from enface.evaluation.datasets import Sample, by_person
from enface.evaluation.trials import enrolments
from enface.models.generic_head import generic_head
from enface.papers.multi_view.s3_mblpe import deformed_head, fit_faces
from enface.papers.multi_view.s4_alignment import front_of
from enface.papers.multi_view.s5_waveletface import discriminants, waveletfaces
from enface.papers.multi_view.settings import DEFAULT
from enface.papers.single_view.s2c_eigenfaces import frontal_pixels
from enface.support.arrays import Arrays, Floats
from training.recognition.photos import TrainingPhotos, near_frontal, weight_of

MAX_TURN = 60.0
EIGENFACES = 300
WHITENING_SHRINKAGE = 1.0


def within_scatter(vectors: Mapping[Sample, Floats]) -> Floats:
    means = {
        person: np.mean([vectors[each] for each in samples], axis=0) for person, samples in by_person(vectors).items()
    }
    offsets, weights = (
        np.array([vectors[each] - means[each.person] for each in vectors]),
        [weight_of(each) for each in vectors],
    )
    return (offsets.T * weights) @ offsets / float(sum(weights))


def whitening(scatter: Floats, shrinkage: float) -> Floats:
    """Return a symmetric matrix that shrinks the directions in which `scatter` is large."""
    sizes, axes = np.linalg.eigh(scatter / np.trace(scatter) * len(scatter))
    matrix: Floats = axes / np.sqrt(sizes + shrinkage) @ axes.T
    return matrix


def learn_waveletface(engine: Engine, photos: TrainingPhotos) -> Arrays:
    faces = near_frontal(photos.studio, MAX_TURN)
    people = enrolments({sample: face for sample, face in faces.items() if sample.in_three_photos})
    meshes = {person: front_of(deformed_head(fit_faces(each).points))[None] for person, each in people.items()}
    studio = {sample: waveletfaces(face, meshes[sample.person])[0] for sample, face in faces.items()}
    generic = front_of(generic_head().vertices)[None]
    everyday = np.array(
        [waveletfaces(face, generic)[0] for face in near_frontal(photos.everyday, MAX_TURN, 800).values()]
    )
    mugshots = np.array([face for sample, face in studio.items() if sample.is_mugshot])
    # Much of how everyday photos differ is their light, which one person's photos will differ in too.
    within = within_scatter(studio) + 0.1 * np.cov(everyday.T)
    between = 0.7 * np.cov(mugshots.T) + 0.3 * np.cov(everyday.T)
    learned = {"mean": (mugshots.mean(axis=0) + everyday.mean(axis=0)) / 2, "within": within, "between": between}
    learned["projection"] = discriminants(within, between, DEFAULT.lda_size)
    return {name: value.astype(np.float32) for name, value in learned.items()}


def learn_eigenface(engine: Engine, photos: TrainingPhotos) -> Arrays:
    """Return the eigenfaces, weighted against the ways in which one person's front views differ."""
    faces = near_frontal(photos.studio, MAX_TURN)
    studio = dict(zip(faces, engine.in_threads(frontal_pixels, faces.values(), "Recovering heads"), strict=True))
    known = list(engine.in_threads(frontal_pixels, near_frontal(photos.everyday, 40, 900).values(), "Recovering heads"))
    mean = (np.mean(known, axis=0) + np.mean(list(studio.values()), axis=0)) / 2
    axes = np.linalg.svd(np.array(known) - mean, full_matrices=False)[2][:EIGENFACES]
    within = within_scatter({sample: axes @ pixels for sample, pixels in studio.items()})
    eigenfaces = whitening(within, WHITENING_SHRINKAGE) @ axes
    return {"mean": mean.astype(np.float32), "eigenfaces": eigenfaces.astype(np.float16)}
