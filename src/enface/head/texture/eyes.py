"""The colours of a person's eyes. Colours are `illumination`'s logarithms."""

import numpy as np

from enface.geometry.raster import rasterise
from enface.head.anatomy import Opening, openings, pupil_place
from enface.head.texture.illumination import to_log
from enface.head.texture.swatches import EyeColours
from enface.imaging.warps import sample
from enface.models.generic_head import generic_head
from enface.support.arrays import Floats, Mask, Pixels

PIXEL_MM = 0.5
WIDTH, HEIGHT = 72, 40  # of a patch that shows an eye from the front
SHUT_MM2 = 50.0  # an open eye shows about 170
IRIS_RING_MM = (2.2, 4.8)  # clear of the pupil and of the white
BROWN = np.array([-1.0, 0.1, 0.1], np.float32)  # beside the skin, for an iris that wasn't seen
SUNGLASSES = 0.6  # how much darker than the skin even the bright parts of an eye and its lids are, behind a lens


def eye_colours(texture: Pixels, vertices: Floats, skin: Floats) -> EyeColours:
    """Return the colours that a texture has between the lids of the head with these vertices."""
    usual_white = np.array([skin[0] + 0.05, *(0.35 * skin[1:])])
    patches = [_patch(texture, vertices, eye) for eye in openings()[:2]]
    around = float(np.quantile([patch[HEIGHT // 3 :, WIDTH // 6 : -WIDTH // 6, 0] for patch, _ in patches], 0.9))
    open_eyes = [(patch, opening) for patch, opening in patches if opening.sum() * PIXEL_MM**2 > SHUT_MM2]
    if not open_eyes:
        return EyeColours(skin + BROWN * (np.abs(skin) > 1e-3), usual_white)
    iris = np.mean([_iris(*each) for each in open_eyes], axis=0)
    between = np.vstack([patch[opening] for patch, opening in open_eyes])
    white = between[between[:, 0] >= np.quantile(between[:, 0], 0.85)].mean(axis=0)
    if around > skin[0] - SUNGLASSES:  # a small or turned eye shows its white only mixed with the lids
        white = np.array([max(white[0] - 0.05, around - 0.2), *((white + usual_white) / 2)[1:]])
        iris[0] = min(iris[0], white[0] - 0.75)
        iris[1] = min(iris[1], 0.6 * iris[2] + 0.02)  # any more red is the lids'
    return EyeColours(iris, white)


def _patch(texture: Pixels, vertices: Floats, eye: Opening) -> tuple[Floats, Mask]:
    """Return an eye from the front, and where its lids are open."""
    generic = generic_head()
    projected = (vertices - pupil_place(vertices, eye)) / PIXEL_MM + [WIDTH / 2, HEIGHT / 2, 0]
    drawn = rasterise(projected, generic.triangles, (WIDTH, HEIGHT))
    patch = sample(texture, drawn.interpolate_corners(generic.corner_uv * len(texture) - 0.5))
    return to_log(patch), eye.cap[drawn.triangle] & drawn.covered


def _iris(patch: Floats, opening: Mask) -> Floats:
    """Return the colour of the lower half of the darkest disc, wherever the eye looks. The upper one is in shade."""
    x, y = np.meshgrid((np.arange(WIDTH) - WIDTH / 2) * PIXEL_MM, (np.arange(HEIGHT) - HEIGHT / 2) * PIXEL_MM)
    lower = opening & (y >= np.median(y[opening]) - 1)
    radii = np.hypot(x[lower] - np.arange(-6, 6.1, 1)[:, None], y[lower])
    discs = radii < IRIS_RING_MM[1]
    brightness = (discs @ patch[lower, 0] + patch[lower, 0].max()) / (discs.sum(axis=1) + 1)
    darkest = brightness.argmin()
    ring = discs[darkest] & (radii[darkest] > IRIS_RING_MM[0])
    return np.asarray(_darker_half(patch[lower][ring] if ring.any() else patch[lower]))


def _darker_half(colours: Floats) -> Floats:
    """Return its mean. Reflections and the white beside an iris only ever lighten it."""
    return np.asarray(colours[colours[:, 0] <= np.median(colours[:, 0])].mean(axis=0))
