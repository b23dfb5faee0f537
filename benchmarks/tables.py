"""Writing figures into the docs, between `<!-- name -->` and `<!-- end -->`."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from enface.evaluation.results import Figure

ROOT = Path(__file__).parent.parent


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    return "\n".join(f"| {' | '.join(map(str, row))} |" for row in (header, ["---"] * len(header), *rows))


def figure_table(figures: Sequence[Figure], intervals: bool = True) -> str:
    """A row for each measure and a column for each method. The first column has its 95% intervals."""
    methods = list(dict.fromkeys(figure.method for figure in figures))
    cells: dict[str, dict[str, str]] = {}
    for figure in figures:
        text = f"{figure.value:.{0 if isinstance(figure.value, int) else 2}f}{' ' * figure.unit.isalpha()}{figure.unit}"
        if intervals and figure.interval and figure.method == methods[0]:
            text += " ({:.{digits}f}–{:.{digits}f})".format(*figure.interval, digits=1 if figure.unit == "%" else 2)
        cells.setdefault(figure.measure, {"Trials": str(figure.count)})[figure.method] = text
    columns = ["Trials", *methods]
    return table(
        ["Measure", *columns], ([name, *(row.get(each, "") for each in columns)] for name, row in cells.items())
    )


def publish(page: str, name: str, text: str) -> None:
    print(f"\n{name}\n{text}", flush=True)
    path = ROOT / page
    content, count = re.subn(
        rf"(?s)(<!-- {name} -->\n).*?(<!-- end -->)", lambda at: f"{at[1]}{text}\n{at[2]}", path.read_text()
    )
    assert count == 1, f"{page} has no place for {name}"
    path.write_text(content)
