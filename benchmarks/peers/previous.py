"""enface 0.3, installed from this repository's history. It shares our libraries, so only our own code differs."""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.peers import FOLDER, peer_python
from enface.models.fetch import obtain
from enface.models.manifest import FAR_DETECTOR, NEAR_DETECTOR

COMMIT = "c7a44bb"
DESCRIPTOR = "dlib_face_recognition_resnet_model_v1.dat"
HOME = FOLDER / "enface-0.3"


def previous_python() -> list[str | Path]:
    """Return the command that starts Python with that release and its own models. It is installed on the first call."""
    if not (HOME / "ready").exists():
        with tempfile.TemporaryDirectory() as scratch:
            archive = Path(scratch) / "enface.tar.gz"
            subprocess.run(
                ["git", "-C", Path(__file__).parents[2], "archive", "--prefix=enface/", "-o", archive, COMMIT],
                check=True,
            )
            install = [
                "install",
                "--quiet",
                "--no-deps",
                "--upgrade",
                "--target",
                HOME / "packages",
                archive,
                "pi-heif",
            ]
            subprocess.run([sys.executable, "-m", "pip", *install], check=True)
        (HOME / "models").mkdir(exist_ok=True)
        dlibs = next(peer_python("face_recognition").parents[1].rglob(DESCRIPTOR))
        for path in (obtain(NEAR_DETECTOR), obtain(FAR_DETECTOR), dlibs):
            shutil.copy(path, HOME / "models")
        (HOME / "ready").touch()
    settings = {
        "PYTHONPATH": HOME / "packages",
        "ENFACE_MODELS": HOME / "models",
        "ENFACE_CACHE": HOME / "cache",
        "ENFACE_DATA": HOME / "data",
        "ORT_DISABLE_TELEMETRY": 1,  # that release leaves it on
    }
    return ["env", *(f"{name}={value}" for name, value in settings.items()), sys.executable]
