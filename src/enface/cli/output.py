"""Results on standard output as a table, JSON Lines or CSV; failures and progress on standard error."""

import csv
import json
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import typer

from enface.errors import EnfaceError
from enface.text import printable, spreadsheet_safe

SOME_FAILED, NOTHING_DONE = 1, 2


@dataclass(frozen=True)
class Column:
    key: str
    width: int = 0
    digits: int | None = None  # for numbers, which are aligned right
    absent: str = ""

    def cell(self, value: object) -> str:
        from rich.cells import cell_len

        shown = self.absent if value is None else f"{value:.{self.digits}f}" if isinstance(value, float) else value
        text = printable(str(shown))
        padding = " " * (self.width - cell_len(text))
        return text + padding if self.digits is None else padding + text


class Output:
    def __init__(self, as_json: bool, as_csv: bool, columns: Sequence[Column]) -> None:
        self.columns = columns
        self._json, self._csv = as_json, as_csv and not as_json
        self._headed = self.succeeded = self.failed = False

    def result(self, line: Mapping[str, Any], sentence: str | None = None) -> None:
        """`sentence` is for people, in place of a table's row."""
        self.succeeded = True
        if self._json:
            print(json.dumps(line), flush=True)
        elif sentence is not None:
            print(printable(sentence), flush=True)
        else:
            flat = {**line, **line.get("pose", {})}
            if not self._headed:
                self._row([column.key for column in self.columns])
                self._headed = True
            self._row([flat.get(column.key) for column in self.columns])

    def remark(self, text: str) -> None:
        print(printable(text), file=sys.stderr, flush=True)

    def failure(self, error: EnfaceError, path: Path | None = None) -> None:
        self.failed = True
        if self._json:
            print(json.dumps({**({"path": str(path)} if path else {}), **error.as_json()}), flush=True)
        else:
            self.remark(f"enface: {f'{path}: ' if path else ''}{error} [{error.code}]")

    def _row(self, values: Sequence[object]) -> None:
        if self._csv:
            cells = [spreadsheet_safe(printable(each)) if isinstance(each, str) else each for each in values]
            csv.writer(sys.stdout, lineterminator="\n").writerow(cells)
        else:
            print("  ".join(column.cell(value) for column, value in zip(self.columns, values, strict=True)).rstrip())
        sys.stdout.flush()


@contextmanager
def reporting(as_json: bool, as_csv: bool = False, columns: Sequence[Column] = ()) -> Iterator[Output]:
    """Run a command: show progress, turn a failure into one line, and exit with the right status."""
    from enface.progress import show_bars

    output = Output(as_json, as_csv, columns)
    if sys.stderr.isatty():
        from rich.console import Console
        from rich.progress import Progress

        # A bar on the same terminal as the results has to lift them above itself.
        bars = Progress(
            console=Console(stderr=True, soft_wrap=True), transient=True, redirect_stdout=sys.stdout.isatty()
        )
        show_bars(bars)
    try:
        yield output
    except EnfaceError as error:
        output.failure(error)
    finally:
        show_bars(None)
    if output.failed:
        raise typer.Exit(SOME_FAILED if output.succeeded else NOTHING_DONE)
