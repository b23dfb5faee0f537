"""What everyday cameras do to a picture: hard light, colour casts, blur, noise and JPEG."""

import cv2
import numpy as np

from enface.support.arrays import Array, Floats, Pixels

LEVELS = np.linspace(0, 1, 256)[:, None]


def with_camera_effects(patch: Array, noise: Floats, random: np.random.Generator) -> Pixels:
    """Return a square patch with some of the effects, at random.

    `noise` is twice as wide and high as the patch, and is drawn once because that is slow.
    """
    if random.random() < 0.3:
        patch = with_hard_light(patch, random)
    gain = np.exp(random.normal(0, 0.18) + random.normal(0, 0.06, 3)) * (0.35 if random.random() < 0.07 else 1)
    curve = LEVELS ** np.exp(random.normal(0, 0.25)) * gain + random.normal(0, 0.04)
    patch = cv2.LUT(patch, np.clip(255 * curve, 0, 255).astype(np.uint8)[None])
    if random.random() < 0.15:
        patch = cv2.cvtColor(cv2.cvtColor(patch, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)
    return with_lost_detail(patch, noise, random)


def with_hard_light(patch: Array, random: np.random.Generator) -> Pixels:
    shadow = cv2.resize(random.normal(0, 1, (3, 3)).astype(np.float32), patch.shape[:2], interpolation=cv2.INTER_CUBIC)
    shadow = 0.9 + random.uniform(0.1, 0.5) * np.clip(shadow * random.uniform(0.5, 6), -1, 1)
    return np.asarray(cv2.multiply(patch, cv2.cvtColor(shadow, cv2.COLOR_GRAY2RGB), dtype=cv2.CV_8U), np.uint8)


def with_lost_detail(patch: Array, noise: Floats, random: np.random.Generator) -> Pixels:
    """Return a square patch that may be blurred, sharpened, noisy or compressed."""
    side, size = len(patch), patch.shape[:2]
    blur = random.random()
    if blur < 0.15:
        small = int(random.integers(24, 90)) * side // 128
        patch = cv2.resize(cv2.resize(patch, (small, small), interpolation=cv2.INTER_AREA), size)
    elif blur < 0.3:
        patch = cv2.GaussianBlur(patch, (0, 0), random.uniform(0.3, 2), sigmaY=random.uniform(0.3, 2))
    elif blur < 0.45:
        patch = cv2.addWeighted(patch, 1.8, cv2.blur(patch, (3, 3)), -0.8, 0)
    if random.random() < 0.3:
        top, left = random.integers(0, side, 2)
        grain = noise[top : top + side, left : left + side]
        patch = cv2.addWeighted(patch, 1, grain, random.uniform(1, 10), 0, dtype=cv2.CV_8U)
    if random.random() < 0.2:
        packed = cv2.imencode(".jpg", patch, [cv2.IMWRITE_JPEG_QUALITY, int(random.integers(15, 80))])[1]
        patch = np.asarray(cv2.imdecode(packed, cv2.IMREAD_COLOR))
    return patch


def with_poor_quality(patch: Array, noise: Floats, random: np.random.Generator) -> Pixels:
    """Return a square patch that is shaken, unfocused, crushed by JPEG, dark, tinted, washed out or an old print."""
    kind, side = random.random(), len(patch)
    if kind < 0.18:
        kernel, turn = np.zeros((15, 15), np.float32), random.uniform(0, np.pi)
        reach = random.uniform(2, 7) * np.array([np.cos(turn), np.sin(turn)])
        cv2.line(kernel, (7 - reach).round().astype(int).tolist(), (7 + reach).round().astype(int).tolist(), 1)
        return np.asarray(cv2.filter2D(patch, -1, kernel / kernel.sum()), np.uint8)
    if kind < 0.3:
        return np.asarray(cv2.GaussianBlur(patch, (0, 0), random.uniform(1.5, 4.5) * 128 / side), np.uint8)
    if kind < 0.38:
        return seen_from_afar(patch, int(side * random.uniform(0.6, 1)), int(random.integers(4, 20)))
    if kind < 0.58:
        curve = LEVELS * random.uniform(0.08, 0.35) * np.exp(random.normal(0, 0.15, 3))
    elif kind < 0.7:
        curve = LEVELS * np.exp(random.normal(0, 0.6, 3)) + random.uniform(0, 0.2, 3)
    elif kind < 0.78:
        curve = LEVELS * random.uniform(1.4, 2.5) * np.ones(3)
    else:
        patch = cv2.cvtColor(cv2.cvtColor(patch, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)
        tones = 1 / (1 + np.exp(-random.uniform(3, 14) * (LEVELS - random.uniform(0.3, 0.6))))
        curve = (random.uniform(0, 0.3) + random.uniform(0.5, 0.9) * tones) * [1, 0.88, 0.7] ** random.uniform(0, [1.0])
    patch = cv2.LUT(patch, np.clip(255 * curve, 0, 255).astype(np.uint8)[None])
    top, left = random.integers(0, side, 2)
    grain = noise[top : top + side, left : left + side, [0, 0, 0] if kind >= 0.78 else [0, 1, 2]]
    strength = random.uniform(0, 14 if kind >= 0.78 else 4)
    return np.asarray(cv2.addWeighted(patch, 1, np.ascontiguousarray(grain), strength, 0, dtype=cv2.CV_8U), np.uint8)


def seen_from_afar(patch: Array, pixels: int, quality: int) -> Pixels:
    """Return a square patch as it would be cut from a JPEG in which it spans so few pixels."""
    small = cv2.resize(patch, (pixels, pixels), interpolation=cv2.INTER_AREA)
    packed = cv2.imencode(".jpg", small[:, :, ::-1], [cv2.IMWRITE_JPEG_QUALITY, quality])[1]
    return np.asarray(cv2.resize(cv2.imdecode(packed, cv2.IMREAD_COLOR_RGB), patch.shape[:2]), np.uint8)
