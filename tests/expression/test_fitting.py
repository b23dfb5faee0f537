"""The fit, on points whose truth is known."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from enface.expression.eyes import Gaze, OpenEyes, eye_weights
from enface.expression.fitting import FrameFit, Observation, fit_frame, fit_shape, shape_evidence
from enface.expression.lens import seen_by
from enface.expression.model import FITTED, SHAPE_MODES, point_model
from enface.geometry.camera import Camera, View
from enface.geometry.pose import Pose

CAMERA = Camera(600.0, (320.0, 240.0))
SIGMA_MM = 1.5


def view_at(yaw=0.0, pitch=0.0):
    return View(CAMERA, Pose(yaw, pitch).rotation, np.array([80.0, -40.0, 600.0]))


def weights_of(**named):
    return np.array([named.get(name, 0.0) for name in FITTED])


def observed(points, view, random):
    seen = view.project(points)[:, :2] + random.normal(0, SIGMA_MM / 3, (len(points), 2))
    return Observation(seen, np.full(len(points), SIGMA_MM))


@pytest.mark.parametrize(
    "expression",
    [
        {},
        {"jawOpen": 0.5},
        {"mouthPucker": 0.7},
        {"browInnerUp": 0.8},
        {"browDownLeft": 0.8, "browDownRight": 0.8},
        {"mouthFrownLeft": 0.9, "mouthFrownRight": 0.9},
        {"mouthSmileLeft": 0.7, "mouthSmileRight": 0.7, "jawOpen": 0.2},
    ],
)
@pytest.mark.parametrize("yaw", [0, 35])
def test_an_expression_and_a_pose_are_recovered_and_no_other_weight_is_invented(expression, yaw):
    model, truth = point_model(), view_at(yaw, -10)
    seen = observed(model.points + model.expression_modes @ weights_of(**expression), truth, np.random.default_rng(0))
    start = replace(view_at(yaw + 3, -8), translation=truth.translation * 1.02)
    fit = fit_frame(seen, model.points, fit_frame(seen, model.points, FrameFit.neutral(start)))
    assert fit.weights == pytest.approx(weights_of(**expression), abs=0.15)
    assert fit.view.pose.error_from(truth.pose) < 0.4
    assert fit.view.translation == pytest.approx(truth.translation, abs=3)


def test_a_left_weight_is_the_subjects_own_left():
    model, view = point_model(), view_at()
    points = model.points + model.expression_modes @ weights_of(mouthSmileLeft=0.8)
    assert points[54, 1] < points[48, 1] - 5  # the corner on the picture's right has risen
    fit = fit_frame(observed(points, view, np.random.default_rng(0)), model.points, FrameFit.neutral(view))
    weights = dict(zip(FITTED, fit.weights, strict=True))
    assert weights["mouthSmileLeft"] > weights["mouthSmileRight"] + 0.4


@pytest.mark.parametrize("seed", range(4))
def test_a_persons_build_is_not_read_as_an_expression(seed):
    model, random = point_model(), np.random.default_rng(seed)
    own = model.points + model.shape_modes @ random.normal(0, 1.3, SHAPE_MODES)
    views = [view_at(yaw) for yaw in (0, -60, -30, 30, 60)]
    pictures = [observed(own, view, random) for view in views]
    fits = [fit_frame(seen, model.points, FrameFit.neutral(view)) for seen, view in zip(pictures, views, strict=True)]
    neutral = fit_shape(list(map(shape_evidence, pictures, fits)))
    assert np.abs(neutral - own).mean() < 0.4 * np.abs(model.points - own).mean()
    assert fit_frame(pictures[0], neutral, fits[0]).weights.max() < 0.1


@given(st.floats(-80, 80), st.floats(-50, 50), st.floats(200, 3000))
def test_another_camera_sees_the_same_pose_in_the_same_place(yaw, pitch, focal):
    view = view_at(yaw, pitch)
    other = seen_by(Camera(focal, (100.0, 500.0)), view)
    assert other.pose.error_from(view.pose) < 1e-6
    assert other.pixels_per_mm == pytest.approx(view.pixels_per_mm)
    assert other.project(np.zeros((1, 3)))[0, :2] == pytest.approx(view.project(np.zeros((1, 3)))[0, :2])


@given(st.floats(-60, 60), st.floats(-40, 40))
def test_a_gaze_is_signed_like_a_pose_and_is_relative_to_the_head(yaw, pitch):
    head = Pose(25, -10, 15)
    gaze = Gaze.of(head.rotation @ Pose(yaw, pitch).rotation @ [0, 0, -1], head)
    assert (gaze.yaw, gaze.pitch) == pytest.approx((yaw, pitch), abs=1e-6)


def test_a_look_to_the_pictures_left_turns_the_left_eye_in_and_the_right_eye_out():
    assert Gaze(15, 0).direction(np.eye(3))[0] < 0
    assert eye_weights("Left", 8, OpenEyes(), Gaze(15, 0))["eyeLookInLeft"] == 0.5
    assert eye_weights("Right", 8, OpenEyes(), Gaze(15, 0))["eyeLookOutRight"] == 0.5


def test_narrow_eyes_are_open_over_a_track_and_a_sleepers_are_not():
    assert eye_weights("Left", 4.8, OpenEyes.of_person([4.8] * 30), None)["eyeBlinkLeft"] == 0
    assert eye_weights("Left", 0.2, OpenEyes.of_person([0.2] * 30), None)["eyeBlinkLeft"] == 1
