"""The pretrained files that enface fetches from their makers. All allow commercial use."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Wheel:
    """A member of a wheel, which `pip download` fetches from the user's own index."""

    requirement: str
    sha256: str
    folder: str


@dataclass(frozen=True)
class Bzip2Download:
    url: str


@dataclass(frozen=True)
class ModelFile:
    name: str
    purpose: str
    licence: str
    sha256: str
    source: Wheel | Bzip2Download

    def as_json(self) -> dict[str, object]:
        return {"name": self.name, "purpose": self.purpose, "licence": self.licence, "sha256": self.sha256}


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
DESCRIPTOR = ModelFile(
    "dlib_face_recognition_resnet_model_v1.dat",
    "describes faces, for the fusion method",
    "public domain (Davis King)",
    "55533b28a95800a551ba546ba62fe69625c7e95a7061c338adffead08719da30",
    Bzip2Download(
        "https://raw.githubusercontent.com/davisking/dlib-models/"
        "fd81b6308a6a73d4ce08859eb2f4b628a21e27a2/dlib_face_recognition_resnet_model_v1.dat.bz2"
    ),
)
MANIFEST = (NEAR_DETECTOR, FAR_DETECTOR, DESCRIPTOR)
