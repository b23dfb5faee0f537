"""One person, in the gallery and the index. Ada and Bea are enrolled, and their photos are groups 1 and 2."""

import shutil
import sqlite3
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from enface import Gallery, Index
from enface.errors import BadArgumentError, BadGalleryError, ExpiredError
from enface.gallery import search
from enface.storage import sqlite_file
from enface.storage.transfer import copy_people
from tests.library.support import VIEWS, copy_library, faces, stems
from tests.support import enface, saved, studio, write_video
from tests.web.serving import expire

ADA = ["1-0", "1-1", "1-2"]
BEA = ["2-0", "2-1", "2-2"]
THIRD = ["3-0", "3-1", "3-2"]


class Home:
    """A user's photos, gallery and index. Commands open the gallery, and `both` the index too."""

    def __init__(self, folder):
        self.folder = folder
        self.photos = folder / "photos"
        self.index = folder / "faces.db"
        self.gallery = folder / "people.db"

    def run(self, *arguments):
        return enface(*arguments, "-g", self.gallery)

    def both(self, *arguments):
        return self.run(*arguments, "--index", self.index)

    def decide(self, *arguments):
        run = self.both("decide", *arguments)
        assert run.status == 0, run.err
        return run.err

    def lines(self, command="group"):
        run = self.both(command, self.photos, "--json")
        assert run.status == 0, run.err
        return {Path(line["path"]).stem: line for line in run.lines}

    def called(self, name, command="group"):
        return sorted(stem for stem, line in self.lines(command).items() if line["name"] == name)

    def keys(self, stems):
        with Index(self.index) as index:
            return [face.key[:24] for stem in stems for face in index.store.faces_of(f"{self.photos}/{stem}.jpg")]

    def holds(self, *secrets):
        return any(secret in file.read_bytes() for secret in secrets for file in (self.index, self.gallery))

    def expire(self, name):
        with Gallery(self.gallery) as gallery:
            expire(gallery, name)


@pytest.fixture(scope="module")
def enrolled(indexed, tmp_path_factory):
    copy_library(indexed, folder := tmp_path_factory.mktemp("home"))
    home = Home(folder)
    for name, person in (("Adalheid", 1), ("Beatrix", 2)):
        home.run("enroll", name, home.photos / f"{person}-0.jpg")
    assert [line["group"] for line in home.lines().values()] == [1, 1, 1, 2, 2, 2, 3, 3, 3, None]
    return folder


@pytest.fixture
def home(enrolled, tmp_path):
    copy_library(enrolled, tmp_path)
    return Home(tmp_path)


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


EDITS = {
    "resized": lambda photo: photo.resize((220, 220), Image.Resampling.LANCZOS),
    "turned": lambda photo: photo.rotate(90),
    "mirrored": lambda photo: photo.transpose(Image.Transpose.FLIP_LEFT_RIGHT),
    "cropped": lambda photo: photo.crop((30, 10, 290, 280)),
    "rated": lambda photo: photo,
}


@pytest.mark.parametrize("is_moved", [False, True], ids=["in place", "moved"])
@pytest.mark.parametrize("edit", EDITS)
def test_decisions_follow_a_photo_through_an_edit(home, edit, is_moved):
    at = home.lines()
    home.decide("--face", at["2-1"]["id"], "--not", "Beatrix")
    home.decide("--face", at["3-1"]["id"], "--ignore")
    home.decide("--face", at["8-0"]["id"], "--is", "Cy")
    home.both("forget", "Adalheid")
    (folder := home.photos / "sorted" if is_moved else home.photos).mkdir(exist_ok=True)
    for stem in ("1-1", "2-1", "3-1", "8-0"):
        with Image.open(path := home.photos / f"{stem}.jpg") as photo:
            edited = EDITS[edit](photo.convert("RGB"))
        path.unlink()
        edited.save(folder / path.name, quality=80, comment="five stars")
    names = {stem: line["name"] for stem, line in home.lines().items()}
    assert names == {"2-0": "Beatrix", "2-1": None, "2-2": "Beatrix", "3-0": None, "3-2": None, "8-0": "Cy"}


def test_another_persons_photo_in_an_erased_ones_place_is_indexed(home):
    home.both("forget", "Adalheid")
    saved(home.photos / "1-0.jpg", studio(9, VIEWS[0]))
    assert "1-0" in home.lines()


def test_decisions_hold_in_a_video_and_after_it_is_rated(home):
    frame = np.hstack([studio(person, "smiling_right_3quarter", 200) for person in (1, 2, 3)])
    clip = write_video(home.folder / "clip.mp4", [frame] * 4)

    def seen():
        lines = home.both("identify", clip, "--json").lines
        return sorted({(line["box"][0] // 200, line["name"]) for line in lines})

    ids = {line["box"][0] // 200: line["id"] for line in home.both("group", clip, "--json").lines}
    assert seen() == [(0, "Adalheid"), (1, "Beatrix"), (2, None)]
    home.decide("--face", ids[1], "--not", "Beatrix")
    home.decide("--face", ids[2], "--is", "Cy")
    home.both("forget", "Adalheid")
    assert seen() == [(1, None), (2, "Cy")]
    clip.write_bytes(clip.read_bytes() + b"\0\0\0\x12freefive stars")
    assert seen() == [(1, None), (2, "Cy")]
    assert {line["box"][0] // 200 for line in home.both("group", clip, "--json").lines} == {1, 2}


@pytest.mark.parametrize("command", ["group", "identify"])
def test_a_photo_of_an_ignored_or_erased_face_is_not_said_to_have_none(home, command):
    home.decide("--face", home.lines()["8-0"]["id"], "--ignore")
    home.both("forget", "Adalheid")
    saved(home.photos / "wall.jpg", np.zeros((64, 64, 3), np.uint8))
    remarks = home.both(command, home.photos).err.splitlines()
    assert [line for line in remarks if "no face" in line] == [f"{home.photos}/wall.jpg: no face"]


@pytest.mark.parametrize("is_bare", [True, False])
@pytest.mark.parametrize("is_subfolder", [False, True])
def test_an_unmounted_disk_changes_nothing(home, caplog, is_subfolder, is_bare):
    before = home.lines()
    home.photos.rename(home.folder / "away")
    home.photos.mkdir()
    if not is_bare:
        (home.photos / "lost+found").mkdir()
        (home.photos / "NOT_MOUNTED").touch()
    for command in ("group", "identify"):
        caplog.clear()
        assert home.both(command, home.folder if is_subfolder else home.photos, "--exclude", "away").status == 0
        assert "may not be mounted" in caplog.text
    assert home.both("find", "Adalheid").status == 0
    shutil.rmtree(home.photos)
    (home.folder / "away").rename(home.photos)
    assert home.lines() == before


@pytest.mark.parametrize("is_left_empty", [True, False])
def test_a_folder_that_is_gone_for_good_leaves_the_index_once_it_is_excluded(home, is_left_empty):
    shutil.rmtree(home.photos)
    if is_left_empty:
        home.photos.mkdir()
    home.both("group", home.photos, "--exclude", home.folder.name)  # which lies above what is searched
    assert len(home.keys(ADA)) == 3
    home.both("group", home.photos, "--exclude", "photos")
    assert not home.keys(ADA)


def test_only_takes_a_groups_name_however_it_is_typed(home):
    home.decide("--group", 3, "--is", "Laura")
    run = home.both("identify", home.photos, "--only", "laura", "--json")
    assert sorted(Path(line["path"]).stem for line in run.lines) == THIRD


def test_bins_our_own_heads_and_what_is_excluded_are_not_found(home):
    for folder in ("#recycle", "#snapshot", "@Recycle", "old"):
        shutil.copytree(home.photos, home.photos / folder, ignore=lambda _, names: set(names) - {"1-0.jpg"})
    home.both("group", home.photos, "-o", home.photos / "groups")
    assert len(home.both("find", "Adalheid", "--json").lines) == 4
    home.both("group", home.photos, "--exclude", "old")
    assert len(home.both("find", "Adalheid", "--json").lines) == 3


def test_a_read_only_index_is_searched_and_follows_the_gallery(home, monkeypatch):
    home.decide("--group", 1, "--is", "Adalheid")
    home.decide("--face", home.lines()["1-1"]["id"], "--not", "Adalheid")
    home.run("rename", "Adalheid", "Countess")
    connect = sqlite_file.connect

    def read_only(address, uri=False):
        return connect(address.replace("faces.db?mode=rw", "faces.db?mode=ro"), uri)

    monkeypatch.setattr(sqlite_file, "connect", read_only)
    before = home.index.read_bytes()
    assert sorted(Path(line["path"]).stem for line in home.both("find", "Countess", "--json").lines) == ["1-0", "1-2"]
    assert "[unwritable]" in home.both("decide", "--group", 3, "--is", "Cy").err
    assert home.index.read_bytes() == before


def test_an_error_in_our_own_sql_does_not_call_the_file_damaged(index):
    with pytest.raises(BadGalleryError, match="enface's own") as raised, index.store.reading() as query:
        query("SELECT nonsense FROM faces")
    assert "damaged" not in str(raised.value)
    assert isinstance(raised.value.__cause__, sqlite3.Error)


def test_undo_takes_back_a_merge_with_its_names_and_numbers(home):
    home.decide("--group", 3, "--is", "Cy")
    home.decide("--group", 2, "--is", "Dee")
    before = home.lines()
    home.decide("--group", 2, "--group", 3, "--same")
    assert home.decide("--undo") == "Took back calling 6 faces Dee.\n"
    assert home.lines() == before
    home.decide("--undo")
    home.decide("--undo")
    assert not home.holds(b"Dee")
    assert "no decision to take back" in home.both("decide", "--undo").err


def test_undo_sorts_the_faces_that_came_after_a_merge(home):
    home.decide("--group", 2, "--group", 3, "--same")
    saved(home.photos / "3-3.jpg", studio(3, "smiling_right_3quarter"))
    home.lines()
    home.decide("--undo")
    assert [line["group"] for stem, line in home.lines().items() if stem[0] in "23"] == [2, 2, 2, 3, 3, 3, 3]


def test_undo_with_a_group_takes_back_all_that_was_said_of_it(home):
    home.decide("--group", 2, "--group", 3, "--is", "Cy")
    home.decide("--group", 2, "--undo")
    assert home.called("Beatrix") == BEA
    assert home.called("Cy") == []


def test_the_index_lists_its_people_and_finds_two_together(home):
    saved(home.photos / "both.jpg", np.hstack([studio(person, "smiling_right_3quarter") for person in (1, 3)]))
    home.lines()
    home.decide("--group", 3, "--is", "Cy")
    people = [(line["name"], line["photos"], line["enrolled"]) for line in home.both("list", "--json").lines]
    assert people == [("Adalheid", 4, True), ("Beatrix", 3, True), ("Cy", 4, False)]
    for others, expected in ((["Cy"], ["both"]), ([home.photos / "3-0.jpg"], ["both"]), (["Cy", "Beatrix"], [])):
        assert [Path(line["path"]).stem for line in home.both("find", "Adalheid", *others, "--json").lines] == expected


def test_a_name_that_only_the_index_has_comes_with_the_way_to_enrol_it(home):
    home.decide("--group", 3, "--is", "Cy")
    assert "enface enroll --folder" in home.run("verify", home.photos / "3-0.jpg", "--as", "Cy").err


def test_an_enrolled_name_that_is_a_number_is_not_taken_for_a_group(home):
    home.run("rename", "Adalheid", "002")
    home.decide("--face", home.lines()["1-1"]["id"], "--not", "002")
    assert home.called("002") == ["1-0", "1-2"]
    with Index(home.index) as index, pytest.raises(BadArgumentError, match="must be text"):
        index.forget(2)
    assert home.called("Beatrix") == BEA


def test_denying_a_mistyped_name_says_that_nobody_has_it(home, caplog):
    face = home.lines()["1-1"]["id"]
    home.decide("--face", face, "--not", "adalheid")
    assert "nobody is called" not in caplog.text
    home.decide("--face", face, "--not", "Adelheid")
    assert "nobody is called Adelheid" in caplog.text


def test_a_name_is_given_back_as_it_is_held(home):
    assert "Beatrix is group 2." in home.decide("--group", 2, "--is", " BEATRIX")
    home.decide("--group", 3, "--is", "Zoë")
    with Index(home.index) as index:
        assert index.given_name("zoe\u0308") == "Zoë"


def test_find_warns_of_a_file_that_was_replaced_since_it_was_indexed(home, caplog):
    home.both("find", "Adalheid")
    assert "changed" not in caplog.text
    shutil.copy(home.photos / "2-0.jpg", home.photos / "1-0.jpg")
    home.both("find", "Adalheid", "-o", home.folder / "hers")
    assert "1 file changed after being indexed" in caplog.text


def test_find_says_which_photo_it_cannot_use_and_advises_no_option_that_it_lacks(home):
    pair = saved(home.folder / "pair.jpg", np.hstack([studio(1), studio(2)]))
    error = home.both("find", home.photos / "3-0.jpg", pair).err
    assert f"{pair}: 2 faces" in error
    assert "--face" not in error
