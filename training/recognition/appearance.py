"""The appearance model: the mean and the main variations of the training people's baked textures."""

import numpy as np

from enface import Engine
from enface.evaluation.datasets import by_person
from enface.head.reconstruction import fit_shape, weighted_overlays
from enface.head.texture.baking import bake_texture
from enface.support.arrays import Arrays, Floats
from training.recognition.photos import TrainingPhotos

SIZE = 224
MODES = 24  # far fewer than the people, so that the model holds nobody's likeness


def learn_appearance(engine: Engine, photos: TrainingPhotos) -> Arrays:
    people = by_person(sample for sample in photos.studio if sample.view.startswith("neutral"))

    def half_texture(person: str) -> Floats:
        faces = [photos.studio[sample] for sample in people[person]]
        texture = bake_texture(weighted_overlays(faces, fit_shape(faces)), SIZE, plain_fill=True).pixels.astype(
            np.float32
        )
        return (texture + texture[:, ::-1])[:, : SIZE // 2] / 2

    halves = np.array(list(engine.in_threads(half_texture, people, "Baking")))
    mean = halves.mean(axis=0)
    _, sizes, axes = np.linalg.svd((halves - mean).reshape(len(halves), -1), full_matrices=False)
    modes = axes[:MODES] * sizes[:MODES, None] / np.sqrt(len(halves))
    step = np.maximum(np.abs(modes).max(axis=1) / 127, 0.25)
    return {
        "mean": mean.round().astype(np.uint8),
        "modes": (modes / step[:, None]).round().astype(np.int8).reshape(MODES, *mean.shape),
        "step": step,
    }
