"""One head in many synthetic photos, since few of the training people were photographed on two days."""

import cv2
import numpy as np

from enface.arrays import Floats, Pixels
from enface.faces.face import Face, Shot
from enface.faces.framing import PATCH_CENTRE, square_around
from enface.faces.landmarks import landmark_reader
from enface.geometry.alignment import Similarity
from enface.geometry.camera import View
from enface.geometry.pose import Pose
from enface.head.reconstruction import fit_head
from enface.head.rendering import TexturedMesh, over
from enface.imaging.warps import blurred
from enface.models.generic_head import generic_head
from training.staging import add_glasses, staged
from training.camera_effects import with_camera_effects

VIEWS = 24
SIZE, PIXELS_PER_MM = 208, 0.85
OVERSAMPLE = 2  # for frames as thin as wire
UPPER_LIDS = [37, 44]


def variations(shot: Shot, seed: int) -> list[Shot]:
    """The shot's head turned, tilted and lit anew, at times in glasses, with the points that the network finds."""
    random, mesh = np.random.default_rng(seed), fit_head([shot], texture_size=256).mesh
    noise = random.normal(0, 1, (2 * SIZE, 2 * SIZE, 3)).astype(np.float32)
    return [_variation(mesh, noise, random) for _ in range(VIEWS)]


def _variation(mesh: TexturedMesh, noise: Floats, random: np.random.Generator) -> Shot:
    generic, large = generic_head(), OVERSAMPLE * SIZE
    yaw = random.uniform(-1, 1) * (55 if random.random() < 0.6 else 95)
    pose, distance = Pose(yaw, np.clip(random.normal(0, 20), -45, 45)), np.exp(random.uniform(*np.log([450, 3000])))
    view = View.framing(pose, PATCH_CENTRE, (large, large), OVERSAMPLE * PIXELS_PER_MM, distance)
    picture, points = staged(mesh, False, view, large, random), mesh.vertices[generic.dense]
    if random.random() < 0.25:
        add_glasses(picture, points, view, random)
        if random.random() < 0.4:
            picture = _with_glare(picture, view.project(points[UPPER_LIDS] - [0, 0, 14]), random)
    clouds = cv2.resize(random.normal(0, random.uniform(0, 40), (5, 5, 3)), (large, large))
    backdrop = np.clip(random.uniform(20, 255) + random.normal(0, 15, 3) + clouds, 0, 255).astype(np.uint8)
    pixels = np.asarray(cv2.resize(over(picture, backdrop), (SIZE, SIZE), interpolation=cv2.INTER_AREA), np.uint8)
    if random.random() < 0.6:
        pixels = with_camera_effects(pixels, noise, random)
    placed = view.project(points) * [1 / OVERSAMPLE, 1 / OVERSAMPLE, PIXELS_PER_MM]
    frame = square_around(Similarity.fit(generic.dense_points, placed))
    return Shot(pixels, Face(landmark_reader()(pixels, frame), (SIZE, SIZE)))


def _with_glare(picture: Pixels, lenses: Floats, random: np.random.Generator) -> Pixels:
    glare = np.zeros(picture.shape[:2], np.float32)
    for centre in lenses[:, :2] + OVERSAMPLE * random.normal(0, 6, (len(lenses), 2)):
        spot = (centre.tolist(), (OVERSAMPLE * random.uniform(4, 18, 2)).tolist(), random.uniform(0, 180))
        cv2.ellipse(glare, spot, random.uniform(0.3, 0.9), -1)
    return np.asarray(picture + blurred(glare, 1.5 * OVERSAMPLE)[:, :, None] * (255 - picture), np.uint8)
