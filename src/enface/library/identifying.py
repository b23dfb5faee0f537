"""What `identify` says of indexed files: the gallery's answers, but for what the user has decided otherwise."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from enface.errors import PhotoError
from enface.gallery.identification import Identifier
from enface.geometry.boxes import iou
from enface.library.catalogue import Catalogue
from enface.library.face_records import FaceRecord
from enface.library.shots import SAME_BOX, box_of
from enface.recognition.decision import AnyMatch
from enface.storage.records import name_digest
from enface.video.tracked import AnyTracked

Frames = Iterator[Sequence[AnyTracked]]


class Corrector:
    def __init__(self, catalogue: Catalogue) -> None:
        self._catalogue = catalogue
        self._verdicts = catalogue.verdicts

    def photo(self, identifier: Identifier, path: str) -> list[AnyMatch]:
        """Return the matches of an indexed photo's faces, the largest first."""
        faces = [(FaceRecord.unpacked(face.numbers), face) for face in self._catalogue.store.faces_of(path)]
        faces.sort(key=lambda each: each[0].number)
        shots = [face.shot or 0 for _, face in faces]
        # A name goes to one face of a photo. A face that was decided on doesn't compete, and an ignored one does.
        alone = [row for row, shot in enumerate(shots) if shot in self._verdicts.denials or self._has_person(shot)]
        together = [row for row in range(len(faces)) if row not in alone]
        matches: dict[int, AnyMatch] = {}
        for rows in [together, *([row] for row in alone)]:
            records = [faces[row][0] for row in rows]
            stored = [faces[row][1] for row in rows]
            keys = [np.frombuffer(face.key, "<f4") for face in stored]
            glances = [np.frombuffer(face.glance, "<f4") if face.glance else None for face in stored]
            matches.update(zip(rows, identifier.by_keys(records, keys, glances), strict=True))
        corrected = self._corrected([matches[row] for row in range(len(faces))], shots)
        return [match for match, shot in zip(corrected, shots, strict=True) if shot not in self._verdicts.ignored]

    def video(self, path: str, frames: Iterable[Sequence[AnyTracked]]) -> Frames:
        """Yield a video's frames with what was decided about any view of a track holding for all of it."""
        sightings = self._catalogue.sightings_in(path)
        is_erased = self._catalogue.store.shots.are_erased(each.shot for each in sightings)
        hidden = self._verdicts.ignored | {shot for shot in is_erased if is_erased[shot]}
        shots: dict[int, int] = {}  # by track

        def corrected(frame: Sequence[AnyTracked]) -> list[AnyTracked]:
            own = [shots.get(each.track, 0) for each in frame]
            matches = self._corrected([each.match for each in frame if each.match], own)
            shown = zip(frame, matches, own, strict=True)
            return [each.answered(match) for each, match, shot in shown if shot not in hidden]

        # This tracker's numbers may differ from the index's, so a track is known by where it is in a sighting's frame.
        last = max((each.frame for each in sightings), default=-1)
        waiting: list[Sequence[AnyTracked]] = []
        try:
            for number, frame in enumerate(frames):
                waiting.append(frame)
                for seen in (each for each in sightings if each.frame == number and frame):
                    overlaps = iou(box_of(seen.box)[None], np.array([each.box for each in frame], float))[0]
                    if overlaps.max() >= SAME_BOX:
                        shots[frame[int(overlaps.argmax())].track] = seen.shot
                if number >= last:
                    yield from map(corrected, waiting)
                    waiting.clear()
        except PhotoError:
            yield from map(corrected, waiting)  # what came before the damage still counts
            raise
        yield from map(corrected, waiting)

    def is_all_hidden(self, path: str) -> bool:
        """Return whether a file had faces, and they are all ignored or erased."""
        faces = self._catalogue.store.faces_of(path)
        return all(face.shot in self._verdicts.ignored for face in faces) and bool(self._catalogue.sightings_in(path))

    def _has_person(self, shot: int) -> bool:
        return self._verdicts.group_of.get(shot) in self._verdicts.person_of

    def _corrected(self, matches: Sequence[AnyMatch], shots: Sequence[int]) -> list[AnyMatch]:
        """Apply the decisions to the matches of one picture."""
        names = [self._catalogue.name_of_group(self._verdicts.group_of.get(shot, 0)) for shot in shots]
        taken = set(filter(None, names))
        corrected = []
        for match, shot, name in zip(matches, shots, names, strict=True):
            denied = self._catalogue.denied_names(shot)
            if denied:
                candidates = tuple(each for each in match.candidates if name_digest(each.name) not in denied)
                match = replace(match, candidates=candidates)
            if name:
                score = next((each.score for each in match.candidates if each.name == name), None)
                match = replace(match, name=name, reason=None, score=score)
            elif name_digest(match.name) in denied if match.name else denied:
                match = replace(match, name=None, reason="denied")
            elif match.name in taken:
                match = replace(match, name=None, reason="named_twice")
            elif match.name:
                taken.add(match.name)
            corrected.append(match)
        return corrected
