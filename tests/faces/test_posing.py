import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from enface.faces.posing import view_near
from enface.geometry.camera import View
from enface.geometry.pose import Pose
from enface.geometry.ray_pose import pose_from_rays
from enface.models.generic_head import generic_head


@given(
    st.integers(-100, 100), st.integers(-60, 60), st.integers(-180, 180), st.sampled_from([0, 2, 6]), st.integers(0, 99)
)
def test_it_finds_the_truth_and_with_noise_what_the_papers_iteration_does(yaw, pitch, roll, noise, seed):
    random, model = np.random.default_rng(seed), generic_head().dense_points
    truth = View.framing(Pose(yaw, pitch, roll), np.zeros(3), (400, 400), 1.0, 1200.0)
    points = truth.project(model)[:, :2] + random.normal(0, noise, (len(model), 2))
    problem = (model, points, random.uniform(0.1, 1, len(model)), truth.camera)
    start = Pose(*random.normal([yaw, pitch, roll], 8)).rotation
    expected = pose_from_rays(*problem, start, tolerance_degrees=1e-6).view if noise else truth
    found = view_near(*problem, start)
    assert found.rotation == pytest.approx(expected.rotation, abs=1e-4)
    assert found.translation == pytest.approx(expected.translation, abs=0.1)
