"""Whether photos that are said to be of one person plainly aren't."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse.csgraph import connected_components

from enface.errors import UnsupportedRateError
from enface.faces.face import Shot
from enface.recognition.calibration import calibration_of
from enface.recognition.choice import Choice
from enface.recognition.conditions import Condition

# Two photos are linked unless they score below what this share of strangers reach. One person's photos
# agree less at profile, so there the link is given more easily.
DOUBT_BY_BAND = (0.02, 0.03, 0.3, 0.55)
DOUBT_IF_POOR = 0.1


def odd_ones_out(shots: Sequence[Shot], choice: Choice, trusted: int = 0) -> list[int]:
    """The places of the shots that don't belong with the first `trusted`, or else with the majority.

    Where there is no majority, nobody can say which are right, and all are odd.
    """
    if len(shots) < 2 or (judge := choice.judge()) is None:
        return []
    try:
        calibration = calibration_of(judge)
    except UnsupportedRateError:
        return []  # a user's own descriptor, not yet calibrated
    conditions = [Condition.of(shot) for shot in shots]
    doubts = np.array([max(DOUBT_BY_BAND[each.band], DOUBT_IF_POOR * each.poor) for each in conditions])
    floors = np.array([calibration.passed_by(Condition(1, False), doubt) for doubt in doubts])
    linked = judge.likeness(shots) >= np.minimum(floors, floors[:, None])
    linked[:trusted, :trusted] = True

    # A profile is linked so easily that it could join two people, so the clearer views are grouped without it.
    clear = np.flatnonzero((doubts <= DOUBT_IF_POOR) | (np.arange(len(shots)) < trusted))
    if not len(clear):
        clear = np.arange(len(shots))
    groups = connected_components(linked[np.ix_(clear, clear)], directed=False)[1]
    sizes = np.bincount(groups)
    if not trusted and np.count_nonzero(sizes == sizes.max()) > 1:
        return list(range(len(shots)))
    core = clear[groups == (groups[0] if trusted else sizes.argmax())]
    return [place for place in range(len(shots)) if not linked[place, core].any()]
