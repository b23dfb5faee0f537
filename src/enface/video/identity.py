"""An identity: one person in a video, with their embeddings and their name. It may move between tracklets.

    unnamed ── the gallery names a view ──> named <── shown to be them ── suspended
       ^                                     │ └── hidden, lost or covered ──> │
       └──────── a view disagrees ───────────┴─────────────────────────────────┘

A place never carries a name. After any interruption the face must match its own earlier views surely, or earn the
name from the gallery again.
"""

import math
from collections import Counter
from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from enum import Enum, auto
from itertools import compress

from enface.faces.face import Face
from enface.faces.subject import merit_of
from enface.recognition.consistency import agreement, agreement_threshold
from enface.recognition.decision import Match, Ranking, shortfall
from enface.recognition.recogniser import Probe, Recogniser
from enface.video.changes import ChangeDetector
from enface.video.tracklets import Sighting, Tracklet

LOOK_SECONDS = 0.3  # between a face's embeddings, and between questions to the gallery
SETTLED_LOOK_SECONDS = 0.6  # the same after the first few, while the face hardly changes
FIRST_LOOKS = 2
REMEMBERED_SECONDS = 3.0  # for which someone who is out of sight may come back under their number
RESUME_SHARE = 0.1  # of the false-accept rate: the chance that a stranger passes for the person whose place they take
GOOD_TURN = 30.0
FAIR_TURN = 55.0
GOOD_QUALITY = 0.7


class State(Enum):
    UNNAMED = auto()
    NAMED = auto()
    SUSPENDED = auto()  # it has a name, which isn't shown until a view confirms it


class Grade(Enum):
    """How good a view is. Each grade has its own share of the rate, so a long wait at a bad angle costs nothing."""

    GOOD = auto()
    FAIR = auto()
    POOR = auto()

    @classmethod
    def of(cls, face: Face) -> "Grade":
        if face.pose.turn > FAIR_TURN or face.is_poor:
            return cls.POOR
        return cls.GOOD if face.pose.turn < GOOD_TURN and face.quality > GOOD_QUALITY else cls.FAIR

    @property
    def share(self) -> float:
        return 0.4 if self is Grade.GOOD else 0.3


@dataclass(frozen=True)
class Naming:
    """The gallery that a tracker asks."""

    rank: Callable[[Face], Ranking]
    revision: Callable[[], Hashable]  # changes whenever the gallery's answers may
    rate: float  # the false-accept rate for a whole track
    top: int


class Identity:
    def __init__(self, number: int, sighting: Sighting, time: float) -> None:
        self.number = number
        self.tracklet: Tracklet | None = sighting.tracklet
        self.seen = time
        self.state = State.UNNAMED
        self.best_score = -math.inf  # for its name, in any view
        self._changes = ChangeDetector(sighting.face)
        self._looked = -math.inf
        self._looks = 0
        self._was_measured = sighting.face.is_measured
        self._is_interrupted = False  # whether someone else may have taken its place since it was last confirmed
        self._views: list[Probe] = []  # the clearest and the latest
        self._answer: Match | None = None
        self._rate = 0.0  # at which that was decided
        self._revision: Hashable = None
        self._questions = Counter[Grade]()
        self._asked: dict[Grade, float] = {}  # the time of the latest question
        self._agreeing: dict[str, float] = {}  # whom it could be, and since when
        self._rivals: dict[str, float] = {}  # the best score that someone beside it had for a name

    @property
    def name(self) -> str | None:
        """The name that it has, even while that isn't shown."""
        return self._answer.name if self._answer else None

    @property
    def since(self) -> float:
        """The time from which every view could be the named person. Before a dissolve, it was someone else."""
        return self._agreeing.get(self.name, math.inf) if self.name else math.inf

    # Where it is, and when to look at it.

    def follow(self, sighting: Sighting, time: float, is_careful: bool) -> bool:
        """Take its tracklet's next sighting, and return whether that face is to be embedded.

        An embedding takes as long as following five faces, so there are a few a second. A named face, and with
        `is_careful` any face, also gets one whenever it may have become someone else.
        """
        has_jumped = self._changes.has_jumped(sighting.face)
        is_broken = has_jumped or not sighting.is_continuous
        has_shown_or_hidden = sighting.face.is_measured != self._was_measured
        self.seen = time
        self._was_measured = sighting.face.is_measured
        self._is_interrupted |= is_broken or not sighting.face.is_measured
        has_drifted = self._changes.has_drifted(is_careful)
        is_settled = self._looks >= FIRST_LOOKS and not (is_careful or has_drifted or self._is_interrupted)
        if time - self._looked >= (SETTLED_LOOK_SECONDS if is_settled else LOOK_SECONDS):
            return True
        is_watched = is_careful or self.name is not None
        return is_watched and (is_broken or has_shown_or_hidden or has_drifted)

    def move_to(self, sighting: Sighting, time: float) -> None:
        """Go on in another tracklet, whose face has matched surely."""
        self.tracklet = sighting.tracklet
        self.seen = time
        self._changes = ChangeDetector(sighting.face)
        self._was_measured = sighting.face.is_measured

    # Whether a face is the same person.

    def similarity(self, checker: Recogniser, probe: Probe) -> float:
        """Return a face's best score against this person's views. One that can't be measured matches nobody."""
        if not (self._views and probe.face.is_measured):
            return -math.inf
        return float(checker.pair_scores([probe, *self._views])[0, 1:].max())

    def is_contradicted_by(self, checker: Recogniser, probe: Probe) -> bool:
        """Return whether a face is plainly someone else.

        A good view must agree with the clearest one, which a dissolve fails. A poor one may agree with the latest.
        """
        if not (self._views and probe.face.is_measured):
            return False
        with_clearest, with_latest = agreement(checker, [probe, *self._views])[0, 1:] >= 0
        is_poor = probe.face.is_poor or self._views[0].face.is_poor
        return not (with_clearest or (is_poor and with_latest))

    def look(self, face: Face, time: float, checker: Recogniser | None, naming: Naming | None) -> Match | None:
        """Take a face that is embedded, and return the gallery's answer for it, if there is a gallery.

        With no `checker`, nothing can show that it is still the same person, so a name is earned anew at each look.
        """
        self._looked = time
        self._looks += 1
        self._changes.note_embedding()
        probe = checker.probe(face) if checker else None
        is_same = False
        if checker and probe and naming:
            is_sure = self.similarity(checker, probe) >= checker.calibration.threshold(RESUME_SHARE * naming.rate)
            is_same = is_sure or not self._is_interrupted
        match = self._answered(face, naming, time, is_same) if naming else None
        if self.state is not State.SUSPENDED and face.is_measured:  # or a stranger would be compared with themselves
            self._is_interrupted = False
            if probe:
                clearest = max([*self._views[:1], probe], key=lambda each: merit_of(each.face))
                self._views = [clearest, probe]
        return match

    # Its name.

    def refresh(self, naming: Naming, revision: Hashable) -> None:
        """Decide on its name again if the gallery has changed, since the person may be renamed, or forgotten."""
        if self._answer and self.name and revision != self._revision:
            face = self._answer.face
            self._keep(naming.rank(face).decide(face, self._rate, naming.top), self.state)
        self._revision = revision

    def unscored(self) -> Match | None:
        """Return the answer for a frame in which it wasn't embedded."""
        if self._answer and self.state is State.SUSPENDED:
            reason = shortfall(self._answer.face) if self._was_measured else "poor_face"
            return replace(self._answer.unscored(), name=None, reason=reason)
        return self._answer and self._answer.unscored()

    def yield_to(self, rival: "Identity", match: Match) -> Match:
        """Give up a name to someone in the same frame, until it scores better for that name than they did."""
        assert rival.name
        self._rivals[rival.name] = rival.best_score
        return self._keep(replace(match, name=None, reason="named_twice"))

    def _answered(self, face: Face, naming: Naming, time: float, is_same: bool) -> Match | None:
        ranking = naming.rank(face)
        enough = agreement_threshold(ranking.recogniser, face)
        agreeing = list(compress(ranking.names, ranking.scores >= enough))
        if self._answer and self.name:
            earned = ranking.decide(face, self._rate, 1).name
            if earned is None and not is_same and (self.name in agreeing or not face.is_measured):
                self.state = State.SUSPENDED
                if face.is_measured:  # it may be a stranger's, so the name must not be dated back to it
                    self._agreeing = {}
                return self.unscored()
            # A poor view says nothing against the name, but a match to somebody else outweighs any agreement.
            is_plausible = self.name in agreeing or Grade.of(face) is Grade.POOR
            is_unrivalled = ranking.decide(face, naming.rate, 1).name in (self.name, None)
            if earned == self.name or (is_same and is_plausible and is_unrivalled):
                self.state = State.NAMED
                self._agreeing.setdefault(self.name, time)
                match = ranking.confirming(face, self._answer, enough, naming.top)
                self.best_score = max(self.best_score, match.score or -math.inf)
                return match
        earlier = self._agreeing if is_same or not face.is_measured else {}
        self._agreeing = {name: earlier.get(name, time) for name in agreeing}
        return self._asked_about(face, ranking, naming, time)

    def _asked_about(self, face: Face, ranking: Ranking, naming: Naming, time: float) -> Match | None:
        """Ask the gallery, so that the rate holds however often that is done.

        The k-th question in a grade gets 1 / (k · (k + 1)) of that grade's share of the rate, and those sum to 1.
        """
        grade = Grade.of(face)
        if self._answer and not self.name and time - self._asked.get(grade, -math.inf) < LOOK_SECONDS:
            return self.unscored()
        self._asked[grade] = time
        self._questions[grade] += 1
        count = self._questions[grade]
        self._rate = naming.rate * grade.share / (count * (count + 1))
        taken = {name for name, score in self._rivals.items() if score >= ranking.best_score}
        return self._keep(ranking.decide(face, self._rate, naming.top, taken))

    def _keep(self, answer: Match, state: State = State.NAMED) -> Match:
        self._answer = answer
        self.state = state if answer.name else State.UNNAMED
        self.best_score = -math.inf if answer.score is None else answer.score
        return answer
