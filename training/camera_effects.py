"""What everyday cameras do to a picture: hard light, colour casts, blur, noise and JPEG."""

import cv2
import numpy as np

from enface.arrays import Array, Floats, Pixels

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
