"""The command that hides faces."""

from pathlib import Path
from typing import Annotated

from typer import Option

from enface.cli import options as opt
from enface.cli.inputs import Exclude, media_at
from enface.cli.output import Column, reporting
from enface.json_lines import Cover

HIDDEN = Column("hidden", 6, 0)
KEPT = Column("kept", 24, absent="nobody")
COPY_COLUMNS = [HIDDEN, Column("covered", 7, 0), KEPT, Column("copy")]
PLAN_COLUMNS = [HIDDEN, KEPT, Column("path")]
RATE_HELP = "The chance that a stranger is taken for someone: 0.001 to keep, 0.02 to hide, unless you say."


def redact(
    paths: opt.Paths,
    folder: Annotated[Path | None, Option("--output", "-o", metavar="DIR", help="Where the copies go.")] = None,
    keep: Annotated[
        list[str] | None, Option(metavar="NAME", help="Leave this person visible. Repeat for more.")
    ] = None,
    keep_enrolled: Annotated[bool, Option("--keep-enrolled", help="Leave everyone in the gallery visible.")] = False,
    hide: Annotated[list[str] | None, Option(metavar="NAME", help="Hide only this person. Repeat for more.")] = None,
    cover: Annotated[Cover, Option(help="How a cover looks.")] = Cover.blur,
    save_plan: Annotated[
        Path | None, Option(metavar="FILE", help="Write what would be covered, for you to correct.")
    ] = None,
    plan: Annotated[Path | None, Option(metavar="FILE", help="Cover exactly what this plan says.")] = None,
    exclude: Exclude = None,
    gallery: opt.GalleryAt = None,
    false_accept_rate: Annotated[float | None, Option(help=RATE_HELP)] = None,
    descriptor: opt.Descriptor = None,
    as_json: opt.Json = False,
    jobs: opt.Jobs = None,
    device: opt.Device = opt.DeviceName.cpu,
) -> None:
    """Write copies of photos and videos with the faces hidden."""
    from enface.gallery.gallery import Gallery
    from enface.redaction.choice import Choice
    from enface.redaction.redactor import Outputs, Redactor

    with reporting(as_json, columns=COPY_COLUMNS if folder else PLAN_COLUMNS) as output:
        engine = opt.engine_for(jobs, device, descriptor)
        needs_names = bool(keep or keep_enrolled or hide)
        with Gallery(gallery if needs_names else ":memory:", engine=engine, must_exist=needs_names) as people:
            choice = Choice(people, keep or (), keep_enrolled, hide or (), false_accept_rate)
            media = media_at(output, paths, exclude)
            for each in Redactor(engine, choice, cover).files(media, paths, Outputs(folder, save_plan), plan):
                if each.error:
                    output.failure(each.error, each.path)
                    continue
                output.result(each.as_json(), kept=", ".join(each.kept) or None, covered=f"{each.covered:.1%}")
                for name in each.unsure:
                    output.remark(
                        f"{each.path}: a face may be {name}'s, but not surely enough to keep, so it is hidden."
                    )
        if output.succeeded and folder:
            output.remark(f"Look at the contact sheet in {folder}, and at the copies, before you share them.")
        elif output.succeeded:
            output.remark(f"Correct {save_plan} where it is wrong, and then give it as --plan, with -o DIR.")
