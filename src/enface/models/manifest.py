"""The pretrained files that enface fetches from their makers."""

import os
from dataclasses import dataclass

from enface.json_lines import ModelLine


@dataclass(frozen=True)
class Wheel:
    """A member of a wheel, which `pip download` fetches from the user's own index."""

    requirement: str
    sha256: str
    folder: str


@dataclass(frozen=True)
class Download:
    """A file that its makers publish on Hugging Face, and at one other address."""

    repository: str
    other_url: str

    def urls(self, name: str) -> list[str]:
        hub = os.environ.get("HF_ENDPOINT") or "https://huggingface.co"
        return [f"{hub.rstrip('/')}/{self.repository}/resolve/main/{name}", self.other_url]


@dataclass(frozen=True)
class ModelFile:
    name: str
    purpose: str
    licence: str
    sha256: str
    source: Wheel | Download

    def as_json(self) -> ModelLine:
        return ModelLine(name=self.name, purpose=self.purpose, licence=self.licence, sha256=self.sha256)


MEDIAPIPE = ("mediapipe==0.10.21", "05dc4a9e593655a79558d05d6227d31018c2537a4bd3362b51e230cf22aecfe3")

NEAR_DETECTOR = ModelFile(
    "face_detection_short_range.tflite",
    "finds faces that fill the frame",
    "Apache-2.0 (Google)",
    "bbff11cebd1eb27a1e004cae0b0e63ec8c551cbf34a4451148b4908b8db3eca8",
    Wheel(*MEDIAPIPE, "mediapipe/modules/face_detection"),
)
FAR_DETECTOR = ModelFile(
    "face_detection_full_range_sparse.tflite",
    "finds faces",
    "Apache-2.0 (Google)",
    "2c3728e6da56f21e21a320433396fb06d40d9088f2247c05e5635a688d45dfe1",
    Wheel(*MEDIAPIPE, "mediapipe/modules/face_detection"),
)
SFACE = ModelFile(
    "face_recognition_sface_2021dec_int8bq.onnx",
    "describes faces, for the fusion method",
    "Apache-2.0 (OpenCV Zoo)",
    "fb143eea07838aa532d1c95df5f69899974ea0140e1fba05e94204be13ed74ee",
    Download(
        "opencv/face_recognition_sface",
        # The file is in Git LFS. This address gives it, where raw.githubusercontent.com gives only a pointer.
        "https://github.com/opencv/opencv_zoo/raw/966be4cb6eefc2a4f586ed0581bf4bbaa2533070/"
        "models/face_recognition_sface/face_recognition_sface_2021dec_int8bq.onnx",
    ),
)
MANIFEST = (NEAR_DETECTOR, FAR_DETECTOR, SFACE)
