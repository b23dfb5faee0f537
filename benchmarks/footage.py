"""Real footage and scenes: tracks, and redacted copies as another program judges them."""

import json
import subprocess
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.peers import peer_python
from enface import Engine, redact
from enface.evaluation.results import Figure
from enface.evaluation.scenes import scene_labels
from enface.imaging.reading import read_photo
from enface.imaging.video import Clip
from enface.models.manifest import SFACE, YUNET
from enface.video.backdating import tracked_frames
from tests.model_folder import provide

MATCHED, SMALLEST, HEAD_BOXES = 0.5, 24, 2.0


def tracks_in_the_street(engine: Engine, data: Path) -> list[Figure]:
    faces = [each for frame in tracked_frames(Clip(data / "clips/street.mp4"), engine.tracker()) for each in frame]
    return [Figure("tracks in `street.mp4`", "pose", len({each.track for each in faces}), "", len(faces))]


def redacted(engine: Engine, data: Path, validation: bool = False) -> list[Figure]:
    labels, figures = scene_labels(data, validation), []
    sets = {"scenes": list(labels)} | {path.name: [path] for path in sorted((data / "clips").iterdir())}
    for name, paths in sets.items():
        with tempfile.TemporaryDirectory() as folder:
            results = redact(paths, folder, engine=engine)
            job = [Path(__file__).parent / "peers/redaction_job.py", provide(YUNET), provide(SFACE)]
            pairs = [path for each in results for path in (each.path, each.copy)]
            lines = subprocess.check_output([peer_python("opencv"), *job, *pairs]).splitlines()
            faces = np.array([face for line in lines for picture in json.loads(line) for face in picture])
            cosines = faces[faces[:, 3] >= (SMALLEST if name == "scenes" else 0), 4]
            rows = {
                "faces that SFace still matches": cosines > MATCHED,
                "picture covered": [r.covered for r in results],
            }
            if name == "scenes":
                rows["picture covered needlessly"] = [_needless(r.copy, labels[r.path].boxes) for r in results]
        figures += [Figure(row, name, 100 * float(np.mean(each)), "%", len(each)) for row, each in rows.items()]
    return figures


def _needless(copy: Path, boxes: np.ndarray) -> float:
    """Return the share of a copy that is the cover's grey, outside the labelled faces' boxes at twice their size."""
    is_grey = (np.abs(read_photo(copy).pixels.astype(int) - 128) <= 1).all(axis=2)
    margins = (HEAD_BOXES - 1) / 2 * np.tile(boxes[:, 2:] - boxes[:, :2], 2) * [-1, -1, 1, 1]
    for x0, y0, x1, y1 in (boxes + margins).astype(int).clip(0):
        is_grey[y0:y1, x0:x1] = False
    return float(is_grey.mean())
