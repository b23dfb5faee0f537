"""An evaluation as JSON, as one HTML page that needs nothing beside it, and as a CSV file of its scores."""

import base64
import csv
import io
import json
from dataclasses import asdict
from html import escape
from pathlib import Path

from PIL import Image

from enface.errors import writing_to
from enface.evaluation.results import Chart, Evaluation, Figure, Mistake
from enface.imaging.encoding import encoded
from enface.support.outputs import check_output, write_outputs
from enface.support.text import printable, spreadsheet_safe

STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #0f172a; max-width: 70rem; margin: 2rem auto; padding: 0 1rem }
table { border-collapse: collapse }
th, td { padding: .25rem .9rem; border-bottom: 1px solid #e2e8f0; text-align: right; white-space: nowrap }
tr > :first-child { text-align: left; padding-left: 0 } small, figcaption { color: #64748b }
.row { display: flex; flex-wrap: wrap; gap: .5rem 1.5rem } .row > img { width: 22rem; max-width: 100% }
.mistake .row { gap: .4rem } figure { margin: 0; width: 112px; font-size: 12px; overflow-wrap: anywhere }
"""


def report_paths(folder: Path, name: str) -> list[Path]:
    return [folder / f"{name}.json", folder / f"{name}.html", folder / f"{name}-scores.csv"]


def prepare_report(folder: Path, name: str) -> None:
    with writing_to(folder):
        folder.mkdir(parents=True, exist_ok=True)
    for path in report_paths(folder, name):
        check_output(path)


def write_report(evaluation: Evaluation, folder: Path, name: str) -> None:
    """Write the files so that only their owner can read them, since they show faces and names."""
    summary = {
        "set": name,
        "protocol": evaluation.protocol,
        "figures": [figure.as_json() for figure in evaluation.figures],
        "charts": [asdict(chart) for chart in evaluation.charts],
    }
    texts = json.dumps(summary, indent=1), _page(evaluation, name), _scores(evaluation, name)
    paths = report_paths(folder, name)
    write_outputs({path: text.encode(errors="replace") for path, text in zip(paths, texts, strict=True)}, private=True)


def _scores(evaluation: Evaluation, name: str) -> str:
    def cell(value: str | float | None) -> str | float | None:
        return spreadsheet_safe(printable(value)) if isinstance(value, str) else value and round(value, 6)

    table = csv.writer(file := io.StringIO())
    table.writerow(["set", *(evaluation.scores[0] if evaluation.scores else ["method"])])
    table.writerows([name, *map(cell, row.values())] for row in evaluation.scores)
    return "\ufeff" + file.getvalue()  # without the mark, Excel doesn't read it as UTF-8


def _page(evaluation: Evaluation, name: str) -> str:
    charts = "".join(_chart(chart) for chart in evaluation.charts if chart.lines)
    mistakes = "".join(map(_mistake, evaluation.mistakes))
    return (
        f'<!doctype html><html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">'
        f"<title>enface: {name}</title><style>{STYLE}</style><h1>enface on <em>{name}</em></h1>"
        f"<p>{escape(evaluation.protocol)} A photo in which no face was found counts against the method. "
        f"The ranges are 95% intervals {evaluation.intervals}.</p>"
        f"{_table(evaluation.figures)}"
        + (charts and f'<h2>Curves</h2><div class="row">{charts}</div>')
        + (mistakes and f'<h2>The worst mistakes</h2><div class="row">{mistakes}</div>')
        + "</html>"
    )


def _table(figures: list[Figure]) -> str:
    methods = list(dict.fromkeys(figure.method for figure in figures))
    rows: dict[str, dict[str, Figure]] = {}
    for figure in figures:
        rows.setdefault(figure.measure, {})[figure.method] = figure

    def cell(figure: Figure | None) -> str:
        if figure is None:
            return "<td></td>"
        interval = " <small>{:.1f}–{:.1f}</small>".format(*figure.interval) if figure.interval else ""
        return f"<td>{figure.value:.2f} {figure.unit}{interval}</td>"

    html = "".join(f"<th>{escape(title)}</th>" for title in ("Measure", "Trials", *methods))
    for measure, row in rows.items():
        html += f"</tr><tr><td>{escape(measure)}</td><td>{next(iter(row.values())).count}</td>"
        html += "".join(cell(row.get(method)) for method in methods)
    return f"<table><tr>{html}</tr></table>"


def _chart(chart: Chart) -> str:
    from matplotlib.figure import Figure as Drawing

    drawing = Drawing((4.6, 3.4), layout="constrained")
    axes = drawing.subplots()
    for label, (xs, ys) in chart.lines.items():
        axes.plot(xs, ys, "-" if chart.logarithmic else ".-", label=label)
    if chart.logarithmic:
        axes.set_xscale("log")
        axes.set_ylim(0, 101)
        if not chart.rising:
            axes.set_yscale("symlog", linthresh=1)
    axes.set(xlabel=chart.x_label, ylabel=chart.y_label)
    axes.set_title(chart.title, fontsize=10)
    axes.grid(alpha=0.3)
    axes.legend(fontsize=8)
    drawing.savefig(file := io.BytesIO(), format="png", dpi=150, metadata={"Software": None})
    return _image(file.getvalue(), "png", chart.title)


def _mistake(mistake: Mistake) -> str:
    figures = ""
    for caption, pixels in mistake.pictures:
        jpeg = encoded(Image.fromarray(pixels), "JPEG", quality=88)
        figures += f"<figure>{_image(jpeg, 'jpeg', caption)}<figcaption>{escape(caption)}</figcaption></figure>"
    return f'<div class="mistake"><p>{escape(mistake.caption)}</p><div class="row">{figures}</div></div>'


def _image(content: bytes, kind: str, description: str) -> str:
    return f'<img alt="{escape(description)}" src="data:image/{kind};base64,{base64.b64encode(content).decode()}">'
