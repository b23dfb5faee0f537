"""Naming the faces of a photo, of a stream of photos, or of a video."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial

from enface.batches import Failure, batch_then, for_worker
from enface.engine import Engine
from enface.errors import EnfaceError, PhotoError
from enface.faces.face import Face, Source
from enface.faces.tracking import FaceTracker
from enface.gallery.search import Search
from enface.imaging.video import Clip
from enface.recognition.calibration import check_rate
from enface.recognition.decision import Match, Ranking, decide_together
from enface.recognition.naming import TrackNamer
from enface.recognition.recogniser import Probe
from enface.recognition.tracking import Tracker
from enface.support.arguments import checked_count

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
        self._engine, self._search, self._rate, self._top = engine, search, rate, checked_count(top, "top")
        search.check(rate)
        self._recogniser = search.recogniser

    def one(self, source: Source) -> list[Match]:
        found = self._named(_probes(self._recogniser.name, self._engine, source))
        return self._by_track(found) if isinstance(found, Clip) else found

    def many(self, sources: Iterable[Source], total: int | None = None) -> Iterator[Matches]:
        for found in self.stream(sources, total):
            if isinstance(found, Failure):
                yield Matches(error=found.error)
                continue
            try:
                yield Matches(self._by_track(found) if isinstance(found, Clip) else found)
            except PhotoError as error:
                yield Matches(error=error.detached())

    def stream(self, sources: Iterable[Source], total: int | None = None) -> Iterator[list[Match] | Clip | Failure]:
        """Yield each photo's matches, and each video as a clip for the caller to track.

        A cluster's workers get photos and return probes. They never see the gallery or its address.
        """
        work, sources = partial(_probes, self._recogniser.name), map(partial(for_worker, self._engine), sources)
        return batch_then(self._engine, work, self._named, sources, "Identifying", total)

    def together(self, faces: Sequence[Face]) -> list[Match]:
        """Return the matches of one picture's faces."""
        return self.of_probes([self._recogniser.probe(face) for face in faces])

    def of_probes(self, probes: Sequence[Probe]) -> list[Match]:
        return decide_together([self._search.rank(probe, self._top) for probe in probes], self._rate, self._top)

    def refutes(self, match: Match, name: str) -> bool:
        """Return whether a face that got no name is known not to be this person, and isn't merely doubtful."""
        if match.reason == "denied":
            return True
        if match.face.is_poor or not match.candidates or self._search.template_of(name) is None:
            return False
        at_most = next((each for each in match.candidates if each.name == name), match.candidates[-1]).score
        return at_most < self._recogniser.calibration.threshold(REFUTING_RATE)

    def tracker(self, is_careful: bool = False) -> Tracker:
        """Return a tracker that names faces. A careful one searches every frame, and checks every change of a face."""
        checker = self._engine.checker(self._recogniser.name, self._recogniser.calibration.own)
        namer = TrackNamer(self._ranked, self._search.state, self._rate, self._top, bool(checker))
        return Tracker(FaceTracker(self._engine.finder, self._engine.jobs, is_careful), checker, namer, is_careful)

    def _ranked(self, face: Face) -> Ranking:
        return self._search.rank(self._recogniser.probe(face), self._top)

    def _named(self, probes: list[Probe] | Clip) -> list[Match] | Clip:
        return probes if isinstance(probes, Clip) else self.of_probes(probes)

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


def _probes(method: str, engine: Engine, source: Source) -> list[Probe] | Clip:
    found = engine.faces_or_clip(source)
    return found if isinstance(found, Clip) else [engine.recogniser(method).probe(face) for face in found]
