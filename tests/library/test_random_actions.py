"""Random sequences of everything that a user does to a library and a gallery, on real files of rendered heads."""

import io
import shutil
import tempfile
from dataclasses import replace
from functools import cache
from itertools import count, product
from pathlib import Path

from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule, run_state_machine_as_test
from PIL import Image

from enface import Gallery, Index
from enface.defaults import default_engine
from enface.errors import BadArgumentError, ExpiredError
from enface.library import scanning
from enface.library.browsing import overview
from enface.library.face_records import describe
from enface.library.verdicts import Verdicts
from enface.storage.index_decisions import Decision
from tests.support import KNOWN, encoded, rendered
from tests.web.serving import expire

PHOTOS = list(product(KNOWN, (0, 30, -30)))
EDITS = (
    lambda photo: photo,
    lambda photo: photo.resize((280, 280), Image.Resampling.LANCZOS),
    lambda photo: photo.rotate(90),
)
heads = st.sampled_from(KNOWN)
photos = st.sampled_from(PHOTOS)
picks = st.integers(0, 11)


@cache
def content(photo, edit):
    return encoded(EDITS[edit](Image.fromarray(rendered(*photo))), quality=90)


@cache
def described(picture):
    return describe(default_engine(), io.BytesIO(picture))


@cache
def enrolment(head):
    """The photo isn't one of the library's, so a name that the user gave the head before stays another person's."""
    with Gallery(":memory:") as gallery:
        gallery.enroll(head, rendered(head, 12, 22))
        return replace(gallery.record(head), revision=0, lasting_id=""), gallery.store.templates_of(head)


class Household(RuleBasedStateMachine):
    """The model holds only what the user has said of each photo, and who is enrolled as whom."""

    def __init__(self):
        super().__init__()
        self.folder = Path(tempfile.mkdtemp())
        self.disk = self.folder / "photos"
        self.disk.mkdir()
        self.paths = {photo: self.disk / f"{number}.jpg" for number, photo in enumerate(PHOTOS)}
        for photo, path in self.paths.items():
            path.write_bytes(content(photo, 0))
        self.gallery = Gallery(self.folder / "people.db")
        self.index = Index(self.folder / "faces.db", gallery=self.gallery)
        self.index.update(self.disk)
        self.numbers = count()
        self.names = {}  # each person's names so far, by today's
        self.enrolled = {}  # the head, by name
        self.expired = set()
        self.said = {}  # the name, by photo
        self.erased = set()
        self.ignored = set()

    def teardown(self):
        self.index.close()
        self.gallery.close()
        shutil.rmtree(self.folder)

    def new_name(self):
        name = f"Person{next(self.numbers)}x"
        self.names[name] = [name]
        return name

    def shown(self):
        found = self.index.group(self.disk)
        faces = dict(zip(found.sources, found.photos, strict=True))
        return {photo: faces[path][0] for photo, path in self.paths.items() if faces[path]}

    def view(self):
        """All that the user can see."""
        return overview(self.index.catalogue()), self.index.people()

    def stored(self):
        faces = {photo: self.index.store.faces_of(str(path)) for photo, path in self.paths.items()}
        return {photo: held[0] for photo, held in faces.items() if held}

    def act(self, action, is_undone):
        """Return whether the action stands."""
        before = self.view()
        try:
            action()
        except (BadArgumentError, ExpiredError):
            assert self.view() == before
            return False
        if is_undone:
            self.index.undo()
            assert self.view() == before
        return not is_undone

    def some_name(self, pick):
        return [*self.names, None][pick % (len(self.names) + 1)] or self.new_name()

    @rule(photo=photos, pick=picks, whole_group=st.booleans(), is_undone=st.booleans())
    def name(self, photo, pick, whole_group, is_undone):
        if face := (shown := self.shown()).get(photo):
            name = self.some_name(pick)
            if whole_group and face.group:
                which = {"groups": face.group}
                chosen = [each for each in shown if shown[each].group == face.group]
                chosen += [each for each in self.ignored if face.name and self.said.get(each) == face.name]
            else:
                which = {"faces": face.id}
                chosen = [photo]
            if self.act(lambda: self.index.name(name, **which), is_undone):
                self.said |= dict.fromkeys(chosen, name)
                self.forget_what_was_hidden(chosen)

    def forget_what_was_hidden(self, chosen):
        """The user doesn't see what becomes of an ignored face when its group changes."""
        for photo in self.ignored - set(chosen):
            self.said.pop(photo, None)

    @rule(first=photos, second=photos, is_undone=st.booleans())
    def merge(self, first, second, is_undone):
        shown = self.shown()
        groups = [shown[each].group for each in (first, second) if each in shown and shown[each].group]
        if groups and self.act(lambda: self.index.merge(groups), is_undone):
            members = [photo for photo, face in shown.items() if face.group in groups]
            for photo in members:
                self.said.pop(photo, None)
            if name := self.index.catalogue().name_of_group(self.shown()[members[0]].group):
                self.said |= dict.fromkeys(members, name)
            self.forget_what_was_hidden(())

    @rule(photo=photos, is_undone=st.booleans())
    def deny(self, photo, is_undone):
        before = self.shown()
        face = before.get(photo)
        who = face and (face.name or face.group)
        if who and self.act(lambda: self.index.deny(who, face.id), is_undone):
            self.said.pop(photo, None)
            after = self.shown()
            assert (after[photo].name or after[photo].group) != who
            fellows = [each for each in before if face.group and before[each].group == face.group and each != photo]
            assert all(after[each].group == face.group for each in fellows)

    @rule(photo=photos, is_undone=st.booleans())
    def ignore(self, photo, is_undone):
        if (face := self.shown().get(photo)) and self.act(lambda: self.index.ignore(face.id), is_undone):
            self.ignored.add(photo)

    @rule(photo=photos, is_undone=st.booleans())
    def clear(self, photo, is_undone):
        if (face := self.stored().get(photo)) and self.act(lambda: self.index.undo(face.id), is_undone):
            self.said.pop(photo, None)
            self.ignored.discard(photo)

    @rule(head=heads)
    def enrol(self, head):
        if head not in self.enrolled.values():
            record, templates = enrolment(head)
            name = self.new_name()
            self.gallery.store.save(replace(record, person=replace(record.person, name=name)), templates)
            self.enrolled[name] = head
            self.shown()

    def current(self, pick):
        names = [name for name in self.enrolled if name not in self.expired]
        return names[pick % len(names)]

    @precondition(lambda self: self.enrolled.keys() - self.expired)
    @rule(pick=picks)
    def rename(self, pick):
        old = self.current(pick)
        self.gallery.rename(old, new := self.new_name())
        self.names[new] += self.names.pop(old)
        self.enrolled[new] = self.enrolled.pop(old)
        self.said = {photo: new if name == old else name for photo, name in self.said.items()}

    @precondition(lambda self: self.enrolled.keys() - self.expired)
    @rule(pick=picks)
    def expire(self, pick):
        expire(self.gallery, name := self.current(pick))
        self.expired.add(name)

    @precondition(lambda self: self.enrolled or self.said)
    @rule(pick=picks, gallery_alone=st.booleans())
    def forget(self, pick, gallery_alone):
        people = sorted({*self.enrolled, *self.said.values()})
        name = people[pick % len(people)]
        shown = self.shown()
        before = self.stored()
        if gallery_alone and name in self.enrolled:
            self.gallery.forget(name)
        else:
            self.index.erase(name)
        after = self.shown()
        gone = before.keys() - self.stored().keys()

        for photo, said in self.said.items():
            if said != name:
                assert photo not in gone
                assert photo in self.ignored or (after[photo].name, after[photo].group) == (
                    shown[photo].name,
                    shown[photo].group,
                )
        # A face that the gallery recognises as someone else is spared, if a whole group was given the name.
        others = {head for other, head in self.enrolled.items() if other != name}
        theirs = {photo for photo in shown if shown[photo].name == name}
        theirs |= {photo for photo, said in self.said.items() if said == name}
        assert {photo for photo in theirs if photo[0] not in others} <= gone
        secrets = [each.encode() for each in self.names.pop(name)]
        secrets += [before[photo].key[:24] for photo in gone]
        for file in self.folder.glob("*.db*"):
            assert not [secret for secret in secrets if secret in file.read_bytes()]

        self.erased |= gone
        self.ignored -= gone
        self.said = {photo: said for photo, said in self.said.items() if said != name}
        self.enrolled.pop(name, None)
        self.expired.discard(name)

    @rule(photo=photos, edit=st.integers(0, len(EDITS) - 1), is_moved=st.booleans())
    def move_or_edit(self, photo, edit, is_moved):
        self.paths[photo].unlink()
        if is_moved:
            self.paths[photo] = self.disk / f"moved {next(self.numbers)}.jpg"
        self.paths[photo].write_bytes(content(photo, edit))

    @rule()
    def unmount(self):
        before = self.view()
        self.disk.rename(self.folder / "away")
        self.disk.mkdir()
        self.index.update(self.disk)
        assert self.view() == before
        self.disk.rmdir()
        (self.folder / "away").rename(self.disk)

    @invariant()
    def what_was_said_holds(self):
        shown = self.shown()
        assert shown.keys() == set(PHOTOS) - self.erased - self.ignored
        for photo, name in self.said.items():
            if photo in shown:
                assert shown[photo].name == (None if name in self.expired else name)
        assert not {face.name for face in shown.values()} & self.expired


def test_forgetting_is_exact_and_undo_undoes(monkeypatch):
    monkeypatch.setattr(scanning, "describe", lambda _, path: described(Path(path).read_bytes()))
    quick = settings(max_examples=10, stateful_step_count=25, phases=[Phase.generate])  # shrinking takes minutes
    run_state_machine_as_test(Household, settings=quick)


small = st.integers(0, 3)
decisions = st.builds(
    Decision,
    st.sampled_from(["is", "same", "not", "ignore", "restore", "clear"]),
    st.lists(st.integers(1, 5), max_size=3),
    st.integers(1, 3),
    small,
    st.lists(st.integers(1, 3), max_size=2),
)


@given(st.lists(decisions, max_size=12))
def test_a_compacted_log_adds_up_to_the_same(log):
    verdicts = Verdicts.of(log)
    assert Verdicts.of(verdicts.as_decisions()) == verdicts
    assert len(set(verdicts.person_of.values())) == len(verdicts.person_of)
    assert not any(group in verdicts.denied_groups(shot) for shot, group in verdicts.group_of.items())
