"""What the training scripts share: where the data is, and where their results go."""

import argparse
from pathlib import Path
from typing import Any

import numpy as np

from enface.arrays import Arrays
from enface.models.shipped import TRAINED


def data_folder(description: str | None) -> Path:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, help="the folder that docs/benchmarks.md describes")
    folder: Path = parser.parse_args().data
    return folder


def save_trained(name: str, arrays: Arrays) -> None:
    path = TRAINED / f"{name}.npz"
    named: dict[str, Any] = arrays
    np.savez_compressed(path, **named)
    print(f"{path.name}: {path.stat().st_size / 1e6:.2f} MB")
