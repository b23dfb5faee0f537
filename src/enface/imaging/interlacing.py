"""Making whole pictures of interlaced video, whose odd and even rows were filmed at different times."""

from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from fractions import Fraction
from itertools import groupby
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from av import VideoFrame

Timed = tuple["VideoFrame", float]


def deinterlaced(pictures: Iterable[Timed]) -> Iterator[Timed]:
    """Yield one picture for each, with its time. Those that aren't marked as interlaced pass as they are."""
    for (is_interlaced, *_), run in groupby(pictures, _layout):
        step = _filtered if is_interlaced else iter
        yield from step(run)


def _layout(timed: Timed) -> tuple[bool, int, int, str]:
    picture = timed[0]
    return picture.interlaced_frame, picture.width, picture.height, picture.format.name


def _filtered(pictures: Iterable[Timed]) -> Iterator[Timed]:
    from av.filter import Graph

    graph: Any = Graph()
    times = deque[float]()  # the filter holds a picture back until it has seen the next

    def ready() -> Iterator[Timed]:
        with suppress(BlockingIOError, EOFError):
            while True:
                yield graph.pull(), times.popleft()

    for number, (picture, time) in enumerate(pictures):
        if number == 0:
            source = graph.add_buffer(None, picture.width, picture.height, picture.format, time_base=Fraction(1))
            graph.link_nodes(source, graph.add("bwdif", "mode=send_frame"), graph.add("buffersink")).configure()
        times.append(time)
        graph.push(picture)
        yield from ready()
    graph.push(None)
    yield from ready()
