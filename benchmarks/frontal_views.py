"""How much a frontal view from one turned photo looks like the person's true frontal photo."""

from pathlib import Path
from typing import cast

import cv2
import numpy as np

from enface.engine import Engine
from enface.evaluation.datasets import Sample, by_person, london
from enface.evaluation.results import Evaluation
from enface.evaluation.trials import Trial
from enface.faces.face import Face
from enface.head.reconstruction import fit_head
from enface.imaging.warps import blurred
from enface.json_lines import MethodName
from enface.recognition.alignment import SIZE, aligned_face
from enface.recognition.fusion import Fusion
from enface.support.arrays import Pixels, unit

ANGLES = {"3quarter": "three-quarter", "profile": "profile"}
OVAL = cv2.ellipse(np.zeros((SIZE, SIZE), np.uint8), (56, 68), (34, 40), 0, 0, 360, 1, -1) > 0  # brows to chin
Figures = dict[tuple[str, str], float]  # by measure and by what was measured


def structural_similarity(picture: Pixels, truth: Pixels) -> float:
    """Return the mean SSIM (Wang and others, 2004) of two aligned faces in grey, at equal brightness."""
    ours, true = (cv2.cvtColor(each, cv2.COLOR_RGB2GRAY).astype(np.float64) for each in (picture, truth))
    ours *= true[OVAL].mean() / max(ours[OVAL].mean(), 1.0)
    our_mean, true_mean = blurred(ours, 1.5), blurred(true, 1.5)
    squares, product = our_mean**2 + true_mean**2, our_mean * true_mean
    spread, covariance = blurred(ours**2 + true**2, 1.5) - squares, blurred(ours * true, 1.5) - product
    first, second = (0.01 * 255) ** 2, (0.03 * 255) ** 2
    return float(
        ((2 * product + first) * (2 * covariance + second) / (squares + first) / (spread + second))[OVAL].mean()
    )


def frontal_views(engine: Engine, data: Path) -> Evaluation:
    """Measure `frontalize` on London's test people."""
    method = cast(Fusion, engine.recogniser(MethodName.fusion).method)

    def likeness(face: Face | None, truth: Face | None) -> tuple[float, float]:
        if face is None or truth is None:
            return 0.0, 0.0
        pictures = [aligned_face(each.pixels, each.landmarks.ibug, each.pose) for each in (face, truth)]
        ours, true = unit(method.descriptor(pictures))
        return float(ours @ true), structural_similarity(*pictures)

    def measured(photos: list[Sample]) -> list[Figures]:
        faces = {sample.view: Trial(sample, "").face(engine) for sample in photos}
        truth, rows = faces.pop("neutral_front", None), []
        for view, face in faces.items():
            angle = ANGLES[view.rpartition("_")[2]]
            frontal = face and next(iter(engine.faces_in(fit_head([face], 512).render(size=320))), None)
            cosine, similarity = likeness(frontal, truth)
            rows.append(
                {
                    (f"cosine, from {angle}", "frontal view"): cosine,
                    (f"cosine, from {angle}", "untouched photo"): likeness(face, truth)[0],
                    (f"SSIM, from {angle}", "frontal view"): similarity,
                }
            )
        return rows

    people = by_person(each for each in london(data) if not each.training and each.view.startswith("neutral"))
    values: dict[tuple[str, str], list[tuple[str, float]]] = {}
    for person, rows in zip(people, engine.in_threads(measured, people.values(), "Frontalizing"), strict=True):
        for row in rows:
            for key, value in row.items():
                values.setdefault(key, []).append((person, value))
    evaluation = Evaluation(
        "Each neutral three-quarter and profile photo of London's test people gives a frontal view, 320 pixels square. "
        "It is compared with the true frontal photo by the cosine of their plain embeddings, and by the structural "
        "similarity (SSIM) of the aligned faces. A face that is missed counts as 0."
    )
    for (measure, subject), each in values.items():
        evaluation.add_mean(measure, subject, each, "")
    return evaluation
