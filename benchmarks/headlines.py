"""The few tables and charts that the README and docs/accuracy.md show, from the full results."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure as Drawing

from benchmarks.finding import ALONE, MATCHED_YUNET
from benchmarks.tables import ROOT, publish, table
from enface.evaluation.results import Figure

Results = Mapping[str, Sequence[Figure]]
# The title; our section and its measures' ending; the ending of those beside OpenCV.
RECOGNITION = (
    ("Everyday profiles (CFP), from one frontal photo", "cfp", "one photo, profile", "CFP profile, one photo"),
    ("Everyday profiles, from four photos", "cfp", "four photos, profile", "CFP profile, four photos"),
    ("Everyday frontal photos, from one", "cfp", "one photo, frontal", "CFP frontal, one photo"),
    ("Studio profiles (London), from one frontal photo", "london", "one photo, profile", "London profile, one photo"),
)
COLOURS = ("#2563eb", "#f59e0b", "#94a3b8")


def publish_headlines(results: Results) -> None:
    def percent(section: str, measure: str, method: str = "fusion") -> str:
        [value] = [each.value for each in results[section] if (each.measure, each.method) == (measure, method)]
        return f"{value:.1f}%"

    def row(title: str, section: str, ours: str, theirs: str) -> list[str]:
        measures = ("rank-1", "named rightly", "strangers named")
        both = [
            (percent(section, f"{each}, {ours}"), percent("opencv", f"{each}, {theirs}", "OpenCV")) for each in measures
        ]
        return [title, *(" / ".join(pair) for pair in both)]

    header = ["enface / OpenCV", "Ranked first", "Named", "Strangers named"]
    recognition = table(header, (row(*each) for each in RECOGNITION))
    publish("README.md", "recognition", recognition)
    publish("README.md", "scenes", _scenes(results["scenes"]))
    publish("docs/accuracy.md", "lookalikes", _lookalikes(results["lookalikes"]))

    _save("docs/profiles", _beside_opencv, results["opencv"])
    _save("benchmarks/ablation", _ablation, results["ablation"])
    _save("benchmarks/angles", _by_angle, results["pointing"])


def _scenes(figures: Sequence[Figure]) -> str:
    values = {(each.method, each.measure): each.value for each in figures}
    finders = {"enface": "enface", "enface offline, without YuNet": ALONE, "OpenCV's YuNet": MATCHED_YUNET}
    rows = (
        [
            title,
            *(f"{values[method, f'{kind}faces found']:.0f}%" for kind in ("", "turned ", "occluded ")),
            f"{values[method, 'false faces a photo']:.2f}",
        ]
        for title, method in finders.items()
    )
    return table(["Faces found", "All", "Turned", "Partly hidden", "False faces a photo"], rows)


def _lookalikes(figures: Sequence[Figure]) -> str:
    def span(group: str, size: int) -> str:
        chosen = [each for each in figures if each.measure.endswith(f"gallery of {size}")]
        values = [each.value for each in chosen if (group in each.measure if group else ", age " not in each.measure)]
        ends = sorted({min(values), max(values)}) if values else []
        return " to ".join(f"{value:.1f}%" for value in ends) or "too few photos"

    groups = {
        "Adults, by each race and gender label": "",
        "Aged 10–19": "age 10-19",
        "Aged 3–9": "age 3-9",
        "Aged 0–2": "age 0-2",
    }
    rows = ([title, span(group, 10), span(group, 100)] for title, group in groups.items())
    return table(["Strangers named, among", "Gallery of 10", "Gallery of 100"], rows)


def _save(name: str, draw: Callable[[Axes, Sequence[Figure]], None], figures: Sequence[Figure]) -> None:
    axes = (drawing := Drawing((7.5, 3.4), layout="constrained")).subplots()
    draw(axes, figures)
    axes.spines[["top", "right"]].set_visible(False)
    drawing.legend(loc="outside upper right", ncols=3, frameon=False)
    drawing.savefig(ROOT / f"{name}.png", dpi=100)


def _bars(axes: Axes, series: Mapping[str, Mapping[str, float]], label: str) -> None:
    for index, ((name, values), colour) in enumerate(zip(series.items(), COLOURS, strict=False)):
        bars = axes.barh(
            np.arange(len(values)) + 0.4 * index - 0.2, list(values.values()), 0.38, label=name, color=colour
        )
        axes.bar_label(bars, fmt="%.0f", padding=2, fontsize=8)
    axes.set_yticks(range(len(values)), list(values))
    axes.set(xlim=(0, 105), xlabel=label)
    axes.invert_yaxis()


def _beside_opencv(axes: Axes, figures: Sequence[Figure]) -> None:
    named = [each for each in figures if each.measure.startswith("named at 1%")]
    series = {
        title: {each.measure.partition(", ")[2]: each.value for each in named if each.method == method}
        for title, method in (("enface", "fusion"), ("OpenCV", "OpenCV"))
    }
    _bars(axes, series, "named rightly where 1% of strangers are, %")


def _ablation(axes: Axes, figures: Sequence[Figure]) -> None:
    series = {
        title: {each.method: each.value for each in figures if each.measure == f"named at 1%, {title}, one photo"}
        for title in ("CFP profile", "London profile")
    }
    _bars(axes, series, "named rightly where 1% of strangers are, %")


def _by_angle(axes: Axes, figures: Sequence[Figure]) -> None:
    pans, values = range(0, 91, 15), {(each.method, each.measure): each.value for each in figures}
    for method, colour in zip(("fusion", "waveletface", "eigenface"), COLOURS, strict=True):
        axes.plot(pans, [values[method, f"rank-1, pan {pan:02}°"] for pan in pans], "o-", label=method, color=colour)
    axes.set(xticks=pans, ylim=(0, 103), xlabel="turn of the head, degrees", ylabel="ranked first, %")
