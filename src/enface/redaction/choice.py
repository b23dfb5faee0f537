"""Whose face is hidden: everyone's but those who are kept, or only those of some people."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from enface.errors import BadArgumentError
from enface.faces.face import Face
from enface.faces.measurement import Measurement
from enface.gallery.gallery import Gallery
from enface.imaging.warps import Square
from enface.recognition.calibration import DEFAULT_RATE, check_rate
from enface.support.arrays import Floats
from enface.video.backdating import MeasuredFrame
from enface.video.tracker import Tracker

KEEP_RATE = 0.001  # a stranger who gets a name is published, so this is stricter than for `identify`
HIDE_RATE = 0.02  # for each person to hide. A stranger who is taken for them is only covered, so this is looser.
LIKE_SHARE = 1 / 3  # of a track's views, since among many a stranger has some that pass


@dataclass(frozen=True)
class Verdict:
    hide: bool
    name: str | None = None
    unsure: str | None = None  # whom `identify` would name, where that isn't sure enough to keep them


Judged = tuple[Square, Verdict]


class Choice:
    """The `rate` is the chance that a stranger is taken for someone to keep, or for someone to hide."""

    def __init__(
        self,
        gallery: Gallery,
        keep: Sequence[str] = (),
        keep_enrolled: bool = False,
        hide: Sequence[str] = (),
        rate: float | None = None,
    ) -> None:
        if hide and (keep or keep_enrolled):
            raise BadArgumentError("name either the people to keep or the people to hide, not both")
        self._rate = rate if rate is not None else HIDE_RATE if hide else KEEP_RATE
        check_rate(self._rate)
        self._keep = {gallery.record(name).person.name for name in keep}
        self._keeps_enrolled = keep_enrolled
        self._hide = {gallery.unexpired(name).person.name for name in hide}  # nobody can match someone who has expired
        self.hides_strangers = not hide
        self.needs_names = bool(keep or keep_enrolled or hide)
        if self.needs_names:
            self._search = gallery.search()
            self._sure = gallery.identifier(None, KEEP_RATE if hide else self._rate)
            self._usual = gallery.identifier(None, DEFAULT_RATE)

    @property
    def for_strangers(self) -> Verdict:
        return Verdict(self.hides_strangers)

    def among(self, verdicts: Sequence[Verdict]) -> Verdict:
        """Return the verdict on a face that was judged in several appearances, of which some may be too faint."""
        named = [each for each in verdicts if each.name]
        deciding = named or verdicts
        return max(deciding, key=lambda each: (each.hide, bool(each.unsure)), default=self.for_strangers)

    def tracker(self) -> Tracker:
        return self._sure.tracker(is_careful=True)

    def of_photo(self, faces: Sequence[Face]) -> list[Judged]:
        measurements = [face.measurement for face in faces]
        keys = [self._search.recogniser.probe(face).key for face in faces]
        names = [match.name for match in self._sure.by_keys(measurements, keys)]
        likenesses = self._likenesses(measurements, keys)
        return [(face.photo_frame, self._verdict(*each)) for face, *each in zip(faces, names, likenesses, strict=True)]

    def of_video(self, frames: Iterable[MeasuredFrame]) -> list[list[Judged]]:
        """Return the verdicts on each frame's faces that are clear enough to be measured."""
        seen: list[list[tuple[Square, int, str | None]]] = []
        views = Counter[int]()
        likenesses = Counter[tuple[int, str | None]]()
        for faces in frames:
            measured = [each for each in faces if each.face.is_measured]
            seen.append([(each.face.photo_frame, each.track, each.name) for each in measured])
            keys = {each.track: (each.face, each.key.vector) for each in measured if each.key}
            views.update(keys.keys())
            found = self._likenesses([face for face, _ in keys.values()], [key for _, key in keys.values()])
            likenesses.update(zip(keys, found, strict=True))
        like = {
            track: name for (track, name), count in likenesses.items() if name and count >= LIKE_SHARE * views[track]
        }
        return [[(square, self._verdict(name, like.get(track))) for square, track, name in frame] for frame in seen]

    def _likenesses(self, faces: Sequence[Measurement], keys: Sequence[Floats]) -> list[str | None]:
        """Return whom each face may be, at the looser rate."""
        if self._hide:
            return [self._one_to_hide(key) for key in keys]
        return [match.name for match in self._usual.by_keys(faces, keys)]

    def _one_to_hide(self, key: Floats) -> str | None:
        """Unlike a name, this may go to two faces of a picture, and to one that is as like someone else."""
        ranking = self._search.rank_key(key)
        scores = {name: score for name, score in zip(ranking.names, ranking.scores, strict=True) if name in self._hide}
        best = max(scores, key=scores.__getitem__, default=None)
        return best if best and scores[best] >= ranking.threshold(self._rate, compared=1) else None

    def _verdict(self, name: str | None, likeness: str | None) -> Verdict:
        if self._hide:
            return Verdict((name or likeness) in self._hide, name or likeness)
        unsure = likeness if name is None and self._is_kept(likeness) else None
        return Verdict(not self._is_kept(name), name, unsure)

    def _is_kept(self, name: str | None) -> bool:
        return name is not None and (self._keeps_enrolled or name in self._keep)
