"""The cohort: centres of clusters of faces. Each stands for several people, so the file holds nobody's embedding."""

from collections.abc import Sequence

import numpy as np

from enface.arrays import Floats, Indices, unit

MIN_PEOPLE = 3
BLENDED_PEOPLE = 4


def cluster_centres(embeddings: Floats, people: Sequence[str], count: int) -> Floats:
    """Return the centres of those among `count` clusters that hold several people."""
    labels, owners = _k_means(embeddings, count), np.array(people)
    clusters = [labels == label for label in np.unique(labels)]
    return unit(np.array([embeddings[each].mean(axis=0) for each in clusters if len(set(owners[each])) >= MIN_PEOPLE]))


def blended_centres(embeddings: Floats, people: Sequence[str], count: int) -> Floats:
    """Return centres for a set with many photos of few people, whose plain clusters would each be one person.

    Each photo is first replaced by the mean of the nearest photos of a few other people.
    """
    owners, blends = np.array(people), []
    for person, similarities in zip(people, embeddings @ embeddings.T, strict=True):
        order = np.argsort(-similarities)
        nearest = order[np.sort(np.unique(owners[order], return_index=True)[1])]  # one photo of each person
        blends.append(embeddings[nearest[owners[nearest] != person][:BLENDED_PEOPLE]].mean(axis=0))
    return cluster_centres(unit(np.array(blends)), people, count)


def _k_means(points: Floats, count: int) -> Indices:
    """Return each unit vector's cluster, by cosine."""
    centres = points[np.random.default_rng(0).choice(len(points), count, replace=False)]
    for _ in range(12):
        labels = (points @ centres.T).argmax(axis=1)
        centres = np.zeros_like(centres)
        np.add.at(centres, labels, points)
        centres = unit(centres)
    return labels
