"""The commands that measure."""

from collections import Counter
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from enface.cli import options as opt
from enface.cli.inputs import photos_at
from enface.cli.output import Column, Output, reporting
from enface.errors import BadArgumentError
from enface.json_lines import MethodName

if TYPE_CHECKING:
    from enface.engine import Engine
    from enface.recognition.calibration import Calibration


class SetName(StrEnum):
    synthetic = "synthetic"
    orl = "orl"
    london = "london"
    pointing = "pointing"
    rolled = "rolled"
    strangers = "strangers"
    cfp = "cfp"
    lookalikes = "lookalikes"
    degraded = "degraded"
    scenes = "scenes"
    walkers = "walkers"
    eyes = "eyes"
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
    rounds: Annotated[
        int | None, Option(metavar="N", help="For synthetic, orl and rolled: how many draws; fewer are quicker.")
    ] = None,
    seed: Annotated[int | None, Option(metavar="N", help="For the same sets: draw others; the default is 0.")] = None,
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
            rounds=rounds,
            seed=seed,
            skipped=output.failure,
            passed_over=(passed_over := Counter[str]()),
        )
        output.passed_over(passed_over)
        for figure in evaluation.figures:
            output.result({"set": name, **figure.as_json()})
        if target:
            output.remark("Wrote {}, {} and {}.".format(*report_paths(target, name)))


def calibrate(
    paths: Annotated[
        list[Path] | None,
        Argument(
            metavar="PATH...", help="For a gallery, one folder with a subfolder for each person. Else any photos."
        ),
    ] = None,
    reset: Annotated[bool, Option("--reset", help="Remove the gallery's own calibration.")] = False,
    gallery: opt.GalleryAt = None,
    method: opt.Method = None,
    descriptor: opt.Descriptor = None,
    bgr: Annotated[bool, Option("--bgr", help="The descriptor takes blue first, as AdaFace does.")] = False,
    as_json: opt.Json = False,
    jobs: opt.Jobs = None,
    device: opt.Device = opt.DeviceName.cpu,
) -> None:
    """Fit a descriptor's thresholds to unlabelled photos or, with -g, one gallery's to labelled folders."""
    with reporting(as_json) as output:
        engine = opt.engine_for(jobs, device, descriptor)
        if reset == bool(paths):
            raise BadArgumentError("give photos, or --reset")
        if paths and engine.settings.descriptor and gallery is None and method in (None, MethodName.fusion):
            _calibrate_descriptor(output, engine, paths, bgr)
        elif bgr or len(paths or ()) > 1:
            raise BadArgumentError(
                "a gallery is calibrated on one folder; --bgr and more paths need --descriptor, and no -g"
            )
        else:
            _calibrate_gallery(output, engine, gallery, method, paths[0] if paths else None)


def _calibrate_descriptor(output: Output, engine: "Engine", paths: list[Path], is_bgr: bool) -> None:
    from enface.evaluation.calibrating import calibrate_descriptor
    from enface.recognition.calibration import Calibration

    path, scoring = calibrate_descriptor(engine, photos_at(output, paths), is_bgr, output.failure)
    _report(output, MethodName.fusion, str(path), Calibration(scoring.impostors))


def _calibrate_gallery(
    output: Output, engine: "Engine", location: str | None, method: MethodName | None, folder: Path | None
) -> None:
    from enface.evaluation.calibrating import calibrate_gallery, reset_calibration
    from enface.evaluation.datasets import folder_samples
    from enface.gallery.gallery import Gallery

    with Gallery(location, engine=engine, must_exist=True) as gallery:
        name = engine.recogniser(method).name
        location = gallery.store.location
        if folder is None:
            reset_calibration(gallery, name)
            output.result({"method": name, "reset": True}, f"Removed the calibration of {name} from {location}.")
            return
        samples = folder_samples(folder, passed_over := Counter[str]())
        output.passed_over(passed_over)
        _report(output, name, location, calibrate_gallery(gallery, name, samples, output.failure))


def _report(output: Output, method: MethodName, place: str, calibration: "Calibration") -> None:
    people = calibration.largest_gallery
    output.result(
        {
            "method": method,
            "output": place,
            "lowest_rate_per_person": calibration.lowest_rate,
            "largest_gallery": people,
        },
        f"Calibrated {method}, in {place}. At the default false-accept rate of 1 in 100, "
        f"that is enough for a gallery of up to {people:,} people.",
    )
