"""Who arrives before a live camera, and who leaves."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from enface.json_lines import EventLine
from enface.video.identity import REMEMBERED_SECONDS
from enface.video.tracked import Tracked

STRANGER_SECONDS = 1.0  # for which a face may wait for its name, before it arrives as a stranger


@dataclass(eq=False)
class _Visit:
    who: str
    name: str | None
    track: int
    seen: float

    def event(self, has_arrived: bool) -> EventLine:
        kind: Literal["arrived", "left"] = "arrived" if has_arrived else "left"
        return EventLine(event=kind, who=self.who, time=round(self.seen, 3), name=self.name, track=self.track)


class Presence:
    """Turns frames into events. Each `arrived` is followed by one `left`, with the time when they were last seen."""

    def __init__(self) -> None:
        self._visits: dict[str | int, _Visit] = {}  # by name, or for a stranger by track
        self._unnamed: dict[int, tuple[float, float]] = {}  # when each such track was first and last seen
        self._strangers = itertools.count(1)

    def update(self, faces: Sequence[Tracked], time: float) -> list[EventLine]:
        self._unnamed = {track: seen for track, seen in self._unnamed.items() if time - seen[1] <= REMEMBERED_SECONDS}
        gone = [key for key, visit in self._visits.items() if time - visit.seen > REMEMBERED_SECONDS]
        gone += [each.track for each in faces if each.name and each.track in self._visits and each.track not in gone]
        events = [self._visits.pop(key).event(has_arrived=False) for key in gone]
        for each in faces:
            if (key := self._key_of(each)) is None:
                continue
            if key not in self._visits:
                who = each.name or f"stranger {next(self._strangers)}"
                self._visits[key] = _Visit(who, each.name, each.track, time)
                events.append(self._visits[key].event(has_arrived=True))
            self._visits[key].track = each.track
            self._visits[key].seen = time
        return events

    def end(self) -> list[EventLine]:
        """Let everyone leave, so that nobody is taken to be there for ever."""
        return self.update([], math.inf)

    def _key_of(self, tracked: Tracked) -> str | int | None:
        """Return whose visit a face begins or prolongs, if anybody's."""
        if tracked.name:
            self._unnamed.pop(tracked.track, None)
            return tracked.name
        if not tracked.face.is_measured:  # someone who turns away is still there, but a shadow doesn't arrive
            return next((key for key, visit in self._visits.items() if visit.track == tracked.track), None)
        first, _ = self._unnamed.get(tracked.track, (tracked.time, tracked.time))
        self._unnamed[tracked.track] = (first, tracked.time)
        return tracked.track if tracked.track in self._visits or tracked.time - first >= STRANGER_SECONDS else None
