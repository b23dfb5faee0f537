"""The files that `training/` computes, which ship in the wheel. NOTICE.md credits their sources."""

import hashlib
from functools import cache
from pathlib import Path

import numpy as np

from enface.support.arrays import Arrays

TRAINED = Path(__file__).parent / "trained"


@cache
def trained(name: str) -> Arrays:
    with np.load(TRAINED / f"{name}.npz") as file:
        return dict(file)


@cache
def fingerprint(*files: str) -> str:
    """A short digest of shipped files, to mark what was derived from them."""
    return hashlib.sha256(b"".join((TRAINED / file).read_bytes() for file in files)).hexdigest()[:12]
