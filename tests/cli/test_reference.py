import re

import typer

from enface import errors
from enface.cli.main import app
from tests.support import ROOT


def test_the_reference_has_every_command_option_error_and_variable():
    commands = typer.main.get_command(app).commands
    options = {name for each in commands.values() for option in each.params for name in option.opts if name[0] == "-"}
    codes = {kind.code for kind in vars(errors).values() if hasattr(kind, "code")} - {errors.EnfaceError.code}
    source = "".join(file.read_text("utf-8") for file in (ROOT / "src/enface").rglob("*.py"))
    listed = set(re.findall(r"`([\w-]+)", (ROOT / "docs/reference.md").read_text("utf-8")))
    assert not {*commands, *options, *codes, *re.findall(r"ENFACE_[A-Z_]+", source)} - listed
