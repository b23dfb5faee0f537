"""An engine's settings: plain data, which a cluster's workers can be sent."""

import os
from dataclasses import dataclass
from pathlib import Path

from enface.support.arguments import checked_path


@dataclass(frozen=True)
class Settings:
    device: str
    jobs: int
    descriptor: Path | None
    scheduler: str | None
    landmarks: Path | None = None
    min_face: int | None = None


def descriptor_path(descriptor: str | os.PathLike[str] | None) -> Path | None:
    descriptor = os.environ.get("ENFACE_DESCRIPTOR") or None if descriptor is None else descriptor
    return None if descriptor is None else checked_path(descriptor, "the descriptor").absolute()
