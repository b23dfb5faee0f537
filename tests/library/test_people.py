"""One person, in the gallery and the index: renaming, merging, expiry and forgetting."""

import shutil

import pytest

from enface import Gallery, Index
from enface.errors import ExpiredError
from enface.gallery import search
from enface.storage.transfer import copy_people
from tests.library.home import ADA, BEA, THIRD
from tests.library.support import VIEWS, faces, stems
from tests.support import enface, saved, studio


@pytest.mark.parametrize("decides_with_gallery", [True, False])
def test_a_group_that_was_said_to_be_someone_else_is_not_forgotten(home, decides_with_gallery):
    enface("decide", "--group", 1, "--is", "Eve", "--index", home.index, *["-g", home.gallery] * decides_with_gallery)
    assert "Kept 3 similar faces" in home.both("forget", "Adalheid").err
    assert home.called("Eve") == ADA
    assert not home.holds(b"Adalheid")


def test_one_face_that_is_said_to_be_someone_else_takes_no_other_with_it(home):
    home.decide("--face", home.lines()["1-1"]["id"], "--is", "Eve")
    saved(home.photos / "9-0.jpg", studio(9))  # so that all are grouped afresh
    assert home.called("Adalheid") == ["1-0", "1-2"]
    home.both("forget", "Adalheid")
    assert [stem for stem in home.lines() if stem in ADA] == home.called("Eve") == ["1-1"]


@pytest.mark.parametrize("merge", [["--same"], ["--is", "Adalheid"]], ids=["unnamed", "named"])
def test_after_a_wrong_merge_the_other_persons_faces_stay(home, merge):
    home.decide("--group", 1, "--group", 2, *merge)
    home.both("forget", "Adalheid")
    assert home.called("Beatrix") == BEA
    assert not home.lines().keys() & ADA


def test_an_ignored_face_is_forgotten_too(home):
    keys = home.keys(ADA)
    home.decide("--face", home.lines()["1-2"]["id"], "--ignore")
    assert "Erased 3 faces" in home.both("forget", "Adalheid").err
    assert not home.holds(*keys)


@pytest.mark.parametrize(("short", "view"), [("Cyrus", "smiling_right_3quarter"), ("Grandad", VIEWS[0])])
def test_a_group_that_is_enrolled_under_another_name_is_that_person(home, short, view):
    keys = home.keys(THIRD)
    home.decide("--group", 3, "--is", short)
    home.run("enroll", "Cyrus Long", saved(home.folder / "portrait.jpg", studio(3, view)))
    assert home.called("Cyrus Long") == THIRD
    home.both("forget", "Cyrus Long")
    assert not home.holds(short.encode(), *keys)


@pytest.mark.parametrize("is_decided", [False, True], ids=["recognised", "named"])
@pytest.mark.parametrize("way", ["forgotten", "expired", "expired and erased", "expired and forgotten"])
def test_someone_who_has_left_the_gallery_is_never_written_and_can_be_erased(home, way, is_decided):
    keys = home.keys(ADA)
    if is_decided:
        home.decide("--group", 1, "--is", "Adalheid")
    if "expired" in way:
        home.expire("Adalheid")
    if "erased" in way:
        home.run("rename", "Beatrix", "Bea")  # as any write does
    if "forgotten" in way:
        home.run("forget", "Adalheid")
    shutil.copy(home.index, unopened := home.folder / "unopened.db")

    home.both("identify", home.photos, "--xmp")
    assert sorted(path.name[:3] for path in home.photos.glob("*.xmp")) == BEA
    assert b"Adalheid" not in home.index.read_bytes()
    if "forgotten" in way:
        assert not home.holds(*keys)
        shutil.copy(unopened, home.index)
    run = home.both("forget", "Adalheid")
    assert (run.status, "Erased 3 faces" in run.err) == (0, True)
    assert not home.holds(b"Adalheid", *keys)


def test_an_expired_name_is_refused_until_the_person_is_enrolled_again(home):
    home.decide("--group", 1, "--is", "Adalheid")
    home.expire("Adalheid")
    assert "[expired]" in home.both("decide", "--group", 1, "--is", "Adalheid").err
    with Index(home.index) as index, pytest.raises(ExpiredError):
        index.find("Adalheid")
    home.run("enroll", "Adalheid", home.photos / "1-1.jpg", "--consent", "asked again")
    assert home.called("Adalheid") == ADA


def test_a_rename_reaches_the_index_and_no_old_name_outlives_forgetting(home):
    home.decide("--group", 1, "--is", "Granny")
    home.decide("--group", 1, "--is", "Adalheid")
    home.run("rename", "Adalheid", "Countess")
    assert home.called("Countess") == home.called("Countess", "identify") == ADA
    home.both("forget", "Countess")
    assert not home.holds(b"Granny", b"Adalheid", b"Countess")


def test_a_name_that_was_given_without_the_gallery_follows_its_rename(home):
    home.run("enroll", "Cyrus", home.photos / "3-0.jpg")
    enface("decide", "--group", 3, "--is", "Cyrus", "--index", home.index)
    home.run("rename", "Cyrus", "Kurosh")
    assert home.called("Kurosh") == THIRD


def test_a_merge_in_the_gallery_joins_the_groups(home):
    home.decide("--group", 1, "--is", "Adalheid")
    home.decide("--group", 2, "--is", "Beatrix")
    home.run("merge", "Beatrix", "Adalheid", "--force")
    assert [line["groups"] for line in home.both("list", "--json").lines] == [[1]]
    assert home.called("Adalheid") == ADA + BEA
    assert not home.holds(b"Beatrix")


def test_a_namesake_in_the_gallery_is_not_the_indexs_person(home):
    home.decide("--group", 3, "--is", "Dee")
    home.run("enroll", "Dee", saved(home.folder / "dee.jpg", studio(9)))
    assert [line["enrolled"] for line in home.both("list", "--json").lines if line["name"] == "Dee"] == [False]
    home.run("forget", "Dee")
    assert home.called("Dee") == THIRD


@pytest.mark.parametrize("leaves_gallery_first", [False, True])
def test_one_forget_erases_one_of_two_people_with_one_name(home, leaves_gallery_first):
    home.decide("--group", 3, "--is", "Dee")
    home.run("rename", "Beatrix", "Dee")
    home.lines()
    if leaves_gallery_first:
        home.run("forget", "Dee")
    assert "Kept someone else of that name" in home.both("forget", "Dee").err
    assert not home.lines().keys() & BEA
    assert home.called("Dee") == THIRD
    assert "Erased 3 faces" in home.both("forget", "Dee").err
    assert not home.holds(b"Dee")


def test_one_face_like_a_namesakes_does_not_make_a_group_that_person(home):
    home.decide("--group", 3, "--face", home.lines()["8-0"]["id"], "--is", "Dee")
    home.run("enroll", "Dee", home.photos / "8-0.jpg")
    home.lines()
    home.run("forget", "Dee")
    assert home.called("Dee") == [*THIRD, "8-0"]


def test_a_name_that_only_reads_like_an_enrolled_persons_does_not_erase_them(home):
    home.run("rename", "Beatrix", "adalheid", "--force")
    home.lines()
    home.run("forget", "adalheid")
    assert "Erased 3 faces" in home.both("forget", "adalheid").err
    assert "somebody is called Adalheid [no_such_person]" in home.both("forget", "adalheid").err
    assert home.called("Adalheid") == ADA


@pytest.mark.parametrize("gallery", ["lost her", "is another", "is none"])
def test_a_wrongly_merged_person_stays_though_the_gallery_lacks_her(home, monkeypatch, gallery):
    home.decide("--group", 1, "--group", 2, "--is", "Adalheid")
    options = ["-g", home.gallery]
    if gallery == "lost her":
        home.expire("Beatrix")
        home.run("rename", "Adalheid", "Adalheid")  # any write erases those who have expired
    elif gallery == "is another":
        options = ["-g", home.folder / "other.db"]
        enface("enroll", "Cyrus", home.photos / "3-0.jpg", *options)
    else:
        monkeypatch.setenv("ENFACE_DATA", str(home.folder / "empty"))
        options = []
    remarks = enface("forget", "Adalheid", "--index", home.index, *options).err
    assert ("another gallery" in remarks) == (gallery != "lost her")
    assert home.lines().keys() & {*ADA, *BEA} == set(BEA)


def test_someone_who_expired_and_came_back_under_another_name_is_forgotten(home):
    home.expire("Adalheid")
    home.lines()
    home.run("enroll", "Countess", home.photos / "1-1.jpg")
    assert "Erased 3 faces" in home.both("forget", "Countess").err


def test_someone_whom_the_index_never_saw_enrolled_comes_with_the_way_to_erase_them(home):
    keys = home.keys(THIRD)
    home.run("enroll", "Cyrus", home.photos / "3-0.jpg")
    home.run("forget", "Cyrus")
    assert "give those the name" in home.both("forget", "Cyrus").err
    home.decide("--group", 3, "--is", "Cyrus")
    home.both("forget", "Cyrus")
    assert not home.holds(b"Cyrus", *keys)


def test_a_large_gallery_gives_the_same_names(home, monkeypatch):
    monkeypatch.setattr(search, "EXHAUSTIVE_PEOPLE", 1)
    assert home.called("Adalheid") == ADA
    assert home.called("Beatrix") == BEA


def test_an_older_backup_and_another_gallery_erase_nothing(home):
    home.run("backup", backup := home.folder / "backup.db")
    home.run("enroll", "Cyrus", home.photos / "3-0.jpg")
    home.decide("--group", 3, "--is", "Cyrus")
    shutil.copy(backup, home.gallery)
    assert home.called("Cyrus") == THIRD
    assert home.called("Adalheid") == ADA


def test_the_link_holds_through_a_copy_to_postgres(home, postgres_address):
    home.decide("--group", 1, "--is", "Adalheid")
    with Gallery(home.gallery) as file, Gallery(postgres_address) as server:
        copy_people(file.store, server.store)
        server.rename("Adalheid", "Countess")
        server.forget("Beatrix")
        with Index(home.index, gallery=server) as index:
            assert stems(index.find("Countess")) == ADA
            assert not faces(index).keys() & BEA


def test_a_name_that_only_the_index_has_comes_with_the_way_to_enrol_it(home):
    home.decide("--group", 3, "--is", "Cy")
    assert "enface enroll --folder" in home.run("verify", home.photos / "3-0.jpg", "--as", "Cy").err
