"""The photos that the network learns from, cut and compressed to be passed between processes."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from enface import Engine
from enface.evaluation.datasets import Sample, by_person, fairface, london, pointing
from enface.faces.face import Face
from enface.faces.framing import PATCH_MM
from enface.faces.occlusion import occlusion_of
from enface.imaging.warps import Square, cut_patch, inverted, transformed
from enface.support.arrays import Pixels

STUDIO_SIZE, STUDIO_MM = 416, 330.0
EVERYDAY_PHOTOS, EVERYDAY_DEGREES = 1500, 22.0
LEFT_OUT_EVERY = 12  # of London's training people, for validation and for the tests


@dataclass(frozen=True)
class PackedPhoto:
    jpeg: bytes
    frame: Square

    def scene(self) -> tuple[Pixels, Square]:
        return np.asarray(cv2.imdecode(np.frombuffer(self.jpeg, np.uint8), cv2.IMREAD_COLOR_RGB)), self.frame


@dataclass(frozen=True)
class Photos:
    sittings: list[list[PackedPhoto]]  # each has one person with one expression, from the front and then the sides
    everyday: list[PackedPhoto]  # frontal photos of strangers


def packed_photos(data: Path, jobs: int) -> Photos:
    """Return the studios' sittings, and FairFace's uncovered frontal faces, the sharpest first."""
    engine = Engine(jobs=jobs)

    def found(samples: list[Sample]) -> list[tuple[Sample, Face]]:
        faces = engine.in_threads(lambda each: engine.faces_in(each.path), samples, "Finding faces")
        return [(sample, each[0]) for sample, each in zip(samples, faces, strict=True) if each]

    frontal = [
        (sample, face)
        for sample, face in found([each for each in fairface(data) if each.training])
        if face.pose.turn < EVERYDAY_DEGREES and max(occlusion_of(face)) < 0.3
    ]
    frontal.sort(key=lambda each: -_sharpness(each[1]))
    everyday = [PackedPhoto(sample.path.read_bytes(), face.frame) for sample, face in frontal[:EVERYDAY_PHOTOS]]
    sittings = [[_cut(face) for _, face in found(each)] for each in _sittings(data)]
    return Photos(sittings, everyday)


def _sittings(data: Path) -> list[list[Sample]]:
    sittings = []
    for index, photos in enumerate(by_person(each for each in london(data) if each.training).values()):
        for expression in ("neutral", "smiling") if index % LEFT_OUT_EVERY else ():
            sitting = [each for each in photos if each.view.startswith(expression)]
            sittings.append(sorted(sitting, key=lambda each: "front" not in each.view))
    for photos in by_person(each for each in pointing(data) if each.training).values():
        for series in (1, 2):
            level = [each for each in photos if each.series == series and each.tilt == 0]
            sitting = [each for each in level if abs(each.pan) in (0, 30, 45, 60, 75, 90)]
            sittings.append(sorted(sitting, key=lambda each: abs(each.pan)))
    return sittings


def _sharpness(face: Face) -> float:
    frame = face.frame
    middle = Square(frame.x, frame.y, frame.side / 2, frame.angle)
    patch = cut_patch(face.pixels, middle.photo_from_patch(96), (96, 96))
    grey = np.log(cv2.cvtColor(patch, cv2.COLOR_RGB2GRAY) + np.float32(20))
    fine, finer = (cv2.GaussianBlur(grey, (0, 0), sigma) for sigma in (1.6, 0.8))
    return float(np.std(finer - fine) / np.std(fine) ** 0.5 / face.landmarks.uncertainty_mm)


def _cut(face: Face) -> PackedPhoto:
    frame = face.frame
    photo_from_patch = Square(frame.x, frame.y, frame.side * STUDIO_MM / PATCH_MM).photo_from_patch(STUDIO_SIZE)
    patch = cut_patch(face.pixels, photo_from_patch, (STUDIO_SIZE, STUDIO_SIZE))
    x, y = transformed(inverted(photo_from_patch), np.array([frame.x, frame.y])).tolist()
    jpeg = cv2.imencode(".jpg", patch[:, :, ::-1], [cv2.IMWRITE_JPEG_QUALITY, 88])[1].tobytes()
    return PackedPhoto(jpeg, Square(x, y, STUDIO_SIZE * PATCH_MM / STUDIO_MM, frame.angle))
