"""Checking what callers pass, so that a wrong type is an EnfaceError that names the argument."""

import os
from collections.abc import Iterable
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np

from enface.errors import BadArgumentError
from enface.json_lines import MethodName


def wrong_type(what: str, expected: str, value: object) -> BadArgumentError:
    return BadArgumentError(f"{what} must be {expected}, not {type(value).__name__}")


def checked_text(value: object, what: str) -> str:
    if not isinstance(value, str):
        raise wrong_type(what, "text", value)
    return value


def checked_path(value: object, what: str) -> Path:
    if not isinstance(value, str | os.PathLike):
        raise wrong_type(what, "a path", value)
    if "\0" in (text := os.fsdecode(value)):
        raise BadArgumentError(f"{what} holds a null character")
    return Path(text)


def checked_count(value: object, what: str) -> int:
    if not isinstance(value, Integral) or isinstance(value, bool):
        raise wrong_type(what, "a whole number", value)
    if int(value) < 1:
        raise BadArgumentError(f"{what} must be at least 1")
    return int(value)


def checked_method(method: object) -> MethodName | None:
    if method is not None and not (isinstance(method, str) and method in list(MethodName)):
        raise BadArgumentError(f"the method must be one of {', '.join(MethodName)}")
    return None if method is None else MethodName(method)


def checked_boxes(boxes: Iterable[Any]) -> list[tuple[float, float, float, float]]:
    problem = BadArgumentError("boxes must be a list of (x0, y0, x1, y1) in pixels, with x0 < x1 and y0 < y1")
    try:
        rows = [(x0, y0, x1, y1) for x0, y0, x1, y1 in (map(float, box) for box in boxes)]
    except (TypeError, ValueError) as error:
        raise problem from error
    if not (np.all(np.abs(rows) < 1e7) and all(x0 < x1 and y0 < y1 for x0, y0, x1, y1 in rows)):
        raise problem
    return rows


def checked_paths(paths: object) -> list[Path]:
    """Return one path or several as several."""
    several = paths if isinstance(paths, Iterable) and not isinstance(paths, str | bytes) else [paths]
    return [checked_path(each, "each path") for each in several]
