"""Knowing a face again by what it shows, after its file was moved, resized, turned or saved anew."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np

from enface.geometry.assignment import best_pairs
from enface.geometry.boxes import iou
from enface.library.face_records import Described
from enface.library.picture_hashes import HASH_BYTES, distances
from enface.recognition.recogniser import Recogniser
from enface.storage.index import IndexStore, StoredFace, StoredFile, Table
from enface.storage.index_shots import BOX_BYTES, Sighting
from enface.support.arrays import Floats, Mask

# Shares of a picture hash's bits. Among validation people, edits changed about 0.03, and strangers differed by 0.19 or
# more. A file that replaces another has only that one's few faces to be mistaken for, so it may differ more.
SAME_PICTURE = 0.11
SAME_PICTURE_IN_PLACE = 0.23
SAME_BOX = 0.4  # intersection over union
SAME_BOX_AFTER_A_CHANGE = 0.7
SAME_FACE_RATE = 1e-6


def shots_for(store: IndexStore, table: Table, is_chosen: Mask) -> list[int]:
    """Return these faces' shots. Those that have none get one, which the views of a track share."""
    rows = np.flatnonzero(is_chosen & (table.shots == 0))
    faces_by_shot = defaultdict[int, list[int]](list)
    for face, track in zip(table.ids[rows].tolist(), table.whole_tracks[rows].tolist(), strict=True):
        faces_by_shot[track or -face].append(face)
    held = set(table.shots[is_chosen].tolist()) - {0}
    return [*sorted(held), *map(store.shots.add, faces_by_shot.values())]


def box_of(packed: bytes) -> Floats:
    return np.frombuffer(packed, "<i4", 4).astype(float)


class Reidentifier:
    """Stores files that have been measured, so that their faces keep their ids, groups and decisions."""

    def __init__(self, store: IndexStore, recogniser: Recogniser) -> None:
        self._store = store
        self._recogniser = recogniser

    def put(self, path: str, file: StoredFile, found: Sequence[Described]) -> None:
        store = self._store
        faces = [each.stored() for each in found]
        with store.writing():
            before = store.file_at(path)
            if before:
                for row, old in self._predecessors(faces, file, store.faces_of(path), before):
                    faces[row] = faces[row]._replace(id=old.id, group=old.group, shot=old.shot, known_as=old.known_as)
            faces = self._with_shots(faces, file, before)
            is_erased = store.shots.are_erased(face.shot for face in faces if face.shot)
            # An undo may have dropped a shot since the hashes were read.
            faces = [face if face.shot in is_erased else face._replace(shot=None) for face in faces]
            store.put_file(path, file, [face for face in faces if not (face.shot and is_erased[face.shot])])
            store.shots.put_sightings(
                file.digest,
                [
                    Sighting(face.shot, face.track, face.frame, face.numbers[:BOX_BYTES], face.picture_hash)
                    for face in faces
                    if face.shot
                ],
            )

    def _predecessors(
        self, faces: Sequence[StoredFace], file: StoredFile, held: Sequence[StoredFace], before: StoredFile
    ) -> Iterable[tuple[int, StoredFace]]:
        """Pair the new faces with those that the path had. An edit may turn or crop it, or be another picture."""
        if not (faces and held):
            return []
        is_edited = before.digest != file.digest
        if is_edited and before.model == file.model:
            new, old = (np.array([np.frombuffer(face.key, "<f4") for face in each]) for each in (faces, held))
            scores = new @ self._recogniser.normalisation.as_person_keys(old).T
            margins = scores - self._recogniser.calibration.threshold(SAME_FACE_RATE)
        else:
            new, old = (np.array([box_of(face.numbers) for face in each]) for each in (faces, held))
            is_same_frame = np.equal.outer([face.frame for face in faces], [face.frame for face in held])
            margins = iou(new, old) * is_same_frame - (SAME_BOX_AFTER_A_CHANGE if is_edited else SAME_BOX)
        return [(row, held[column]) for row, column in best_pairs(margins)]

    def _with_shots(self, faces: list[StoredFace], file: StoredFile, before: StoredFile | None) -> list[StoredFace]:
        same_content = self._store.shots.sightings(file.digest)
        same_path = self._store.shots.sightings(before.digest) if before else []
        units = defaultdict[int, list[int]](list)  # a photo's face, or a track's views
        for row, face in enumerate(faces):
            units[face.track or -1 - row].append(row)
        result = faces.copy()
        for rows in units.values():
            likely = sorted(each for row in rows for each in self._likely_shots(faces[row], same_content, same_path))
            shots = [shot for _, shot in likely]
            inherited = [faces[row].shot for row in rows if faces[row].shot]
            # Two copies of a photo may have been decided on differently, and each then keeps its own.
            shot = next((each for each in inherited if each in shots), None) or next(iter(shots or inherited), None)
            for row in rows:
                result[row] = faces[row]._replace(shot=shot)
        return result

    def _likely_shots(
        self, face: StoredFace, same_content: Sequence[Sighting], same_path: Sequence[Sighting]
    ) -> Iterable[tuple[float, int]]:
        """Yield each shot that a face may be, after a distance by which the likeliest sorts first."""
        assert face.picture_hash
        for seen in same_content:
            if seen.frame == face.frame and iou(box_of(seen.box)[None], box_of(face.numbers)[None]).item() >= SAME_BOX:
                yield 0, seen.shot
            elif face.track and seen.track == face.track:  # another model picks other views
                yield 1, seen.shot
        for seen in same_path:
            if seen.picture_hash:
                distance = distances(face.picture_hash, seen.picture_hash).item()
                if distance <= SAME_PICTURE_IN_PLACE:
                    yield distance, seen.shot
        shots, hashes = self._hashes
        to_all = distances(face.picture_hash, hashes)
        for row in np.flatnonzero(to_all <= SAME_PICTURE):
            yield to_all[row], shots[row]

    @cached_property
    def _hashes(self) -> tuple[list[int], bytes]:
        held = [(shot, hashed) for shot, hashed in self._store.shots.hashes() if len(hashed) == HASH_BYTES]
        return [shot for shot, _ in held], b"".join(hashed for _, hashed in held)
