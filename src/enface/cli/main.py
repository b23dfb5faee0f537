"""The command's entry point."""

import io
import logging
import os
import sys
import warnings
from collections.abc import Callable
from typing import Annotated

import typer

from enface.cli import keeping, looking, project

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
COMMANDS: dict[str, Callable[..., None]] = {
    "enroll": keeping.enroll,
    "identify": looking.identify,
    "verify": looking.verify,
    "pose": looking.pose,
    "frontalize": looking.frontalize,
    "reconstruct": looking.reconstruct,
    "list": keeping.list_people,
    "rename": keeping.rename,
    "forget": keeping.forget,
    "export": keeping.export,
    "backup": keeping.backup,
    "copy": keeping.copy,
    "serve": project.serve,
    "demo": project.demo,
    "models": project.models,
    "evaluate": project.evaluate,
    "calibrate": project.calibrate,
}
for name, command in COMMANDS.items():
    app.command(name)(command)


@app.callback(invoke_without_command=True)
def about(version: Annotated[bool, typer.Option("--version", help="Show the version.")] = False) -> None:
    """Recognise a face at any angle. Everything runs on this machine."""
    if version:
        from importlib import metadata

        print(metadata.version("enface"))
        raise typer.Exit


def command_first(arguments: list[str]) -> list[str]:
    """`enface -g people.db list` means what `enface list -g people.db` does."""
    for place, argument in enumerate(arguments):
        if argument in COMMANDS and arguments[place - 1 : place] not in (["-g"], ["--gallery"]):
            return [argument, *arguments[:place], *arguments[place + 1 :]]
    return arguments


def main() -> None:
    # --jobs is the one thread budget, so the numerical libraries start no pools of their own.
    for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"):
        os.environ.setdefault(variable, "1")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    warnings.filterwarnings("ignore", module="PIL")  # about odd metadata, which does the photo no harm
    logging.basicConfig(format="enface: %(message)s")
    app(command_first(sys.argv[1:]), prog_name="enface")
