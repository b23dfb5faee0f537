"""The names of an index's groups and lone faces: the user's, or else those that the gallery knows."""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from enface.gallery.search import SHORTLIST
from enface.library.catalogue import Catalogue
from enface.library.finding import Subject, outdone, template_keys
from enface.library.recognising import nearest_templates
from enface.recognition.calibration import DEFAULT_RATE, LOWERED_SPREADS, check_rate
from enface.recognition.decision import Ranking
from enface.recognition.recogniser import Recogniser
from enface.storage.records import name_digest
from enface.support.arrays import Floats, Indices, Mask

# A group takes the name that this share of its faces get. Each is asked at this share of the false-accept rate, so by
# Markov's inequality the rate holds for a stranger's group, however alike its faces are.
NAMING_SHARE = 1 / 3
ASKED_FACES = 12
NameOf = Callable[[int], str | None]


@dataclass(frozen=True, eq=False)
class Names:
    groups: Indices  # each face's, or 0 where it can't share its group's name
    of_groups: dict[int, str]
    of_lone_faces: dict[int, str]  # by row

    def of(self, row: int) -> str | None:
        return self.of_groups.get(self.groups[row]) if self.groups[row] else self.of_lone_faces.get(row)


def names_for(catalogue: Catalogue, is_wanted: Mask, rate: float = DEFAULT_RATE) -> Names:
    """Return the names of these faces, and of their groups."""
    check_rate(rate)
    groups = catalogue.groups.copy()
    wanted = set(groups[is_wanted].tolist()) - {0}
    own = {number: name for number in wanted if (name := catalogue.name_of_group(number))}
    if not catalogue.templates:
        return Names(groups, own, {})
    catalogue.search.checked(NAMING_SHARE * rate)
    name_of = _face_namer(catalogue, is_wanted | np.isin(groups, list(wanted)), NAMING_SHARE * rate)

    def is_denied(row: int, name: str) -> bool:
        shot = catalogue.table.shots[row]
        return shot in catalogue.verdicts.denials and name_digest(name) in catalogue.denied_names(shot)

    members = defaultdict[int, list[int]](list)
    for row in np.flatnonzero(np.isin(groups, list(wanted - catalogue.verdicts.person_of.keys()))).tolist():
        members[int(groups[row])].append(row)
    known, doubtful = name_groups(catalogue.recogniser, rate, members, catalogue.table.keys, name_of)
    groups[[*doubtful, *(row for number in known for row in members[number] if is_denied(row, known[number]))]] = 0
    lone = np.flatnonzero(is_wanted & ~catalogue.is_ignored & (groups == 0)).tolist()
    of_lone_faces = {row: name for row in lone if (name := name_of(row)) and not is_denied(row, name)}

    holders = defaultdict[str, list[int]](list)
    for number, name in known.items():
        holders[name] += [row for row in members[number] if groups[row]]
    for row, name in of_lone_faces.items():
        holders[name].append(row)
    for name, rows in holders.items():
        for row in _outdone_for(catalogue, name, groups, np.array(rows, int)).tolist():
            known.pop(groups[row], None)
            of_lone_faces.pop(row, None)
    return Names(groups, own | known, of_lone_faces)


def _face_namer(catalogue: Catalogue, is_wanted: Mask, rate: float) -> NameOf:
    """Return a function that gives the name that the gallery has for one of these rows' faces."""
    recogniser = catalogue.recogniser
    calibration = recogniser.calibration
    keys = catalogue.table.keys
    names = list(catalogue.templates)
    templates = list(catalogue.templates.values())
    matcher = recogniser.matcher(templates)
    shortlist = min(SHORTLIST, len(names))

    rows = np.flatnonzero(is_wanted & catalogue.table.is_current)
    _, best = nearest_templates(keys, rows, [template.keys for template in templates])
    lowest = calibration.threshold(rate, len(names)) - LOWERED_SPREADS * calibration.distributions[0].spread
    worth_ranking = set(rows[best >= lowest].tolist())

    @cache
    def name_of(row: int) -> str | None:
        if row not in worth_ranking:
            return None
        scores = matcher.by_key(keys[row])
        likeliest = np.sort(np.argpartition(scores, -shortlist)[-shortlist:])
        ranking = Ranking([names[each] for each in likeliest.tolist()], scores[likeliest], len(names), recogniser)
        return ranking.decide(catalogue.record(row), rate, 1).name

    return name_of


def _outdone_for(catalogue: Catalogue, name: str, groups: Indices, rows: Indices) -> Indices:
    subject = Subject.of(catalogue, [person.id for person in catalogue.people_called(name)])
    is_said = np.isin(catalogue.said, list(subject.groups))
    is_another = catalogue.is_known_as_another(subject.people)
    is_eligible = is_said | ~(is_another | catalogue.is_decided_otherwise(subject.people, subject.groups))
    is_eligible[rows] = True
    return outdone(catalogue, groups, rows, template_keys(catalogue, name), is_eligible, is_said)


def name_groups(
    recogniser: Recogniser, rate: float, groups: Mapping[int, Sequence[int]], keys: Floats, name_of: NameOf
) -> tuple[dict[int, str], set[int]]:
    """Return the names of groups of rows, and the rows that must leave their groups rather than share a name.

    Joining a group takes less than getting a name does. So a face stays in a named group only if the gallery names
    it too, or if it is as like the faces that the gallery names as a name needs.
    """
    names: dict[int, str] = {}
    vouching: dict[int, list[int]] = {}
    for number, rows in groups.items():
        asked = rows[:: -(-len(rows) // ASKED_FACES)]
        if name := group_name([name_of(row) for row in asked]):
            names[number] = name
            vouching[number] = [row for row in asked if name_of(row) == name]
    threshold = recogniser.calibration.threshold(NAMING_SHARE * rate, len(names))
    doubtful = set[int]()
    for number, rows in vouching.items():
        scores = keys[groups[number]] @ recogniser.normalisation.as_person_keys(keys[rows]).mean(axis=0)
        unlike = np.array(groups[number])[scores < threshold].tolist()
        doubtful |= {row for row in unlike if name_of(row) != names[number]}
    return names, doubtful


def group_name(names: Sequence[str | None]) -> str | None:
    """Return the one name that enough of a group's faces got, if there is just one."""
    enough = [name for name, count in Counter(names).items() if name and count >= NAMING_SHARE * len(names)]
    return enough[0] if len(enough) == 1 else None
