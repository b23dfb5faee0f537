"""Which heads are rendered, and in what, for each pool of rendered examples."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from itertools import cycle
from pathlib import Path

import numpy as np

from enface.evaluation.datasets import Sample, valid_heads
from enface.faces.landmarks import LandmarkReader, Landmarks
from enface.imaging.reading import read_photo
from enface.support.parallel import in_threads
from training.examples.labels import fitted, pose_of
from training.examples.pools import Example
from training.examples.puppets import ArtistHead, BakedHead, Posable
from training.examples.renders import faceless_example, rendered_example
from training.examples.wigs import Wig

EVERYDAY_HEADS = 2400


class Cast:
    def __init__(self, data: Path, teacher: LandmarkReader, labelled: dict[Sample, Landmarks], jobs: int) -> None:
        self._in_threads, sittings = partial(in_threads, jobs=jobs), defaultdict(list)
        for sample in (each for each in labelled if (each.view or each.series) and each.tilt == 0):
            sittings[sample.person, sample.view[:7], sample.series].append(sample)

        def baked(samples: list[Sample], donor: BakedHead | None = None) -> BakedHead | None:
            photos = fitted([(read_photo(sample.path).pixels, labelled[sample]) for sample in samples])
            return BakedHead.of(photos, donor) if len(photos) > (donor is None) else None

        self._studio = studio = list(filter(None, self._in_threads(baked, sittings.values(), "Baking")))
        singles = [each for each, found in labelled.items() if "fairface" in each.person and pose_of(found).turn < 35]
        singles.sort(key=lambda sample: labelled[sample].uncertainty_mm)  # the sharper and barer first
        pairs = [([sample], donor) for sample, donor in zip(singles[: 6 * EVERYDAY_HEADS : 6], cycle(studio))]
        self._everyday = list(filter(None, self._in_threads(lambda pair: baked(*pair), pairs, "Baking")))
        self._artists = [ArtistHead(sample.path, teacher) for sample in valid_heads(data) if sample.training]
        wigs = [Wig(artist) for artist in self._artists]
        sizes = sorted({wig.size for wig in wigs} - {0})  # several heads share each style
        self._hairstyles = [[wig for wig in wigs if wig.size == size] for size in sizes]

    def pool(self, name: str, count: int) -> Iterator[Example]:
        draw = {"renders": self._plain, "long_hair": self._long_haired, "faceless": self._faceless}[name]
        seed = list(name.encode())
        return self._in_threads(lambda index: draw(np.random.default_rng([*seed, index])), range(count), "Rendering")

    def _plain(self, random: np.random.Generator) -> Example:
        return rendered_example(*self._anyone(random), random)

    def _long_haired(self, random: np.random.Generator) -> Example:
        return rendered_example(*self._anyone_long_haired(random), random, wide_share=0.6)

    def _faceless(self, random: np.random.Generator) -> Example:
        choose = self._anyone if random.random() < 0.6 else self._anyone_long_haired
        return faceless_example(*choose(random), random)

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
