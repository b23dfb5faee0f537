"""What `identify` does with each file's faces: rows, drawings and sidecars."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from enface.cli.output import ANGLES, Column, Output
from enface.errors import PhotoError, UnwritableError
from enface.imaging.video import is_video
from enface.json_lines import PoseLine
from enface.recognition.decision import AnyMatch
from enface.support.text import counted
from enface.video.summary import appearances
from enface.video.tracked import AnyTracked
from enface.workflows.batches import FailedResult, FileResult, PhotoResult, Pipes, VideoResult, sources_of
from enface.workflows.drawing import Drawings

FACE = Column("face", 4, 0)
BOX = Column("box", 24)
PATH = Column("path")
QUALITY = Column("quality", 7, 2)
TRACK = Column("track", 5, 0)
TIME = Column("time", 7, 2)
END = Column("end", 7, 2)
FRAME = Column("frame", 6, 0)
CORNERS = ("x0", "y0", "x1", "y1")
NUMBERS = [Column("confidence"), *map(Column, CORNERS)]
SUMMARY = [Column("who", 18), Column("start", 7, 2), END, FRAME, TIME, TRACK, Column("score", 6, 2), BOX, PATH]


# A table ends in the path, whose width is unknown. These CSV columns keep their order, so new ones go last.


def identify_columns(is_csv: bool, times: list[Column], with_unknown: bool) -> list[Column]:
    verdict = [Column("name", 18, absent="unknown"), Column("score", 6, 2), Column("threshold", 9, 2)]
    method = Column("method", 11)
    why = [Column("reason", 15), Column("nearest", 18)]
    if is_csv:
        return [
            *verdict,
            method,
            *ANGLES,
            *times[:2],
            PATH,
            *why,
            FACE,
            BOX,
            *times[2:],
            QUALITY,
            *NUMBERS,
            *[FRAME] * bool(times),
        ]
    return [*verdict, *why * with_unknown, method, *ANGLES, FACE, *times, PATH]


@dataclass
class Report:
    output: Output
    pipes: Pipes
    drawings: Drawings | None
    only: Sequence[str] = ()  # the people whose faces count, if not everyone's do
    xmp: bool = False
    summary: bool = False
    refutes: Callable[[AnyMatch, str], bool] = lambda match, name: False
    _counts: Counter[str] = field(default_factory=Counter)
    _files_of: Counter[str | None] = field(default_factory=Counter)

    def time_columns(self, media: Sequence[Path]) -> list[Column]:
        """Return the columns that say where in a video a face is, if there is a video."""
        if self.output.is_json or not any(map(is_video, sources_of(media, self.pipes))):
            return []
        return [TRACK, TIME, END] if self.only else [TRACK, TIME]

    def write(self, results: Iterable[FileResult]) -> None:
        for result in results:
            if isinstance(result, FailedResult):
                self.output.failure(result.error, result.path)
                continue
            try:
                names = self._photo(result) if isinstance(result, PhotoResult) else self._video(result)
            except PhotoError as error:
                self.output.failure(error, result.path)
                continue
            self.output.succeeded = True
            self._counts.update(read=1, videos=int(isinstance(result, VideoResult)))
            self._files_of.update(names)
            if not names and not self.only:
                self.output.remark(f"{result.path}: no face")
        self._sum_up()

    def _photo(self, result: PhotoResult) -> set[str | None]:
        path = result.path
        kept = {number: found for number, found in enumerate(result.found, 1) if self._is_wanted(found)}
        for number, found in kept.items():
            who = {"who": found.name or "unknown"} if self.summary else {}
            self._row(path, found.as_json(), found, face=number, **who)
        if self.xmp:
            self._sidecar(path, [*kept.values()])
        if self.drawings and (kept or not self.only):
            numbers = [*kept] if len(result.found) > 1 else []
            self.drawings.photo(path, self.pipes.get(path, path), [*kept.values()], numbers)
        return {found.name for found in kept.values()}

    def _video(self, result: VideoResult) -> set[str | None]:
        frames: Iterable[Sequence[AnyTracked]] = (
            [each for each in frame if self._is_wanted(each.match)] for frame in result.frames
        )
        if self.drawings:
            frames = self.drawings.video(result.path, result.clip, frames, keep_empty=not self.only)
        names = set[str | None]()
        if self.summary or (self.only and not self.output.is_json):
            for each in appearances(frames):
                self._row(
                    result.path,
                    each.as_json(),
                    each.best.match,
                    **{} if self.summary else {"time": round(each.start, 3)},
                )
                names.add(each.best.name)
            return names
        for tracked in (tracked for frame in frames for tracked in frame):
            self._row(result.path, tracked.as_json(), tracked.match)
            names.add(tracked.name)
        return names

    def _row(self, path: Path, line: PoseLine, found: AnyMatch | None, **cells: Any) -> None:
        corners = dict(zip(CORNERS, line["box"], strict=True))
        self.output.result({"path": str(path), **line}, None, nearest=self._nearest(found), **corners, **cells)

    def _is_wanted(self, found: AnyMatch | None) -> bool:
        return not self.only or (found is not None and found.name in self.only)

    def _nearest(self, found: AnyMatch | None) -> str | None:
        """Return the best candidate. A table gives it only for "unknown", and with the next where they are close."""
        if found is None or not found.candidates or (found.name and not self.output.is_csv):
            return None
        count = 2 if found.reason == "too_close" and not self.output.is_csv else 1
        return " or ".join(each.name for each in found.candidates[:count])

    def _sidecar(self, path: Path, matches: list[AnyMatch]) -> None:
        from enface.library.sidecars import write_regions

        try:
            self._counts["sidecars"] += write_regions(
                path,
                [(match.name, match.box) for match in matches],
                lambda face, name: self.refutes(matches[face], name),
                lambda text: self.output.remark(f"{path}: {text}."),
            )
        except (PhotoError, UnwritableError) as error:  # other folders may be writable
            self.output.failure(error, path)

    def _sum_up(self) -> None:
        counts = self._counts
        for name in self.only if counts["read"] else ():
            self.output.remark(f"{name} is in {self._files_of[name]} of {counted(counts['read'], 'file')}.")
        if self.xmp and counts["read"]:
            videos = " Videos get none." if counts["videos"] else ""
            self.output.remark(f"Wrote {counted(counts['sidecars'], 'sidecar')}.{videos}")
