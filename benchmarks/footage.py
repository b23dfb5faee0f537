"""Tracks in real footage."""

from pathlib import Path

from enface import Engine
from enface.evaluation.results import Figure
from enface.imaging.video import Clip
from enface.video.backdating import tracked_frames


def tracks_in_the_street(engine: Engine, data: Path) -> list[Figure]:
    faces = [each for frame in tracked_frames(Clip(data / "clips/street.mp4"), engine.tracker()) for each in frame]
    return [Figure("tracks in `street.mp4`", "pose", len({each.track for each in faces}), "", len(faces))]
