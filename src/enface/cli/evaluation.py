"""The commands that measure."""

from collections import Counter
from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from enface.cli import options as opt
from enface.cli.output import Column, reporting
from enface.errors import BadArgumentError
from enface.json_lines import MethodName


class SetName(StrEnum):
    synthetic = "synthetic"
    orl = "orl"
    london = "london"
    pointing = "pointing"
    rolled = "rolled"
    strangers = "strangers"
    cfp = "cfp"
    lookalikes = "lookalikes"
    heads = "heads"
    folders = "folders"
    pairs = "pairs"


def evaluate(
    name: Annotated[SetName, Argument(metavar="SET", help=f"One of {', '.join(SetName)}.")],
    folder: Annotated[
        Path | None, Argument(metavar="DIR", help="The data, or the LIST of pairs; synthetic needs none.")
    ] = None,
    target: Annotated[
        Path | None, Option("--output", "-o", metavar="REPORT_DIR", help="Write JSON, HTML and the scores as CSV here.")
    ] = None,
    method: Annotated[list[MethodName] | None, Option(help="Only this method; may be repeated.")] = None,
    as_printed: Annotated[bool, Option("--as-printed", help="Add waveletface exactly as its paper prints it.")] = False,
    probes: Annotated[
        Path | None, Option(metavar="DIR", help="For folders: the probes, and all of DIR is enrolled.")
    ] = None,
    photos: Annotated[Path | None, Option(metavar="DIR", help="For pairs: the photos, if not beside the list.")] = None,
    landmarks: opt.Landmarks = None,
    descriptor: opt.Descriptor = None,
    as_json: opt.Json = False,
    jobs: opt.Jobs = None,
    device: opt.Device = opt.DeviceName.cpu,
) -> None:
    """Run a benchmark protocol, or one on your own folders or pairs."""
    from enface.evaluation.report import report_paths
    from enface.evaluation.run import run_evaluation

    columns = [
        Column("method", 24),
        Column("value", 8, 2),
        Column("unit", 4),
        Column("interval", 16),
        Column("measure"),
    ]
    with reporting(as_json, columns=columns) as output:
        evaluation = run_evaluation(
            opt.engine_for(jobs, device, descriptor, landmarks=landmarks),
            name,
            folder,
            target,
            method,
            as_printed=as_printed,
            probes=probes,
            photos=photos,
            skipped=output.failure,
            passed_over=(passed_over := Counter[str]()),
        )
        output.passed_over(passed_over)
        for figure in evaluation.figures:
            output.result({"set": name, **figure.as_json()})
        if target:
            output.remark("Wrote {}, {} and {}.".format(*report_paths(target, name)))


def calibrate(
    folder: Annotated[Path | None, Argument(metavar="DIR", help="A folder of photos for each person.")] = None,
    reset: Annotated[bool, Option("--reset", help="Go back to the thresholds that enface ships.")] = False,
    gallery: opt.GalleryAt = None,
    method: opt.Method = None,
    descriptor: opt.Descriptor = None,
    as_json: opt.Json = False,
    jobs: opt.Jobs = None,
    device: opt.Device = opt.DeviceName.cpu,
) -> None:
    """Set one gallery's thresholds from your own labelled folders."""
    from enface.evaluation.calibrating import calibrate, reset_calibration
    from enface.evaluation.datasets import folder_samples
    from enface.gallery.gallery import Gallery

    with (
        reporting(as_json) as output,
        Gallery(gallery, engine=opt.engine_for(jobs, device, descriptor), must_exist=reset) as opened,
    ):
        name, location = opened.engine.recogniser(method).name, opened.store.location
        if reset == (folder is not None):
            raise BadArgumentError("give a DIR, or --reset")
        if folder is None:
            reset_calibration(opened, name)
            output.result({"method": name, "reset": True}, f"Removed the calibration of {name} from {location}.")
            return
        samples = folder_samples(folder, passed_over := Counter[str]())
        output.passed_over(passed_over)
        lowest = calibrate(opened, name, samples, output.failure).lowest_rate
        output.result(
            {"method": name, "output": location, "lowest_rate_per_person": lowest},
            f"Calibrated {name} for {location}. It supports rates down to {lowest:.1g} for each person in it.",
        )
