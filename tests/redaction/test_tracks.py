"""Linking detections, with a finder that reads a script in place of the networks."""

from types import SimpleNamespace

import numpy as np
import pytest

from enface.faces.finder import Proposal
from enface.imaging.warps import Square
from enface.redaction.paths import steady_path
from enface.redaction.search import Candidate
from enface.redaction.tracks import Linker, Searched
from enface.video.tracklets import VideoFrame

FAINT = 0.5
SURE = 3.0


@pytest.fixture
def linked(monkeypatch):
    """Takes each frame's (x, logit), at 25 a second, and gives the frames of each track that is a face."""
    monkeypatch.setattr("enface.redaction.tracks.examine", lambda _, __, each: Candidate(each, each.square, each.logit))

    def frames_of_faces(script):
        linker = Linker(SimpleNamespace(propose_near=lambda *_: []), jobs=1)
        for number, seen in enumerate(script):
            proposals = [Proposal(Square(x, 50, 60), logit) for x, logit in seen]
            frame = VideoFrame(np.zeros((32, 32, 3), np.uint8), number / 25, proposals)
            linker.update(Searched(frame, is_thorough=number % 8 == 0, is_cut=number == 0))
        return [list(track.squares) for track in linker.tracks if track.is_face]

    return frames_of_faces


def test_a_faint_detection_that_never_becomes_a_face_is_not_one(linked):
    assert linked([[(50, FAINT)]] * 40) == []


def test_one_that_does_is_a_face_from_its_first_frame(linked):
    assert linked([[(50, FAINT)]] * 20 + [[(50, SURE)]]) == [list(range(21))]


def test_a_fair_detection_must_recur_unless_the_shot_ends_first(linked):
    once = [*[[]] * 16, [(50, 2.0)]]
    assert linked(once) == [[16]]
    assert linked([*once, *[[]] * 16]) == []


def test_a_lost_face_goes_on_in_a_sure_detection_and_not_in_a_faint_one(linked):
    lost = [[(50, SURE)]] * 2 + [[]] * 14
    assert linked([*lost, [(90, FAINT)]]) == [[0, 1]]
    assert linked([*lost, [(90, SURE)]]) == [[0, 1, 16]]


def test_a_path_bridges_gaps_and_goes_on_past_its_ends_without_lagging():
    squares = {number: Square(10.0 * number, 50, 60) for number in (*range(10, 16), *range(22, 30))}
    path = steady_path(squares, np.arange(60) / 24, range(60))
    assert list(path) == list(range(2, 34))
    assert [square.x for square in path.values()] == pytest.approx([10 * number for number in path])
    assert [square.side for square in path.values()] == pytest.approx([60] * len(path))
