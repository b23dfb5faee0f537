"""photo -> faces: the detector proposes, and the landmark network confirms and measures."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace

from enface.faces.detector import Detection, Detector
from enface.faces.face import Face
from enface.faces.framing import square_around
from enface.faces.landmarks import LandmarkReader
from enface.imaging.reading import Photo
from enface.imaging.warps import Square
from enface.models.shipped import TRAINED

# Of `Landmarks.evidence`, which is about 9 for a clear face, and below −5 for most things that fool the detector.
HOPELESS, ACCEPTED, SURE = -9.0, 2.0, 6.5
# Hair can hide every point of a profile. The network is then sure that it is a face, and rightly unsure of the points.
VEILED_YAW, VEILED_LOGIT, VEILED_MM = 75.0, 6.0, 8.0
# Detectors draw their boxes tightly or loosely, so a box is tried at several of these sizes, upright first.
FRAMES_PER_BOX, BOX_ANGLES = (1.3, 1.9, 0.85), (0.0, 90.0, -90.0, 180.0)

Box = tuple[float, float, float, float]


class FaceFinder:
    """Owns the detectors and the landmark network. Threads may share one."""

    def __init__(self, device: str = "cpu") -> None:
        self.detector = Detector()
        self.read_landmarks = LandmarkReader(TRAINED / "landmarks.onnx", device)

    def find(self, photo: Photo) -> list[Face]:
        """Return the faces, largest first.

        Until an upright face is certain, it goes on to look for small faces, and for a photo that lies on its side.
        """
        best: list[Face] = []
        for angle, thorough in ((0.0, False), (0.0, True), (90.0, False), (-90.0, False), (180.0, False)):
            faces = self.confirm(photo, self.detector(photo.pixels, angle, thorough))
            if _evidence(faces) > _evidence(best) + (1 if angle and best else 0):
                best = faces
                # One face that was caught lying down says which way the others lie.
                lying = 90.0 * round(max(faces, key=lambda face: face.landmarks.evidence).pose.roll / 90)
                if (lying - angle) % 360:
                    sure = [face for face in faces if face.landmarks.evidence > SURE]
                    best = self.confirm(photo, self.detector(photo.pixels, lying), sure) or faces
            if _evidence(best) > SURE:
                break
        return sorted(best, key=lambda face: -face.area)

    def find_in_boxes(self, photo: Photo, boxes: Sequence[Box]) -> list[Face]:
        """Return the face in each box that holds one, in the order of the boxes. No detector runs."""
        return [face for box in boxes if (face := self._face_in(photo, box))]

    def confirm(self, photo: Photo, detections: Iterable[Detection], known: Iterable[Face] = ()) -> list[Face]:
        """Return the known faces, and those among the detections that are real and new."""
        faces = list(known)
        for detection in detections:
            if any(_within(detection.square, face.frame) for face in faces):
                continue
            face = self.measure(photo, detection.square)
            if face is None or not is_accepted(face, min(detection.logit, 0)):
                continue
            parts = [other for other in faces if _within(other.frame, face.frame)]
            is_new = not any(_within(face.frame, other.frame) for other in faces)
            if is_new and face.landmarks.evidence > _evidence(parts) - 2:
                faces = [*(other for other in faces if other not in parts), face]
        return faces

    def measure(self, photo: Photo, square: Square) -> Face | None:
        """Read the landmarks, reframing until the frame fits. Every other reading is mirrored, and two are averaged."""
        previous = self.read_landmarks(photo.pixels, square)
        for attempt in range(3):
            if previous.evidence < HOPELESS:
                return None
            refit = square_around(previous.photo_from_head)
            current = self.read_landmarks(photo.pixels, refit, mirrored=attempt % 2 == 0)
            if well_framed(square, refit):
                current = previous.averaged(current)
                break
            previous, square = current, refit
        return Face.of(photo, current)

    def remeasured(self, face: Face) -> Face:
        """Return the face with this network's landmarks. It keeps its own if they can't be read."""
        found = self.measure(Photo(face.pixels), face.frame)
        usable = found is not None and is_accepted(found) and same_place(found.frame, face.frame)
        landmarks = found.landmarks if found and usable else replace(face.landmarks, model=self.read_landmarks.model)
        return replace(face, landmarks=landmarks)

    def _face_in(self, photo: Photo, box: Box) -> Face | None:
        x0, y0, x1, y1 = box
        found: list[Face] = []
        for angle in BOX_ANGLES:
            for share in FRAMES_PER_BOX:
                face = self.measure(photo, Square((x0 + x1) / 2, (y0 + y1) / 2, share * max(x1 - x0, y1 - y0), angle))
                if face is None or not is_accepted(face):
                    continue
                left, top, right, bottom = face.box
                if left <= (x0 + x1) / 2 <= right and top <= (y0 + y1) / 2 <= bottom:  # not a neighbour's
                    found.append(face)
                    if face.landmarks.evidence > SURE:
                        return face
        return max(found, key=lambda face: face.landmarks.evidence, default=None)


def _evidence(faces: Iterable[Face]) -> float:
    return max((face.landmarks.evidence for face in faces), default=-math.inf)


def is_accepted(face: Face, detector_doubt: float = 0.0) -> bool:
    found = face.landmarks
    return found.evidence + detector_doubt >= ACCEPTED or (
        found.face_logit > VEILED_LOGIT and found.uncertainty_mm < VEILED_MM and abs(face.pose.yaw) > VEILED_YAW
    )


def well_framed(used: Square, ideal: Square) -> bool:
    """Return whether a frame is within the jitter that the network was trained on most."""
    off_centre = math.hypot(used.x - ideal.x, used.y - ideal.y) / ideal.side
    turned = abs((used.angle - ideal.angle + 180) % 360 - 180)
    return off_centre < 0.1 and abs(math.log(used.side / ideal.side)) < 0.18 and turned < 16


def same_place(first: Square, second: Square) -> bool:
    return _within(first, second) and _within(second, first)


def _within(part: Square, whole: Square) -> bool:
    """Return whether `part` is the same face again, or an eye or a mouth of it that was taken for a face."""
    return math.hypot(part.x - whole.x, part.y - whole.y) < 0.35 * whole.side and part.side < 1.7 * whole.side
