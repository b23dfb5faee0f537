"""The `walkers` protocol: whether tracks stay with their people, and names with theirs."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from scipy.optimize import linear_sum_assignment

from enface.engine import Engine
from enface.evaluation import datasets
from enface.evaluation.results import Evaluation
from enface.evaluation.scenes import FOUND_IOU, scene_labels
from enface.evaluation.trials import Trial
from enface.evaluation.walker_clips import TrueFace, walker_clip
from enface.gallery.gallery import Gallery
from enface.geometry.boxes import iou
from enface.imaging.reading import read_photo
from enface.support.arrays import Pixels
from enface.video.backdating import MeasuredFrame, tracked_frames

CLIPS, PER_SHOT = 10, 4
COUNTED_SHARE = 0.6  # a face that shows less counts neither way


def walkers(engine: Engine, data: Path, validation: bool = False, clips: int = CLIPS) -> Evaluation:
    level = [each for each in datasets.pointing(data) if each.training == validation and each.tilt == 0]
    turns = {
        person: {each.pan: face for each in photos if each.series == 2 and (face := Trial(each, "").face(engine))}
        for person, photos in datasets.by_person(level).items()
    }
    scenes = [(path, each.boxes) for path, each in scene_labels(data, validation).items() if len(each.boxes) <= 3]
    evaluation = Evaluation(
        f"{clips} clips of two shots, in which Pointing'04's turning heads, 40 to 200 pixels tall, enter, leave, cross "
        "and pass behind a pillar while the camera pans. Every second person is enrolled from another sitting. "
        f"A face counts where {COUNTED_SHARE:.0%} of it shows.",
        intervals="from resampling clips",
    )
    results: dict[tuple[str, str, str], list[tuple[str, float]]] = {}
    with Gallery(":memory:", engine=engine) as gallery:
        for each in [each for each in level if each.is_mugshot][::2]:
            gallery.enroll(each.person, each.path, force=True)
        for seed in range(clips):
            order = np.random.default_rng(seed).permutation(list(turns)).tolist()
            casts = [{name: turns[name] for name in each} for each in (order[:PER_SHOT], order[PER_SHOT:])]
            clip, truth = walker_clip([(_emptied(*scenes[2 * seed + shot]), casts[shot]) for shot in (0, 1)], seed)
            for method, tracker in (("identify", gallery.tracker()), ("pose", engine.tracker())):
                frames = list(tracked_frames(clip, tracker))
                for (measure, unit), value in tracking_figures(truth, frames, gallery, method == "identify").items():
                    results.setdefault((measure, method, unit), []).append((f"clip {seed + 1}", value))
    for (measure, method, unit), values in results.items():
        evaluation.add_mean(measure, method, values, unit)
    return evaluation


def tracking_figures(
    truth: Sequence[list[TrueFace]], frames: Sequence[MeasuredFrame], enrolled: Gallery, has_names: bool
) -> dict[tuple[str, str], float]:
    """Return IDF1 (Ristani and others, 2016), and how the names fared, by measure and unit."""
    pairs, counts = Counter[tuple[str, int]](), Counter[str]()
    for faces, found in zip(truth, frames, strict=True):
        overlaps = iou(np.reshape([each.box for each in found], (-1, 4)), np.array([each.box for each in faces]))
        matched = {
            row: faces[column]
            for row, column in zip(*linear_sum_assignment(-overlaps), strict=True)
            if overlaps[row, column] >= FOUND_IOU
        }
        counted = [each for each in faces if each.visible >= COUNTED_SHARE]
        counts.update(true=len(counted), known=sum(each.walker in enrolled for each in counted))
        for row, tracked in enumerate(found):
            face = matched.get(row)
            counts["passed on"] += tracked.name is not None and (face is None or face.walker != tracked.name)
            counts["found"] += face is None or face in counted
            if face and face in counted:
                pairs[face.walker, tracked.track] += 1
                counts["named"] += tracked.name == face.walker
                counts["misnamed"] += tracked.name not in (None, face.walker)
    people, tracks = {person for person, _ in pairs}, {track for _, track in pairs}
    table = np.array([[pairs[person, track] for track in tracks] for person in people]).reshape(
        len(people), len(tracks)
    )
    figures = {
        ("IDF1", "%"): 2 * float(table[linear_sum_assignment(-table)].sum()) / (counts["true"] + counts["found"])
    }
    figures["faces found", "%"] = pairs.total() / counts["true"]
    if has_names:
        figures["enrolled people's faces named", "%"] = counts["named"] / counts["known"]
        figures["faces with another's name, a clip", ""] = counts["passed on"]
        figures["of those, another person's counted face", ""] = counts["misnamed"]
    return figures


def _emptied(path: Path, boxes: np.ndarray) -> Pixels:
    """Return a scene with its own faces painted out."""
    pixels = read_photo(path).pixels.copy()
    for x0, y0, x1, y1 in (boxes + 0.3 * np.tile(boxes[:, 2:] - boxes[:, :2], 2) * [-1, -1, 1, 1]).astype(int).clip(0):
        pixels[y0:y1, x0:x1] = pixels.mean(axis=(0, 1))
    return pixels
