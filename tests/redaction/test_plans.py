import json
import stat

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from enface.errors import BadPlanError
from enface.imaging.planes import Plane
from enface.imaging.reading import read_photo
from enface.imaging.video import Clip
from enface.imaging.warps import Square
from enface.json_lines import Cover
from enface.redaction.covers import behind_faces, draw, head_place
from enface.redaction.plan import Place, Plan, read_plans
from tests.support import encoded, enface, rendered, write_video

SIZE = (120, 90)
NOISE = np.random.default_rng(0).integers(0, 256, (90, 120, 3), np.uint8)
squares = st.builds(Square, st.floats(-20, 140), st.floats(-20, 110), st.floats(1, 200), st.floats(-180, 180))


def lines_of(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def write_plan(path, *lines):
    path.write_text("".join(f"{json.dumps(line)}\n" for line in lines))
    return path


def drawn(places, style=Cover.solid, pixels=NOISE):
    copy = pixels.copy()
    draw(Plane(copy, SIZE, 128), places, style)
    return copy


@pytest.fixture
def pair(tmp_path):
    (path := tmp_path / "pair.png").write_bytes(encoded(np.hstack([rendered("Head A"), rendered("stranger")]), "PNG"))
    return path


def test_a_saved_plan_is_private_and_gives_the_same_copies(pair, gallery_file, tmp_path):
    (wall := tmp_path / "wall.png").write_bytes(encoded(np.zeros((40, 40, 3), np.uint8), "PNG"))
    plan = tmp_path / "plan.jsonl"
    first = enface(
        "redact", pair, wall, "-o", tmp_path / "a", "--keep-enrolled", "-g", gallery_file, "--save-plan", plan
    )
    second = enface("redact", pair, wall, "-o", tmp_path / "b", "--plan", plan)
    assert first.status == second.status == 0
    assert stat.S_IMODE(plan.stat().st_mode) == 0o600
    assert {(line["hide"], line["name"]) for line in lines_of(plan)[:2]} == {(False, "Head A"), (True, None)}
    for name in ("pair.png", "wall.png"):
        assert (tmp_path / "a" / name).read_bytes() == (tmp_path / "b" / name).read_bytes()


def test_a_file_that_is_given_twice_is_done_once_and_a_link_has_its_own_lines(pair, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "link.png").symlink_to(pair)
    files = [pair, "pair.png", "link.png"]
    assert enface("redact", *files, "--save-plan", "plan").status == 0
    run = enface("redact", *files, "--plan", "plan", "-o", "out", "--json")
    assert [(line["copy"], line["hidden"]) for line in run.lines] == [("out/pair.png", 2), ("out/link.png", 2)]


def test_a_corrected_plan_covers_exactly_what_it_says(pair, tmp_path):
    [line] = enface("redact", pair, "--save-plan", tmp_path / "plan.jsonl", "--json").lines
    assert (line["hidden"], line["copy"]) == (2, None)
    shown, hidden = lines_of(tmp_path / "plan.jsonl")
    added = {"path": str(pair), "box": [5, 330, 25, 350], "hide": True}
    plan = write_plan(tmp_path / "corrected.jsonl", {**shown, "hide": False}, hidden, added)
    [line] = enface("redact", pair, "--plan", plan, "-o", tmp_path / "out", "--cover", "solid", "--json").lines
    is_changed = (read_photo(line["copy"]).pixels != read_photo(pair).pixels).any(axis=2)
    assert line["hidden"] == 2
    assert is_changed[330:350, 5:25].all()
    for x0, y0, x1, y1 in (hidden["box"], added["box"]):
        assert is_changed[y0:y1, x0:x1].mean() > 0.6
        is_changed[y0:y1, x0:x1] = False
    assert not is_changed.any()


def test_a_cover_in_a_video_lasts_for_its_span(tmp_path):
    clip = write_video(tmp_path / "a.mp4", [np.zeros((64, 96, 3), np.uint8)] * 6, rotation=90)
    line = {"path": str(clip), "box": [0, 60, 30, 96], "hide": True, "frame": 2, "last_frame": 4}
    enface("redact", clip, "--plan", write_plan(tmp_path / "plan", line), "-o", tmp_path / "out", "--cover", "solid")
    frames = [frame.pixels for frame in Clip(tmp_path / "out/a.mp4").frames()]
    assert [bool(frame[64:, :26].min() > 110) for frame in frames] == [False, False, True, True, True, False]
    assert max(frame[:56].max() for frame in frames) < 20


@pytest.mark.parametrize(
    ("name", "change", "words"),
    [
        ("a.png", {"digest": "0" * 16}, "has changed"),
        ("a.png", {"path": "another.png"}, "isn't among"),
        ("a.png", {"box": [64, 0, 70, 9]}, "outside the picture"),
        ("a.png", {"box": [9, 9, 0, 0]}, "x0 < x1"),
        ("a.png", {"box": [0, 0, 9, float("nan")]}, "four numbers"),
        ("a.png", {"hide": "yes"}, "true or false"),
        ("a.png", {"hidden": True}, "not a key"),
        ("a.png", {"frame": 0}, "this is a photo"),
        ("a.mp4", {}, "needs a `frame`"),
        ("a.mp4", {"frame": 2}, "last is 1"),
        ("a.png", None, "no line for this file"),
    ],
)
def test_a_plan_that_does_not_fit_is_refused_and_no_copy_is_written(tmp_path, name, change, words):
    (tmp_path / "a.png").write_bytes(encoded(NOISE[:64, :64], "PNG"))
    write_video(tmp_path / "a.mp4", [NOISE[:64, :64]] * 2)
    lines = [] if change is None else [{"path": str(tmp_path / name), "box": [0, 0, 9, 9], "hide": True} | change]
    run = enface(
        "redact", tmp_path / name, "--plan", write_plan(tmp_path / "plan", *lines), "-o", tmp_path / "out", "--json"
    )
    assert (run.status, run.lines[0]["error"]) == (2, "bad_plan")
    assert words in run.lines[0]["message"]
    assert not list(tmp_path.glob("out/*"))


def test_a_plan_never_lies_among_the_copies_or_replaces_a_file(pair, tmp_path):
    before = pair.read_bytes()
    assert "among the copies" in enface("redact", pair, "-o", tmp_path / "out", "--save-plan", tmp_path / "out/p").err
    assert "already there" in enface("redact", pair, "--save-plan", pair).err
    assert "give a folder" in enface("redact", pair).err
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [before]


@pytest.mark.parametrize("content", [b"\xff\xfe{", b"{", b"[]", b"[" * 10**5, b'{"path": 1}', b"1" * 5000], ids=len)
def test_what_is_no_plan_is_refused(content):
    with pytest.raises(BadPlanError):
        read_plans(content)


@given(st.lists(st.tuples(squares, st.booleans(), st.none() | st.text(min_size=1)), max_size=4), st.sampled_from(Cover))
def test_a_plan_survives_its_file_and_nothing_is_drawn_outside_its_covers(heads, style):
    places = [place for square, hide, name in heads if (place := head_place(square, SIZE, hide, name))]
    written = "\r\n".join(json.dumps(line, ensure_ascii=False) for line in Plan(places, "digest").as_json("a"))
    assert read_plans(written.encode("utf-8-sig")) == {"a": Plan(places, "digest")}
    is_changed = (drawn(places, style) != NOISE).any(axis=2)
    for x0, y0, x1, y1 in (place.box for place in places if place.hide):
        is_changed[y0:y1, x0:x1] = False
    assert not is_changed.any()


@pytest.mark.parametrize("style", [Cover.blur, Cover.pixelate])
def test_only_the_means_of_four_by_four_cells_go_into_a_cover(style):
    cover = [Place((0, 0, 80, 80), hide=True)]
    flipped = NOISE.copy()
    flipped[:80, :80] = NOISE[:80, :80].reshape(4, 20, 4, 20, 3)[:, ::-1, :, ::-1].reshape(80, 80, 3)
    assert np.array_equal(drawn(cover, style), drawn(cover, style, flipped))


def test_a_kept_face_is_covered_only_by_a_hidden_face_in_front_of_it():
    kept = head_place(Square(40, 45, 60), SIZE, hide=False)
    beside = head_place(Square(66, 45, 60), SIZE, hide=True)
    on_both_faces, on_the_kept_face, on_the_hidden_face = (42, 52), (42, 38), (42, 75)
    in_front = (drawn([kept, beside]) == 128).all(axis=2)
    behind = (drawn([kept, behind_faces(beside, [kept])]) == 128).all(axis=2)
    assert [in_front[each] for each in (on_the_kept_face, on_both_faces, on_the_hidden_face)] == [False, True, True]
    assert [behind[each] for each in (on_the_kept_face, on_both_faces, on_the_hidden_face)] == [False, False, True]
    assert behind_faces(head_place(Square(42, 47, 50), SIZE, hide=True), [kept]) is None
