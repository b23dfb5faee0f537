"""The command that hides faces."""

from pathlib import Path
from typing import Annotated

from typer import Option

from enface.cli import options as opt
from enface.cli.inputs import media_at
from enface.cli.output import Column, reporting

COLUMNS = [Column("hidden", 6, 0), Column("covered", 7, 0), Column("kept", 24, absent="nobody"), Column("copy")]


def redact(
    paths: opt.Paths,
    folder: Annotated[Path, Option("--output", "-o", metavar="DIR", help="Where the copies go.")],
    keep: Annotated[
        list[str] | None, Option(metavar="NAME", help="Leave this person visible. Repeat for more.")
    ] = None,
    keep_enrolled: Annotated[bool, Option("--keep-enrolled", help="Leave everyone in the gallery visible.")] = False,
    gallery: opt.GalleryAt = None,
    false_accept_rate: Annotated[float, Option(help="The chance that a stranger is taken for someone.")] = 0.001,
    descriptor: opt.Descriptor = None,
    as_json: opt.Json = False,
    jobs: opt.Jobs = None,
    device: opt.Device = opt.DeviceName.cpu,
) -> None:
    """Write copies of photos and videos with the faces hidden."""
    from enface.gallery.gallery import Gallery
    from enface.redaction.redactor import Redactor

    with reporting(as_json, columns=COLUMNS) as output:
        engine, keeps = opt.engine_for(jobs, device, descriptor), bool(keep or keep_enrolled)
        with Gallery(gallery if keeps else ":memory:", engine=engine, must_exist=keeps) as people:
            redactor = Redactor(people, keep or (), keep_enrolled, false_accept_rate)
            for each in redactor.files(media_at(output, paths), folder, paths):
                if each.error:
                    output.failure(each.error, each.path)
                else:
                    output.result(each.as_json(), kept=", ".join(each.kept) or None, covered=f"{each.covered:.1%}")
        if output.succeeded:
            output.remark(f"Look at the contact sheet in {folder}, and at the copies, before you share them.")
