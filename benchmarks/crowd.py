"""A large gallery of synthetic templates around real ones, and how well it is searched."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from enface import Gallery
from enface.arrays import Floats, unit
from enface.faces.finder import find_shots
from enface.recognition.method import Template
from enface.storage.records import Person, Record, StoredPhoto
from enface.storage.transfer import copy_people

DESCRIPTOR_SIZE = 128


def fill(real: Gallery, crowd: Gallery, size: int) -> tuple[list[str], Floats]:
    """Copy the real people, and add keys drawn from their distribution. Returns all names and keys."""
    model, random = real.choice("fusion").method().model, np.random.default_rng(0)
    names = [person.name for person in real.people()]
    keys = np.array([real.store.templates_of(name)[model].keys for name in names])
    mixes = random.normal(0, len(names) ** -0.5, (size - len(names), len(names))).astype(np.float32)
    drawn = np.tensordot(mixes, keys - keys.mean(axis=0), 1) + keys.mean(axis=0)
    drawn[:, :, :DESCRIPTOR_SIZE] = unit(drawn[:, :, :DESCRIPTOR_SIZE])
    copy_people(real.store, crowd.store)
    blank = Record(Person("", 1), [StoredPhoto(b"", b"", b"")], np.zeros((68, 3)))
    with crowd.store.writing():
        for number, each in enumerate(drawn):
            names.append(f"synthetic {number}")
            crowd.store.save(replace(blank, person=Person(names[-1], 1)), {model: Template(each.ravel(), each)})
    return names, np.concatenate([keys, drawn])


def agreement(crowd: Gallery, names: list[str], keys: Floats, photos: list[Path]) -> float:
    """The share of probes whose first candidate is exhaustive search's."""
    method = crowd.choice("fusion").method()
    probes = [method.probe(shot) for photo in photos for shot in find_shots(photo)[:1]]
    found = [crowd.match([probe], method, 0.01, 1).candidates[0].name for probe in probes]
    exhaustive = [names[(keys[:, probe.band] @ probe.key).argmax()] for probe in probes]
    return float(np.mean(np.array(found) == exhaustive))
