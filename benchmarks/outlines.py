"""How well a head follows a London photo that it wasn't fitted to: the line of the profile, and the hair's outline."""

import cv2
import numpy as np
from scipy.spatial import KDTree

from enface.faces.face import Face
from enface.geometry.alignment import Similarity
from enface.geometry.camera import View
from enface.geometry.pose import Pose
from enface.geometry.raster import rasterise
from enface.head.reconstruction import view_of
from enface.models.generic_head import generic_head
from enface.support.arrays import Floats, Mask, unit

BROW_TO_CHIN_MM = 125.0
YAW_OFFSETS = range(-15, 16, 3)  # from the photo's own
DRAWN_PIXELS_PER_MM = 4.0
DRAWN_SIZE = (400, 720)
BACKDROP_TOLERANCE = 22  # grey levels


def profile_line(face: Face) -> Floats:
    """Return the outline (N, 2) in mm from brow to chin, of a face that looks to the right before a plain backdrop."""
    brow = face.points[17:27, 1].mean()
    chin = face.points[8, 1]
    mm = (chin - brow) / BROW_TO_CHIN_MM
    rows = np.arange(round(brow), round(chin - 6 * mm))
    start = min(round(face.points[:, 0].max() + 20 * mm), face.pixels.shape[1] - 1)
    inward = face.pixels[rows, start::-1].astype(np.float64)
    contrast = np.abs(inward - np.median(inward[:, :8], axis=1, keepdims=True)).max(axis=2)
    columns = []
    for row in contrast:
        first = int(np.argmax(row > BACKDROP_TOLERANCE))
        edge = row[max(first - 2, 0) : first + 3]
        columns.append(
            start - (max(first - 2, 0) + np.interp(edge.max() / 2, np.maximum.accumulate(edge), range(len(edge))))
        )
    return np.column_stack([columns, rows]) / mm


def profile_distance(vertices: Floats, line: Floats, pose: Pose) -> float:
    """Return the mean mm from a photo's line to a head's, by the best similarity and yaw."""
    return min(_distance(line, _drawn_line(vertices, Pose(pose.yaw + offset))) for offset in YAW_OFFSETS)


def _drawn_line(vertices: Floats, pose: Pose) -> Floats:
    view = View.framing(pose, np.zeros(3), DRAWN_SIZE, DRAWN_PIXELS_PER_MM, 1500.0)
    covered = rasterise(view.project(vertices), generic_head().triangles, DRAWN_SIZE).covered
    outline = max(cv2.findContours(covered.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0], key=len)[:, 0]
    inner = outline[((outline > 0) & (outline < np.array(DRAWN_SIZE) - 1)).all(axis=1)]
    return cv2.blur(inner.astype(np.float64), (1, 5)) / DRAWN_PIXELS_PER_MM


def _distance(line: Floats, drawn: Floats) -> float:
    """Return the mean distance in the line's own mm, after iterative closest points from the tips of the noses."""
    tree = KDTree(drawn)
    normals = unit(np.gradient(drawn, axis=0)[:, ::-1] * [1, -1])
    moved = line - line[line[:, 0].argmax()] + drawn[drawn[:, 0].argmax()]
    for _ in range(12):
        nearest = tree.query(moved)[1]
        normal = normals[nearest]
        centred = moved - moved.mean(axis=0)
        gaps = ((drawn[nearest] - moved) * normal).sum(axis=1)
        turned = centred[:, ::-1] * [-1, 1]
        rows = np.column_stack([normal, (turned * normal).sum(axis=1), (centred * normal).sum(axis=1) + gaps])
        trust = 1 / np.sqrt(1 + np.abs(gaps))
        step = np.linalg.lstsq(rows * trust[:, None], gaps * trust)[0]
        moved = moved + step[:2] + step[2] * turned + step[3] * centred
    return float(tree.query(moved)[0].mean() / Similarity.fit(line, moved).scale)


def outline_overlap(vertices: Floats, face: Face) -> float:
    """Return the intersection over union of a head and the person in a photo with a plain backdrop, above the brows."""
    drawn = rasterise(view_of(face, vertices).project(vertices), generic_head().triangles, face.pixels.shape[1::-1])
    brows = round(face.points[17:27, 1].mean())
    ours = drawn.covered[:brows]
    true = _person(face)[:brows]
    return float((ours & true).sum() / (ours | true).sum())


def _person(face: Face) -> Mask:
    """Return all that a flood from the photo's corner doesn't reach. It owes nothing to the product's segmentation."""
    height, width = face.pixels.shape[:2]
    flooded = np.zeros((height + 2, width + 2), np.uint8)
    steps = (2, 2, 2)
    cv2.floodFill(
        cv2.GaussianBlur(face.pixels, (0, 0), 1), flooded, (4, 4), 0, steps, steps, cv2.FLOODFILL_MASK_ONLY | 4
    )
    return cv2.morphologyEx(1 - flooded[1:-1, 1:-1], cv2.MORPH_OPEN, np.ones((7, 7), np.uint8)) > 0
