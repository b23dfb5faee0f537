"""The files that a command's PATH arguments stand for."""

from collections import Counter
from pathlib import Path
from typing import Annotated

from typer import Option

from enface.cli.output import Output
from enface.errors import BadArgumentError

Exclude = Annotated[
    list[str] | None,
    Option(metavar="GLOB", help="Pass over files and folders that match, such as 'old' or '*.png'. Repeat for more."),
]


def media_at(
    output: Output, paths: list[Path], exclude: list[str] | None = None, may_be_none: bool = False
) -> list[Path]:
    """Return the photos and videos that the paths name or hold, and say which files were passed over."""
    from enface.imaging.folders import media_in

    passed_over = Counter[str]()
    found = list(media_in(paths, passed_over, exclude or ()))
    output.passed_over(passed_over)
    if not (found or may_be_none):
        raise BadArgumentError(f"there are no photos or videos in {', '.join(map(str, paths))}")
    return found


def photos_at(output: Output, paths: list[Path]) -> list[Path]:
    """Return the photos that the paths name or hold, for a command that reads no videos."""
    from enface.imaging.video import is_video

    media = media_at(output, paths)
    photos = [path for path in media if not is_video(path)]
    output.passed_over(Counter({"video, and only photos are read here": len(media) - len(photos)}))
    if not photos:
        raise BadArgumentError(f"there are no photos in {', '.join(map(str, paths))}")
    return photos
