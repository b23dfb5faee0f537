import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from enface import find_faces
from enface.models.generic_head import generic_head
from enface.papers.multi_view import Settings
from enface.papers.multi_view import s6_synthetic as synthetic
from enface.papers.multi_view.s3_mblpe import ImagePoints, deformed_head, mblpe, mouth_is_open
from enface.papers.multi_view.s6_synthetic import FACES, Scene, paper_model
from tests.support import london


@pytest.mark.parametrize("setting", FACES)
def test_four_views_give_poses_within_three_degrees_and_beat_one(setting):
    random = np.random.default_rng(1)
    one, four = (np.mean([synthetic.pose_error(random, setting, views) for _ in range(30)]) for views in (1, 4))
    assert four < min(3, one)


@pytest.mark.parametrize("sigma_3d", [1, 4, 8])
def test_the_adapted_model_is_closer_than_the_generic(sigma_3d):
    random = np.random.default_rng(2)
    adapted, generic = np.mean([synthetic.model_distances(random, sigma_3d) for _ in range(10)], axis=0)
    assert adapted < 0.8 * generic


def test_a_new_view_is_posed_within_four_degrees_on_noisy_points():
    random = np.random.default_rng(3)
    assert np.mean([synthetic.new_view_error(random, 6) for _ in range(150)]) < 4


@settings(max_examples=25)
@given(st.integers(0, 10**6), st.integers(1, 5), st.floats(0, 8))
def test_no_pass_raises_the_cost_and_the_model_stays_symmetric(seed, views, noise):
    model, mirror = paper_model()
    fit = mblpe(Scene.draw(np.random.default_rng(seed), *FACES[1], views, noise).observations, model, mirror)
    assert (np.diff(fit.costs) <= 0).all()
    assert fit.points[mirror] * [-1, 1, 1] == pytest.approx(fit.points, abs=1e-6)
    assert fit.points.mean(axis=0) == pytest.approx(0, abs=1e-6)


def test_more_passes_do_not_drift_from_the_truth():
    random = np.random.default_rng(4)
    scenes = [Scene.draw(random, *FACES[2], 4) for _ in range(25)]
    one, five, many = (
        np.mean([each.pose_error(mblpe(each.observations, *paper_model(), options)) for each in scenes])
        for options in (Settings(passes=passes) for passes in (1, 5, 100))
    )
    assert many <= five + 0.05 <= one + 0.1


def test_exact_points_give_the_scale_and_small_residuals():
    fit = mblpe(Scene.draw(np.random.default_rng(5), (1, 0.9, 1.1), 0, 6, 0).observations, *paper_model())
    assert fit.converged
    assert fit.scale / fit.scale[0] == pytest.approx([1, 0.9, 1.1], abs=0.04)
    assert max(fit.residuals) < 0.3


def test_an_open_mouth_leaves_the_rigid_body():
    head = generic_head()
    opened = head.vertices + 0.5 * head.expression_modes[head.expression_names.index("jawOpen")]
    assert mouth_is_open(opened[head.landmarks])
    assert not mouth_is_open(head.points)


def test_the_open_mouth_rule_on_real_photos():
    smiling, neutral = (
        ImagePoints.of(find_faces(london(2, view))[0]) for view in ("smiling_front", "neutral_left_profile")
    )
    assert not smiling.weights[48:].any()
    assert smiling.weights[17:48].all()
    assert neutral.weights[48:].any()


def test_the_whole_mesh_follows_the_points():
    head = generic_head()
    points = head.points + np.random.default_rng(6).normal(0, 0.2, (68, 3))
    assert deformed_head(points)[head.landmarks] == pytest.approx(points, abs=0.01)
    assert deformed_head(head.points * [1, 1.1, 1]) == pytest.approx(head.vertices * [1, 1.1, 1], abs=0.01)
