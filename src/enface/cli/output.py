"""Results on standard output as a table, JSON Lines or CSV; failures and progress on standard error."""

import csv
import io
import json
import logging
import os
import sys
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import typer

from enface.errors import EnfaceError, OutOfMemoryError, Remedy, UnwritableError
from enface.support.text import counted, printable, spreadsheet_safe

SOME_FAILED = 1
NOTHING_DONE = 2
ADVICE: dict[Remedy | None, str] = {
    "force": "--force goes ahead anyway",
    "face": "or pick one with --face N",
    "track": "or pick one with --track N, as `enface pose --draw` numbers them",
    "terms": "give --consent or --expires",
    "photos": "`enface photos` lists them",
    "enroll": "`enface enroll` makes one",
    "unenrolled": "if only an index has that name, enrol them first: `enface group PATH --index FILE -o DIR`,"
    " and then `enface enroll --folder DIR`",
    "index": "`enface group PATH --index FILE` makes one",
    "calibrate": "run `enface calibrate PHOTOS --descriptor FILE`",
    "models": "`enface models` tries again",
    "cpu": "or use --device cpu",
    "folder": "--photos gives the photos' folder",
}


@dataclass(frozen=True)
class Column:
    key: str
    width: int = 0
    digits: int | None = None  # for numbers, which are aligned right
    absent: str = ""

    def cell(self, value: object) -> str:
        from rich.cells import cell_len

        written = self.absent if value is None else f"{value:.{self.digits}f}" if isinstance(value, float) else value
        text = printable(str(written))
        padding = " " * (self.width - cell_len(text))
        return text + padding if self.digits is None else padding + text


ANGLES = [Column("yaw", 6, 1), Column("pitch", 6, 1), Column("roll", 6, 1)]


class Output:
    def __init__(self, as_json: bool, as_csv: bool, columns: Sequence[Column]) -> None:
        self.columns = columns
        self.is_json = as_json
        self.is_csv = as_csv and not as_json
        self._headed = self.succeeded = self.failed = False

    def result(self, line: Mapping[str, Any], sentence: str | None = None, **cells: object) -> None:
        """Write one result. `sentence` is for people, in place of a table's row. `cells` are for rows, and not JSON."""
        self.succeeded = True
        if self.is_json:
            _write(json.dumps(line))
        elif sentence is not None:
            _write(printable(sentence))
        else:
            flat = {**line, **line.get("pose", {}), **cells}
            if not self._headed:
                self._row([column.key for column in self.columns])
                self._headed = True
            self._row([flat.get(column.key) for column in self.columns])

    def remark(self, text: str) -> None:
        print(printable(text), file=sys.stderr, flush=True)

    def passed_over(self, reasons: Counter[str]) -> None:
        for reason, count in (+reasons).items():
            self.remark(f"Passed over {counted(count, 'file')}: {reason}.")

    def failure(self, error: EnfaceError, path: Path | None = None) -> None:
        self.failed = True
        message = "; ".join(filter(None, [str(error), ADVICE.get(error.remedy)]))
        if self.is_json and not isinstance(error, _OutputError):
            _write(json.dumps({**({"path": str(path)} if path else {}), **error.as_json(), "message": message}))
        else:
            self.remark(f"enface: {f'{path}: ' if path else ''}{message} [{error.code}]")

    def _row(self, values: Sequence[object]) -> None:
        if self.is_csv:
            cells = [spreadsheet_safe(printable(each)) if isinstance(each, str) else each for each in values]
            csv.writer(row := io.StringIO(), lineterminator="").writerow(cells)
            _write(row.getvalue())
        else:
            _write("  ".join(column.cell(value) for column, value in zip(self.columns, values, strict=True)).rstrip())


class _OutputError(UnwritableError):
    """Standard output can't take a line, so it can't take the failure's either."""


def _write(line: str) -> None:
    try:
        print(line, flush=True)
    except BrokenPipeError:
        raise  # the reader has what it wanted, and Typer ends quietly
    except OSError as error:
        with suppress(OSError):  # or Python would try the same line again as it exits
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        raise _OutputError(f"can't write to standard output: {error.strerror}") from error


@contextmanager
def reporting(as_json: bool, as_csv: bool = False, columns: Sequence[Column] = ()) -> Iterator[Output]:
    """Run a command: show progress, turn a failure into one line, and exit with the right status."""
    from enface.support.progress import show_bars

    output = Output(as_json, as_csv, columns)
    if sys.stderr.isatty():
        from rich.console import Console
        from rich.progress import Progress

        # A bar on the same terminal as the results has to lift them above itself.
        bars = Progress(
            console=Console(stderr=True, soft_wrap=True), transient=True, redirect_stdout=sys.stdout.isatty()
        )
        show_bars(bars)
    else:  # a log gets a line now and then
        logging.getLogger("enface.progress").setLevel(logging.INFO)
    try:
        try:
            yield output
        except MemoryError:
            output.failure(OutOfMemoryError("memory ran out; free some, or use fewer --jobs"))
        except _OutputError:
            raise
        except EnfaceError as error:
            output.failure(error)
    except _OutputError as error:
        output.succeeded = False
        output.failure(error)
    finally:
        show_bars(None)
    if output.failed:
        raise typer.Exit(SOME_FAILED if output.succeeded else NOTHING_DONE)
