"""Other tools, each installed in an environment of its own, since their requirements clash with ours."""

import subprocess
import sys
from pathlib import Path

FOLDER = Path(sys.prefix) / "peers"
# The arguments of each `pip install`. Their own dependency lists would compile dlib and fetch JAX.
INSTALLS = {
    "opencv": [["opencv-python-headless==4.12.*"]],  # 5.1 can't load SFace's file
    "deface": [
        ["imageio", "imageio-ffmpeg", "onnx", "onnxruntime", "opencv-python-headless", "scikit-image", "tqdm"],
        ["--no-deps", "deface==1.5.0"],
    ],
    "dlib": [["dlib-bin", "face_recognition_models", "numpy", "setuptools<80"]],
    "face_recognition": [
        ["dlib-bin", "face_recognition_models", "numpy", "pillow", "setuptools<80"],
        ["--no-deps", "face_recognition==1.3.0"],
    ],
    "mediapipe": [
        ["absl-py", "attrs", "flatbuffers", "matplotlib", "numpy<2", "opencv-python-headless<4.12", "protobuf<5"],
        ["--no-deps", "mediapipe==0.10.21"],
    ],
}


def peer_python(name: str) -> Path:
    """Return the interpreter of a peer's environment, which is installed on the first call."""
    folder = FOLDER / name
    if not (folder / "ready").exists():
        subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
        pip = [sys.executable, "-m", "pip", "--python", folder / "bin/python", "install", "--quiet", "--no-compile"]
        for arguments in INSTALLS[name]:
            subprocess.run([*pip, *arguments], check=True)
        (folder / "ready").touch()
    return folder / "bin/python"
