"""A perceptual hash (pHash) of a face's own pixels. It knows one photograph again, and is poor at knowing a person.

Indexes store these, so a change here needs a new format.
"""

from dataclasses import replace

import cv2
import numpy as np

from enface.faces.face import Face
from enface.imaging.warps import cut_patch
from enface.support.arrays import Floats

SIDE_MM = 135.0  # the face alone, so that cropping the photo changes nothing
PATCH_SIZE = 64
FREQUENCIES = 16  # across and down
HASH_BYTES = FREQUENCIES**2 // 8
ODD_FREQUENCIES = np.uint64(0x5555_5555_5555_5555)  # across, whose signs a mirror changes


def picture_hash(face: Face) -> bytes:
    """Return the signs of the lowest frequencies in the upright face."""
    square = replace(face.frame, side=SIDE_MM * face.pixels_per_mm)
    patch = cut_patch(face.pixels, square.photo_from_patch(PATCH_SIZE), (PATCH_SIZE, PATCH_SIZE))
    spectrum = cv2.dct(cv2.cvtColor(patch, cv2.COLOR_RGB2GRAY).astype(np.float32))
    return np.packbits(spectrum[:FREQUENCIES, :FREQUENCIES] > 0).tobytes()


def distances(one: bytes, others: bytes) -> Floats:
    """Return the share of bits in which a hash differs from each of some that are joined end to end.

    A picture may have been mirrored, so the nearer of the two ways counts.
    """
    words = np.frombuffer(one, np.uint64)
    differences = np.frombuffer(others, np.uint64).reshape(-1, len(words)) ^ words
    as_it_is = np.bitwise_count(differences).sum(axis=1)
    mirrored = np.bitwise_count(differences ^ ODD_FREQUENCIES).sum(axis=1)
    shares: Floats = np.minimum(as_it_is, mirrored) / (8 * HASH_BYTES)
    return shares
