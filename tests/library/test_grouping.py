import tracemalloc
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.linalg import block_diag
from scipy.spatial.distance import squareform

import enface as library
from benchmarks.grouping import pair_counts, synthetic_pile
from enface.defaults import default_engine
from enface.imaging import contact_sheets
from enface.library import group_folders
from enface.library.group_folders import folder_names
from enface.library.group_names import group_name
from enface.recognition import clustering
from enface.recognition.clustering import cluster
from enface.recognition.normalisation import CONDITIONS
from tests.support import data_with, enface, london, rendered, saved, studio, write_video

VIEWS = ("neutral_front", "smiling_left_3quarter", "neutral_right_profile")


@pytest.fixture(scope="module")
def recogniser():
    return default_engine().recogniser("fusion")


def keys_scoring(scores, turned=()):
    """Return keys whose embeddings have these cosines."""
    keys = np.zeros((len(scores), 128 + len(CONDITIONS) + 2), np.float32)
    keys[:, : len(scores)], keys[:, -2] = np.linalg.cholesky(scores), 1
    keys[list(turned), 128] = 1
    return keys


def blocks(sizes, between):
    """Return the cosines of faces in sets of these sizes, from those within and between the sets."""
    sets = np.repeat(np.arange(len(sizes)), sizes)
    scores = np.array(between)[sets][:, sets]
    np.fill_diagonal(scores, 1)
    return scores


def sizes_of(recogniser, keys, photos=None):
    return sorted(Counter(cluster(recogniser, keys, np.arange(len(keys)) if photos is None else photos)).values())


@given(st.integers(0, 999))
def test_the_first_step_is_average_linkage(recogniser, seed):
    keys = synthetic_pile(recogniser, 120, seed)[0]
    distances = 1 - keys @ recogniser.normalisation.as_person_keys(keys).T
    cut = 1 - recogniser.calibration.threshold(clustering.LINK_RATE)
    expected = fcluster(linkage(squareform(distances, checks=False), "average"), cut, "distance")
    with pytest.MonkeyPatch.context() as patch:
        for name, value in {"PILE_SHARE": 0, "SURE_SPREADS": 99, "SLIGHT": 0, "JOINED_SIZES": ()}.items():
            patch.setattr(clustering, name, value)
        right, grouped, true = pair_counts(cluster(recogniser, keys, np.arange(120)).tolist(), expected.tolist())
    assert right == grouped == true


@given(st.integers(0, 999))
def test_what_is_known_beforehand_holds(recogniser, seed):
    keys, random = synthetic_pile(recogniser, 60, seed)[0], np.random.default_rng(seed)
    people = random.integers(1, 4, 60) * (random.random(60) < 0.2)
    denials = [(face, random.integers(1, 4)) for face in random.choice(np.flatnonzero(people == 0), 15)]
    labels = cluster(recogniser, keys, np.arange(60), clustering.Known(people, people, denials))
    decided = set(zip(labels[people > 0], people[people > 0], strict=True))
    assert len(decided) == len(set(people) - {0}) == len({label for label, _ in decided})
    assert not decided & {(labels[face], person) for face, person in denials}


def test_two_faces_of_one_photo_share_a_group_only_on_strong_evidence(recogniser):
    for score, sizes in ((0.64, [1, 1]), (0.69, [1, 1]), (0.72, [2])):  # two brothers have scored 0.64
        keys = keys_scoring([[1, score], [score, 1]])
        assert (sizes_of(recogniser, keys), sizes_of(recogniser, keys, np.zeros(2, int))) == ([2], sizes)


def test_two_brothers_on_one_photo_booth_strip_stay_apart(recogniser):
    keys = keys_scoring(blocks([3, 3], [[0.85, 0.64], [0.64, 0.85]]))
    assert sizes_of(recogniser, keys) == [6]
    assert sizes_of(recogniser, keys, np.zeros(6, int)) == [3, 3]


def test_a_photo_booth_strip_does_not_split_its_person():
    views = ("neutral_front", "smiling_front", "neutral_left_3quarter", "smiling_right_3quarter")
    found = library.group([np.vstack([studio(person, view) for view in views]) for person in range(1, 7)])
    assert sorted([face.photo for face in each.faces] for each in found.groups) == [[photo] * 4 for photo in range(6)]


def test_a_stranger_who_joins_a_group_by_chance_gets_no_name(london_gallery, monkeypatch):
    monkeypatch.setattr("enface.library.regrouping.cluster", lambda _, keys, *rest: np.zeros(len(keys), int))
    photos = [*(london(1, view) for view in ("smiling_front", "neutral_left_3quarter", VIEWS[1])), london(8)]
    faces = [face for [face] in library.group(photos, gallery=london_gallery).photos]
    assert [(face.group, face.name) for face in faces] == [(1, "001")] * 3 + [(None, None)]


def test_a_videos_tracks_are_grouped_with_photos_and_the_rest_are_shown(tmp_path):
    frames = [rendered("Head A", yaw) for yaw in range(-40, 41, 5)] + [studio(2, size=360)] * 3
    files = [write_video(tmp_path / "a.mp4", frames), london(2), london(3)]
    lines = enface("group", *files, "-o", tmp_path / "out", "--json").lines
    assert [(line["group"], line.get("track")) for line in lines] == [(1, 1)] * 3 + [(2, 2), (2, None), (None, None)]
    assert Counter(head.parent.name for head in tmp_path.glob("out/*/*")) == {
        "unnamed-001": 3,
        "unnamed-002": 2,
        "ungrouped": 1,
    }
    assert [
        line["name"]
        for line in enface("enroll", "--folder", tmp_path / "out", "-g", ":memory:", "--json").lines
        if "name" in line
    ] == []


def test_after_a_full_disk_the_same_command_runs_again(tmp_path, monkeypatch):
    def full(*_):
        raise library.errors.UnwritableError("no space left")

    command = ["group", london(1), london(1, "smiling_front"), "-o", tmp_path / "out"]
    with monkeypatch.context() as patch:
        patch.setattr(group_folders, "sheet", full)
        assert enface(*command).status == 1
    assert enface(*command).status == 0


def test_a_face_that_is_like_two_people_does_not_join_them(recogniser):
    scores = blocks([5, 5, 1], [[0.7, 0.3, 0.55], [0.3, 0.7, 0.54], [0.55, 0.54, 1]])
    assert sizes_of(recogniser, keys_scoring(scores)) == [5, 6]


def test_profiles_join_their_person_at_a_score_at_which_a_look_alike_does_not(recogniser):
    across = recogniser.calibration.threshold(clustering.JOIN_RATES[1]) + 0.01
    scores = block_diag(blocks([6, 9], [[0.7, across], [across, 0.7]]), np.eye(20))
    assert sizes_of(recogniser, keys_scoring(scores, turned=range(6, 15))) == [1] * 20 + [15]
    assert sizes_of(recogniser, keys_scoring(scores)) == [1] * 20 + [6, 9]


@pytest.mark.parametrize("across", np.arange(0.1, 0.45, 0.05))
def test_a_small_pile_of_two_look_alikes_is_not_taken_for_strangers_who_share_a_fault(recogniser, across):
    assert sizes_of(recogniser, keys_scoring(blocks([7, 7], [[0.7, across], [across, 0.7]]))) == [7, 7]


def test_a_doubtful_face_between_two_groups_joins_neither(recogniser):
    near = recogniser.calibration.threshold(clustering.JOIN_RATES[0]) + 0.02
    for other, sizes in ((near - 0.01, [1, 5, 5]), (0.1, [5, 6])):
        scores = blocks([5, 5, 1], [[0.7, 0.1, near], [0.1, 0.7, other], [near, other, 1]])
        assert sizes_of(recogniser, keys_scoring(scores)) == sizes


def test_copies_and_the_smallest_piles(recogniser):
    keys = keys_scoring(np.eye(2))
    assert sizes_of(recogniser, np.repeat(keys, 300, axis=0)) == [300, 300]
    assert [sizes_of(recogniser, keys[:count]) for count in range(3)] == [[], [1], [1, 1]]


def test_a_large_pile_stays_precise_and_needs_no_square_matrix(recogniser, monkeypatch):
    keys, people, photos = synthetic_pile(recogniser, 6000)
    monkeypatch.setattr(clustering, "BLOCK_SCORES", 2**19)
    tracemalloc.start()
    labels = cluster(recogniser, keys, photos)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    right, grouped, true = pair_counts(labels.tolist(), people.tolist())
    assert (right / grouped > 0.99, right / true > 0.9, peak < 6000**2) == (True, True, True)


def test_everyday_people_are_grouped_across_pose_and_children_are_kept_apart(data):
    known = [path for person in range(1, 9) for path in sorted(data_with("cfp").glob(f"cfp/{person:03}/*/*.jpg"))]
    children = sorted(data.glob("children/train/*.jpg"))[-60:]
    found = library.group(known + children)
    people = [path.parts[-3] for path in known] + children
    right, grouped, true = pair_counts([faces[0].group if faces else None for faces in found.photos], people)
    assert (right / grouped >= 0.99, right / true >= 0.8) == (True, True)


def test_poor_faces_stay_ungrouped_and_bad_photos_end_nothing():
    front = Image.open(london(1))
    tiny = front.resize((48, 48), Image.Resampling.LANCZOS)
    found = library.group(
        iter([front, b"no photo", tiny, np.zeros((99, 99, 3), np.uint8), london(1, VIEWS[1]), london(2)])
    )
    assert [[(face.group, face.reason) for face in faces] for faces in found.photos] == [
        *([(1, None)], [], [(None, "poor_face")]),
        *([], [(1, None)], [(None, "no_match")]),
    ]
    assert {place: error.code for place, error in found.errors.items()} == {1: "unreadable_image"}
    assert [face.photo for face in found.groups[0].faces] == [0, 4]


def test_from_a_pile_to_named_people(tmp_path):
    pile, groups, known = tmp_path / "pile", tmp_path / "groups", ["-g", tmp_path / "people.db"]
    for number, view in enumerate(VIEWS):  # cheek to cheek, so that each head's crop holds a neighbour
        heads = [np.asarray(Image.open(london(person, view)))[:, 190:620] for person in np.roll([1, 2, 3], number)]
        saved(pile / f"{number}.jpg", np.hstack(heads))
    enface("enroll", "Zoë L.", london(1, "smiling_front"), *known)
    run = enface("group", pile, "-o", groups, *known, "--json")
    assert run.status == 0
    seats = [(int(line["path"][-5]), (line["box"][0] + line["box"][2]) // 860) for line in run.lines]
    people = [int(np.roll([1, 2, 3], photo)[seat]) for photo, seat in seats]
    right, grouped, _ = pair_counts([line["group"] for line in run.lines], people)
    assert right == grouped >= 5  # a profile may score too low to join only two photos
    assert [line["name"] for line in run.lines] == ["Zoë L." if person == 1 else None for person in people]

    second, third = (f"unnamed-{run.lines[people.index(person)]['group']:03}" for person in (2, 3))
    assert {path.name for path in groups.iterdir()} - {"ungrouped"} == {"Zoë L.", second, third, "contact-sheet.jpg"}
    assert [len(library.find_faces(head)) for head in groups.glob("*/*")] == [1] * len(run.lines)
    heads = len(list((groups / second).rename(groups / "Bea").iterdir()))
    run = enface("enroll", "--folder", groups, *known, "--json")
    assert (run.status, [(line["name"], line["photos"]) for line in run.lines]) == (0, [("Bea", heads), ("Zoë L.", 4)])
    probes = [london(person, "smiling_right_3quarter") for person in (1, 2, 3)]
    assert [line["name"] for line in enface("identify", *probes, *known, "--json").lines] == ["Zoë L.", "Bea", None]


def test_heads_stand_upright_and_a_long_sheet_has_pages(tmp_path, monkeypatch):
    monkeypatch.setattr(group_folders, "MAX_HEADS", 2)
    monkeypatch.setattr(contact_sheets, "MAX_HEIGHT", 200)
    monkeypatch.setattr(contact_sheets, "WIDTH", 400)
    lying = [np.rot90(rendered("Head A", yaw), turns) for turns, yaw in enumerate((0, 20, -20))]
    faces = [library.find_faces(rendered("Head B", yaw))[0] for yaw in (0, 20)]
    assert library.group(lying + faces).save(tmp_path) == {}
    poses = [library.find_faces(head)[0].pose for head in sorted(tmp_path.glob("*/*"))]
    assert [(pose.yaw, pose.roll) for pose in poses] == [pytest.approx((yaw, 0), abs=9) for yaw in (-20, 20, 0, 20)]
    assert sorted(path.name for path in tmp_path.glob("*.jpg")) == ["contact-sheet-2.jpg", "contact-sheet.jpg"]
    assert "still unnamed" in enface("enroll", "--folder", tmp_path, "-g", ":memory:").err


def test_a_reader_who_stops_early_does_not_lose_the_folders(tmp_path, monkeypatch):
    def stopped(_):
        raise SystemExit(1)

    monkeypatch.setattr("enface.cli.output._write", stopped)
    photos = [saved(tmp_path / f"{yaw}.jpg", rendered("Head A", yaw)) for yaw in (0, 20)]
    assert enface("group", *photos, "-o", tmp_path / "groups").status == 1
    assert (tmp_path / "groups/contact-sheet.jpg").exists()


def test_grouping_stores_nothing(tmp_path, monkeypatch):
    monkeypatch.setenv("ENFACE_DATA", str(tmp_path / "data"))
    photo = saved(tmp_path / "a.jpg", rendered("Head A"))
    assert (enface("group", photo).status, list(tmp_path.iterdir())) == (0, [photo])


def test_a_folder_gets_a_name_only_if_enrolment_would_read_the_same():
    unfit = ["../Ada", "AC/DC", ".hidden", "NUL", "unnamed-001", "@eaDir", "山" * 90, None, "Ada", "ADA"]
    assert folder_names(dict(enumerate(["Ada", *unfit], 1))) == [
        "Ada",
        *(f"unnamed-{number:03}" for number in range(2, 12)),
    ]


def test_a_group_is_named_by_a_third_of_its_faces_unless_two_names_are():
    assert [group_name(names) for names in (["A", None, None], ["A", *[None] * 3], ["A", "B"])] == ["A", None, None]
