"""Naming the faces of a photo, of a stream of photos, or of a video."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import zip_longest
from typing import TypeVar

from enface.batches import Failure, MediaWork, media_batch
from enface.engine import Engine
from enface.errors import EnfaceError
from enface.faces.face import Face, Source
from enface.faces.measurement import Measurement
from enface.gallery.search import Search
from enface.imaging.video import Clip
from enface.recognition.calibration import check_rate
from enface.recognition.decision import AnyMatch, Match, Ranking, decide_together
from enface.recognition.recogniser import Probe
from enface.support.arguments import checked_count
from enface.support.arrays import Floats
from enface.support.parallel import side_by_side
from enface.video.identity import Naming
from enface.video.tracker import Tracker, TrackerOptions

Result = TypeVar("Result")

DEFAULT_TOP = 5
REFUTING_RATE = 0.05  # a face is surely not a person whom this share of strangers match better


class Matches(list[Match]):
    """The matches of one photo of a batch. If it couldn't be read, there are none, and `error` says why."""

    def __init__(self, matches: Iterable[Match] = (), error: EnfaceError | None = None) -> None:
        super().__init__(matches)
        self.error = error

    def __repr__(self) -> str:
        return f"Matches(error={self.error!r})" if self.error else super().__repr__()


class Identifier:
    """Names faces from a gallery, by one method, at one false-accept rate, with so many candidates."""

    def __init__(self, engine: Engine, search: Search, rate: float, top: int) -> None:
        check_rate(rate)
        self._engine = engine
        self._search = search
        self._rate = rate
        self._top = checked_count(top, "top")
        self._recogniser = search.checked(rate)

    def one(self, source: Source) -> list[Match]:
        return self._engine.subjects.by_kind(source, self.together, self._by_track)

    def many(self, sources: Iterable[Source], total: int | None = None) -> Iterator[Matches]:
        for found in self.stream(sources, self._by_track, total):
            yield Matches(error=found.error) if isinstance(found, Failure) else Matches(found)

    def stream(
        self, sources: Iterable[Source], of_clip: Callable[[Clip], Result], total: int | None = None
    ) -> Iterator[list[Match] | Result | Failure]:
        """Yield each photo's matches, and what `of_clip` makes of each video.

        A cluster's workers get photos and return probes. They never see the gallery or its address.
        """
        work = MediaWork[list[Probe], list[Match] | Result](
            partial(_probes, self._recogniser.name), self._of_probes, of_clip
        )
        return media_batch(self._engine, work, sources, "Identifying", total)

    def together(self, faces: Sequence[Face]) -> list[Match]:
        """Return the matches of one picture's faces."""

        def ranked(face: Face) -> tuple[Face, Ranking]:
            probe = self._recogniser.first_probe(face)
            return probe.face, self._settled(probe)

        found = side_by_side(ranked, faces, self._engine.jobs)
        return decide_together([face for face, _ in found], [ranking for _, ranking in found], self._rate, self._top)

    def by_keys(
        self, faces: Sequence[Measurement], keys: Sequence[Floats], glances: Sequence[Floats | None] = ()
    ) -> list[Match[Measurement]]:
        """Return the same for faces of which only the measurements, the keys and those of any glances were kept."""
        rankings = [self._ranked_by_key(key, glance) for key, glance in zip_longest(keys, glances)]
        return decide_together(faces, rankings, self._rate, self._top)

    def refutes(self, match: AnyMatch, name: str) -> bool:
        """Return whether a face that got no name is known not to be this person, and isn't merely doubtful."""
        if match.reason == "denied":
            return True
        if match.face.is_poor or not match.candidates or self._search.template_of(name) is None:
            return False
        at_most = next((each for each in match.candidates if each.name == name), match.candidates[-1]).score
        return at_most < self._recogniser.calibration.threshold(REFUTING_RATE)

    def tracker(self, is_careful: bool = False) -> Tracker:
        """Return a tracker that names faces. A careful one searches every frame, and checks every change of a face."""
        options = TrackerOptions(
            self._engine.models.checker(self._recogniser.name, self._recogniser.calibration.own),
            Naming(self._ranked, self._search.state, self._rate, self._top),
            searches_every_frame=is_careful,
            checks_every_change=is_careful,
        )
        return self._engine.subjects.tracker(options)

    def _ranked(self, face: Face) -> Ranking:
        return self._search.rank(self._recogniser.probe(face), self._top)

    def _ranked_by_key(self, key: Floats, glance: Floats | None) -> Ranking:
        if glance is not None and (ranking := self._search.rank_key(glance, self._top)).is_plain(self._rate):
            return ranking
        return self._search.rank_key(key, self._top)

    def _settled(self, probe: Probe) -> Ranking:
        """Rank a face, by a full look if a glance leaves any doubt."""
        ranking = self._search.rank(probe, self._top)
        return self._ranked(probe.face) if probe.is_glance and not ranking.is_plain(self._rate) else ranking

    def _of_probes(self, probes: Sequence[Probe]) -> list[Match]:
        rankings = side_by_side(self._settled, probes, self._engine.jobs)
        return decide_together([probe.face for probe in probes], rankings, self._rate, self._top)

    def _by_track(self, clip: Clip) -> list[Match]:
        """Return a match for each track: where it was first named, or else where it scored best."""
        best = dict[int, Match]()
        for faces, _ in self.tracker().through(clip):
            for each in faces:
                if (match := each.match) and (each.track not in best or _is_better(match, best[each.track])):
                    best[each.track] = replace(match, face=match.face.cropped())
        return list(best.values())


def _is_better(match: Match, held: Match) -> bool:
    return held.name is None and (match.name is not None or (match.score or -1) > (held.score or -1))


def _probes(method: str, engine: Engine, faces: list[Face]) -> list[Probe]:
    return side_by_side(engine.recogniser(method).first_probe, faces, engine.jobs)
