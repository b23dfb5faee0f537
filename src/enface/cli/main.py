"""The command's entry point."""

import atexit
import gc
import io
import logging
import os
import signal
import sys
import warnings
from collections.abc import Callable
from typing import Annotated

import typer

from enface import __version__
from enface.cli import evaluation, faces, gallery, groups, heads, library, pose, redaction, setup
from enface.cli.live import LIVE_COMMANDS
from enface.cli.output import NOTHING_DONE, Output
from enface.errors import BadArgumentError
from enface.video.addresses import NETWORK

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
COMMANDS: dict[str, Callable[..., None]] = {
    "enroll": gallery.enroll,
    "identify": faces.identify,
    "group": groups.group,
    "find": library.find,
    "decide": library.decide,
    "redact": redaction.redact,
    "verify": faces.verify,
    "pose": pose.pose,
    "frontalize": heads.frontalize,
    "reconstruct": heads.reconstruct,
    "list": gallery.list_people,
    "photos": gallery.photos,
    "merge": gallery.merge,
    "rename": gallery.rename,
    "forget": gallery.forget,
    "export": gallery.export,
    "backup": gallery.backup,
    "copy": gallery.copy,
    "serve": setup.serve,
    "demo": setup.demo,
    "models": setup.models,
    "evaluate": evaluation.evaluate,
    "calibrate": evaluation.calibrate,
}
for name, command in COMMANDS.items():
    app.command(name)(command)


@app.callback(invoke_without_command=True)
def about(version: Annotated[bool, typer.Option("--version", help="Show the version.")] = False) -> None:
    """Recognise a face at any angle. Everything runs on this machine."""
    if version:
        print(__version__)
        raise typer.Exit


def command_first(arguments: list[str]) -> list[str]:
    """Move the command to the front, so that `enface -g people.db list` means `enface list -g people.db`."""
    for index, argument in enumerate(arguments):
        if argument in COMMANDS and arguments[index - 1 : index] not in (["-g"], ["--gallery"]):
            return [argument, *arguments[:index], *arguments[index + 1 :]]
    return arguments


def _refuse_stray_address(arguments: list[str]) -> None:
    """Stop a command that would take an address for a file, and print it with its password."""
    addresses = [each for each in arguments[1:] if NETWORK.fullmatch(each)]
    if addresses and arguments[0] not in LIVE_COMMANDS:
        problem = BadArgumentError(f"only {', '.join(LIVE_COMMANDS)} follow a live source; record it to a file first")
        Output("--json" in arguments, False, ()).failure(problem)
        sys.exit(NOTHING_DONE)


def main() -> None:
    # --jobs is the one thread budget, so the numerical libraries start no pools of their own.
    for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"):
        os.environ.setdefault(variable, "1")
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Windows would give a redirected stream its local code page, which lacks most people's names.
        sys.stdout.reconfigure(encoding=None if sys.stdout.isatty() else "utf-8", errors="backslashreplace")
    warnings.filterwarnings("ignore", module="PIL")  # about odd metadata, which does the photo no harm
    logging.basicConfig(format="enface: %(message)s")
    if os.environ.get("ENFACE_DEBUG"):
        logging.getLogger("enface").setLevel(logging.DEBUG)
    # A terminated command then unwinds, and so leaves no half-written file.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    atexit.register(gc.freeze)  # collecting the libraries' objects at the exit takes a tenth of a short command's time
    sys.argv[1:] = command_first(sys.argv[1:])
    _refuse_stray_address(sys.argv[1:])
    app(prog_name="enface")  # only when it reads sys.argv itself does Typer expand *.jpg on Windows
