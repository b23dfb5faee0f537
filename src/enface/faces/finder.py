"""photo -> faces: the detector proposes, and the landmark network confirms and measures."""

import math
from collections.abc import Iterable, Sequence

from enface.arrays import Pixels
from enface.errors import BadArgumentError, NoFaceError, SeveralFacesError
from enface.faces.detector import Detection, detect
from enface.faces.face import Face, Shot
from enface.faces.framing import square_around
from enface.faces.landmarks import Landmarks, landmark_reader
from enface.imaging.reading import PhotoLike, read_photo
from enface.imaging.warps import Square

MIN_FACE_LOGIT = 0.0
HOPELESS_LOGIT = -6.0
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
    if face is not None:
        if face > len(shots):
            raise NoFaceError(f"face {face} was asked for, and the photo has {len(shots)}")
        return shots[face - 1]
    comparable = sum(shot.face.pixels_per_mm >= COMPARABLE_SIZE * shots[0].face.pixels_per_mm for shot in shots)
    if comparable > 1:
        raise SeveralFacesError(f"{comparable} faces of similar size; crop the photo, or pick one with --face N")
    return shots[0]


def faces_in(pixels: Pixels) -> list[Face]:
    """A photo with no upright face may lie on its side or its head, so the other ways are tried in turn."""
    for angle in (0.0, 90.0, -90.0, 180.0):
        if faces := confirmed(pixels, detect(pixels, angle)):
            # One face that was caught lying down says which way the others lie.
            if (lying := 90.0 * round(faces[0].pose.roll / 90)) % 360 != angle % 360:
                faces = confirmed(pixels, detect(pixels, lying), faces)
            return sorted(faces, key=lambda face: -face.pixels_per_mm)
    return []


def confirmed(pixels: Pixels, detections: Iterable[Detection], known: Iterable[Face] = ()) -> list[Face]:
    """The known faces, and those among the detections that are real and new."""
    faces = list(known)
    squares = [square_around(face.landmarks.photo_from_head) for face in faces]
    for detection in detections:
        if any(same_place(detection.square, square) for square in squares):
            continue
        if (face := measure(pixels, detection.square)) is None:
            continue
        found = square_around(face.landmarks.photo_from_head)
        if not any(same_place(found, square) for square in squares):
            faces.append(face)
            squares.append(found)
    return faces


def measure(pixels: Pixels, square: Square) -> Face | None:
    """Read the landmarks, reframing until the frame fits. Mirrored readings alternate, and the last two are averaged."""
    read = landmark_reader()
    previous = read(pixels, square)
    for attempt in range(3):
        if previous.face_logit < HOPELESS_LOGIT:
            return None
        refit = square_around(previous.photo_from_head)
        current = read(pixels, refit, mirrored=attempt % 2 == 0)
        if well_framed(square, refit):
            current = Landmarks.mean([previous, current])
            break
        previous, square = current, refit
    return Face(current, (pixels.shape[1], pixels.shape[0])) if current.face_logit > MIN_FACE_LOGIT else None


def well_framed(used: Square, ideal: Square) -> bool:
    """Within the jitter that the network was trained on most."""
    off_centre = math.hypot(used.x - ideal.x, used.y - ideal.y) / ideal.side
    turned = abs((used.angle - ideal.angle + 180) % 360 - 180)
    return off_centre < 0.1 and abs(math.log(used.side / ideal.side)) < 0.18 and turned < 16


def same_place(first: Square, second: Square) -> bool:
    return math.hypot(first.x - second.x, first.y - second.y) < 0.3 * max(first.side, second.side) and (
        0.4 < first.side / second.side < 2.5
    )
