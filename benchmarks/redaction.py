"""Redaction beside deface: needless covers, bare faces, and what another program can still match."""

import json
import subprocess
import tempfile
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.peers import peer_python
from enface import Engine, Gallery, redact
from enface.evaluation.results import Figure
from enface.evaluation.scenes import Labels, scene_labels
from enface.imaging.planes import Plane
from enface.imaging.reading import read_photo
from enface.imaging.video import Clip
from enface.json_lines import Cover
from enface.models.manifest import SFACE, YUNET
from enface.redaction.choice import Choice
from enface.redaction.covers import draw, head_place
from enface.redaction.plan import PlayedPlan, digest_of, read_plans
from enface.redaction.redactor import Redactor
from enface.video.backdating import tracked_frames
from enface.video.tracker import TrackerOptions
from tests.model_folder import provide

JOBS = Path(__file__).parent / "peers"
MATCHED_COSINE = 0.5
SMALL_PIXELS = 12
CLEAR_PIXELS = 24
WELL_INSIDE = 0.75  # of a cover's radius
LEAST_FRAMES = 50  # in which a person's face shows, for them to be enrolled and kept
COVERED_SHARE = 0.1  # of a kept face


def figures(engine: Engine, data: Path, validation: bool = False) -> list[Figure]:
    return [
        *in_scenes(engine, data, validation),
        *in_clips(engine, data),
        *kept_in_the_street(engine, data),
        *covered_alike(engine, data),
    ]


def in_scenes(engine: Engine, data: Path, validation: bool = False) -> list[Figure]:
    labels = scene_labels(data, validation)
    found = []
    for tool, copier in TOOLS.items():
        with tempfile.TemporaryDirectory() as folder:
            copies, covers = copier(engine, list(labels), Path(folder))
            found += cover_figures(tool, labels, covers)
            found.append(_still_matched("scenes", tool, copies, CLEAR_PIXELS))
    return found


def in_clips(engine: Engine, data: Path) -> list[Figure]:
    found = []
    for tool, copier in TOOLS.items():
        with tempfile.TemporaryDirectory() as folder:
            copies, _ = copier(engine, sorted((data / "clips").iterdir()), Path(folder))
            found.append(_still_matched("clips", tool, copies, 0))
    return found


def cover_figures(tool: str, labels: dict[Path, Labels], covers: dict[Path, np.ndarray]) -> list[Figure]:
    """`covers` has the boxes of each photo's ellipses."""
    rows = defaultdict(list)
    for path, each in labels.items():
        middles, sizes = _middles_and_sizes(each.boxes)
        cover_middles, cover_sizes = _middles_and_sizes(covers[path])
        offsets = np.abs(cover_middles[:, None] - middles)
        false = int((~(offsets <= sizes).all(axis=2).any(axis=1)).sum())
        rows["false covers a photo"].append((path.name, false))
        rows["photos with no false cover"].append((path.name, false == 0))
        is_bare = ~(np.linalg.norm(2 * offsets / cover_sizes[:, None], axis=2) < WELL_INSIDE).any(axis=0)
        heights = np.where(each.flags["invalid"] | each.flags["occlusion"], 0, sizes[:, 1])
        is_small = (heights >= SMALL_PIXELS) & (heights < CLEAR_PIXELS)
        rows["clear faces left bare, from 24 px"] += [(path.name, bare) for bare in is_bare[heights >= CLEAR_PIXELS]]
        rows["clear faces left bare, 12 to 24 px"] += [(path.name, bare) for bare in is_bare[is_small]]
    return [Figure.mean_of(row, tool, each, "" if row.startswith("false") else "%") for row, each in rows.items()]


def kept_in_the_street(engine: Engine, data: Path) -> list[Figure]:
    """Each person whose face shows for long is enrolled from their track, and is then the only one to be kept."""
    clip = Clip(data / "clips/street.mp4")
    tracks = defaultdict(list)
    tracker = engine.subjects.tracker(TrackerOptions(engine.models.checker(), checks_every_change=True))
    for faces in tracked_frames(clip, tracker):  # by place alone, a track would pass from one person to another
        for each in faces:
            tracks[each.track] += [each] if each.face.is_measured else []
    covered = []
    bare = []
    for track, sightings in tracks.items():
        if len(sightings) < LEAST_FRAMES:
            continue
        with Gallery(":memory:", engine=engine) as gallery:
            gallery.enroll("kept", clip.source, track=track, force=True)
            plan = PlayedPlan(Redactor(engine, Choice(gallery, ["kept"])).plan(clip))
        covered += [(str(track), _share_covered(plan, each) > COVERED_SHARE) for each in sightings]
        others = [each for number, own in tracks.items() if number != track for each in own]
        bare += [(str(track), _share_covered(plan, each) < 1 - COVERED_SHARE) for each in others]
    return [
        Figure.mean_of("frames in which a kept face is covered", "enface", covered),
        Figure.mean_of("other faces that then aren't wholly covered", "enface", bare),
    ]


def covered_alike(engine: Engine, data: Path) -> list[Figure]:
    """SFace searches London's covered neutral photos for each covered smiling one. It gets the true alignment."""
    method = engine.recogniser().method
    vectors = defaultdict(list)
    for view in ("neutral_front", "smiling_front"):
        for path in sorted((data / "london" / view).iterdir()):
            photo = read_photo(path)
            face = engine.faces_in(photo)[0]
            place = head_place(face.photo_frame, photo.size, hide=True)
            for cover in Cover:
                pixels = photo.pixels.copy()
                draw(Plane(pixels, photo.size, 128), [place], cover, int(digest_of(path.read_bytes()), 16))
                vectors[cover, view].append(method.embed(replace(face, pixels=pixels).cropped()))
    found = []
    for cover in Cover:
        cosines = np.vstack(vectors[cover, "smiling_front"]) @ np.vstack(vectors[cover, "neutral_front"]).T
        is_first = cosines.argmax(axis=1) == np.arange(len(cosines))
        found.append(Figure.share_of(f"ranked first among 102 who are covered alike, `{cover}`", "enface", is_first))
    return found


def _by_enface(engine: Engine, paths: list[Path], folder: Path) -> tuple[dict[Path, Path], dict[Path, np.ndarray]]:
    results = redact(paths, folder / "copies", save_plan=folder / "plan.jsonl", engine=engine)
    plans = read_plans((folder / "plan.jsonl").read_bytes())
    covers = {Path(path): np.reshape([each.whole_box for each in plan.places], (-1, 4)) for path, plan in plans.items()}
    return {each.path: each.copy for each in results}, covers


def _by_deface(_: Engine, paths: list[Path], folder: Path) -> tuple[dict[Path, Path], dict[Path, np.ndarray]]:
    copies = {path: folder / path.name for path in paths}
    lines = _run("deface", "deface_job.py", copies)
    return copies, {path: np.reshape(boxes, (-1, 4)) for path, boxes in zip(paths, lines, strict=True)}


TOOLS = {"enface": _by_enface, "deface 1.5": _by_deface}


def _still_matched(where: str, tool: str, copies: dict[Path, Path], least_height: int) -> Figure:
    lines = _run("opencv", "redaction_job.py", copies, provide(YUNET), provide(SFACE))
    faces = np.array([face for pictures in lines for picture in pictures for face in picture])
    is_matched = faces[faces[:, 3] >= least_height, 4] > MATCHED_COSINE
    return Figure.share_of(f"faces that SFace still matches, {where}", tool, is_matched)


def _run(peer: str, job: str, copies: dict[Path, Path], *arguments: Path) -> list:
    pairs = [path for pair in copies.items() for path in pair]
    output = subprocess.check_output([peer_python(peer), JOBS / job, *arguments, *pairs], text=True)
    return [json.loads(line) for line in output.splitlines() if line.startswith("[")]


def _middles_and_sizes(boxes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return (boxes[:, :2] + boxes[:, 2:]) / 2, np.maximum(boxes[:, 2:] - boxes[:, :2], 1)


def _share_covered(plan: PlayedPlan, sighting) -> float:
    """Return how much of the ellipse in a face's box a solid cover hides."""
    width, height = sighting.face.size
    opacity = np.zeros((height, width), np.uint8)
    draw(Plane(opacity, (width, height), 255), plan.at(sighting.frame), Cover.solid)
    x0, y0, x1, y1 = sighting.box
    across, down = np.meshgrid(np.linspace(-1, 1, x1 - x0), np.linspace(-1, 1, y1 - y0))
    return float(opacity[y0:y1, x0:x1][np.hypot(across, down) <= 1].mean()) / 255
