"""The command that gives heads' poses."""

from typing import Annotated

from typer import Option

from enface.cli import options as opt
from enface.cli.inputs import media_at
from enface.cli.output import reporting


def pose(
    paths: opt.Paths,
    points: Annotated[bool, Option("--points", help="Add the 68 landmarks, to the JSON and the drawings.")] = False,
    draw: opt.Draw = None,
    landmarks: opt.Landmarks = None,
    as_json: opt.Json = False,
    as_csv: opt.Csv = False,
    jobs: opt.Jobs = None,
    device: opt.Device = opt.DeviceName.cpu,
    scheduler: opt.Scheduler = None,
) -> None:
    """Give each head's yaw, pitch and roll."""
    from enface.cli.report import Report, pose_columns
    from enface.workflows.batches import pose_files, read_pipes
    from enface.workflows.drawing import Drawings

    with reporting(as_json, as_csv) as output:
        engine = opt.engine_for(jobs, device, scheduler=scheduler, landmarks=landmarks)
        pipes = read_pipes(engine, media := media_at(output, paths))
        report = Report(output, pipes, Drawings(draw, [*paths, *media], points) if draw else None, points)
        output.columns = pose_columns(output.is_csv, report.time_columns(media), points)
        report.write(pose_files(engine, media, pipes))
