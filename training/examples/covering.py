"""What hides faces in real scenes, drawn onto a labelled picture: masks, sunglasses, hats, hands and other things."""

from collections.abc import Sequence

import cv2
import numpy as np

from enface.geometry.alignment import Similarity
from enface.imaging.warps import Square, cut_patch
from enface.models.generic_head import generic_head
from enface.support.arrays import Floats, Pixels
from training.examples.pools import STORED_SIZE, Example
from training.examples.scenes import Scene

ANGLES = np.linspace(0, 2 * np.pi, 20, endpoint=False)
CIRCLE = np.column_stack([np.cos(ANGLES), np.sin(ANGLES)])
RING = np.insert(CIRCLE, 1, 0, axis=1)  # level, around the head
SKULL = np.vstack([RING * [80 * size, 0, 100 * size] + [0, y, 85] for y, size in ((0, 0.9), (-80, 1), (-135, 0.6))])
MIDDLE = (STORED_SIZE - 1) / 2
MASK_COLOURS = np.array([[140, 185, 220], [230, 232, 235], [235, 235, 230], [25, 25, 30], [130, 195, 180]])


def any_patch(scenes: Sequence[Scene], size: int, random: np.random.Generator) -> Pixels:
    """Return a square from some scene, with no face in its middle."""
    while True:
        scene = scenes[random.integers(len(scenes))]
        height, width = scene.pixels.shape[:2]
        side = min(max(size, 100) * np.exp(random.uniform(-1.3, 0.5)), height, width)
        x, y = random.uniform(side / 2, [width - side / 2, height - side / 2])
        if not scene.shows_someone_at(square := Square(x, y, side, 90.0 * random.integers(4))):
            return cut_patch(scene.pixels, square.photo_from_patch(size), (size, size))


def cut_out(example: Example, size: int, random: np.random.Generator) -> Pixels:
    """Return a stored head at a size, as premultiplied RGBA that fades out: past its outline, for a photo."""
    picture = cut_patch(example.picture(), Square(MIDDLE, MIDDLE, STORED_SIZE).photo_from_patch(size), (size, size))
    alpha, points = np.zeros((size, size), np.uint8), example.label.points * size / STORED_SIZE
    if example.is_rendered:
        alpha[(margin := size // 24 + 1) : -margin, margin:-margin] = 255
    else:
        outline = np.vstack([points, Similarity.fit(generic_head().dense_points, points)(SKULL)])[:, :2]
        outline = (outline - outline.mean(axis=0)) * random.uniform(0.9, 1.15) + outline.mean(axis=0)
        cv2.fillConvexPoly(alpha, cv2.convexHull(outline.astype(np.int32)), 255)
        picture[:, :, 3] = 255
    alpha = cv2.blur(alpha, (int(2 + random.uniform(0, 0.07) * size),) * 2)
    return np.asarray(cv2.multiply(picture, cv2.merge([alpha] * 4), scale=1 / 255), np.uint8)


class Covering:
    """Draws on a square RGB or RGBA picture, in place."""

    def __init__(self, picture: Pixels, points: Floats, scenes: Sequence[Scene], random: np.random.Generator) -> None:
        self._picture, self._points, self._scenes, self._random = picture, points[:, :2], scenes, random
        self._placed = Similarity.fit(generic_head().dense_points, points)

    def at_random(self) -> None:
        """Draw one thing, and now and then two or three."""
        kinds = [self.hood, self.mask, self.sunglasses, self.hat, self.hand, self.thing, self.bars]
        count = self._random.choice([1, 2, 3], p=[0.68, 0.27, 0.05])
        for kind in sorted(self._random.choice(7, count, replace=False, p=[0.06, 0.24, 0.18, 0.16, 0.11, 0.2, 0.05])):
            kinds[kind]()

    def mask(self) -> None:
        random, points, mm = self._random, self._points, self._placed.scale
        top = points[28] + random.uniform(-0.3, 1.5) * (points[30] - points[28])
        start = int(random.integers(1, 4))
        outline = np.vstack([points[start : 17 - start], points[[30, 33, 51, 57]], top])
        cheek, tip = random.uniform(-15, 10), [0, random.uniform(5, 45), -random.uniform(20, 50)]
        bulge = self._on_head(np.array([tip, [0, 88, 10], [-52, cheek, 12], [52, cheek, 12]]))
        cloth = self._cloth(MASK_COLOURS[random.integers(len(MASK_COLOURS))] if random.random() < 0.65 else None)
        for y in random.uniform(0, 70, random.integers(5)):  # pleats
            fold = self._on_head(np.array([[-60, y - 8, 40], [-25, y, -15], [25, y, -15], [60, y - 8, 40]]))
            shade = (cloth[len(cloth) // 2, 0] * random.uniform(0.7, 1.1)).tolist()
            cv2.polylines(cloth, [fold.astype(np.int32)], False, shade, 1, cv2.LINE_AA)
        self._fill([np.vstack([outline, bulge])], cloth)
        for jaw, side in ((start, -1), (5, -1), (16 - start, 1), (11, 1)):
            if self._faces_us(side):
                self._stroke([points[jaw], self._on_head(np.array([side * 76, -12, 88]))], cloth[0, 0], 2 * mm)

    def sunglasses(self) -> None:
        random, half = self._random, self._random.uniform([23, 13], [36, 27])
        x, y = (np.sign(CIRCLE) * np.abs(CIRCLE) ** random.uniform(0.4, 1) * half + [31, -30]).T
        rims = [self._on_head(np.column_stack([side * x, y, x**2 / 300 - 18])) for side in (-1, 1)]
        tint = random.uniform(0, 50 if random.random() < 0.8 else 180) + random.uniform(0, 30, 3)
        self._fill(rims, self._cloth(tint), random.uniform(0.7, 1))
        colour, width = random.uniform(0, 1) ** 3 * random.uniform(150, 255, 3), random.uniform(1, 5)
        for side, rim in zip((-1, 1), rims, strict=True):
            arm = [self._on_head(np.array([side * 78, -35, 90]))] * self._faces_us(side)
            self._stroke([*arm, *rim, rim[0]], colour, width * self._placed.scale)

    def hat(self) -> None:
        """A cap, a helmet or a brimmed hat, with its shadow on the eyes."""
        random, level = self._random, -self._random.uniform(42, 85)
        band = RING * [88, 0, 110] + [0, level, 85]
        crown = np.vstack([band, RING * random.uniform(0.5, 1.1) * [85, 0, 100] + [0, -random.uniform(130, 170), 85]])
        reach = random.uniform(0, 80)
        brim = RING * [88 + reach * random.integers(2), 0, 110 + reach / 2] + [0, level, 85 - reach / 2]
        brim[:, 1] -= random.normal(0.03, 0.12) * (brim[:, 2] - 20)
        shadow = self._on_head(np.vstack([band, band + np.array([0, random.uniform(10, 70), 0])]))
        self._fill([shadow], np.zeros_like(self._picture[:, :, :3]), random.uniform(0, 0.6) * reach / 80, blur=9)
        self._fill([self._on_head(crown), self._on_head(brim)], self._cloth())

    def hood(self) -> None:
        """A hood, a scarf or a helmet, which leaves only the face."""
        picture, face = self._picture, self._points[:68]
        face = np.vstack([face[2:15], face[17:], self._on_head(np.array([[-40, -70, 15], [40, -70, 15]]))])
        bare, opening = picture.copy(), np.zeros(picture.shape[:2], np.uint8)
        self._fill([self._on_head(np.vstack([SKULL * 1.15, RING * [90, 0, 80] + [0, 120, 70]]))], self._cloth())
        cv2.fillConvexPoly(opening, cv2.convexHull(face.astype(np.int32)), 1)
        cv2.copyTo(bare, opening, picture)

    def hand(self) -> None:
        random, mm = self._random, self._placed.scale
        x, y = np.clip(self._points[[29, 41, 46, 48, 54]], 0, len(self._picture) - 1).astype(int).T
        skin, angle = np.median(self._picture[y, x, :3], axis=0) * random.uniform(0.85, 1.2), random.normal(1.57, 1)
        along, across = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]]) * mm
        tips, spread = self._on_head(random.normal([0, 15, -20], [40, 35, 5])), random.uniform(15, 26)
        self._stroke([tips + 90 * along, tips + 220 * along], 0.9 * skin, 65 * mm)
        for finger in np.arange(random.integers(2, 5)) - 1.5:
            ends = [tips + spread * finger * across + random.uniform(-10, 15) * along]
            ends.append(tips + 17 * finger * across + 75 * along)
            self._stroke(ends, 0.65 * skin, 19 * mm)
            self._stroke(ends, skin * random.uniform(0.9, 1.1), 14 * mm)

    def thing(self) -> None:
        """Part of a scene before the face: a blob, or the edge of something large."""
        random, mm, middle = self._random, self._placed.scale, self._points[17:68].mean(axis=0)
        toward, radius = CIRCLE[random.integers(len(CIRCLE))], np.exp(random.uniform(np.log(18), np.log(200)))
        centre = middle + toward * mm * max(radius + random.uniform(-25, 55), 0)
        outline = centre + CIRCLE * mm * radius * random.uniform(0.75, 1.15, (len(CIRCLE), 1))
        self._fill([outline[:: random.integers(1, 6)]], any_patch(self._scenes, len(self._picture), random))

    def bars(self) -> None:
        """A fence, a helmet's cage, a pole or a microphone."""
        random, size, count = self._random, len(self._picture), int(self._random.integers(1, 9))
        colour, width = random.uniform(0, 230) + random.normal(0, 15, 3), random.uniform(8, 30) / count + 1
        for _ in range(count):
            at, way = random.uniform(0.2, 0.8, 2) * size, CIRCLE[random.integers(len(CIRCLE))] * size
            self._stroke([at - way, at + way], colour, width * self._placed.scale)

    def _on_head(self, millimetres: Floats) -> Floats:
        return self._placed(millimetres)[..., :2]

    def _faces_us(self, side: int) -> bool:
        return bool(side * self._placed.rotation[2, 0] < 0.1)

    def _cloth(self, colour: Floats | None = None) -> Pixels:
        """Return a colour with the light and shade of some scene, or now and then that scene's own pattern."""
        random = self._random
        pattern = any_patch(self._scenes, len(self._picture), random)
        if colour is None and random.random() < 0.35:
            return pattern
        colour = np.clip(random.uniform(0, 220) + random.normal(0, 40, 3), 0, 255) if colour is None else colour
        shades = 1 + random.uniform(0.05, 0.7) * np.linspace(-1, 1, 256)[:, None]
        table = np.clip(shades * colour * random.uniform(0.7, 1.05), 0, 255).astype(np.uint8)[None]
        grey = cv2.blur(pattern[:, :, 1], (int(random.integers(1, 15)),) * 2)
        return np.asarray(cv2.LUT(cv2.cvtColor(grey, cv2.COLOR_GRAY2RGB), table), np.uint8)

    def _fill(self, outlines: list[Floats], paint: Pixels, opacity: float = 1.0, blur: int = 2) -> None:
        picture, alpha = self._picture, np.zeros(self._picture.shape[:2], np.float32)
        for outline in outlines:
            cv2.fillConvexPoly(alpha, cv2.convexHull(outline.astype(np.int32)), opacity)
        if picture.shape[2] == 4:  # what is see-through adds no coverage
            paint = np.dstack([paint, picture[:, :, 3] if opacity < 1 else np.full_like(alpha, 255, np.uint8)])
        alpha = cv2.blur(alpha, (blur, blur))
        picture[:] = cv2.blendLinear(paint, picture, alpha, 1 - alpha)

    def _stroke(self, points: Sequence[Floats], colour: Floats, width: float) -> None:
        line, rgba = np.array(points).astype(np.int32), [*colour.tolist(), 255]
        cv2.polylines(self._picture, [line], False, rgba, max(round(width), 1), cv2.LINE_AA)
