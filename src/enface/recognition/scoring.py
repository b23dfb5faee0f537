"""What is fitted to one method's embeddings, and the file that holds it."""

import io
import zipfile
from dataclasses import astuple, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from enface.errors import BadModelError
from enface.recognition.calibration import ImpostorDistribution
from enface.recognition.normalisation import Normalisation

ENDING = ".scoring.npz"


@dataclass(frozen=True, eq=False)
class Scoring:
    normalisation: Normalisation
    impostors: ImpostorDistribution
    family: str  # of the method that it was fitted to, which for a descriptor has its hash
    is_bgr: bool = False  # whether that descriptor takes its colours in this order

    @classmethod
    def read(cls, path: Path) -> "Scoring | None":
        """Return what the file holds, or None if there is no file."""
        try:
            with np.load(path) as file:
                centre, spread, pairs = file["tail"].tolist()
                fitted = Normalisation.from_arrays(dict(file)), ImpostorDistribution(centre, spread, int(pairs))
                return cls(*fitted, str(file["family"]), bool(file["is_bgr"]))
        except FileNotFoundError:
            return None
        except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile) as error:
            raise BadModelError(f"{path} is damaged; remove it, and calibrate the descriptor again") from error

    def as_bytes(self) -> bytes:
        arrays: dict[str, Any] = {name: np.asarray(each, np.float32) for name, each in vars(self.normalisation).items()}
        arrays |= {"cohort": arrays["cohort"].astype(np.float16), "tail": np.array(astuple(self.impostors)[:3])}
        np.savez_compressed(file := io.BytesIO(), **arrays, family=self.family, is_bgr=self.is_bgr)
        return file.getvalue()


def scoring_path(descriptor: Path) -> Path:
    return descriptor.with_suffix(ENDING)
