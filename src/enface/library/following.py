"""Keeping an index's people in step with a gallery's.

An index acts only on what the gallery records. A person who is merely absent from it, as from an older backup or from
another gallery, stays as they are.
"""

from dataclasses import replace
from datetime import date

import numpy as np

from enface.gallery.gallery import Gallery
from enface.library.catalogue import Catalogue
from enface.library.finding import Subject, template_keys
from enface.library.forgetting import Erasure, erase
from enface.library.group_names import NAMING_SHARE
from enface.library.recognising import recognise
from enface.library.regrouping import regroup
from enface.recognition.calibration import DEFAULT_RATE
from enface.recognition.normalisation import TERMS
from enface.storage.index import IndexStore
from enface.storage.index_people import IndexedPerson
from enface.storage.records import StoredPhoto, name_digest
from enface.support.arrays import Floats
from enface.support.text import name_key

SAME_PHOTO = 0.9  # the cosine between a face's embedding and that of its enrolled crop


def is_behind(store: IndexStore, gallery: Gallery) -> bool:
    state = store.state()
    return gallery.store.exists() and (state.gallery != _state_of(gallery) or bool(state.has_unrecognised_faces))


def follow(store: IndexStore, gallery: Gallery) -> dict[bytes, Erasure]:
    """Bring in what has happened in the gallery. Return what that erased, by the digests of the people's names."""
    with store.writing():
        state = _state_of(gallery)
        catalogue = Catalogue.read(store, gallery)
        if store.state().gallery == state:
            recognise(catalogue, only_new=True)
            return {}
        for person in catalogue.people.values():
            _link(catalogue, person)
        for person in store.people.all().values():
            _take_name(catalogue, person)
        if store.people.all().keys() != catalogue.people.keys():  # two have become one, and so do their groups
            regroup(store, catalogue.recogniser, groups_stand=True)
            catalogue = Catalogue.read(store, gallery)
        recognise(replace(catalogue, people=store.people.all()), only_new=False)

        erased = {}
        for person in store.people.all().values():
            if _is_forgotten(catalogue, person):
                catalogue = Catalogue.read(store, gallery)
                subject = replace(Subject.of(catalogue, [person.id]), name_digest=person.name_digest)
                erased[person.name_digest] = erase(catalogue, subject)
        store.people.remove_unused()
        store.set_gallery_state(state)
    return erased


def _state_of(gallery: Gallery) -> str:
    return f"{gallery.store.revision()} {date.today()}"


def _is_forgotten(catalogue: Catalogue, person: IndexedPerson) -> bool:
    if any(link in catalogue.enrolled for link in person.links):
        return False
    departures = catalogue.departures
    return any(departures[link].fate == "forgotten" for link in person.links if link in departures)


def _link(catalogue: Catalogue, person: IndexedPerson) -> None:
    """Follow a person through the gallery's merges, or find them there for the first time."""
    people = catalogue.store.people
    enrolled = [link for link in person.links if link in catalogue.enrolled]
    if enrolled:
        # A backup from before a merge has both people again.
        for link in sorted(enrolled, key=lambda link: catalogue.enrolled[link].name != person.name)[1:]:
            people.unlink(link)
        return
    heirs = {_heir_of(catalogue, link) for link in person.links} - set(person.links)
    if not heirs and not _is_forgotten(catalogue, person):
        heirs = set(filter(None, [_enrolled_as(catalogue, person)]))
    holder = person.id
    for heir in heirs:
        holder = people.link(holder, heir)


def _heir_of(catalogue: Catalogue, lasting_id: str) -> str:
    departures = catalogue.departures
    seen = {lasting_id}
    while (departure := departures.get(lasting_id)) and departure.successor and departure.successor not in seen:
        lasting_id = departure.successor
        seen.add(lasting_id)
    return lasting_id


def _enrolled_as(catalogue: Catalogue, person: IndexedPerson) -> str | None:
    """Return the lasting id of the gallery's person who is this one, if there is one."""
    subject = Subject.of(catalogue, [person.id])
    is_theirs = np.isin(catalogue.said, list(subject.groups)) | (catalogue.table.known_as == person.id)
    keys = catalogue.table.keys[is_theirs & catalogue.table.is_current]
    threshold = catalogue.recogniser.calibration.threshold

    store = catalogue.gallery.store
    namesake = catalogue.lasting_id_of(person.name) if person.name else None
    if not len(keys):
        return namesake
    # The same name, today or before a rename, is the same person if enough of the faces agree. One may by chance.
    for lasting_id in filter(None, [namesake, *store.lasting_ids_called(person.name_digest)]):
        scores = (keys @ template_keys(catalogue, catalogue.enrolled[lasting_id].name).T).max(axis=1)
        if np.mean(scores >= threshold(NAMING_SHARE * DEFAULT_RATE)) >= NAMING_SHARE:
            return lasting_id

    # Another name is the user's correction of the gallery, unless they went on to enrol this person under it.
    ranking = catalogue.search.rank_key(keys.mean(axis=0))
    if ranking.best_score < threshold(DEFAULT_RATE, ranking.people):
        return None
    record = catalogue.gallery.record(ranking.names[int(ranking.scores.argmax())])
    if not person.name and name_digest(record.person.name) == person.name_digest:
        return record.lasting_id
    later = [photo for photo in record.photos if (photo.enrolled or 0) > person.since]
    is_short_name = person.name and set(name_key(person.name).split()) < set(name_key(record.person.name).split())
    if later and (is_short_name or any(_is_among(catalogue, photo, keys) for photo in later)):
        return record.lasting_id
    return None


def _is_among(catalogue: Catalogue, photo: StoredPhoto, keys: Floats) -> bool:
    embedding = catalogue.recogniser.probe(photo.face()).key[:-TERMS]
    return bool((keys[:, :-TERMS] @ embedding).max() >= SAME_PHOTO)


def _take_name(catalogue: Catalogue, person: IndexedPerson) -> None:
    """Give a person the gallery's name for them, or none if they have expired."""
    name = person.name
    digest = person.name_digest
    if enrolled := next((catalogue.enrolled[link] for link in person.links if link in catalogue.enrolled), None):
        name = None if enrolled.expired else enrolled.name
        digest = name_digest(enrolled.name)
    elif left := [catalogue.departures[link] for link in person.links if link in catalogue.departures]:
        if expired := next((each for each in left if each.fate == "expired"), None):
            name = None
            digest = expired.name_digest or digest
    elif name and catalogue.gallery.store.lapse(name):  # they expired before the two were ever opened together
        name = None
    if (name, digest) != (person.name, person.name_digest):
        catalogue.store.people.rename(person.id, name, digest)
