"""photo -> faces: the detector proposes, and the landmark network confirms and measures."""

import math
from collections.abc import Iterable, Sequence

from enface.arrays import Pixels
from enface.errors import BadArgumentError, NoFaceError, SeveralFacesError
from enface.faces.detector import Detection, detect
from enface.faces.face import Face, Shot
from enface.faces.framing import square_around
from enface.faces.landmarks import landmark_reader
from enface.imaging.reading import PhotoLike, read_photo
from enface.imaging.warps import Square

# Of `Landmarks.evidence`, which is about 9 for a clear face, and below −5 for most things that fool the detector.
HOPELESS, ACCEPTED, SURE = -9.0, 2.0, 6.5
# Hair can hide every point of a profile. The network is then sure that it is a face, and rightly unsure of the points.
VEILED_YAW, VEILED_LOGIT, VEILED_MM = 75.0, 6.0, 8.0
COMPARABLE_SIZE = 0.6  # a face this wide beside the largest may be the photo's subject too


def find_faces(photo: PhotoLike) -> list[Face]:
    """Every face in a photo, the largest first."""
    return faces_in(read_photo(photo).pixels)


def find_shots(photo: PhotoLike) -> list[Shot]:
    read = read_photo(photo)
    return [Shot(read.pixels, face, read.focal) for face in faces_in(read.pixels)]


def subject_of(photo: PhotoLike | Shot, face: int | None = None) -> Shot:
    """The face that a photo is of. `face` picks one, counting from 1 for the largest."""
    return photo if isinstance(photo, Shot) else chosen(find_shots(photo), face)


def chosen(shots: Sequence[Shot], face: int | None) -> Shot:
    if face is not None and face < 1:
        raise BadArgumentError("faces are counted from 1, the largest first")
    if not shots:
        raise NoFaceError("no face was found")
    shot = _picked(shots, face)
    if shot.face.landmarks.evidence < ACCEPTED:
        raise NoFaceError("a head was found, but too little of its face shows")
    return shot


def _picked(shots: Sequence[Shot], face: int | None) -> Shot:
    if face is not None:
        if face > len(shots):
            raise NoFaceError(f"face {face} was asked for, and the photo has {len(shots)}")
        return shots[face - 1]
    comparable = sum(shot.face.pixels_per_mm >= COMPARABLE_SIZE * shots[0].face.pixels_per_mm for shot in shots)
    if comparable > 1:
        raise SeveralFacesError(f"{comparable} faces of similar size; crop the photo, or pick one with --face N")
    return shots[0]


def faces_in(pixels: Pixels) -> list[Face]:
    """With no sure upright face, the faces may be small, or the photo may lie on its side or its head."""
    best: list[Face] = []
    for angle, thorough in ((0.0, False), (0.0, True), (90.0, False), (-90.0, False), (180.0, False)):
        faces = confirmed(pixels, detect(pixels, angle, thorough))
        if _evidence(faces) > _evidence(best) + (1 if angle and best else 0):
            best = faces
            # One face that was caught lying down says which way the others lie.
            lying = 90.0 * round(max(faces, key=lambda face: face.landmarks.evidence).pose.roll / 90)
            if (lying - angle) % 360:
                sure = [face for face in faces if face.landmarks.evidence > SURE]
                best = confirmed(pixels, detect(pixels, lying), sure) or faces
        if _evidence(best) > SURE:
            break
    return sorted(best, key=lambda face: -face.area)


def _evidence(faces: Iterable[Face]) -> float:
    return max((face.landmarks.evidence for face in faces), default=-math.inf)


def confirmed(pixels: Pixels, detections: Iterable[Detection], known: Iterable[Face] = ()) -> list[Face]:
    """The known faces, and those among the detections that are real and new."""
    faces = list(known)
    for detection in detections:
        if any(_within(detection.square, face.frame) for face in faces):
            continue
        face = measure(pixels, detection.square)
        if face is None or not is_accepted(face, min(detection.logit, 0)):
            continue
        parts = [other for other in faces if _within(other.frame, face.frame)]
        is_new = not any(_within(face.frame, other.frame) for other in faces)
        if is_new and face.landmarks.evidence > _evidence(parts) - 2:
            faces = [*(other for other in faces if other not in parts), face]
    return faces


def is_accepted(face: Face, detector_doubt: float = 0.0) -> bool:
    found = face.landmarks
    return found.evidence + detector_doubt >= ACCEPTED or (
        found.face_logit > VEILED_LOGIT and found.uncertainty_mm < VEILED_MM and abs(face.pose.yaw) > VEILED_YAW
    )


def measure(pixels: Pixels, square: Square) -> Face | None:
    """Read the landmarks, reframing until the frame fits. Every other reading is mirrored, and two are averaged."""
    read = landmark_reader()
    previous = read(pixels, square)
    for attempt in range(3):
        if previous.evidence < HOPELESS:
            return None
        refit = square_around(previous.photo_from_head)
        current = read(pixels, refit, mirrored=attempt % 2 == 0)
        if well_framed(square, refit):
            current = previous.averaged(current)
            break
        previous, square = current, refit
    return Face(current, (pixels.shape[1], pixels.shape[0]))


def well_framed(used: Square, ideal: Square) -> bool:
    """Within the jitter that the network was trained on most."""
    off_centre = math.hypot(used.x - ideal.x, used.y - ideal.y) / ideal.side
    turned = abs((used.angle - ideal.angle + 180) % 360 - 180)
    return off_centre < 0.1 and abs(math.log(used.side / ideal.side)) < 0.18 and turned < 16


def same_place(first: Square, second: Square) -> bool:
    return _within(first, second) and _within(second, first)


def _within(part: Square, whole: Square) -> bool:
    """The same face again, or an eye or a mouth of it that was taken for a face."""
    return math.hypot(part.x - whole.x, part.y - whole.y) < 0.35 * whole.side and part.side < 1.7 * whole.side
