"""The `synthetic` protocol: Figure 6 of the multi-view paper."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from enface.evaluation.results import Chart, Evaluation
from enface.papers.multi_view import Waveletface
from enface.papers.multi_view.s6_synthetic import FACES, model_distances, new_view_error, paper_model, pose_error
from enface.support.parallel import in_threads

__all__ = ["paper_model", "synthetic"]

VIEW_COUNTS = [1, 2, 3, 4, 6, 8]
NOISES = list(range(9))


def synthetic(methods: Sequence[Waveletface], rounds: int = 100, seed: int = 0) -> Evaluation:
    """Run the three experiments under each method's settings, on the same faces: one for each round."""
    evaluation = Evaluation(
        f"The three experiments of the multi-view paper's §6.1, with {rounds} faces for each point.",
        [],
        [
            by_views := Chart("Figure 6a: pose error by the number of views", "views", "degrees", {}),
            distances := Chart("Figure 6b: distance from the true face", "σ3d", "%", {}),
            new_view := Chart("Figure 6c: pose error of a new view", "σ2d, pixels", "degrees", {}),
        ],
        intervals="from resampling faces",
    )

    def trials(trial: Callable[[], object], description: str) -> list[float]:
        return list(np.array(list(in_threads(lambda _: trial(), range(rounds), description, 1))).T)

    def point(chart: Chart, line: str, x: int, measure: str, method: str, values: Sequence[float]) -> None:
        rows = [(f"face {number}", value) for number, value in enumerate(values, 1)]
        xs, ys = chart.lines.setdefault(line, ([], []))
        xs.append(x)
        ys.append(evaluation.add_mean(measure, method, rows, "%" if chart is distances else "°"))

    for method in methods:
        random = np.random.default_rng(seed)
        label = method.label.replace(method.name, "MBLPE")
        settings = method.settings
        for kind in FACES:
            for views in VIEW_COUNTS:
                measure = f"pose error, S = {kind[0]}, σ3d = {kind[1]:g}, views = {views}"
                errors = trials(partial(pose_error, random, kind, views, settings), f"Figure 6a, {measure}")
                point(by_views, f"{label}, σ3d = {kind[1]:g}", views, measure, label, errors)
        for sigma in NOISES:
            measure = f"model distance (Eq. 21), σ3d = {sigma}"
            adapted, generic = trials(partial(model_distances, random, sigma, settings), f"Figure 6b, {measure}")
            for name, values in [(label, adapted), ("generic model", generic)][: 1 + (method is methods[0])]:
                point(distances, name, sigma, measure, name, values)  # type: ignore[arg-type]
        for sigma in NOISES:
            measure = f"pose error of a new view, σ2d = {sigma}"
            errors = trials(partial(new_view_error, random, sigma, settings), f"Figure 6c, {measure}")
            point(new_view, label, sigma, measure, label, errors)
    return evaluation
