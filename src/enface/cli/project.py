"""The commands that serve, show, measure and set up."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from enface.cli import options as opt
from enface.cli.output import Column, reporting
from enface.errors import BadArgumentError, EnfaceError


class SetName(StrEnum):
    synthetic = "synthetic"
    orl = "orl"
    london = "london"
    pointing = "pointing"
    rolled = "rolled"
    strangers = "strangers"
    heads = "heads"
    folders = "folders"


def serve(
    host: Annotated[str, Option(help="Any address but loopback needs a token.")] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535)] = 8000,
    token: Annotated[
        str | None, Option(envvar="ENFACE_TOKEN", help="What clients must send as their Bearer token.")
    ] = None,
    gallery: opt.GalleryAt = None,
    descriptor: opt.Descriptor = None,
    jobs: opt.Jobs = None,
    device: opt.Device = opt.DeviceName.cpu,
) -> None:
    """Serve the web page and the HTTP API."""
    from enface.gallery.gallery import Gallery
    from enface.web.server import run_server

    with reporting(False) as output, Gallery(gallery, descriptor=descriptor) as opened:
        opt.use_machine(jobs, device)
        run_server(opened, host, port, token, announce=output.remark)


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
        opt.use_machine(jobs)
        for result in run_demo(folder, target, method):
            if isinstance(result, EnfaceError):
                output.failure(result)
            else:
                output.result({"shows": result.truth, **result.match.as_json()})
        output.remark(f"Wrote {target}.")


def models(as_json: opt.Json = False) -> None:
    """Fetch the pretrained models, and list them."""
    from enface.models.fetch import obtain
    from enface.models.manifest import MANIFEST

    with reporting(as_json, columns=[Column("name", 41), Column("licence", 26), Column("path")]) as output:
        for model in MANIFEST:
            try:
                output.result({**model.as_json(), "path": str(obtain(model))})
            except EnfaceError as error:
                output.failure(error)


def evaluate(
    name: Annotated[SetName, Argument(metavar="SET", help=f"One of {', '.join(SetName)}.")],
    folder: Annotated[Path | None, Argument(metavar="DIR", help="The data; synthetic needs none.")] = None,
    target: Annotated[
        Path | None, Option("--output", "-o", metavar="REPORT_DIR", help="Write JSON and HTML here.")
    ] = None,
    method: Annotated[list[opt.MethodName] | None, Option(help="Only this method; may be repeated.")] = None,
    descriptor: opt.Descriptor = None,
    as_json: opt.Json = False,
    jobs: opt.Jobs = None,
    device: opt.Device = opt.DeviceName.cpu,
) -> None:
    """Run a benchmark protocol, or one on your own folders."""
    from enface.evaluation.run import run_evaluation

    columns = [
        Column("method", 22),
        Column("value", 8, 2),
        Column("unit", 4),
        Column("interval", 16),
        Column("measure"),
    ]
    with reporting(as_json, columns=columns) as output:
        opt.use_machine(jobs, device)
        for figure in run_evaluation(name, folder, target, method, descriptor).figures:
            output.result({"set": name, **figure.as_json()})
        if target:
            output.remark(f"Wrote {target / f'{name}.json'} and {target / f'{name}.html'}.")


def calibrate(
    folder: Annotated[Path | None, Argument(metavar="DIR", help="A folder of photos for each person.")] = None,
    reset: Annotated[bool, Option("--reset", help="Go back to the thresholds that enface ships.")] = False,
    method: opt.Method = None,
    descriptor: opt.Descriptor = None,
    as_json: opt.Json = False,
    jobs: opt.Jobs = None,
    device: opt.Device = opt.DeviceName.cpu,
) -> None:
    """Set a method's thresholds from your own labelled folders."""
    from enface.evaluation.calibrating import calibrate_on_folders
    from enface.recognition.calibration import remove_calibration
    from enface.recognition.choice import Choice

    with reporting(as_json) as output:
        opt.use_machine(jobs, device)
        chosen = Choice.of(method, descriptor).method()
        if reset == (folder is not None):
            raise BadArgumentError("give a DIR, or --reset")
        if folder is None:
            remove_calibration(chosen)
            output.result({"method": chosen.name, "reset": True}, f"Removed your calibration of {chosen.name}.")
            return
        path, lowest = calibrate_on_folders(chosen, folder, output.failure)
        output.result(
            {"method": chosen.name, "output": str(path), "lowest_rate_per_person": lowest},
            f"Calibrated {chosen.name} in {path}. It supports rates down to {lowest:.1g} for each person in a gallery.",
        )
