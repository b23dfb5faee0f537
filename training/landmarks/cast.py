"""Which heads are rendered, and in what, for each pool of rendered examples."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from enface.arrays import Array
from enface.evaluation.datasets import valid_heads
from enface.parallel import in_threads
from training.landmarks.labels import Fitted
from training.landmarks.puppets import ArtistHead, BakedHead, Posable
from training.landmarks.renders import faceless_record, rendered_record
from training.landmarks.teacher import Teacher
from training.landmarks.wigs import Wig

EVERYDAY_HEADS = 1200


class Cast:
    def __init__(self, data: Path, teacher: Teacher, people: list[list[Fitted]], seed: list[int], jobs: int) -> None:
        self._in_threads = partial(in_threads, jobs=jobs)
        self._seed, sittings = seed, defaultdict(list)
        for photo in (photo for person in people if len(person) > 1 for photo in person if photo.sample.tilt == 0):
            sittings[photo.sample.person, photo.sample.view[:7], photo.sample.series].append(photo)
        studio = list(self._in_threads(BakedHead.of, [each for each in sittings.values() if len(each) > 1], "Baking"))
        singles = [person for person in people if len(person) == 1 and person[0].overlay.view.pose.turn < 35]
        order = np.random.default_rng(seed).permutation(len(singles))[:EVERYDAY_HEADS]
        pairs = [(singles[index], studio[index % len(studio)]) for index in order]
        self._studio, self._everyday = studio, list(self._in_threads(lambda pair: BakedHead.of(*pair), pairs, "Baking"))
        self._artists = [ArtistHead(sample.path, teacher) for sample in valid_heads(data) if sample.training]
        wigs = [Wig(artist) for artist in self._artists]
        sizes = sorted({wig.size for wig in wigs} - {0})  # several heads share each style
        self._hairstyles = [[wig for wig in wigs if wig.size == size] for size in sizes]

    def pool(self, name: str, count: int) -> Iterator[Array]:
        draw = {"renders": self._plain, "long_hair": self._long_haired, "faceless": self._faceless}[name]
        seed = [*self._seed, *name.encode()]
        return self._in_threads(lambda index: draw(np.random.default_rng([*seed, index])), range(count), "Rendering")

    def _plain(self, random: np.random.Generator) -> Array:
        return rendered_record(*self._anyone(random), random)

    def _long_haired(self, random: np.random.Generator) -> Array:
        return rendered_record(*self._anyone_long_haired(random), random, wide_share=0.6)

    def _faceless(self, random: np.random.Generator) -> Array:
        choose = self._anyone if random.random() < 0.6 else self._anyone_long_haired
        return faceless_record(*choose(random), random)

    def _anyone(self, random: np.random.Generator) -> tuple[Posable, bool]:
        """A head, and whether it is dressed."""
        heads = (self._studio, self._everyday, self._artists)[random.choice(3, p=[0.4, 0.35, 0.25])]
        return heads[random.integers(len(heads))].varied(random), heads is self._artists

    def _anyone_long_haired(self, random: np.random.Generator) -> tuple[Posable, bool]:
        style = self._hairstyles[random.integers(len(self._hairstyles))]
        wig = style[random.integers(len(style))]
        if random.random() < 0.3:
            return wig.owner.varied(random), True
        heads = self._studio if random.random() < 0.5 else self._everyday
        return wig.on(heads[random.integers(len(heads))].varied(random), random), False
