"""Taking data out of a gallery: one person's for that person, or everyone's for a backup or another store."""

import json
import os
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from enface.errors import BadArgumentError, NameTakenError, writing_to
from enface.progress import bar
from enface.storage.records import Record
from enface.storage.sqlite import SqliteStore
from enface.storage.store import Store


def person_files(store: Store, record: Record) -> dict[str, bytes]:
    """All that is held about a person, by file name: the stored crops, and the rest as JSON."""
    files, photos = {}, []
    for number, (photo, face) in enumerate(zip(record.photos, record.enrolment().faces, strict=True), 1):
        files[name := f"photo-{number:03}.jpg"] = photo.picture
        found = face.landmarks
        photos.append(
            {
                "file": name,
                "fingerprint": photo.fingerprint.hex(),
                "pose": face.pose.as_json(),
                "points": found.points.round(2).tolist(),
                "sigma": found.sigma.round(2).tolist(),
            }
        )
    templates = {model: each.packed().tolist() for model, each in store.templates_of(record.person.name).items()}
    about = {
        **record.person.as_json(),
        "crops": photos,
        "head_mm": record.head.tolist(),
        "templates": templates,
    }
    return {"person.json": json.dumps(about, ensure_ascii=False).encode(), **files}


def export_person(store: Store, record: Record, folder: Path) -> list[Path]:
    files = person_files(store, record)
    with writing_to(folder):
        folder.mkdir(0o700, parents=True, exist_ok=True)
        if any(folder.iterdir()):
            raise BadArgumentError(f"{folder} is not empty; two people's data must not mix, so name a new folder")
        for name, content in files.items():
            (folder / name).touch(0o600)
            (folder / name).write_bytes(content)
    return [folder / name for name in files]


def back_up(store: Store, path: Path) -> None:
    """The copy appears whole or not at all."""
    if os.path.lexists(path):
        raise BadArgumentError(f"{path} exists already; a backup never replaces a file")
    with writing_to(path), tempfile.TemporaryDirectory(dir=path.parent) as scratch:
        copy = SqliteStore(Path(scratch) / "backup")
        try:
            copy_people(store, copy)
        finally:
            copy.close()
        (Path(scratch) / "backup").replace(path)


def copy_people(source: Store, target: Store) -> int:
    """Copy everyone who has not expired, as they were at one moment, in one transaction. Returns how many were new."""
    copied = 0
    with target.writing(), source.reading():
        people = [person for person in source.people() if not person.expired]
        with bar("Copying", len(people)) as advance:
            for person in people:
                record = source.record(person.name)
                assert record is not None  # the transaction holds the source still
                if (there := target.record(person.name)) is None:
                    copied += target.save(replace(record, revision=0), source.templates_of(person.name))
                elif there.photos != record.photos:
                    raise NameTakenError(f"{target.location} has another {person.name}; nobody was copied")
                advance(1)
    return copied


def backup_blocks(store: Store) -> Iterator[bytes]:
    """Return a backup as a stream. Any failure comes before the first block does."""

    def blocks() -> Iterator[bytes]:
        with tempfile.TemporaryDirectory() as scratch:
            back_up(store, Path(scratch) / "gallery.db")
            with (Path(scratch) / "gallery.db").open("rb") as file:
                yield b""
                yield from iter(lambda: file.read(2**20), b"")

    next(stream := blocks())
    return stream
