"""Eyes, smiles, gaze, rotation and position beside MediaPipe, into docs/tracking.md.

`python -m benchmarks.tracking DATA [--validation]`
"""

import argparse
import math
import subprocess
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from benchmarks import head_clips
from benchmarks.head_clips import BLINK_SECONDS, FOV, Moment
from benchmarks.peers import peer_python
from benchmarks.tables import figure_table, publish
from enface import Engine, PosedFace
from enface.evaluation.datasets import by_person, london, valid_heads
from enface.evaluation.eyes import caught, eye_photos, eyes, weight_of
from enface.evaluation.results import Figure
from enface.expression.model import FITTED
from enface.geometry.alignment import Similarity
from enface.imaging.reading import read_photo
from enface.imaging.warps import sample
from enface.support.arrays import Floats
from training.features.artists import BlinkingHead
from training.features.glances import following
from training.features.truths import IRIS_FROM_CENTRE_MM

OURS = "enface"
PEER = "MediaPipe"
SHUT = 0.5  # of `eyeBlink`; and for MediaPipe, of the clip's median aspect ratio
# In MediaPipe's mesh, for each eye: the corners, and two pairs of points across the lids.
MESH_EYES = np.array([[[33, 133], [160, 144], [158, 153]], [[263, 362], [387, 373], [385, 380]]])


def mediapipe_on(paths: Sequence[Path]) -> tuple[Floats, float]:
    """Return the mesh of each photo or frame, and the CPU seconds that they took."""
    with tempfile.TemporaryDirectory() as folder:
        job = [peer_python("mediapipe"), Path(__file__).parent / "peers/fine_mesh_job.py"]
        subprocess.run([*job, target := Path(folder) / "meshes.npz", *paths], check=True, capture_output=True)
        with np.load(target) as found:
            return found["points"].astype(np.float64), float(found["seconds"])


def aspect_ratios(meshes: Floats) -> Floats:
    lengths = np.linalg.norm(np.diff(meshes[:, MESH_EYES, :2], axis=3), axis=(3, 4))
    return (lengths[:, :, 1:].mean(axis=2) / lengths[:, :, 0]).mean(axis=1)


def degrees_between(first: Floats, second: Floats) -> float:
    return float(np.degrees(np.arccos(min(first @ second, 1))))


def strongest_weight(face: PosedFace) -> float:
    return max(face.expression[name] or 0 for name in FITTED)


def gaze_gain(engine: Engine, photo: Path, mm: float = 2.0) -> float:
    """Return the share of a glance that is read, when the irises are slid aside. A fixed answer would get 0."""
    pixels = read_photo(photo).pixels
    face = engine.pose(pixels, points=True, expression=True)[0]
    scale = face.measurement.photo_pixels_per_mm
    shift = np.array([mm * scale, 0])
    places = np.dstack(np.meshgrid(np.arange(pixels.shape[1]), np.arange(len(pixels))))
    moved = sum(following((places - iris - shift) / scale) for iris in np.nan_to_num(face.irises))
    glancing = engine.pose(sample(pixels, places - shift * moved), expression=True)[0]
    if not (face.gaze and glancing.gaze):
        return 0.0
    before, after = (each.gaze.direction(each.pose.rotation)[0] for each in (face, glancing))
    return (after - before) * IRIS_FROM_CENTRE_MM / mm


def mean_figure(measure: str, method: str, values: Sequence[float], unit: str) -> Figure:
    return Figure(measure, method, float(np.mean(values)) * (100 if unit == "%" else 1), unit, len(values))


def shut_eyes(engine: Engine, data: Path, validation: bool) -> list[Figure]:
    shut, open_eyes = (-aspect_ratios(mediapipe_on(eye_photos(data, kind, validation))[0]) for kind in ("shut", "open"))
    return [*eyes(engine, data, validation).figures, caught(shut, open_eyes, PEER)]


def in_london(engine: Engine, data: Path, validation: bool) -> Iterator[Figure]:
    people = by_person(each for each in london(data) if each.training == validation).values()
    for place, views in {"the front": ["front"], "profile": ["left_profile", "right_profile"]}.items():
        wanted = [f"{expression}_{view}" for view in views for expression in ("neutral", "smiling")]
        paths = [each.path for samples in people for view in wanted for each in samples if each.view == view]
        found = [engine.pose(path, expression=True)[:1] for path in paths]
        gains = np.diff(np.reshape([weight_of(faces, "mouthSmile") for faces in found], (-1, 2)))[:, 0]
        meshes = mediapipe_on(paths)[0]
        mouths, eye_spans = (np.linalg.norm(meshes[:, a] - meshes[:, b], axis=1) for a, b in ((61, 291), (33, 263)))
        higher = f"the smiling photo scores higher, at {place}"
        yield mean_figure(higher, OURS, gains > 0, "%")
        yield mean_figure(higher, PEER, np.diff((mouths / eye_spans).reshape(-1, 2))[:, 0] > 0, "%")
        gain = float(np.median(np.nan_to_num(gains)))
        yield Figure(f"median mouthSmile, smiling less neutral, at {place}", OURS, gain, "", len(gains))
        if views == ["front"]:
            neutral = [strongest_weight(face) for faces in found[::2] for face in faces]
            yield mean_figure("strongest brow or mouth weight of a neutral photo", OURS, neutral, "")
            looks = [face.gaze.direction(face.pose.rotation) for faces in found for face in faces if face.gaze]
            errors = [degrees_between(look, np.array([0, 0, -1.0])) for look in looks]
            yield mean_figure("gaze error, looking at the camera", OURS, errors, "°")
            from_heads = [math.hypot(face.gaze.yaw, face.gaze.pitch) for faces in found for face in faces if face.gaze]
            yield mean_figure("the same, if the heads are taken to point at it too", OURS, from_heads, "°")
            followed = [gaze_gain(engine, path) for path in paths[::2]]
            yield mean_figure("share of a 10° glance that is read, with the irises slid aside", OURS, followed, "%")


def rotation_errors(found: Sequence[Floats], truth: Sequence[Moment]) -> Floats:
    """Return each frame's error in degrees, after the one turn of the head's own axes that suits the clip best."""
    offsets = Rotation.from_matrix([true.view.pose.rotation.T @ each for each, true in zip(found, truth, strict=True)])
    return np.degrees((offsets * offsets.mean().inv()).magnitude())


def position_errors(faces: Sequence[PosedFace], truth: Sequence[Moment]) -> Floats:
    found = np.array([face.position for face in faces])
    true = np.array([moment.view.translation for moment in truth])
    return np.linalg.norm(found * np.vdot(found, true) / np.vdot(found, found) - true, axis=1)


def clip_trials(head: BlinkingHead, seed: int, faces: list[PosedFace], generic: Floats, meshes: Floats) -> dict:
    """Return the trials of one clip, by measure, method and unit. `generic` has the generic head's rotations."""
    truth = list(head_clips.moments(seed))
    ours = [truth[face.frame] for face in faces]
    has_mesh = np.isfinite(meshes[:, 0, 0])
    reference = meshes[has_mesh.argmax()]
    turns = [Similarity.fit(reference, mesh).rotation for mesh in meshes[has_mesh]]

    blinks = np.full(len(truth), np.nan)
    blinks[[face.frame for face in faces]] = [weight_of([face], "eyeBlink") for face in faces]
    ratios = aspect_ratios(meshes)
    is_shut = {OURS: blinks >= SHUT, PEER: ratios <= SHUT * np.nanmedian(ratios)}
    from_blinks = np.abs(np.subtract.outer(head_clips.blink_times(seed), [moment.time for moment in truth]))
    in_sight = [head_clips.shows_an_eye(head, truth[frame]) for frame in from_blinks.argmin(axis=1)]

    open_eyed = [(face, true) for face, true in zip(faces, ours, strict=True) if true.blink < 0.01]
    trials = {
        ("frames with a face", OURS, "%"): np.isin(range(len(truth)), [face.frame for face in faces]),
        ("frames with a face", PEER, "%"): has_mesh,
        ("rotation error", OURS, "°"): rotation_errors([face.pose.rotation for face in faces], ours),
        ("rotation error", PEER, "°"): rotation_errors(turns, np.array(truth)[has_mesh]),
        ("the same with the generic head", OURS, "°"): rotation_errors(generic, ours),
        ("position error", OURS, "mm"): position_errors(faces, ours),
        ("open-eyed frames with a gaze", OURS, "%"): [face.gaze is not None for face, _ in open_eyed],
        ("gaze error", OURS, "°"): [
            degrees_between(face.gaze.direction(np.eye(3)), -true.gaze.rotation[:, 2])
            for face, true in open_eyed
            if face.gaze
        ],
        ("strongest brow or mouth weight, at rest", OURS, ""): list(map(strongest_weight, faces)),
    }
    for method, shut in is_shut.items():
        seen = (shut & (from_blinks < BLINK_SECONDS / 2)).any(axis=1)
        trials["blinks seen", method, "%"] = seen
        trials["the same, where hair leaves an eye in sight", method, "%"] = seen[in_sight]
        trials["open-eyed frames taken for shut", method, "%"] = shut[(from_blinks > BLINK_SECONDS / 2).all(axis=0)]
    return trials


def in_clips(engine: Engine, data: Path, validation: bool) -> Iterator[Figure]:
    trials = defaultdict(list)
    seconds = {OURS: 0.0, PEER: 0.0}
    samples = [each for each in valid_heads(data) if each.training == validation]
    for seed, artist in enumerate(samples):
        with tempfile.TemporaryDirectory() as folder:
            head = BlinkingHead(artist.path)
            head_clips.write_clip(head, seed, clip := Path(folder) / "clip.mp4")
            started = time.process_time()
            found = engine.pose(clip, expression=True, fov=FOV)
            seconds[OURS] += time.process_time() - started
            meshes, peer_seconds = mediapipe_on([clip])
            seconds[PEER] += peer_seconds
        faces = list({face.frame: face for face in reversed(found)}.values())[::-1]  # the largest of each frame
        generic = np.array([face.measurement.pose.rotation for face in faces])
        for key, values in clip_trials(head, seed, faces, generic, meshes).items():
            trials[key].extend(values)
    for (measure, method, unit), values in trials.items():
        yield mean_figure(measure, method, values, unit)
    frames = len(trials["frames with a face", OURS, "%"])
    for method, spent in seconds.items():
        yield Figure("frames a second, on one core", method, round(frames / spent), "", frames)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--validation", action="store_true", help="use the other people, and only print")
    options = parser.parse_args()
    arguments = (Engine(jobs=1), options.data, options.validation)
    tables = {"photos": [*shut_eyes(*arguments), *in_london(*arguments)], "clips": list(in_clips(*arguments))}
    for name, figures in tables.items():
        if options.validation:
            print(figure_table(figures, intervals=False))
        else:
            publish("docs/tracking.md", name, figure_table(figures, intervals=False))


if __name__ == "__main__":
    main()
