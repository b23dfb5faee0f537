"""Fit the score that says whether a proposal is a face, into WORK/face_score.npz.

It is a logistic regression on the scenes that neither network learned from. It reads both networks from the package.
"""

import argparse
from pathlib import Path

import numpy as np
from scipy.optimize import minimize

from enface.faces.finder import FaceFinder, evidence, same_place
from enface.imaging.reading import Photo
from enface.imaging.warps import Square, cut_patch, inverted
from enface.support.arrays import Floats
from enface.support.parallel import core_count, in_threads
from training.examples.scenes import Scene, read_scenes
from training.script import save_trained

LYING_EVERY = 4  # such scenes are also seen on their side or upside down
# These scenes' faces are clearer than most, which flatters the landmark network. Chosen on the validation scenes.
PENALTIES = np.array([0, 1, 150])


def rows_of(finder: FaceFinder, scene: Scene, roll: float) -> list[list[float]]:
    """Return each proposal's evidence, and then whether it is a face. Those that may be either are left out."""
    height, width = scene.pixels.shape[:2]
    side, rows = max(width, height), []
    turn = Square(width / 2, height / 2, side, roll).photo_from_patch(side) if roll else np.eye(2, 3)
    photo = Photo(cut_patch(scene.pixels, turn, (side, side), repeat_edge=False) if roll else scene.pixels)
    faces = [square.mapped(inverted(turn)) for square in scene.faces]
    for proposal in finder.propose(photo):
        is_face = any(same_place(proposal.square, square) for square in faces)
        if is_face or not scene.shows_someone_at(proposal.square.mapped(turn)):
            glimpsed, _ = finder.best_glimpse(photo, proposal)
            rows.append([*evidence(proposal, glimpsed.landmarks.face_logit), is_face])
    return rows


def fitted_weights(finder: FaceFinder, scenes: list[Scene]) -> Floats:
    views = [(scene, 0.0) for scene in scenes]
    views += [(scene, 90.0 * (1 + number % 3)) for number, scene in enumerate(scenes[::LYING_EVERY])]
    found = in_threads(lambda view: rows_of(finder, *view), views, "Searching", core_count())
    rows = np.array([row for each in found for row in each])
    signed = rows[:, :-1] * (2 * rows[:, -1:] - 1)
    fit = minimize(lambda w: np.logaddexp(0, -signed @ w).sum() + PENALTIES @ w**2, np.zeros(len(PENALTIES)))
    print(f"{finder.setup}: {rows[:, -1].sum():.0f} faces among {len(rows)} proposals, weights {fit.x.round(2)}")
    return fit.x


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    parser.add_argument("yunet", type=Path, help="YuNet's ONNX file, from its makers")
    options = parser.parse_args()
    held_out, finders = read_scenes(options.work, held_out=True), [FaceFinder(options.yunet), FaceFinder(None)]
    save_trained(options.work, "face_score", {each.setup: fitted_weights(each, held_out) for each in finders})
