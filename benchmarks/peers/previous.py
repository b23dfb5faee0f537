"""enface 0.6, installed from this repository's history. It shares our libraries, so only our own code differs."""

import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.peers import FOLDER
from enface.models.manifest import SFACE
from tests.model_folder import provide

COMMIT = "12fbe15"
HOME = FOLDER / "enface-0.6"


def previous_python() -> list[str | Path]:
    """Return the command that starts Python with that release. It is installed on the first call."""
    if not (HOME / "ready").exists():
        with tempfile.TemporaryDirectory() as scratch:
            archive = Path(scratch) / "enface.tar.gz"
            subprocess.run(
                ["git", "-C", Path(__file__).parents[2], "archive", "--prefix=enface/", "-o", archive, COMMIT],
                check=True,
            )
            install = ["install", "--quiet", "--no-deps", "--upgrade", "--target", HOME / "packages"]
            subprocess.run([sys.executable, "-m", "pip", *install, archive], check=True)
        (HOME / "ready").touch()
    settings = {
        "PYTHONPATH": HOME / "packages",
        "ENFACE_MODELS": provide(SFACE).parent,
        "ENFACE_CACHE": HOME / "cache",
        "ENFACE_DATA": HOME / "data",
    }
    return ["env", *(f"{name}={value}" for name, value in settings.items()), sys.executable]
