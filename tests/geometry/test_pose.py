import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from enface.errors import BadArgumentError
from enface.geometry.alignment import Similarity
from enface.geometry.camera import View
from enface.geometry.pose import Pose
from enface.geometry.ray_pose import pose_from_rays
from enface.models.generic_head import generic_head

NOSE, CROWN = np.array([0, 0, -1.0]), np.array([0, -1.0, 0])
poses = st.builds(Pose, st.floats(-100, 100), st.floats(-60, 60), st.floats(-60, 60))


def test_signs_follow_the_interface():
    assert (Pose(yaw=30).rotation @ NOSE)[0] < 0  # to image left
    assert (Pose(pitch=30).rotation @ NOSE)[1] < 0  # up
    assert (Pose(roll=30).rotation @ CROWN)[0] > 0  # clockwise


@given(poses)
def test_angles_survive_the_matrix_even_at_profile(pose):
    assert Pose.from_rotation(pose.rotation).error_from(pose) < 1e-6


@given(poses)
def test_a_mirror_negates_yaw_and_roll(pose):
    flip = np.diag([-1.0, 1, 1])
    assert Pose.from_rotation(flip @ pose.rotation @ flip).error_from(Pose(-pose.yaw, pose.pitch, -pose.roll)) < 1e-6


@given(poses, st.floats(-180, 180), st.floats(300, 4000))
def test_rays_give_the_pose_from_a_cold_start(pose, roll, distance):
    model, pose = generic_head().points, Pose(pose.yaw, pose.pitch, roll)
    view = View.framing(pose, np.array([40.0, -30, 0]), (640, 480), 1.2, distance)
    found = pose_from_rays(model, view.project(model)[:, :2], np.ones(68), view.camera)
    assert Pose.from_rotation(found.rotation).error_from(pose) < 0.1
    assert found.translation == pytest.approx(view.translation, rel=0.01, abs=0.5)


def test_a_point_of_weight_zero_has_no_say():
    model, view = generic_head().points, View.framing(Pose(20, 5), np.zeros(3), (400, 400), 1.0)
    points, weights = view.project(model)[:, :2], np.ones(68)
    points[:20], weights[:20] = 9999, 0
    assert pose_from_rays(model, points, weights, view.camera).pose.error_from(Pose(20, 5)) < 0.1


@pytest.mark.parametrize("weights", [np.zeros(68), np.ones(68)])
def test_too_few_or_coincident_points_are_refused(weights):
    with pytest.raises(BadArgumentError):
        pose_from_rays(generic_head().points, np.zeros((68, 2)), weights, View.framing(Pose(), NOSE, (9, 9), 1).camera)


@given(poses, st.floats(0.1, 10))
def test_a_similarity_is_recovered(pose, scale):
    truth, points = Similarity(scale, pose.rotation, np.array([3.0, -4, 5])), generic_head().points
    found = Similarity.fit(points, truth(points))
    assert found.matrix == pytest.approx(truth.matrix, abs=1e-6)
    assert found.inverse(truth(points)) == pytest.approx(points, abs=1e-6)


def test_a_similarity_never_reflects():
    points = generic_head().points
    assert np.linalg.det(Similarity.fit(points, points * [-1, 1, 1]).rotation) == pytest.approx(1)


def papers_three_stages(model, rays, weights, rotation):
    """Eq. 6 to 8, repeated as printed."""
    off_ray = weights[:, None, None] * (np.eye(3) - rays[:, :, None] * rays[:, None])
    for _ in range(400):
        turned = model @ rotation.T
        placed = turned - np.linalg.solve(off_ray.sum(axis=0), np.einsum("nij,nj->i", off_ray, turned))
        rotation = Similarity.fit(model, rays * (rays * placed).sum(axis=1, keepdims=True), weights).rotation
    return rotation


@settings(max_examples=20)
@given(poses, st.sampled_from([2, 6]), st.integers(0, 99))
def test_on_noisy_points_the_pose_is_the_one_that_the_papers_iteration_reaches(pose, noise, seed):
    random, model = np.random.default_rng(seed), generic_head().dense_points
    view, weights = View.framing(pose, np.zeros(3), (400, 400), 1.0, 1200.0), random.uniform(0.1, 1, len(model))
    points = view.project(model)[:, :2] + random.normal(0, noise, (len(model), 2))
    start = Pose(*random.normal([pose.yaw, pose.pitch, pose.roll], 8)).rotation
    expected = papers_three_stages(model, view.camera.rays(points), weights, start)
    assert pose_from_rays(model, points, weights, view.camera, start).rotation == pytest.approx(expected, abs=3e-4)
