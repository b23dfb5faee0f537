"""Taking data out of a gallery: one person's for that person, or everyone's for a backup or another store."""

import json
import logging
import os
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import BinaryIO

from enface.errors import BadArgumentError, NameTakenError, writing_to
from enface.storage.records import Departure, Lapse, StoredPerson, name_digest
from enface.storage.sqlite import unnamed_gallery
from enface.storage.store import Store
from enface.support.outputs import creating, write_outputs
from enface.support.progress import bar

BLOCK_BYTES = 2**20
logger = logging.getLogger(__name__)


def person_files(store: Store, record: StoredPerson) -> dict[str, bytes]:
    """Return all that is held about a person, by file name: the stored crops, and the rest as JSON."""
    files = {}
    photos = []
    for number, (photo, face) in enumerate(zip(record.photos, record.faces(), strict=True), 1):
        files[name := f"photo-{number:03}.jpg"] = photo.picture
        found = face.landmarks
        photos.append(
            {
                "file": name,
                "photo": photo.id,
                "landmark_model": photo.landmark_model,
                "checked": photo.is_checked,
                "enrolled": datetime.fromtimestamp(photo.enrolled / 1e6, UTC).isoformat() if photo.enrolled else None,
                "fingerprint": photo.fingerprint.hex(),
                "pose": face.pose.as_json(),
                "points": found.points.round(2).tolist(),
                "sigma": found.sigma.round(2).tolist(),
            }
        )
    templates = {model: each.packed().tolist() for model, each in store.templates_of(record.person.name).items()}
    about = {
        **record.person.as_json(),
        "lasting_id": record.lasting_id,
        "crops": photos,
        "former_name_digests": sorted(digest.hex() for digest in record.former_names),
        "templates": templates,
    }
    return {"person.json": json.dumps(about, ensure_ascii=False).encode(), **files}


def export_person(store: Store, record: StoredPerson, folder: Path) -> list[Path]:
    files = person_files(store, record)
    with writing_to(folder):
        folder.mkdir(0o700, parents=True, exist_ok=True)
        if any(folder.iterdir()):
            raise BadArgumentError(f"{folder} is not empty; two people's data must not mix, so name a new folder")
    write_outputs({folder / name: content for name, content in files.items()}, private=True)
    return [folder / name for name in files]


def back_up(store: Store, path: Path) -> None:
    """Write a backup to a new file. It has no name until it is whole, so a killed process leaves no faces behind."""
    if os.path.lexists(path):
        raise BadArgumentError(f"{path} exists already; a backup never replaces a file")
    with writing_to(path), unnamed_gallery(path.parent, str(path)) as (copy, staged), creating(path) as file:
        _fill(copy, store)
        _move_content(staged, file)


def backup_blocks(store: Store) -> Iterator[bytes]:
    """Return a backup as a stream. Any failure comes before the first block does."""

    def blocks() -> Iterator[bytes]:
        folder = store.scratch_folder()
        with writing_to(location := f"a backup in {folder}"):
            folder.mkdir(parents=True, exist_ok=True)
            with unnamed_gallery(folder, location) as (copy, staged):
                _fill(copy, store)
                yield b""
                yield from iter(lambda: staged.read(BLOCK_BYTES), b"")

    next(stream := blocks())
    return stream


def copy_people(source: Store, target: Store) -> int:
    """Copy a gallery as it was at one moment, in one transaction. Return how many people were added or changed.

    Those who have expired leave only their lapses. A calibration is copied unless the target has its own.
    """
    copied = 0
    with target.writing(), source.reading():
        target.erase()
        names = dict.fromkeys(person.name for person in source.people())
        lapses = source.lapses()
        target_lapses = target.lapses()
        departures = source.departures()
        others = {name_digest(person.name): person for person in target.people() if person.name not in names}
        with bar("Copying", len(names)) as advance:
            for name in names:
                record = source.record(name)
                key = name_digest(name)
                assert record is not None  # the transaction holds the source still
                if record.person.expired:
                    lapses |= dict.fromkeys({key, *record.former_names}, Lapse.of(record.person))
                    departures[record.lasting_id] = Departure("expired", name_digest=key)
                if there := target.record(name):
                    copied += _carry_terms(record, there, target)
                elif not record.person.expired and _may_return(record, target_lapses.get(key), target):
                    if key in others:
                        raise NameTakenError(
                            f"{name!r} reads like {others[key].name!r} in {target.location}; nobody was copied"
                        )
                    copied += target.save(replace(record, revision=0), source.templates_of(name))
                advance(1)
        target.erase()
        for lasting_id in departures.keys() - target.by_lasting_id().keys():
            target.add_departure(lasting_id, departures[lasting_id])
        for key, lapse in lapses.items():
            target.add_lapse(key, lapse)
            # With no photos left to compare, a name alone is too little to erase someone by.
            if (held := others.get(key)) and not lapse.is_renewed_by(held.consent, held.expires):
                message = "%s expired in %s on %s, but not in %s; if that is the same person, forget them there"
                logger.warning(message, held.name, source.location, lapse.expired, target.location)
        for family, calibration in source.calibrations().items():
            if target.calibration(family) is None:
                target.set_calibration(family, calibration)
    return copied


def _fill(backup: Store, store: Store) -> None:
    """The backup of an older file keeps its format, so that the version that wrote it can open it."""
    if not store.copy_if_outdated(backup):
        copy_people(store, backup)


def _carry_terms(record: StoredPerson, there: StoredPerson, target: Store) -> bool:
    """Give someone who is in both galleries the source's consent and the earlier expiry. Return whether that is new."""
    given = record.person
    held = there.person
    if given.expired and record.fingerprints.isdisjoint(there.fingerprints):
        logger.warning("%s has expired, but %s holds other photos under that name", given.name, target.location)
        return False
    if not given.expired and record.fingerprints != there.fingerprints:
        raise NameTakenError(f"{target.location} has other photos of {given.name}; nobody was copied")
    expires = min(filter(None, (given.expires, held.expires)), default=None)
    if expires != given.expires:
        logger.warning("%s keeps the earlier expiry, %s, in %s", given.name, expires, target.location)
    person = replace(held, consent=given.consent or held.consent, expires=expires)
    return person != held and target.save(replace(there, person=person), {})


def _may_return(record: StoredPerson, lapse: Lapse | None, target: Store) -> bool:
    if lapse is None or lapse.is_renewed_by(record.person.consent, record.person.expires):
        return True
    logger.warning("%s expired in %s on %s, and is not copied", record.person.name, target.location, lapse.expired)
    return False


def _move_content(source: BinaryIO, target: BinaryIO) -> None:
    """Copy from the end, and cut off what is done, so that the two files never need the room of two."""
    for start in reversed(range(0, source.seek(0, os.SEEK_END), BLOCK_BYTES)):
        source.seek(start)
        block = source.read()
        source.truncate(start)
        target.seek(start)
        target.write(block)
