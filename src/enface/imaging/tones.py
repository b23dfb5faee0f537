"""Bringing deep and high dynamic range (HDR) samples to the 8-bit pixels that the networks were trained on."""

from functools import cache

import numpy as np

from enface.support.arrays import Array, Pixels

# Code points of ITU-T H.273, which video and HEIF share.
PQ = 16
HLG = 18
HDR_TRANSFERS = (PQ, HLG)
BT709 = 1  # as primaries, as a transfer and as a matrix

REFERENCE_WHITE_NITS = 203  # where SDR's white lies in HDR, by ITU-R BT.2408
HLG_PEAK_NITS = 1000
HLG_SYSTEM_GAMMA = 1.2
SDR_GAMMA = 2.4
KNEE = 0.75  # of reference white. Skin lies below it, and brighter light is compressed instead of clipped.
BRIGHTEST = 64  # times reference white, which is above PQ's peak
BT2020_LUMINANCE = np.array([[0.2627, 0.6780, 0.0593]])
BT709_FROM_BT2020 = np.array([[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]])
BT709_FROM_P3 = np.array([[1.2249, -0.2249, 0.0], [-0.0421, 1.0421, 0.0], [-0.0196, -0.0786, 1.0983]])
BT709_FROM_WIDE = {9: BT709_FROM_BT2020, 11: BT709_FROM_P3, 12: BT709_FROM_P3}  # by the primaries' code point


def to_8_bits(samples: Array) -> Pixels:
    """Return the top 8 of the bits that are in use.

    Cameras store 10, 12 or 14 bits in 16 unscaled, and seldom say so, so the depth is the least even one that holds
    the brightest sample. At worst, a very dark photo is brightened.
    """
    depth = max(8, int(samples.max()).bit_length())
    return np.asarray(samples.clip(0) >> (depth + depth % 2 - 8), np.uint8)


def tone_mapped(signal: Array, transfer: int, primaries: int) -> Pixels:
    """Return SDR BT.709 pixels for (H, W, 3) uint16 RGB in PQ or HLG."""
    import cv2

    light: Array = _light_from_signal(transfer)[signal]
    if transfer == HLG:
        light *= cv2.transform(light, BT2020_LUMINANCE * REFERENCE_WHITE_NITS / HLG_PEAK_NITS)[..., None] ** (
            HLG_SYSTEM_GAMMA - 1
        )
    if primaries != BT709:
        light = cv2.transform(light, BT709_FROM_WIDE.get(primaries, BT709_FROM_BT2020))
    # The table is indexed by the square root of light, which keeps the shadows' steps fine.
    root = np.sqrt(light.clip(0, BRIGHTEST, out=light), out=light)
    root *= 65535 / BRIGHTEST**0.5
    return np.asarray(_sdr_from_root()[root.astype(np.uint16)])


def in_srgb(pixels: Pixels, primaries: int) -> Pixels:
    """Return sRGB pixels for (H, W, 3) ones in a wide gamut with sRGB's curve, such as Display P3."""
    import cv2

    signal = np.linspace(0, 1, 256)
    levels = np.where(signal < 0.04045, signal / 12.92, ((signal + 0.055) / 1.055) ** 2.4) * 65535
    light: Array = cv2.transform(np.rint(levels).astype(np.uint16)[pixels], BT709_FROM_WIDE[primaries])
    return np.asarray(np.rint(np.interp(np.arange(65536), levels, np.arange(256))).astype(np.uint8)[light])


@cache
def _light_from_signal(transfer: int) -> Array:
    """Tabulate PQ's EOTF or HLG's inverse OETF (ITU-R BT.2100, tables 4 and 5), in units of reference white."""
    signal = np.linspace(0, 1, 65536)
    if transfer == PQ:
        power = signal ** (1 / 78.84375)
        nits = 10_000 * ((power - 0.8359375).clip(0) / (18.8515625 - 18.6875 * power)) ** (1 / 0.1593017578125)
    else:
        upper = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
        nits = HLG_PEAK_NITS * np.where(signal <= 0.5, signal**2 / 3, upper)
    return np.asarray(nits / REFERENCE_WHITE_NITS, np.float32)


@cache
def _sdr_from_root() -> Pixels:
    light = BRIGHTEST * np.linspace(0, 1, 65536) ** 2
    excess = (light - KNEE).clip(0)
    compressed = light.clip(0, KNEE) + (1 - KNEE) * excess / (excess + 1 - KNEE)
    return np.asarray(np.rint(255 * compressed ** (1 / SDR_GAMMA)), np.uint8)
