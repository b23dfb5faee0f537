"""What the commands do with a live source."""

import signal
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import takewhile
from typing import TYPE_CHECKING

from enface.cli.output import ANGLES, Column, Output
from enface.errors import BadArgumentError, ConnectionLostError, SeveralFacesError
from enface.json_lines import EventLine
from enface.video.addresses import check_address, is_live

if TYPE_CHECKING:
    from enface.engine import Engine
    from enface.faces.face import Face
    from enface.subjects import Pick
    from enface.video.live import LiveSource
    from enface.video.tracker import Tracker

LIVE_COMMANDS = ("pose", "identify", "enroll")
ENROL_SECONDS = 10.0
GRACE_SECONDS = 5.0  # after those, for a source that has gone silent to come back
CORNERS = ("x0", "y0", "x1", "y1")
WHEN = [Column("time", 9, 2), Column("track", 5, 0)]
EVENT_COLUMNS = [Column("event", 7), Column("who", 18), *WHEN, Column("path")]
NAME_COLUMNS = [
    Column("frame", 7, 0),
    *WHEN,
    Column("name", 18, absent="unknown"),
    Column("score", 6, 2),
    Column("threshold", 9, 2),
    Column("reason", 15),
    *ANGLES,
    *(Column(corner, 5, 0) for corner in CORNERS),
    Column("path"),
]


def live_address(sources: Sequence[str], **needing_files: object) -> str | None:
    """Return the live source among a command's arguments, if there is one. The options need files, if they are set."""
    address = next(filter(is_live, sources), None)
    if address is None:
        return None
    check_address(address)
    if len(sources) > 1:
        raise BadArgumentError("a live source never ends, so give it alone; run a command for each camera")
    if given := [option for option, value in needing_files.items() if value]:
        raise BadArgumentError(f"--{given[0]} needs files, and can't be used with a live source")
    return address


@contextmanager
def following(address: str, output: Output) -> Iterator["LiveSource"]:
    """Yield the source. Ctrl-C and SIGTERM end its frames, so the command finishes as it would at a file's end."""
    from enface.video.live import LiveSource

    source = LiveSource(address)
    handlers = {each: signal.signal(each, lambda *_: source.stop()) for each in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield source
        output.succeeded = True
    finally:
        source.stop()
        for number, handler in handlers.items():
            signal.signal(number, handler)


def identify_live(output: Output, address: str, tracker: "Tracker", only: Sequence[str], summary: bool) -> None:
    with following(address, output) as source:
        if summary:
            _write_events(output, source, tracker, only)
            return
        output.columns = NAME_COLUMNS
        for frame in source.frames():
            for each in tracker.follow_live(frame):
                if not only or each.name in only:
                    corners = dict(zip(CORNERS, each.box, strict=True))
                    output.result({"path": source.name, **each.as_json()}, None, **corners)


def _write_events(output: Output, source: "LiveSource", tracker: "Tracker", only: Sequence[str]) -> None:
    from enface.video.events import Presence

    def write(events: list[EventLine]) -> None:
        for event in events:
            if not only or event["name"] in only:
                output.result({**event, "path": source.name})

    output.columns = EVENT_COLUMNS
    presence = Presence()
    try:
        for frame in source.frames(while_idle=lambda time: write(presence.update([], time))):
            write(presence.update(tracker.follow_live(frame), frame.time))
    finally:
        write(presence.end())


def filmed_views(output: Output, address: str, engine: "Engine", pick: "Pick") -> list["Face"]:
    """Watch a source for a few seconds, and return the views to enrol. Ctrl-C stores nothing."""
    from enface.video.live import LiveSource

    def give_up_when_over(time: float) -> None:
        if time > ENROL_SECONDS + GRACE_SECONDS:
            raise ConnectionLostError(f"{source.name} broke off, so nothing was enrolled")

    source = LiveSource(address)
    tracker = engine.subjects.careful_tracker(pick)
    output.remark(f"Watching {source.name} for {ENROL_SECONDS:g} s. Turn your head slowly to one side, then the other.")
    frames = takewhile(lambda frame: frame.time <= ENROL_SECONDS, source.frames(while_idle=give_up_when_over))
    try:
        return engine.subjects.views_among(map(tracker.follow_live, frames), pick)
    except SeveralFacesError as error:  # a track's number can't be looked up, since it differs each time
        raise SeveralFacesError(f"{source.name} shows several people; enrol one person alone") from error
