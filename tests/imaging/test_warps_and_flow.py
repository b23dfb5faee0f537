import numpy as np
import pytest

from benchmarks.flow import flow_error
from enface.imaging.warps import Square, cut_patch, filled, transformed
from tests.support import rendered


@pytest.mark.parametrize("side", [40, 130, 400])
def test_a_patch_shows_what_its_map_says_at_any_reduction(side):
    places = np.dstack(np.indices((900, 900), np.float32)[::-1])
    photo_from_patch = Square(451.3, 440.8, side, 25).photo_from_patch(32)
    expected = transformed(photo_from_patch, np.dstack(np.indices((32, 32))[::-1]))
    assert cut_patch(places, photo_from_patch, (32, 32)) == pytest.approx(expected, abs=side / 32 / 25 + 0.02)


def test_filling_keeps_what_is_known_and_stays_between_it():
    picture, known = np.full((40, 40, 1), 999.0), np.zeros((40, 40))
    picture[:, :5], picture[:, -5:], known[:, :5], known[:, -5:] = 10, 50, 1, 1
    row = filled(picture, known)[20, :, 0]
    assert (row[0], row[-1]) == (10, 50)
    assert (np.diff(row) > -1e-3).all()


@pytest.mark.parametrize("seed", range(4))
def test_flow_recovers_known_warps_of_eight_pixels(seed):
    assert flow_error(rendered("Head B", 15 * seed, size=180)[26:-26, 26:-26], seed) < 1
