"""The three experiments of the multi-view paper's §6.1, with its parameters."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.optimize import minimize_scalar

from enface.geometry.camera import Camera, View
from enface.geometry.pose import Pose
from enface.geometry.ray_pose import pose_from_rays
from enface.models.generic_head import generic_head
from enface.papers.multi_view.s3_mblpe import ImagePoints, MblpeFit, mblpe
from enface.papers.multi_view.settings import DEFAULT, Settings
from enface.support.arrays import Floats, Indices

# The paper's figure of its 25 points is lost: brows, eyes and nose, then jaw and mouth, as its text describes.
PAPER_POINTS = [17, 21, 22, 26, 36, 39, 42, 45, 37, 44, 41, 46, 30, 31, 35, 33, 0, 16, 4, 12, 48, 62, 66, 54, 8]
DISTANCE = 2000.0
CAMERA = Camera(10.0 * 256 / 2, (127.5, 127.5))  # f = 10, with a 2 × 2 plane digitised to 256 × 256
FACES = (((1.0, 0.9, 1.1), 3.0), ((1.0, 0.85, 1.15), 5.0), ((1.0, 0.8, 1.2), 7.0))
FaceKind = tuple[tuple[float, float, float], float]  # S and σ3d
WIDE, USUAL = Pose(50, 50, 50), Pose(40, 30, 20)


@cache
def paper_model() -> tuple[Floats, Indices]:
    """Return the 25 points and each one's twin. The paper's head is 170 × 270 units, about ours in mm."""
    generic = generic_head()
    points = generic.points[PAPER_POINTS]
    return points - points.mean(axis=0), np.array([PAPER_POINTS.index(generic.dense_mirror[j]) for j in PAPER_POINTS])


@dataclass(frozen=True, eq=False)
class Scene:
    face: Floats
    poses: list[Pose]
    observations: list[ImagePoints]

    @classmethod
    def draw(
        cls,
        random: np.random.Generator,
        scale: tuple[float, float, float],
        sigma_3d: float,
        views: int,
        sigma_2d: float = 3.0,
        limits: Pose = WIDE,
    ) -> "Scene":
        model, mirror = paper_model()
        noise = random.normal(0, sigma_3d, model.shape)
        noise = np.where(model[:, :1] < 0, noise[mirror] * [-1, 1, 1], noise)
        noise[model[:, 0] == 0, 0] = 0
        face = model * scale + noise
        poses = [Pose(*(random.uniform(-1, 1, 3) * [limits.yaw, limits.pitch, limits.roll])) for _ in range(views)]
        observations = []
        for pose in poses:
            view = View(CAMERA, pose.rotation, random.uniform(-100, 100, 3) + np.array([0, 0, DISTANCE]))
            points = view.project(face)[:, :2] + random.normal(0, sigma_2d, (len(face), 2))
            observations.append(ImagePoints(points, np.ones(len(face)), CAMERA))
        return cls(face, poses, observations)

    def pose_error(self, fit: MblpeFit) -> float:
        found = [Pose.from_rotation(view.rotation) for view in fit.views]
        return float(np.mean([pose.error_from(truth) for pose, truth in zip(found, self.poses, strict=True)]))


def normalised_distance(target: Floats, source: Floats) -> float:
    """Return Eq. 21's distance, with both models about their centres."""
    target, source = target - target.mean(axis=0), source - source.mean(axis=0)
    best = minimize_scalar(lambda scale: np.linalg.norm(target - scale * source, axis=1).sum(), bounds=(0.2, 5))
    return float(best.fun / np.linalg.norm(target, axis=1).sum())


def pose_error(random: np.random.Generator, kind: FaceKind, views: int, settings: Settings = DEFAULT) -> float:
    scene = Scene.draw(random, *kind, views)
    return scene.pose_error(mblpe(scene.observations, *paper_model(), settings))


def model_distances(random: np.random.Generator, sigma_3d: float, settings: Settings = DEFAULT) -> tuple[float, float]:
    """Return the distance from the true face of the adapted model, and of the generic one."""
    scene, (model, mirror) = Scene.draw(random, FACES[2][0], sigma_3d, 4), paper_model()
    adapted = mblpe(scene.observations, model, mirror, settings).points
    return normalised_distance(scene.face, adapted), normalised_distance(scene.face, model)


def new_view_error(random: np.random.Generator, sigma_2d: float, settings: Settings = DEFAULT) -> float:
    scale = (1.0, random.uniform(0.8, 1.2), random.uniform(0.8, 1.2))
    scene = Scene.draw(random, scale, random.uniform(0, 8), 5, sigma_2d, USUAL)
    adapted, new = mblpe(scene.observations[:4], *paper_model(), settings).points, scene.observations[4]
    return Pose.from_rotation(pose_from_rays(adapted, new.points, new.weights, CAMERA).rotation).error_from(
        scene.poses[4]
    )
