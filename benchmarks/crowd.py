"""A large gallery of synthetic templates around real ones, and how well it is searched."""

from dataclasses import replace

import numpy as np

from enface import Gallery
from enface.recognition.method import Template
from enface.recognition.recogniser import Probe
from enface.storage.records import Person, StoredPerson, StoredPhoto
from enface.storage.transfer import copy_people
from enface.support.arrays import Floats, unit


def fill(real: Gallery, crowd: Gallery, size: int) -> tuple[list[str], Floats]:
    """Copy the real people, of one photo each, and add keys drawn from their distribution. Return names and keys."""
    recogniser, random = real.engine.recogniser("fusion"), np.random.default_rng(0)
    templates = real.store.templates(recogniser.model)
    names, keys = list(templates), np.vstack([template.keys for template in templates.values()])
    mixes = random.normal(0, len(names) ** -0.5, (size - len(names), len(names))).astype(np.float32)
    drawn = mixes @ (keys - keys.mean(axis=0)) + keys.mean(axis=0)
    drawn[:, : recogniser.method.size] = unit(drawn[:, : recogniser.method.size])
    copy_people(real.store, crowd.store)
    blank = StoredPerson(Person("", 1), [StoredPhoto(b"", b"", b"", "")])
    with crowd.store.writing():
        for number, key in enumerate(drawn):
            names.append(f"synthetic {number}")
            template = Template(key[None], np.zeros(0))
            crowd.store.save(replace(blank, person=Person(names[-1], 1)), {recogniser.model: template})
    return names, np.vstack([keys, drawn])


def agreement(crowd: Gallery, names: list[str], keys: Floats, probes: list[Probe]) -> float:
    """Return the share of probes whose first candidate is exhaustive search's."""
    rankings = [crowd.search("fusion").rank(probe) for probe in probes]
    found = [ranking.names[ranking.scores.argmax()] for ranking in rankings]
    return float(np.mean(np.array(found) == [names[(keys @ probe.key).argmax()] for probe in probes]))
