"""Regenerate docs/benchmarks.md, with the full reports in build/reports: `make benchmark`."""

import argparse
from pathlib import Path

from benchmarks import checks
from benchmarks.ablation import ablation
from benchmarks.covered import covered_faces
from benchmarks.tables import figure_table, publish
from enface.evaluation.run import run_evaluation

SETS = ("london", "pointing", "strangers", "orl", "rolled", "heads", "synthetic")
EXTRAS = {
    "ablation": ablation,
    "sizes": checks.gallery_sizes,
    "covered": covered_faces,
    "printed": checks.as_printed,
    "landmarks": checks.against_mediapipe,
    "parts": checks.parts,
}
# The reports have every row.
LEFT_OUT = ("views = 2", "views = 3", "views = 6", "views = 8", *(f"d = {sigma}" for sigma in (0, 5, 7)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("only", nargs="*", help=f"any of {', '.join([*SETS, *EXTRAS])}")
    options = parser.parse_args()
    for name in options.only or [*SETS, *EXTRAS]:
        if name in SETS:
            figures = run_evaluation(name, options.data, Path("build/reports")).figures
        else:
            figures = EXTRAS[name](options.data)
        shown = [figure for figure in figures if not figure.measure.endswith(LEFT_OUT)]
        publish("benchmarks.md", name, figure_table(shown, intervals=name not in ("ablation", "synthetic")))


if __name__ == "__main__":
    main()
