from dataclasses import replace
from datetime import date, timedelta

from tests.support import rendered


def name_of(gallery, person, **options):
    return gallery.identify(rendered(person, -20, 8), **options)[0].name


def expire(gallery, name):
    record = gallery.record(name)
    gallery.store.save(replace(record, person=replace(record.person, expires=date.today() - timedelta(1))), {})
