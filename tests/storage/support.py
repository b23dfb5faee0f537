"""People made of random bytes, which a store can't tell from real ones, and ways to run it in another process."""

import os
import sqlite3
import subprocess
import sys
import zlib
from contextlib import closing
from dataclasses import replace
from datetime import date, timedelta
from pathlib import Path

import numpy as np

from enface.recognition.method import Template
from enface.storage.records import Person, StoredPerson, StoredPhoto

FORMATS = Path(__file__).parent / "formats"
MODEL, WIDTH = "synthetic", 32
YESTERDAY = date.today() - timedelta(1)


def add(store, name, consent=None, expires=None, *, seed=None, keys=None, picture_bytes=3000):
    """Store a person with two photos. The same name, or the same seed, gives the same photos and keys."""
    random = np.random.default_rng(zlib.crc32((seed or name).encode()))
    photos = [StoredPhoto(random.bytes(32), random.bytes(picture_bytes), random.bytes(160), "") for _ in range(2)]
    record = StoredPerson(Person(name, 2, consent, expires), photos)
    keys = random.normal(size=(3, WIDTH)) if keys is None else keys
    assert store.save(record, {MODEL: Template(keys, random.normal(size=40))})


def amend(store, name, **terms):
    record = store.record(name)
    assert store.save(replace(record, person=replace(record.person, **terms)), {})


def names(store):
    return [person.name for person in store.people()]


def nearest_names(store, key, count):
    return set(store.templates(MODEL, store.nearest(MODEL, key, count)))


def run_sql(path, script):
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(script)


def python(script, *arguments, **environment):
    command = [sys.executable, "-c", script, *map(str, arguments)]
    root = FORMATS.parents[2]
    return subprocess.run(command, capture_output=True, text=True, cwd=root, env=os.environ | environment, timeout=120)
