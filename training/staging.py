"""Putting a bare head in a picture: light, hair, shoulders, glasses and a hat."""

import cv2
import numpy as np

from enface.geometry.camera import View
from enface.geometry.pose import Pose
from enface.head.rendering import Light, TexturedMesh, over
from enface.support.arrays import Floats, Pixels, unit

ANGLES = np.linspace(0, 2 * np.pi, 24, endpoint=False)


def staged(mesh: TexturedMesh, dressed: bool, view: View, size: int, random: np.random.Generator) -> Pixels:
    """A square RGBA picture in any light. `dressed` heads come with their own hair and shoulders."""
    lamp = random.uniform(0, 1.1) * random.uniform(0.85, 1.15, 3)
    light = Light(unit(random.normal([0, -0.4, -0.6], 0.7)), lamp, random.uniform(0.85, 1.1) - 0.6 * lamp.mean())
    picture = mesh.render(view, (size, size), light, oversample=1)
    return picture if dressed else with_body(picture, view, random)


def add_hat(picture: Pixels, view: View, random: np.random.Generator) -> None:
    brim = np.column_stack([95 * np.cos(ANGLES), 0 * ANGLES - random.uniform(65, 100), 70 + 125 * np.sin(ANGLES)])
    _fill_hull(picture, view, np.vstack([brim, brim * [0.7, 0, 0.7] + [0, -165, 25]]), _any_colour(random))


def add_glasses(picture: Pixels, points: Floats, view: View, random: np.random.Generator) -> None:
    colour = [*(np.array(_any_colour(random)[:3]) * random.uniform(0, 0.8)).astype(int).tolist(), 255]
    half_width, half_height, squareness = (random.uniform(23, 29), random.uniform(13, 23), random.uniform(0.5, 1))
    shade = random.uniform(0.05, 0.5) if random.random() < 0.3 else random.uniform(0.85, 1.15)
    circle = np.column_stack([np.cos(ANGLES), np.sin(ANGLES)])
    outline = np.sign(circle) * np.abs(circle) ** squareness * [half_width, half_height]
    bridge, lines = points[27] - [0, 0, 3], []
    for side in (-1, 1):
        x, y = (outline + np.array([half_width + 8, 5])).T
        rim = bridge + np.column_stack([side * x, y, x**2 / 400])
        lines += [np.vstack([rim, rim[:1]]), np.vstack([rim[13], bridge])]
        if side * view.eye[0] > 0:
            hinge = np.array([side * 72, bridge[1] - 3, bridge[2] + 14])
            lines.append(np.vstack([rim[23], hinge, [side * 79, bridge[1] + 2, 95]]))
        if side * view.pose.yaw > -50:
            lens = np.zeros(picture.shape[:2], np.uint8)
            cv2.fillConvexPoly(lens, view.project(rim)[:, :2].astype(np.int32), 1)
            picture[lens > 0, :3] = np.clip(picture[lens > 0, :3] * shade, 0, picture[lens > 0, 3:])
    drawn = [(16 * view.project(line)[:, :2]).astype(np.int32) for line in lines]
    cv2.polylines(picture, drawn, False, colour, int(random.integers(1, 4)), cv2.LINE_AA, 4)


def _any_colour(random: np.random.Generator) -> list[int]:
    return [*np.clip(random.uniform(0, 230) + random.normal(0, 35, 3), 0, 255).astype(int).tolist(), 255]


def _fill_hull(picture: Pixels, view: View, points: Floats, colour: list[int]) -> None:
    cv2.fillConvexPoly(picture, cv2.convexHull(view.project(points)[:, :2].astype(np.int32)), colour)


def with_body(picture: Pixels, view: View, random: np.random.Generator) -> Pixels:
    """Hair and shoulders behind the bare head, so that the network doesn't count on a clean silhouette."""
    behind = np.zeros_like(picture)
    ball = unit(random.normal(size=(120, 3)))
    if random.random() < 0.6:
        x, y = np.clip(view.project(np.array([[0.0, -125.0, 70.0]]))[0, :2], 0, len(picture) - 1).astype(int)
        length = random.uniform(0, 70)
        hair = ball * [random.uniform(80, 110), 95 + length, 100] + [0, length - 62, 105]
        _fill_hull(behind, view, hair, [*picture[y, x, :3].tolist(), 255])
        strands = cv2.resize(random.uniform(0.6, 1.4, (8, 90)).astype(np.float32), picture.shape[:2])
        behind[:, :, :3] = np.clip(behind[:, :, :3] * strands[:, :, None], 0, 255)
    shoulders = (ball * [210, 100, 100]) @ Pose(random.normal(0, 35)).rotation + [0, random.uniform(165, 195), 110]
    _fill_hull(behind, view, shoulders, _any_colour(random))
    return np.dstack([over(picture, behind[:, :, :3]), np.maximum(picture[:, :, 3], behind[:, :, 3])])
