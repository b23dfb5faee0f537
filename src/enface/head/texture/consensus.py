"""What the photos agree that a person looks like, and which parts of each show something else.

Colours are `illumination`'s logarithms, with each photo's light taken out.
"""

import cv2
import numpy as np

from enface.head.texture.layout import GRID, regions, resized
from enface.imaging.warps import blurred
from enface.support.arrays import Floats, Mask, ramp

TOLERANCE = np.array([0.5, 0.16, 0.22], np.float32)  # how far two photos of the same skin may differ
MIN_COLOUR = 0.014  # the spread of a face's tints that its brightness doesn't explain, below which it has no colour
USUAL_HAIR = np.array([4.05, 0.08, 0.1], np.float32)
DYE_CELLS = (150, 450)  # in less of the scalp, an odd tint is more likely the light's or the backdrop's
SHADE = 0.2  # by which a forehead is darker than the skin, where something covers it
BALLOT_GRID = 48
MIRRORED_VOTE = 0.4
USUAL_VOTE = 0.7


def is_in_colour(colours: Floats, visible: Floats) -> bool:
    """Return False for a grey or a toned photo, in which the tint follows from the brightness."""
    seen = colours[visible * regions().face > 0.5][::3].astype(np.float64)
    if not len(seen):
        return False
    powers = np.vander(seen[:, 0] - seen[:, 0].mean(), 4)
    misfit = seen[:, 1:] - powers @ np.linalg.lstsq(powers, seen[:, 1:])[0]
    return bool(misfit.std() > MIN_COLOUR)


def skin_colour(colours: Floats, weights: Floats, in_colour: Mask) -> Floats:
    """Return one skin colour for the photos' (N, 3): the best photo's brightness, and the colour photos' tint."""
    tint = np.average(colours[:, 1:], axis=0, weights=np.sqrt(weights) * (in_colour | ~in_colour.any()))
    return np.array([np.average(colours[:, 0], weights=weights**2), *tint], np.float32)


def hair_colour(colours: Floats, visible: Floats, skin: Floats, in_colour: Mask) -> Floats:
    """Return the colour of the scalp in most of the photos. Where they differ, one that hair can have wins."""
    usual = np.array([min(USUAL_HAIR[0], skin[0] - 0.6), *(USUAL_HAIR[1:] if in_colour.any() else skin[1:])])
    candidates = [usual]
    votes = [0.0]
    # A tight crop may show hair only at the temples, among skin. Skin in shade is dark too, but stays as red.
    is_dark = (colours[..., 0] < skin[0] - 0.5) & (colours[..., 1] < 0.8 * skin[1] + 0.01)
    may_be_hair = (regions().above_hairline_mm > 8) | (is_dark & (regions().near_hair > 0.5))
    for colour, seen, coloured in zip(colours, may_be_hair & (visible > 0.6), in_colour, strict=True):
        if len(scalp := colour[seen]) > 20:
            # The darker part, since a forehead or the backdrop often reaches above the usual hairline.
            typical = scalp[np.argsort(scalp[:, 0])[len(scalp) * 3 // 20 : len(scalp) * 13 // 20]].mean(axis=0)
            natural = _undyed(typical)
            odd = np.abs(typical - natural).sum() + max(typical[0] - skin[0] + 0.2, 0) / 2
            believed = natural + ramp(np.array(len(scalp)), *DYE_CELLS) * (typical - natural)
            candidates.append(believed if coloured else np.array([typical[0], *usual[1:]]))
            votes.append(min(len(scalp) / 300, 1) ** 0.5 * (0.04 + 1 / (1 + (odd / 0.07) ** 4)) * (1 + coloured) / 2)
    votes[0] = 0.012 + 0.03 * max(len(votes) - 2, 0)  # the usual hair beats hats that differ between photos
    choices = np.array(candidates, np.float32)
    support = _alike(choices[:, None], choices) * votes
    return np.asarray(np.average(choices, axis=0, weights=support[support.sum(axis=1).argmax()] ** 2), np.float32)


def _undyed(colour: Floats) -> Floats:
    """Return the nearest colour that hair has by nature, whose redness grows with its yellowness."""
    brightness, redness, yellowness = colour.tolist()
    yellowness = max(yellowness, 0)
    least = max(0.8 * yellowness - 0.1, 0)
    return np.array([brightness, np.clip(redness, least, 0.8 * yellowness + 0.1), yellowness])


def foreign(colours: Floats, skin: Floats, hair: Floats) -> Floats:
    """Return 1 where a colour is neither this person's skin nor their hair, as on a collar, a cap or the backdrop.

    The face itself is left alone, for the sake of its lips, make-up and glasses. The neck and the ears must be skin.
    """
    parts = regions()
    bare = np.maximum(parts.neck, parts.ears)
    brightness, redness, yellowness = cv2.split(colours)
    saturation = np.clip((redness * skin[1] + yellowness * skin[2]) / (skin[1:] @ skin[1:] + 1e-3), 0.7, 1.7)
    off_tint = np.hypot(redness - saturation * skin[1], yellowness - saturation * skin[2])
    too_dark = np.maximum(skin[0] - 0.55 - brightness, 0) * bare
    from_skin = np.hypot(off_tint / 0.17, (np.maximum(brightness - skin[0] - 0.35, 0) + too_dark) / 0.25)
    from_skin /= 1 + 0.8 * parts.front  # a forehead shines
    too_bright = np.maximum(brightness - max(hair[0] + 0.45, skin[0] - 0.25), 0)
    from_hair = np.hypot(np.hypot(redness - hair[1], yellowness - hair[2]) / 0.2, too_bright / 0.2) + 2 * bare
    return ramp(np.minimum(from_skin, from_hair), 0.9, 1.5) * (1 - parts.below_brows)


def unrooted(colours: Floats, visible: Floats, skin: Floats) -> Floats:
    """Return 1 for what covers the forehead, with no scalp or skin to be seen above it.

    That is a cap's brim, its shadow, or the tips of a fringe that the frame cuts. Under filled-in skin it is a band.
    """
    parts = regions()
    is_covered = (colours[:, :, 0] < skin[0] - SHADE) | (_alike(colours, skin) < 0.25)
    is_scalp_or_skin = (parts.scalp > 0.5) | ((parts.forehead > 0.5) & ~is_covered)
    is_below_those = np.logical_or.accumulate(is_scalp_or_skin & (visible > 0.5), axis=0)  # rows run down the forehead
    loose: Floats = parts.forehead * (is_covered & (visible > 0) & ~is_below_those)
    return loose


def outvoted(colours: Floats, votes: Floats, usual: Floats) -> Floats:
    """Return 1 where a photo (N, GRID, GRID, 3) differs from the colour with the most support, as under a hand.

    Each photo votes where it sees. So do its mirror image and the `usual` colours, more weakly, which settles a tie.
    No photo is outvoted by its own mirror image, because a parting or a birthmark is on one side.
    """
    count = len(colours)
    if count == 1:
        return np.zeros_like(votes)
    small, strength = (np.array([resized(each, BALLOT_GRID) for each in maps]) for maps in (colours, votes))
    candidates = np.concatenate([small, small[:, :, ::-1]])
    strength = np.concatenate([strength, MIRRORED_VOTE * strength[:, :, ::-1]])
    expected = USUAL_VOTE * _alike(candidates / 1.5, resized(usual, BALLOT_GRID) / 1.5)
    support = [
        blurred((_alike(candidates, candidate) * strength).sum(axis=0) + prior, 1.0) * ramp(own, 0.03, 0.15)
        for candidate, prior, own in zip(candidates, expected, strength, strict=True)
    ]
    winner = np.argmax(support, axis=0)
    elected = np.take_along_axis(candidates, winner[None, :, :, None], axis=0)
    lost = ramp(_alike(small, elected), 0.3, 0.15) * (winner % count != np.arange(count)[:, None, None])
    lost *= (np.max(support, axis=0) > 0.5) * ramp(strength[:count], 0.03, 0.15)
    return np.array([resized(each, GRID) for each in lost])


def _alike(first: Floats, second: Floats) -> Floats:
    """Return 1 for equal colours, 1/4 for those a tolerance apart, and nearly 0 beyond."""
    likeness: Floats = 1 / (1 + np.square(first - second) @ TOLERANCE**-2) ** 2
    return likeness
