"""What a log of decisions adds up to. Nothing else reads the log's meaning."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from enface.storage.index_decisions import Decision


class Denial(NamedTuple):
    group: int
    person: int


@dataclass
class Verdicts:
    """All that holds today. A later decision overrules an earlier one that it contradicts."""

    group_of: dict[int, int] = field(default_factory=dict)  # by shot
    shots_of: dict[int, set[int]] = field(default_factory=dict)  # by group, and never empty
    person_of: dict[int, int] = field(default_factory=dict)  # by group; a person has at most one
    picked: set[int] = field(default_factory=set)  # the shots that were put in their group one by one
    denials: dict[int, set[Denial]] = field(default_factory=dict)  # by shot, and never empty
    ignored: set[int] = field(default_factory=set)
    absorbed: dict[int, int] = field(default_factory=dict, compare=False)  # the group that each became part of

    @classmethod
    def of(cls, log: Iterable[Decision]) -> "Verdicts":
        verdicts = cls()
        for decision in log:
            verdicts._apply(decision)
        return verdicts

    def as_decisions(self) -> Iterator[Decision]:
        """Yield a log that adds up to the same, and holds nothing that was overruled."""
        for group, shots in self.shots_of.items():
            for verb, these in (("same", shots - self.picked), ("is", shots & self.picked)):
                if these:
                    yield Decision(verb, sorted(these), group, self.person_of.get(group, 0))  # type: ignore[arg-type]
        deniers = defaultdict[Denial, list[int]](list)
        for shot, denials in self.denials.items():
            for denial in denials:
                deniers[denial].append(shot)
        for denial, denying in deniers.items():
            yield Decision("not", denying, denial.group, denial.person)
        if self.ignored:
            yield Decision("ignore", sorted(self.ignored))

    def group_of_person(self, person: int) -> int:
        return next((group for group, named in self.person_of.items() if named == person), 0)

    def denied_groups(self, shot: int) -> set[int]:
        denials = self.denials.get(shot, ())
        return {group for each in denials for group in (each.group, self.group_of_person(each.person)) if group}

    def lasting_groups(self) -> set[int]:
        """Return the groups that a decision is about. They keep their numbers even with one face."""
        return {*self.shots_of, *(each.group for denials in self.denials.values() for each in denials)} - {0}

    def clear(self, shots: Collection[int]) -> None:
        self._release(shots)
        self.ignored.difference_update(shots)
        for shot in shots:
            self.denials.pop(shot, None)

    def dissolve(self, group: int) -> None:
        self._release(list(self.shots_of.get(group, ())))

    def set_denials(self, shot: int, denials: Iterable[Denial]) -> None:
        self.denials[shot] = {each for each in denials if any(each)}
        if not self.denials[shot]:
            del self.denials[shot]

    def _apply(self, decision: Decision) -> None:
        shots = decision.shots
        group = self.absorbed.get(decision.group, decision.group)
        match decision.verb:
            case "is" | "same":
                self._join(shots, group, decision.person, decision.whole_groups)
                if decision.verb == "is":
                    self.picked.update(shots)
            case "not":
                self._deny(shots, Denial(group, decision.person))
            case "ignore":
                self.ignored.update(shots)
            case "restore":
                self.ignored.difference_update(shots)
            case "clear":
                self.clear(shots)
                for whole in decision.whole_groups:
                    self.dissolve(self.absorbed.get(whole, whole))

    def _join(self, shots: Sequence[int], group: int, person: int, whole_groups: Sequence[int]) -> None:
        # Two people may have become one in the gallery since, and then their groups do too.
        target = self.group_of_person(person) or group
        person = person or self.person_of.get(target, 0)
        parts = {self.absorbed.get(each, each) for each in (group, *whole_groups)} - {target}
        members = {*shots, *(shot for part in parts for shot in self.shots_of.get(part, ()))}
        arriving = [shot for shot in members if self.group_of.get(shot) != target]
        self._release(arriving)
        self.group_of.update(dict.fromkeys(arriving, target))
        self.ignored.difference_update(shots)
        if members:
            self.shots_of.setdefault(target, set()).update(members)
            if person:
                self.person_of[target] = person
        if parts:
            self.absorbed = {old: target if new in parts else new for old, new in self.absorbed.items()}
            self.absorbed.update(dict.fromkeys(parts, target))
        for shot, denials in list(self.denials.items()):
            moved = [each._replace(group=target) if each.group in parts else each for each in denials]
            self.set_denials(shot, (each for each in moved if not self._contradicts(each, shot)))

    def _deny(self, shots: Sequence[int], denial: Denial) -> None:
        self._release([shot for shot in shots if self._contradicts(denial, shot)])
        self.ignored.difference_update(shots)
        for shot in shots:
            self.set_denials(shot, [denial, *self.denials.get(shot, ())])

    def _contradicts(self, denial: Denial, shot: int) -> bool:
        group = self.group_of.get(shot)
        return group is not None and (denial.group == group or denial.person == self.person_of.get(group))

    def _release(self, shots: Iterable[int]) -> None:
        """Take shots out of their groups. A group that has none left loses its person."""
        for shot in shots:
            if (group := self.group_of.pop(shot, None)) is None:
                continue
            self.picked.discard(shot)
            self.shots_of[group].remove(shot)
            if not self.shots_of[group]:
                del self.shots_of[group]
                self.person_of.pop(group, None)
