"""What the training scripts share: where the data is, and where their results go."""

import argparse
from pathlib import Path
from typing import Any

import numpy as np

from enface.support.arrays import Arrays


def arguments(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, help="the folder that docs/accuracy.md describes")
    parser.add_argument(
        "output", type=Path, help="the folder to write to; copy its files into the package to ship them"
    )
    return parser


def save_trained(folder: Path, name: str, arrays: Arrays) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    named: dict[str, Any] = arrays
    np.savez_compressed(path := folder / f"{name}.npz", **named)
    print(f"{path}: {path.stat().st_size / 1e6:.2f} MB")
