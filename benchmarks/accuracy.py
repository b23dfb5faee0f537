"""Measure everything in results.md, and redraw the headlines from it: `make benchmark`.

The full reports go to build/reports.
"""

import argparse
import json
import time
from collections.abc import Callable
from pathlib import Path

from benchmarks import checks, descriptors, finding, footage, grouping, redaction
from benchmarks.ablation import ablation
from benchmarks.enrolment import one_more_photo
from benchmarks.frontal_views import frontal_views
from benchmarks.head_shapes import head_shapes
from benchmarks.headlines import publish_headlines
from benchmarks.occlusion import occluded_faces
from benchmarks.opencv import against_opencv
from benchmarks.paper_variants import paper_variants
from benchmarks.remembering import RememberingEngine
from benchmarks.tables import figure_table, publish
from benchmarks.tracks import long_tracks
from enface import Engine
from enface.evaluation.results import Figure
from enface.evaluation.run import run_evaluation

REPORTS, FIGURES = Path("build/reports"), Path("build/figures")
Section = Callable[[Engine, Path], list[Figure]]


def protocol(name: str, *methods: str) -> Section:
    return lambda engine, data: run_evaluation(engine, name, data, REPORTS, methods).figures


SECTIONS: dict[str, Section] = {
    "cfp": protocol("cfp", "fusion"),
    "enrolment": one_more_photo,
    "scenes": finding.in_scenes,
    "hard cases": finding.hard_cases,
    "degraded": protocol("degraded", "fusion"),
    "lfw": descriptors.lfw,
    "own descriptor": descriptors.as_a_users_file,
    "lookalikes": protocol("lookalikes", "fusion"),
    "opencv": against_opencv,
    "ablation": ablation,
    "tracks": long_tracks,
    "walkers": lambda _, data: [*protocol("walkers")(Engine(), data), *footage.tracks_in_the_street(Engine(), data)],
    "redaction": redaction.figures,
    "sizes": checks.gallery_sizes,
    "pairs": checks.pair_threshold,
    "grouping": lambda engine, data: grouping.figures(engine, data).figures,
    "frontal": lambda engine, data: frontal_views(engine, data).figures,
    **{name: protocol(name) for name in ("london", "pointing", "strangers", "orl", "rolled", "heads")},
    "synthetic": lambda engine, _: run_evaluation(engine, "synthetic", None, REPORTS, as_printed=True).figures,
    "occlusion": occluded_faces,
    "head shapes": lambda _, data: head_shapes(Engine(), data),  # it needs whole photos, and not remembered crops
    "paper variants": paper_variants,
    "printed": checks.as_printed,
    "landmarks": checks.against_mediapipe,
    "parts": checks.parts,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("only", nargs="*", help=f"any of {', '.join(SECTIONS)}")
    options, engine = parser.parse_args(), RememberingEngine()
    FIGURES.mkdir(parents=True, exist_ok=True)
    for name in options.only or SECTIONS:
        started, figures = time.monotonic(), SECTIONS[name](engine, options.data)
        (FIGURES / f"{name}.json").write_text(json.dumps([figure.as_json() for figure in figures]))
        if figures:
            publish(
                "benchmarks/results.md", name, figure_table(figures, intervals=name not in ("ablation", "synthetic"))
            )
        print(f"{name} took {time.monotonic() - started:.0f} s", flush=True)
    measured = {path.stem: [Figure(**each) for each in json.loads(path.read_text())] for path in FIGURES.glob("*.json")}
    if measured.keys() >= SECTIONS.keys():
        publish_headlines(measured)


if __name__ == "__main__":
    main()
