"""Placing an SDR picture in an HDR signal, as ITU-R BT.2408 describes."""

import numpy as np

BT2020_FROM_BT709 = np.array([[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.0880, 0.8956]])


def hdr_signal(pixels, transfer):
    """Return uint16 BT.2020 RGB in PQ (16) or HLG (18)."""
    nits = 203 * (pixels / 255) ** 2.4 @ BT2020_FROM_BT709.T
    if transfer == 16:
        power = (nits / 10_000) ** (2610 / 16384)
        signal = ((3424 / 4096 + 2413 / 128 * power) / (1 + 2392 / 128 * power)) ** (2523 / 32)
    else:
        luminance = (nits / 1000 @ [0.2627, 0.6780, 0.0593]).clip(1e-9)[..., None]
        scene = nits / 1000 * luminance ** (-0.2 / 1.2)
        upper = 0.17883277 * np.log((12 * scene - 0.28466892).clip(1e-9)) + 0.55991073
        signal = np.where(scene <= 1 / 12, np.sqrt(3 * scene), upper)
    return np.rint(65535 * signal).astype(np.uint16)
