"""Clips of VALID's heads that turn, move, look about and blink before a known camera."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import av
import numpy as np

from enface.evaluation.walker_clips import ENCODING
from enface.geometry.camera import Camera, View
from enface.geometry.pose import Pose
from enface.geometry.raster import depth_behind_surface
from enface.head.rendering import over
from enface.head.synthetic import SOFT_LIGHT
from enface.support.arrays import Pixels
from training.features.artists import BlinkingHead

WIDTH = 640
HEIGHT = 480
FOV = 60.0
CAMERA = Camera(WIDTH / 2 / math.tan(math.radians(FOV / 2)), ((WIDTH - 1) / 2, (HEIGHT - 1) / 2))
FRAME_RATE = 30
SECONDS = 6.0
WINDOW = 280  # pixels around the head, which alone are drawn
BLINK_SECONDS = 0.15
BLINKS = 8
GLANCE_SECONDS = 0.5
HIDDEN_MM = 5.0  # behind the nearest surface


@dataclass(frozen=True, eq=False)
class Moment:
    time: float
    view: View
    gaze: Pose
    blink: float


def blink_times(seed: int) -> list[float]:
    """Return the middle of each blink, which falls anywhere between two frames."""
    random = np.random.default_rng([seed, 1])
    return ((np.arange(BLINKS) + random.uniform(0.3, 0.7, BLINKS)) * SECONDS / BLINKS).tolist()


def moments(seed: int) -> Iterator[Moment]:
    """Yield the truth of each frame. The head turns to 80° on both sides, at about a metre."""
    random = np.random.default_rng(seed)
    phases = random.uniform(0, 2 * np.pi, 5)
    glances = random.uniform([-25, -15], [25, 15], (round(SECONDS / GLANCE_SECONDS), 2))
    blinks = np.array(blink_times(seed))
    for time in np.arange(round(SECONDS * FRAME_RATE)) / FRAME_RATE:
        cycle = 2 * np.pi * time / SECONDS
        pitch, roll, x, y, z = [15, 8, 120, 50, 100] * np.sin(np.array([2, 1.5, 1, 1.5, 0.7]) * cycle + phases)
        view = View(CAMERA, Pose(80 * np.sin(cycle), pitch, roll).rotation, np.array([x, y, 1000 + z]))
        phase = min(np.abs(time - blinks).min() / BLINK_SECONDS, 0.5)
        yield Moment(time, view, Pose(*glances[int(time / GLANCE_SECONDS)]), math.cos(math.pi * phase))


def picture_of(head: BlinkingHead, moment: Moment) -> Pixels:
    mesh, _ = head.posed(moment.gaze, moment.blink)
    middle = moment.view.project(np.array([[0.0, 20.0, 80.0]]))[0, :2]
    left, top = np.clip(middle - WINDOW / 2, 0, [WIDTH - WINDOW, HEIGHT - WINDOW]).astype(int).tolist()
    camera = Camera(CAMERA.focal, (CAMERA.centre[0] - left, CAMERA.centre[1] - top))
    rendered = mesh.render(replace(moment.view, camera=camera), (WINDOW, WINDOW), SOFT_LIGHT)
    picture = np.full((HEIGHT, WIDTH, 3), 150, np.uint8)
    picture[top : top + WINDOW, left : left + WINDOW] = over(rendered, 150)
    return picture


def shows_an_eye(head: BlinkingHead, moment: Moment) -> bool:
    """Return whether the camera would see most of either eye's outline, if it were open."""
    mesh, eyes = head.posed(Pose(), 0.0)
    outlines = moment.view.project(eyes[:, :6].reshape(-1, 3))
    behind = depth_behind_surface(outlines, moment.view.project(mesh.vertices), mesh.triangles, 400)
    return bool(((behind.reshape(2, 6) < HIDDEN_MM).sum(axis=1) > 3).any())


def write_clip(head: BlinkingHead, seed: int, path: Path) -> None:
    with av.open(path, "w") as container:
        stream = container.add_stream("libx264", FRAME_RATE, ENCODING | {"crf": "20"})
        stream.width = WIDTH
        stream.height = HEIGHT
        for moment in moments(seed):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(picture_of(head, moment), "rgb24")))
        container.mux(stream.encode())
