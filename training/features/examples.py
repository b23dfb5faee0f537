"""Make the feature network's examples in OUTPUT, and go on if run again. training/README.md gives the steps."""

import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from enface.evaluation.datasets import london, pointing, valid_heads
from enface.faces.landmarks import LandmarkReader
from enface.faces.parts import EYES, MOUTH, PARTS
from enface.geometry.camera import View
from enface.geometry.pose import Pose
from enface.imaging.reading import read_photo
from enface.imaging.warps import cut_patch, sample
from enface.support.arrays import ramp, unit
from training.examples.pools import read_pool, write_pool
from training.features.artists import BlinkingHead
from training.features.cutouts import STORED_SIZE, Cutout, Truth, photo_from_cutout
from training.features.glances import glancing
from training.features.portraits import Portrait, fine_points, rarity, read_portrait
from training.features.truths import FORWARD, MAX_OCCLUSION, Labeller, is_trusted
from training.features.turned import FARTHEST_EYE_YAW, Sitter, any_blink, any_gaze, finished, fragments, framed
from training.script import arguments

RARE = 1.5  # every face over this rarity is kept
COMMON_SHARE = 0.3  # and this share of the others
STUDIO_FREQUENCY = 4.0  # London's photos are far sharper than the rest
STUDIO_GLANCES = 20
FAR_EYE_MESH_YAW = 45.0
SITTERS = 3200
VIEWS_OF_A_SITTER = 3
EYEBALLS_OF_A_SITTER = 10
VIEWS_OF_AN_ARTIST = 220
ARTIST_WEIGHTS = [0.1, 0.6, 0.6, 0.1, 0.6, 0.6]  # their eyes' corners are only where the ball ends


def photos_to_label(data: Path, more: Path) -> Iterator[Path]:
    for each in london(data) + pointing(data):
        if each.training and abs(each.tilt) <= 30:
            yield each.path
    yield from sorted(more.glob("fairface/*.jpg"))


def portraits_in(labels: Path) -> Iterator[Portrait]:
    labelled = np.load(labels)
    random = np.random.default_rng(0)
    reader = LandmarkReader.shipped(exact=True)
    points = fine_points(labelled["points"])
    for path, its_points, its_rarity in zip(map(Path, labelled["paths"]), points, rarity(points), strict=True):
        is_common = its_rarity < RARE and "fairface" in path.parts
        if is_common and random.random() > COMMON_SHARE:
            continue
        if portrait := read_portrait(reader, path, its_points):
            yield portrait


def photographed(labelled: list[tuple[Portrait, Truth]]) -> Iterator[Cutout]:
    for portrait, truth in labelled:
        pixels = read_photo(portrait.path).pixels
        sharpness = 0.3 + float(ramp(np.array(portrait.landmarks.uncertainty_mm), 1.0, 0.5))
        frequency = STUDIO_FREQUENCY if "london" in portrait.path.parts else sharpness
        for part, side in zip(PARTS, (1, -1, 0), strict=True):
            if side * portrait.pose.yaw < FAR_EYE_MESH_YAW and portrait.occlusion[int(part is MOUTH)] < MAX_OCCLUSION:
                affine = photo_from_cutout(part.square(truth.points, portrait.landmarks.photo_from_head), part)
                yield Cutout.of(cut_patch(pixels, affine, (STORED_SIZE, STORED_SIZE)), affine, part, truth, frequency)


def with_glances(cutouts: Iterable[Cutout], random: np.random.Generator) -> Iterator[Cutout]:
    """Replace the eyes that are known to look at the camera, and add to the sharper of the others."""
    for cutout in cutouts:
        if cutout.gaze_weight == 1:
            yield from (glancing(cutout, STUDIO_FREQUENCY / 8, random) for _ in range(STUDIO_GLANCES))
            continue
        yield cutout
        if cutout.gaze_weight > 0.25 and cutout.frequency > 1.2:
            yield glancing(cutout, cutout.frequency / 2, random)


def sitters_among(labelled: list[tuple[Portrait, Truth]]) -> Iterator[tuple[Sitter, int]]:
    """Yield London's people and the sharpest of the others, shut eyes first, with how often to draw each."""

    def rank(portrait: Portrait) -> float:
        return portrait.landmarks.uncertainty_mm - 0.15 * (portrait.lid_gaps_mm.max() < 2.5) - 9 * is_london(portrait)

    def is_london(portrait: Portrait) -> bool:
        return "london" in portrait.path.parts

    def is_usable(portrait: Portrait) -> bool:
        return is_trusted(portrait) and portrait.occlusion.max() < 0.3 and "pointing04" not in portrait.path.parts

    usable = [each for each in labelled if is_usable(each[0])]
    for portrait, truth in sorted(usable, key=lambda each: rank(each[0]))[:SITTERS]:
        yield Sitter(portrait, truth), 3 if is_london(portrait) else 1


def rendered(labelled: list[tuple[Portrait, Truth]], random: np.random.Generator) -> tuple[list[Cutout], list[Cutout]]:
    turned = []
    eyeballs = []
    for sitter, repeats in sitters_among(labelled):
        for _ in range(repeats * VIEWS_OF_A_SITTER):
            turned += sitter.cutouts(random, with_eyeballs=False)
        for _ in range(repeats * EYEBALLS_OF_A_SITTER * sitter.has_open_eyes):
            eyeballs += sitter.cutouts(random, with_eyeballs=True)
    return turned, eyeballs


def artist_eye(head: BlinkingHead, random: np.random.Generator) -> Cutout:
    pose = Pose(random.uniform(-90, 90), random.normal(0, 14))
    gaze = any_gaze(random)
    index = random.integers(2) if abs(pose.yaw) < FARTHEST_EYE_YAW else int(pose.yaw > 0)
    mesh, eyes = head.posed(gaze, any_blink(random))
    view = View.framing(pose, eyes[index, 6], (1, 1), 1.0, random.uniform(400, 2000))
    part = EYES[index]
    points = np.zeros((70, 2))
    weights = np.zeros(70)
    known = part.points[[0, 1, 2, 3, 4, 5, 11]]
    showing = float(ramp(eyes[index, [4, 5], 1].mean() - eyes[index, [1, 2], 1].mean(), 1.5, 4))
    points[known] = view.project(eyes[index])[:, :2]
    weights[known] = [*ARTIST_WEIGHTS, showing]
    truth = Truth(points, weights, view.rotation @ gaze.rotation @ FORWARD, showing)

    affine = framed(part, truth, view)
    seen = fragments(view, mesh.vertices, mesh.triangles, affine)
    picture = sample(mesh.texture, seen.interpolate_corners(mesh.corner_uv * mesh.texture.shape[1::-1] - 0.5))
    lit = np.maximum(mesh.normals @ unit(random.normal([0, -0.4, -0.6], 0.7) @ view.rotation), 0)[:, None]
    shade = seen.interpolate(0.95 + random.uniform(0, 0.9) * (lit - 0.6), mesh.triangles)
    return Cutout.of(finished(picture * shade, seen, random), affine, part, truth)


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("more", type=Path, help="the folder of larger sets that training/README.md describes")
    options = parser.parse_args()
    work = options.output
    work.mkdir(parents=True, exist_ok=True)

    def is_missing(name: str) -> bool:
        return not (work / f"{name}.pool").exists()

    if not (work / "mediapipe.npz").exists():
        (work / "photos.txt").write_text("\n".join(map(str, photos_to_label(options.data, options.more))))
        sys.exit(f"Label {work / 'photos.txt'} with mediapipe_labels.py, and then run this again.")
    if is_missing("portraits"):
        write_pool(work, "portraits", portraits_in(work / "mediapipe.npz"))
    portraits = read_pool(work, "portraits")
    labeller = Labeller(portraits)
    labelled = [(portrait, truth) for portrait in portraits if (truth := labeller(portrait))]
    if is_missing("photographed"):
        write_pool(work, "photographed", with_glances(photographed(labelled), np.random.default_rng(3)))
    if is_missing("eyeballs"):
        turned, eyeballs = rendered(labelled, np.random.default_rng(1))
        write_pool(work, "turned", turned)
        write_pool(work, "eyeballs", eyeballs)
    if is_missing("artists"):
        random = np.random.default_rng(2)
        heads = (BlinkingHead(each.path) for each in valid_heads(options.data) if each.training)
        write_pool(work, "artists", (artist_eye(head, random) for head in heads for _ in range(VIEWS_OF_AN_ARTIST)))


if __name__ == "__main__":
    main()
