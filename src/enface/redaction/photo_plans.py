"""Making a photo's plan."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from enface.faces.finder import FaceFinder, same_place
from enface.imaging.photo_copy import appearances
from enface.imaging.reading import Photo
from enface.imaging.warps import Square
from enface.redaction.choice import Choice, Judged, Verdict
from enface.redaction.covers import behind_faces, head_place
from enface.redaction.plan import Place, Plan, digest_of
from enface.redaction.search import Candidate, candidates_in
from enface.support.arrays import Pixels

WRAPPED_SHARE = 1 / 8  # of a 360° photo's width, which is repeated past each end
SEAM_STEPS = 3.0  # times the usual step between two columns, within which the two ends join


def plan_photo(finder: FaceFinder, choice: Choice, content: bytes) -> Plan:
    candidates: list[Candidate] = []
    judged: list[list[Judged]] = []  # in each appearance
    for number, photo in enumerate(appearances(content)):
        if number == 0:
            size = photo.size
            margin = round(WRAPPED_SHARE * size[0]) if _is_all_round(photo.pixels) else 0
        if margin:
            photo = Photo(np.pad(photo.pixels, ((0, 0), (margin, margin), (0, 0)), "wrap"))
        found = candidates_in(finder, photo, candidates)
        found = [each for each in found if not margin or _is_first_showing(each, found, margin, size[0])]
        candidates += found
        if choice.needs_names:
            proposals = [each.proposal for each in candidates if each.is_face]
            judged.append(choice.of_photo(finder.find(photo, (), proposals)))

    firm: list[Place] = []
    unclear: list[Place] = []
    doubtful: list[Place] = []
    unsure: set[str] = set()
    for each in candidates:
        verdict = choice.among(_verdicts_at(each.square, judged))
        if verdict.unsure:
            unsure.add(verdict.unsure)
        for square in _on_both_sides(each.square, margin, size[0]):
            if place := head_place(square, size, verdict.hide, verdict.name):
                is_firm = each.is_clear or not verdict.hide
                (doubtful if not each.is_face else firm if is_firm else unclear).append(place)
    places = firm + [place for each in unclear if (place := behind_faces(each, firm))]
    bare = [replace(each, hide=False) for each in doubtful if behind_faces(each, firm)]
    return Plan(places, digest_of(content), bare, tuple(sorted(unsure)))


def _verdicts_at(place: Square, judged: list[list[Judged]]) -> list[Verdict]:
    """Return the verdict on the face at a place, from each appearance that shows one."""
    found = (next((verdict for square, verdict in faces if same_place(square, place)), None) for faces in judged)
    return [verdict for verdict in found if verdict]


def _is_all_round(pixels: Pixels) -> bool:
    """Return whether a photo is a panorama of 360°: at least twice as wide as it is tall, with ends that join."""
    height, width = pixels.shape[:2]
    if width < 2 * height - 1 or width < 4:
        return False
    columns = pixels[:, [-2, -1, 0, 1]].astype(np.float32)
    before, across, after = np.abs(np.diff(columns, axis=1)).mean(axis=(0, 2)).tolist()
    return bool(across <= SEAM_STEPS * max(before, after, 1))


def _is_first_showing(candidate: Candidate, found: list[Candidate], margin: int, width: int) -> bool:
    """Return whether to go by this showing of a face. Near a wrapped photo's ends each shows twice, or cut off."""
    square = candidate.square
    twins = [replace(square, x=square.x + shift) for shift in (-width, width)]
    surer = found[: found.index(candidate)]
    is_whole = square.side / 2 < square.x < width + 2 * margin - square.side / 2
    is_own = margin <= square.x < margin + width
    return (is_whole or is_own) and not any(same_place(twin, other.square) for twin in twins for other in surer)


def _on_both_sides(square: Square, margin: int, width: int) -> Iterator[Square]:
    """Yield a square of a wrapped photo in the photo's own pixels: at both ends, if it lies on the seam."""
    for shift in (-width, 0, width) if margin else (0,):
        x = square.x - margin + shift
        if not margin or -square.side / 2 < x < width + square.side / 2:
            yield replace(square, x=x)
