"""The options that several commands share."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option


class MethodName(StrEnum):
    fusion = "fusion"
    waveletface = "waveletface"
    eigenface = "eigenface"


class DeviceName(StrEnum):
    cpu = "cpu"
    cuda = "cuda"


Paths = Annotated[list[Path], Argument(help="Photos, videos, or folders of them.", metavar="PATH...", readable=False)]
GalleryAt = Annotated[
    str | None,
    Option(
        "--gallery",
        "-g",
        metavar="FILE",
        help="A file or a postgresql:// address; else ENFACE_GALLERY, else your own.",
    ),
]
Method = Annotated[MethodName | None, Option(help="The recognition method; fusion unless you say.")]
Rate = Annotated[float, Option("--false-accept-rate", help="The chance that a stranger's photo passes.")]
Descriptor = Annotated[
    Path | None, Option(help="Your own ArcFace-style ONNX file, for fusion; else ENFACE_DESCRIPTOR.")
]
Json = Annotated[bool, Option("--json", help="Write JSON Lines.")]
Csv = Annotated[bool, Option("--csv", help="Write CSV.")]
Jobs = Annotated[int | None, Option(min=1, max=1024, help="Threads; one for each core unless you say.")]
Device = Annotated[DeviceName, Option(help="Where the networks run.")]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="Spread the photos over this Dask cluster.")]
Draw = Annotated[Path | None, Option(metavar="DIR", help="Write annotated copies here.")]
FaceNumber = Annotated[
    int | None, Option("--face", min=1, metavar="N", help="Pick one of several faces; 1 is the largest.")
]
Force = Annotated[bool, Option("--force", help="Accept photos that seem to show someone else.")]


def use_machine(jobs: int | None, device: DeviceName = DeviceName.cpu) -> None:
    from enface.models.runtime import use_device
    from enface.progress import set_jobs

    set_jobs(jobs)
    use_device(device)
