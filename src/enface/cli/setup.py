"""The commands that start the server, run the demo and fetch the models."""

from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from enface.cli import options as opt
from enface.cli.output import Column, reporting
from enface.errors import EnfaceError


def serve(
    host: Annotated[str, Option(help="Any address but loopback needs a token.")] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535)] = 8000,
    token: Annotated[
        str | None, Option(envvar="ENFACE_TOKEN", help="What clients must send as their Bearer token.")
    ] = None,
    identify_token: Annotated[
        str | None, Option(envvar="ENFACE_IDENTIFY_TOKEN", help="A token that allows only naming faces.")
    ] = None,
    gallery: opt.GalleryAt = None,
    index: Annotated[Path | None, Option(metavar="FILE", help="Add a Library screen for this index.")] = None,
    min_face: opt.MinFace = None,
    descriptor: opt.Descriptor = None,
    jobs: opt.Jobs = None,
    device: opt.Device = opt.DeviceName.cpu,
) -> None:
    """Serve the web page and the HTTP API."""
    from enface.gallery.gallery import Gallery
    from enface.library.index import Index
    from enface.web.access import Tokens
    from enface.web.server import run_server

    with (
        reporting(False) as output,
        Gallery(gallery, engine=opt.engine_for(jobs, device, descriptor, min_face=min_face)) as opened,
        Index(index, gallery=opened) if index else nullcontext() as library,
    ):
        run_server(opened, host, port, Tokens(token, identify_token), library, announce=output.remark)


def demo(
    folder: Annotated[Path | None, Argument(metavar="[DIR]", help="A folder of photos for each person.")] = None,
    target: Annotated[Path, Option("--output", "-o", help="The PNG picture to write.")] = Path("enface-demo.png"),
    method: opt.Method = None,
    as_json: opt.Json = False,
    jobs: opt.Jobs = None,
) -> None:
    """Enrol, identify, and draw it all in one picture. Your gallery is not touched."""
    from enface.workflows.demo import run_demo

    columns = [
        Column("name", 14, absent="unknown"),
        Column("score", 6, 2),
        Column("threshold", 9, 2),
        Column("yaw", 6, 1),
    ]
    with reporting(as_json, columns=[*columns, Column("method", 11), Column("shows")]) as output:
        for result in run_demo(opt.engine_for(jobs), folder, target, method):
            if isinstance(result, EnfaceError):
                output.failure(type(result)(str(result)))  # without advice about options that the demo lacks
            else:
                output.result({"shows": result.truth, **result.match.as_json()})
        output.remark(f"Wrote {target}.")


def models(as_json: opt.Json = False) -> None:
    """Fetch the pretrained models, and list them."""
    from enface.models.fetch import obtain
    from enface.models.manifest import MANIFEST

    with reporting(as_json, columns=[Column("name", 43), Column("licence", 26), Column("path")]) as output:
        for model in MANIFEST:
            try:
                output.result({**model.as_json(), "path": str(obtain(model))})
            except EnfaceError as error:
                output.failure(error)
