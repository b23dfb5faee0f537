import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linear_sum_assignment

from enface.geometry.assignment import best_pairs


@given(st.integers(0, 4), st.integers(0, 4), st.integers(0, 1000))
def test_the_pairs_have_the_largest_sum_and_share_no_row_or_column(height, width, seed):
    gains = np.random.default_rng(seed).normal(size=(height, width))
    pairs = best_pairs(gains)
    positive = np.maximum(gains, 0)
    assert sum(gains[pair] for pair in pairs) == pytest.approx(positive[linear_sum_assignment(-positive)].sum())
    assert len({row for row, _ in pairs}) == len({column for _, column in pairs}) == len(pairs)
