"""`pose` over many files: in order, as a stream, and past bad input."""

from collections.abc import Iterable, Iterator
from functools import partial

from enface.batches import Failure, MediaWork, media_batch
from enface.engine import Engine
from enface.expression.posed import PosedFace
from enface.expression.posing import PoseOptions
from enface.faces.face import Face, Source
from enface.imaging.video import Clip


def pose_photos(
    engine: Engine, sources: Iterable[Source], options: PoseOptions, total: int
) -> Iterator[list[PosedFace] | Clip | Failure]:
    """Yield each photo's faces. A video comes back unread, for a tracker."""
    work = MediaWork[list[PosedFace], list[PosedFace] | Clip](partial(_posed, options), list, lambda clip: clip)
    return media_batch(engine, work, sources, "Finding poses", total)


def _posed(options: PoseOptions, engine: Engine, faces: list[Face]) -> list[PosedFace]:
    return list(map(engine.poser(options).in_photo, faces))
