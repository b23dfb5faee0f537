"""A track's steady path: a square for every frame, which reaches a little past its first and last sightings."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from enface.imaging.warps import Square
from enface.support.arrays import Array, Floats

LEAD_SECONDS = 0.35  # longer than between two thorough searches, in which a small face may have come unseen
TRAIL_SECONDS = 0.2
VELOCITY_SECONDS = 0.25
PLACE_SECONDS = 0.06  # the standard deviations of the smoothing
SIZE_SECONDS = 0.3
SLACK = 0.12  # of a square's side, by which a sighting may stick out of the path before that grows


def steady_path(squares: dict[int, Square], times: Floats, allowed: range) -> dict[int, Square]:
    """Return the path through a track's sightings, by frame. `times` are every frame's."""
    seen = times[list(squares)]
    first = max(int(np.searchsorted(times, seen[0] - LEAD_SECONDS)), allowed.start)
    end = min(int(np.searchsorted(times, seen[-1] + TRAIL_SECONDS, "right")), allowed.stop)
    own_times = times[first:end]
    step = float(np.median(np.diff(own_times))) if len(own_times) > 1 else 1.0

    centres = _continued(own_times, seen, np.array([complex(each.x, each.y) for each in squares.values()]))
    sides = np.interp(own_times, seen, [each.side for each in squares.values()])
    rolls = np.interp(own_times, seen, np.exp(1j * np.radians([each.angle for each in squares.values()])))

    # The ends are mirrored through the last point, which carries a motion on, so the path doesn't lag there.
    path = _smoothed(centres, PLACE_SECONDS / step, is_moving=True)
    needed = (sides + 2 * np.abs(path - centres)) / (1 + 2 * SLACK)
    reach = round(SIZE_SECONDS / step)
    needed = sliding_window_view(np.pad(needed, reach, "edge"), 2 * reach + 1).max(axis=1)
    steady_sides = np.maximum(_smoothed(sides, SIZE_SECONDS / step), _smoothed(needed, reach / 3))
    angles = np.degrees(np.angle(_smoothed(rolls, SIZE_SECONDS / step)))
    rows = np.column_stack([path.real, path.imag, steady_sides, angles]).tolist()
    return {number: Square(*row) for number, row in enumerate(rows, first)}


def _continued(times: Floats, seen: Floats, centres: Array) -> Array:
    """Interpolate between the sightings, and go on past each end at the velocity there."""
    path: Array = np.interp(times, seen, centres)
    for end, beyond in ((seen[0], times < seen[0]), (seen[-1], times > seen[-1])):
        is_near = np.abs(seen - end) <= VELOCITY_SECONDS
        if is_near.sum() > 2:
            velocity = np.polyfit(seen[is_near] - end, centres[is_near], 1)[0]
            path[beyond] += velocity * (times[beyond] - end)
    return path


def _smoothed(values: Array, sigma: float, is_moving: bool = False) -> Array:
    reach = min(int(3 * sigma), len(values) - 1)
    if reach == 0:
        return values
    weights = np.exp(-((np.arange(-reach, reach + 1) / sigma) ** 2) / 2)
    padded = np.pad(values, reach, "reflect", reflect_type="odd" if is_moving else "even")
    return np.convolve(padded, weights / weights.sum(), "valid")
