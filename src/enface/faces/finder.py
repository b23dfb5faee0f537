"""photo -> faces: the detector proposes, and the landmark network confirms and measures."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from statistics import fmean

from enface.arrays import Pixels
from enface.faces.blazeface import Detection
from enface.faces.detector import SMALL_FRAME, Detector
from enface.faces.face import Face
from enface.faces.framing import square_around
from enface.faces.landmarks import ACCEPTED, HOPELESS, SURE, LandmarkReader, Landmarks
from enface.imaging.reading import LargeJpeg, Photo
from enface.imaging.warps import Square
from enface.models.shipped import TRAINED

TURNS = (90.0, -90.0, 180.0)
UPRIGHT_ROLL = 60.0
# Hair can hide every point of a profile. The network is then sure that it is a face, and rightly unsure of the points.
HAIR_YAW, HAIR_PITCH, HAIR_LOGIT, HAIR_MM = 75.0, 45.0, 6.0, 8.0
# An animal can pass for a face in the frame that suits it best. A person does so in these too: zoom, turn, mirrored.
OTHER_FRAMES = ((0.85, 12.0, False), (1.15, -12.0, False), (0.85, -12.0, True), (1.15, 12.0, True))
STEADY_LOGIT, STEADY_LOGIT_LYING = 6.1, 7.0
# Other detectors draw their boxes tightly or loosely, so a box is tried at several of these sizes.
FRAMES_PER_BOX = (1.3, 1.9, 0.85)
# A face in a large JPEG's half is worth decoding the whole for at this face score, unless it has this detail already.
PROMISING, ENOUGH_PIXELS_PER_MM = 2.0, 1.0

Box = tuple[float, float, float, float]


class FaceFinder:
    """Owns the detectors and the landmark network. Threads may share one."""

    def __init__(self, device: str = "cpu") -> None:
        self.detector = Detector()
        self.read_landmarks = LandmarkReader(TRAINED / "landmarks.onnx", device)

    def find(self, photo: Photo) -> list[Face]:
        """Return the faces, largest first.

        Until one face is certain, it goes on to look for small faces, and for a photo that lies on its side.
        """
        latest = upright = self.detector(photo)
        faces = self.confirm(photo, upright.detections)
        if _best_score(faces) <= SURE:
            latest = self.detector.thorough(photo, upright.step)
            faces = self.confirm(photo, latest.detections, faces)
        for turn in TURNS:
            if _best_score(faces) > SURE:
                break
            turned = self.confirm(photo, self.detector.turned(photo, turn, upright.hints))
            faces = turned if _best_score(turned) > _best_score(faces) + 1 else faces
        if angle := _way_up(faces):
            # One face that was caught lying down says which way the others lie.
            latest, sure = self.detector(photo, angle), [face for face in faces if face.landmarks.face_score > SURE]
            faces = self.confirm(photo, latest.detections, sure) or faces
        faces = self._with_neighbours(photo, faces, latest.step, angle)
        return sorted(faces, key=lambda face: -face.area) if len(faces) > 1 else faces

    def find_in_boxes(self, photo: Photo, boxes: Sequence[Box]) -> list[Face]:
        """Return the face in each box that holds one, in the order of the boxes. No detector runs."""
        return [face for box in boxes if (face := self._face_in(photo, box))]

    def confirm(self, photo: Photo, detections: Iterable[Detection], known: Iterable[Face] = ()) -> list[Face]:
        """Return the known faces, and those among the detections that are real and new."""
        faces = list(known)
        for detection in detections:
            if any(_within(detection.square, face.photo_frame) for face in faces):
                continue
            face = self.measure(photo, detection.square)
            if face is None or not is_accepted(face, min(detection.logit, 0)):
                continue
            parts = [other for other in faces if _within(other.photo_frame, face.photo_frame)]
            is_new = not any(_within(face.photo_frame, other.photo_frame) for other in faces)
            if is_new and face.landmarks.face_score > _best_score(parts) - 2 and self._is_human(face):
                faces = [*(other for other in faces if other not in parts), face]
        return faces

    def measure(self, photo: Photo, square: Square) -> Face | None:
        """Return what the landmark network makes of a square, unless that is hopeless."""
        if isinstance(photo, LargeJpeg):
            halved = Square((square.x - 0.5) / 2, (square.y - 0.5) / 2, square.side / 2, square.angle)
            if (rough := self._landmarks_in(photo.halved.pixels, halved)) is None:
                return None
            face = Face.in_half_of(photo, rough)
            if face.pixels_per_mm >= ENOUGH_PIXELS_PER_MM or (
                rough.face_score < PROMISING and not _is_behind_hair(face)
            ):
                return face
            square = face.photo_frame
        found = self._landmarks_in(photo.pixels, square)
        return Face.of(photo, found) if found else None

    def remeasured(self, face: Face) -> Face:
        """Return the face with this network's landmarks. It keeps its own if they can't be read."""
        found = self.measure(Photo(face.pixels), face.frame)
        usable = found is not None and is_accepted(found) and same_place(found.frame, face.frame)
        landmarks = found.landmarks if found and usable else replace(face.landmarks, model=self.read_landmarks.model)
        return replace(face, landmarks=landmarks)

    def _with_neighbours(self, photo: Photo, faces: list[Face], step: float, angle: float) -> list[Face]:
        """Add the faces of finer levels, around those that are small at a level or that the level before it missed."""
        missed: list[Face] = []
        while True:
            around = [
                face.photo_frame for face in faces if face in missed or face.photo_frame.side < SMALL_FRAME * step
            ]
            if (closer := self.detector.closer(photo, step, angle, around)) is None:
                return faces
            found = self.confirm(photo, closer.detections, faces)
            faces, missed, step = found, [face for face in found if face not in faces], closer.step

    def _landmarks_in(self, pixels: Pixels, square: Square) -> Landmarks | None:
        """Read the landmarks, reframing until the frame fits. Every other reading is mirrored, and two are averaged."""
        previous = self.read_landmarks(pixels, square)
        for attempt in range(3):
            if previous.face_score < HOPELESS:
                return None
            refit = square_around(previous.photo_from_head)
            current = self.read_landmarks(pixels, refit, mirrored=attempt % 2 == 0)
            if well_framed(square, refit):
                return previous.averaged(current)
            previous, square = current, refit
        return current

    def _is_human(self, face: Face) -> bool:
        """Return whether a face is certain, or else stays a face when it is framed in other ways."""
        if face.landmarks.face_score > SURE or _is_behind_hair(face):
            return True
        frame = face.frame
        logit = fmean(
            self.read_landmarks(
                face.pixels, Square(frame.x, frame.y, zoom * frame.side, frame.angle + turn), mirrored
            ).face_logit
            for zoom, turn, mirrored in OTHER_FRAMES
        )
        return logit > (STEADY_LOGIT if abs(face.pose.roll) < UPRIGHT_ROLL else STEADY_LOGIT_LYING)

    def _face_in(self, photo: Photo, box: Box) -> Face | None:
        x0, y0, x1, y1 = box
        found: list[Face] = []
        for angle in (0.0, *TURNS):
            for share in FRAMES_PER_BOX:
                face = self.measure(photo, Square((x0 + x1) / 2, (y0 + y1) / 2, share * max(x1 - x0, y1 - y0), angle))
                if face is None or not is_accepted(face):
                    continue
                left, top, right, bottom = face.box
                if left <= (x0 + x1) / 2 <= right and top <= (y0 + y1) / 2 <= bottom:  # not a neighbour's
                    found.append(face)
                    if face.landmarks.face_score > SURE:
                        return face
        return max(found, key=lambda face: face.landmarks.face_score, default=None)


def is_accepted(face: Face, penalty: float = 0.0) -> bool:
    """Return whether this is a face. `penalty` is the detector's logit, where that is negative."""
    return face.landmarks.face_score + penalty >= ACCEPTED or _is_behind_hair(face)


def well_framed(used: Square, ideal: Square) -> bool:
    """Return whether a frame is within the jitter that the network was trained on most."""
    off_centre = math.hypot(used.x - ideal.x, used.y - ideal.y) / ideal.side
    turned = abs((used.angle - ideal.angle + 180) % 360 - 180)
    return off_centre < 0.1 and abs(math.log(used.side / ideal.side)) < 0.18 and turned < 16


def same_place(first: Square, second: Square) -> bool:
    return _within(first, second) and _within(second, first)


def _is_behind_hair(face: Face) -> bool:
    """Return whether this is an upright head in profile, whose face hair may hide."""
    is_a_head = face.landmarks.face_logit > HAIR_LOGIT and face.landmarks.uncertainty_mm < HAIR_MM
    if not (is_a_head and abs(face.pose.yaw) > HAIR_YAW):
        return False
    return abs(face.pose.pitch) < HAIR_PITCH and abs(face.pose.roll) < UPRIGHT_ROLL


def _best_score(faces: Iterable[Face]) -> float:
    return max((face.landmarks.face_score for face in faces), default=-math.inf)


def _way_up(faces: Sequence[Face]) -> float:
    """Return how the surest face lies, to the nearest quarter turn."""
    return 90.0 * round(max(faces, key=lambda face: face.landmarks.face_score).frame.angle / 90) if faces else 0.0


def _within(part: Square, whole: Square) -> bool:
    """Return whether `part` is the same face again, or an eye or a mouth of it that was taken for a face."""
    return math.hypot(part.x - whole.x, part.y - whole.y) < 0.35 * whole.side and part.side < 1.7 * whole.side
