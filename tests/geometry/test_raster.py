import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from enface.geometry.mesh import nearest_on_surface, unoccluded
from enface.geometry.raster import covers, rasterise
from enface.geometry.rbf import rbf_matrix

QUAD = np.array([[0, 1, 2], [0, 2, 3]])


def square(low, high, depth):
    return np.array([[low, low, depth], [high, low, depth], [high, high, depth], [low, high, depth]], float)


def test_pixel_centres_are_on_integers_and_a_shared_edge_has_no_gap():
    covered = rasterise(square(1.5, 6.5, 1), QUAD, (10, 8)).covered
    assert covered.shape == (8, 10)
    assert covered[2:7, 2:7].all()
    assert covered.sum() == 25


@pytest.mark.parametrize("order", [1, -1])
def test_the_nearer_surface_wins_in_any_order(order):
    seen = rasterise(np.vstack([square(0, 9, 5), square(3, 6, 2)]), np.vstack([QUAD, QUAD + 4])[::order], (10, 10))
    assert (seen.depth[4, 4], seen.depth[1, 1]) == pytest.approx((2, 5))


def test_interpolating_the_corners_gives_each_pixel_its_own_place():
    corners = square(-1, 12, 1)
    places = rasterise(corners, QUAD, (10, 10)).interpolate(corners[:, :2], QUAD)
    assert places == pytest.approx(np.dstack(np.indices((10, 10))[::-1]), abs=1e-4)


@given(arrays(float, (4, 3), elements=st.floats()))
def test_any_coordinates_stay_inside_the_picture(corners):
    assert set(np.unique(rasterise(corners, QUAD, (6, 6)).triangle)) <= {-1, 0, 1}


@given(arrays(float, (4, 3), elements=st.integers(-20, 120).map(lambda tenths: tenths / 10 + np.pi / 100)))
def test_a_point_is_covered_where_the_mesh_is_drawn(corners):
    corners = corners + np.random.default_rng(0).normal(0, 0.01, (4, 3))  # no pixel lies exactly on an edge
    pixels = np.dstack(np.indices((10, 10))[::-1]).reshape(-1, 2)[::-1]
    assert covers(corners, QUAD, pixels).tolist() == rasterise(corners, QUAD, (10, 10)).covered.ravel()[::-1].tolist()


def test_what_lies_behind_a_surface_is_occluded():
    points = np.array([[5, 5, 10.0], [5, 5, 40.0]])
    assert unoccluded(points, square(0, 10, 10), QUAD).tolist() == [1, 0]


def test_the_nearest_point_is_the_foot_of_the_perpendicular():
    corners = square(0, 10, 0)
    found = nearest_on_surface(np.array([[3.0, 7, 5], [14, 5, 0]]), corners, QUAD).on(corners)
    assert found == pytest.approx(np.array([[3, 7, 0], [10, 5, 0]]))


def test_rbf_meets_its_controls_and_carries_a_scaling_everywhere():
    random = np.random.default_rng(0)
    controls, others, values = random.normal(0, 40, (20, 3)), random.normal(0, 90, (30, 3)), random.normal(size=20)
    assert rbf_matrix(controls, controls, 30, affine=True) @ values == pytest.approx(values, abs=1e-4)
    assert rbf_matrix(controls, others, 30, affine=True) @ (1.2 * controls) == pytest.approx(1.2 * others)
