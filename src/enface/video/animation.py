"""A clip of one person -> the views that their head is fitted to, and its motion."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from enface.expression.person import Person
from enface.expression.posed import PosedFace
from enface.expression.posing import Poser
from enface.expression.reading import Reading
from enface.faces.face import Face
from enface.head.expressions import expression_names
from enface.head.motion import Motion
from enface.support.arrays import Floats
from enface.video.tracked import Tracked

# The widths of Gaussians that steady the measurements. Depth is the noisiest, and a blink must survive.
TURN_SECONDS = 0.04
POSITION_SECONDS = 0.12
EXPRESSION_SECONDS = 0.035
BLINK_SECONDS = 0.015

Frames = Iterable[list[Tracked]]


@dataclass(frozen=True, eq=False)
class _Sighting:
    time: float
    track: int
    points: Floats
    reading: Reading


def views_and_motion(
    frames: Frames, views_among: Callable[[Frames], list[Face]], poser: Poser
) -> tuple[list[Face], Motion]:
    """Read a clip once. The motion is that of the tracks which `views_among` takes its views from."""
    sightings: list[_Sighting] = []

    def read() -> Iterator[list[Tracked]]:
        for faces in frames:
            sightings.extend(
                _Sighting(each.time, each.track, each.face.points, poser.read(each.face)) for each in faces
            )
            yield faces

    views = views_among(read())
    points = np.array([each.points for each in sightings])
    tracks = {sightings[np.abs(points - view.points).sum(axis=(1, 2)).argmin()].track for view in views}
    own = [each for each in sightings if each.track in tracks]
    measured = [each for each in own if each.reading.measurement.is_measured] or own
    person = Person()
    for each in measured:
        person.learn_from(each.reading)
    return views, motion_of(
        [each.time for each in measured], [poser.in_track(each.reading, person) for each in measured]
    )


def motion_of(times: Sequence[float], faces: Sequence[PosedFace]) -> Motion:
    """Return one head's steadied motion. Its turn is the `pose`: as it is seen along the line of sight."""
    from scipy.spatial.transform import Rotation

    distinct, firsts = np.unique(np.array(times, np.float32), return_index=True)  # as a file holds them
    faces = [faces[index] for index in firsts]
    turns = _steadied(distinct, np.array([face.pose.rotation.ravel() for face in faces]), TURN_SECONDS)
    weights = [
        _steadied(distinct, _weights(distinct, faces, name)[:, None], _seconds_for(name)) for name in expression_names()
    ]
    return Motion(
        times=distinct,
        rotations=Rotation.from_matrix(turns.reshape(-1, 3, 3)).as_matrix(),
        positions=_steadied(distinct, np.array([face.position for face in faces]), POSITION_SECONDS),
        weights=np.hstack(weights),
    )


def _seconds_for(name: str) -> float:
    return BLINK_SECONDS if name.startswith("eyeBlink") else EXPRESSION_SECONDS


def _weights(times: Floats, faces: Sequence[PosedFace], name: str) -> Floats:
    """Return a weight in each frame. A hidden one is its twin's on the other side, or else is interpolated in time."""
    own, twins = (
        np.array([(face.expression or {}).get(each) for face in faces], float) for each in (name, _twin(name))
    )
    weights = np.where(np.isnan(own), twins, own)
    is_known = ~np.isnan(weights)
    return np.interp(times, times[is_known], weights[is_known]) if is_known.any() else np.zeros(len(times))


def _twin(name: str) -> str:
    """Return the expression that usually goes with this one. When one eye looks in, the other looks out."""
    if name in ("jawLeft", "jawRight", "mouthLeft", "mouthRight"):  # directions, not sides
        return name
    for first, second in (("Left", "Right"), ("LookIn", "LookOut")):
        name = name.replace(first, second) if first in name else name.replace(second, first)
    return name


def _steadied(times: Floats, values: Floats, seconds: float) -> Floats:
    """Return values (N, C) smoothed over time, which may pass unevenly."""
    from scipy.ndimage import gaussian_filter1d

    step = seconds / 2
    grid = np.arange(times[0], times[-1] + step, step)
    resampled = np.array([np.interp(grid, times, column) for column in values.T])
    return np.array([np.interp(times, grid, row) for row in gaussian_filter1d(resampled, 2.0, mode="nearest")]).T
