"""The columns of `pose`: a few for people, and for CSV one for each number."""

from collections.abc import Iterator
from typing import Any

from enface.cli.output import ANGLES, Column
from enface.cli.report import BOX, CORNERS, FACE, FRAME, PATH, QUALITY, TIME, TRACK
from enface.expression.posing import MEASURED, PoseOptions
from enface.json_lines import PosedLine

POSITION = [Column(f"position_{axis}", 10, 0) for axis in "xyz"]
GAZE = [Column("gaze_yaw", 8, 1), Column("gaze_pitch", 10, 1)]
STRONGEST = Column("strongest", 62)
SHOWN_WEIGHTS = 3
FAINT = 0.2
IRISES = ["iris_right_x", "iris_right_y", "iris_left_x", "iris_left_y"]
POINTS = [f"point_{number}_{axis}" for number in range(68) for axis in "xy"]


def columns_for(options: PoseOptions, is_csv: bool, has_video: bool) -> list[Column]:
    if is_csv:
        return _csv_columns(options)
    details = [*GAZE, STRONGEST] if options.expression else [BOX]
    times = [TRACK, TIME] if has_video else []
    return [*ANGLES, *POSITION, *details, FACE, *times, PATH]


def _csv_columns(options: PoseOptions) -> list[Column]:
    columns = [FRAME, TIME, TRACK, PATH, FACE, *ANGLES, *POSITION, QUALITY, *map(Column, ["confidence", *CORNERS])]
    if options.expression:
        columns += [*GAZE, *map(Column, MEASURED)]
    if options.points:
        columns += map(Column, IRISES + POINTS)
    return columns


def cells_of(line: PosedLine) -> dict[str, Any]:
    """Return the cells for the numbers that a line holds in lists and objects."""
    cells: dict[str, Any] = dict(zip(CORNERS, line["box"], strict=True))
    cells |= {column.key: mm for column, mm in zip(POSITION, line["position"], strict=True)}
    if "expression" in line:
        cells |= line["expression"]
        cells[STRONGEST.key] = ", ".join(_strongest(line["expression"]))
    if gaze := line.get("gaze"):
        cells |= {"gaze_yaw": gaze["yaw"], "gaze_pitch": gaze["pitch"]}
    if "points" in line:
        points = [*line["irises"], *line["points"]]
        cells |= zip(IRISES + POINTS, (number for point in points for number in point or (None, None)), strict=True)
    return cells


def _strongest(expression: dict[str, float | None]) -> Iterator[str]:
    """Yield the largest weights, but for those that repeat the gaze."""
    plain = {name: weight for name, weight in expression.items() if weight and not name.startswith("eyeLook")}
    for name in sorted(plain, key=plain.__getitem__, reverse=True)[:SHOWN_WEIGHTS]:
        if plain[name] >= FAINT:
            yield f"{name} {plain[name]:.1f}"
