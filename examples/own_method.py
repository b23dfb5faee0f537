"""Evaluate a method of your own beside the multi-view paper's, and beside a variation of that.

python examples/own_method.py DATA          on ORL, from the folder of public sets
python examples/own_method.py people folders   on your own folder of photos for each person
"""

import sys

import numpy as np

import enface
from enface.evaluation.run import run_evaluation
from enface.papers.multi_view import Settings, Waveletface, frontal_view


class Gradients(enface.Method):
    """The directions of the edges in the paper's frontal view, summed over cells of 8 × 8 pixels."""

    name = "gradients"

    def embed(self, face: enface.Face) -> np.ndarray:
        down, across = np.gradient(frontal_view(face)[48:152, 16:96])
        directions = np.arctan2(down, across) // (np.pi / 4) % 8
        strengths = np.hypot(down, across) * (directions == np.arange(8)[:, None, None])
        cells = np.sqrt(strengths.reshape(8, 13, 8, 10, 8).sum(axis=(2, 4)))
        return (cells - cells.mean(axis=0)).ravel()


if __name__ == "__main__":
    data, name = [*sys.argv[1:], "orl"][:2]
    methods = [Gradients(), "waveletface", Waveletface(Settings(wavelet_levels=4, lda_size=30))]
    for figure in run_evaluation(enface.Engine(), name, data, methods=methods).figures:
        if figure.measure.startswith("rank-1"):
            print(f"{figure.value:6.2f}%  {figure.method}")
