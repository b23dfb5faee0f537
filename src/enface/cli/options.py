"""The options that several commands share."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from enface.json_lines import MethodName

if TYPE_CHECKING:
    from enface.engine import Engine


class DeviceName(StrEnum):
    cpu = "cpu"
    cuda = "cuda"


Paths = Annotated[list[Path], Argument(help="Photos, videos, or folders of them.", metavar="PATH...", readable=False)]
Sources = Annotated[
    list[str],
    Argument(
        help="Photos, videos or folders; or one live source: camera:0, rtsp://…, http://… or -.", metavar="PATH..."
    ),
]
GalleryAt = Annotated[
    str | None,
    Option(
        "--gallery", "-g", metavar="FILE", help="A file or a postgresql:// address; else ENFACE_GALLERY, else your own."
    ),
]
Method = Annotated[MethodName | None, Option(help="The recognition method; fusion unless you say.")]
Rate = Annotated[float, Option("--false-accept-rate", help="The chance that a stranger's photo passes.")]
Descriptor = Annotated[
    Path | None, Option(help="Your own ArcFace-style ONNX file, for fusion; else ENFACE_DESCRIPTOR.")
]
Json = Annotated[bool, Option("--json", help="Write JSON Lines.")]
Csv = Annotated[bool, Option("--csv", help="Write CSV.")]
Jobs = Annotated[int | None, Option(min=1, max=1024, help="How many cores to use; all unless you say.")]
Device = Annotated[DeviceName, Option(help="Where the networks run.")]
MinFace = Annotated[
    int | None, Option(metavar="PIXELS", help="Look only for faces at least this tall, which is quicker.")
]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="Spread the photos over this Dask cluster.")]
Draw = Annotated[
    Path | None, Option(metavar="DIR", help="Write annotated copies here, in the photos' own folders' layout.")
]
FaceNumber = Annotated[
    int | None, Option("--face", min=1, metavar="N", help="Pick one of several faces; 1 is the largest.")
]
TrackNumber = Annotated[
    int | None, Option("--track", min=1, metavar="N", help="Pick one person in a clip, by their number in `pose`.")
]
Landmarks = Annotated[
    Path | None, Option(metavar="DIR", help="Use each photo's points in DIR/STEM.pts, in iBUG's format.")
]
IndexAt = Annotated[
    Path | None,
    Option("--index", metavar="FILE", help="The file that remembers a library's faces, and your decisions."),
]
Force = Annotated[
    bool, Option("--force", help="Go ahead where a photo is poor, or it or the name seems to be another's.")
]


def engine_for(
    jobs: int | None,
    device: str = DeviceName.cpu,
    descriptor: Path | None = None,
    scheduler: str | None = None,
    landmarks: Path | None = None,
    min_face: int | None = None,
) -> "Engine":
    from enface.engine import Engine, shared_engine

    engine = Engine(device, jobs, descriptor=descriptor, scheduler=scheduler, landmarks=landmarks, min_face=min_face)
    return engine if landmarks else shared_engine(engine.settings)
