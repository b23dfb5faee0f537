"""`evaluate` on a user's own folders and pairs."""

import csv
import json
import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from enface import Engine, verify
from enface.errors import BadArgumentError
from enface.evaluation.pair_lists import Pair, read_pairs
from enface.evaluation.pairs import are_right, fold_thresholds, folds_of, roc
from enface.evaluation.run import run_evaluation
from tests.support import KNOWN, SEEDS, enface, rendered, saved

BLANK = np.zeros((64, 64, 3), np.uint8)


def figures(run, method="fusion"):
    return {line["measure"]: line["value"] for line in run.lines if line.get("method") in (method, "finder")}


def scores(path, method="fusion"):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return [row for row in csv.DictReader(file) if row["method"] == method]


def test_the_users_folders_give_a_report_that_stands_alone(tmp_path):
    for place, name in enumerate(SEEDS):
        for yaw in (0, 15, 30, 40):
            saved(tmp_path / "in" / f"<i>{place}" / f"{yaw}.jpg", rendered(name, yaw))
    saved(tmp_path / "in/<i>0/8.jpg", rendered("Head B"))  # misfiled
    saved(tmp_path / "in/<i>1/9.jpg", BLANK)
    found = figures(enface("evaluate", "folders", tmp_path / "in", "-o", tmp_path, "--method", "fusion", "--json"))
    assert found["rank-1, all"] == pytest.approx(100 * 6 / 8)  # the blank is a miss
    assert (found["named wrongly, all"], found["strangers named, all"]) == (pytest.approx(100 / 8), 0)
    assert len(json.loads((tmp_path / "folders.json").read_text())["charts"]) == 3
    page = (tmp_path / "folders.html").read_text()
    assert ("&lt;i&gt;1" in page, "<i>" in page) == (True, False)
    assert set(re.findall(r'(?:src|href)="(\w+)', page)) == {"data"}


def test_probes_in_their_own_folder_are_scored_one_by_one(tmp_path):
    for name, head in {"=1+1": "Head A", "Zoë": "Head B"}.items():
        saved(tmp_path / "gallery" / name / "1.jpg", rendered(head))
    for name, head in {"=1+1": "Head A", "zoe\u0308": "Head B", "visitor": "stranger"}.items():
        saved(tmp_path / "probes" / name / "1.jpg", rendered(head, 30))
    (tmp_path / "probes/=1+1/2.jpg").write_bytes(b"not a photo")
    saved(tmp_path / "probes/loose.jpg", BLANK)
    options = ["--probes", tmp_path / "probes", "-o", tmp_path, "--method", "fusion", "--as-printed", "--json"]
    run = enface("evaluate", "folders", tmp_path / "gallery", *options)
    assert (run.status, run.lines[0]["error"], "Passed over 1 file" in run.err) == (1, "unreadable_image", True)
    found = figures(run)
    assert (found["named rightly, all"], found["strangers named, all"]) == (pytest.approx(200 / 3, abs=1e-3), 0)
    assert found["faces found, probes"] == 75
    assert figures(run, "waveletface as printed")["rank-1, all"] == found["rank-1, all"]

    rows = scores(tmp_path / "folders-scores.csv")
    assert [(row["person"], row["face_found"], row["rank"], row["name"]) for row in rows] == [
        ("'=1+1", "1", "1", "'=1+1"),
        ("'=1+1", "0", "", ""),
        ("Zoë", "1", "1", "Zoë"),
        ("visitor", "1", "", ""),
    ]
    assert float(rows[0]["own_score"]) > float(rows[0]["threshold"]) > float(rows[0]["best_other_score"])
    assert (rows[0]["best_other"], float(rows[0]["yaw"])) == ("Zoë", pytest.approx(30, abs=5))


def test_an_lfw_list_is_scored_as_verify_would_and_no_face_is_an_error(tmp_path):
    names = [name.replace(" ", "_") for name in KNOWN]
    for name, head in zip(names, KNOWN, strict=True):
        for number, pixels in enumerate([rendered(head), rendered(head, 30), BLANK], 1):
            saved(tmp_path / "lfw" / name / f"{name}_{number:04}.jpg", pixels)
    same = [f"{name}\t1\t2" for name in names] + ["Head_A\t1\t3"]
    different = [f"{name}\t1\t{names[place - 1]}\t2" for place, name in enumerate(names)] + ["Head_A\t1\tHead_B\t3"]
    (listed := tmp_path / "pairs.txt").write_text("\n".join(["1\t4", *same, *different]))
    methods = ["--method", "fusion", "--method", "waveletface"]
    found = figures(enface("evaluate", "pairs", listed, "-o", tmp_path, *methods, "--json"))
    assert found["accuracy, 4 folds"] == found["accuracy at the default threshold"] == 75
    assert found["area under the ROC"] == found["pairs with both faces found"] == 75
    assert found["standard error over the folds"] == 25  # three folds are all right, and one is all wrong
    assert found["false matches at the default threshold"] == 0
    assert [chart["title"] for chart in json.loads((tmp_path / "pairs.json").read_text())["charts"]] == ["ROC"]
    for method, tolerance in (("fusion", 1e-5), ("waveletface", 0.01)):
        first, *_, blank = scores(tmp_path / "pairs-scores.csv", method)
        assert float(first["score"]) == pytest.approx(
            verify(first["first"], first["second"], method=method).score, abs=tolerance
        )
        assert (blank["same"], blank["score"], blank["right"]) == ("0", "", "0")


@pytest.fixture
def listed(tmp_path):
    """Return a function that reads a list, among empty files with its photos' names."""
    for name in ("a.jpg", "Zoë 2/b, c.PNG", "Zoë 2/d.jpg"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()

    def read(text, encoding="utf-8"):
        (tmp_path / "pairs.csv").write_bytes(text.encode(encoding))
        return read_pairs(tmp_path / "pairs.csv")

    return read


@pytest.mark.parametrize(
    "text",
    [
        'a.jpg,"Zoë 2/b, c.PNG",1\nZoë 2/d.jpg,a.jpg,0',
        "\ufeffBild 1;Bild 2;gleich\r\na.jpg;Zoë 2\\b, c.PNG;WAHR\r\nZoë 2\\d.jpg;a.jpg;FALSCH\r\n;;\r\n",
        'My pairs,,\n\nfirst,second,same\n"a.jpg", "Zoë 2/b, c.PNG", "TRUE"\n"Zoë 2/d.jpg", "a.jpg", "FALSE"\n',
        "sep=;\n1E+00;a.jpg;Zoë 2/b, c.PNG\n0,0;Zoe\u0308 2/d.jpg;a.jpg\n",
        "\tfirst\tsecond\tlabel\tweight\n7\ta.jpg\tZoë 2/b, c.PNG\tsame\t1\n8\tZoë 2/d.jpg\ta.jpg\tdifferent\t1\n",
        'C:\\study\\a.jpg,"C:\\study\\Zoë 2\\b, c.PNG",yes\r\\\\nas\\study\\Zoë 2\\d.jpg,.\\a.jpg,no\r',
        'first,second,glasses,same\na.jpg,"Zoë 2/b, c.PNG",0,1\nZoë 2/d.jpg,a.jpg,1,0',
        'first,second,Is same?,glasses\n(path),(path),(0/1),(0/1)\na.jpg,"Zoë 2/b, c.PNG",1,0\nZoë 2/d.jpg,a.jpg,0,1',
        '1 a.jpg "Zoë 2/b, c.PNG"\n# left out: a.jpg\n-1 "Zoë 2/d.jpg" a.jpg\n',
    ],
)
def test_a_list_reads_the_same_however_it_was_saved(listed, tmp_path, text):
    a, b, d = (tmp_path / name for name in ("a.jpg", "Zoë 2/b, c.PNG", "Zoë 2/d.jpg"))
    assert listed(text) == [Pair(a, b, True), Pair(d, a, False)]


@pytest.mark.parametrize(
    ("text", "encoding", "words"),
    [
        ("a.jpg,a.jpg,ture\na.jpg,a.jpg,0\n", "utf-8", "line 1 has the label 'ture'"),
        ("a.jpg,a.jpg,1\n\na.jpg,a.jpg\n", "utf-8", "line 3 has the label ''"),
        ("a.jpg,a.jpg,1\na.jpg,,0\n", "utf-8", "line 2 must name two photos"),
        ("a.jpg,gone.jpg,1\n", "utf-8", "line 1 names gone.jpg"),
        ("a.jpg,a.jpg,1,0\na.jpg,a.jpg,0,1\n", "utf-8", "columns 3 and 4"),
        ("a,b,same,glasses\na.jpg,a.jpg,1,0\na.jpg,a.jpg,,1\na.jpg,a.jpg,0,1\n", "utf-8", "line 3 has the label ''"),
        ("a.jpg,a.jpg,1,0\na.jpg,a.jpg,,1\na.jpg,a.jpg,0,1\n", "utf-8", "columns 3 and 4"),
        ("Ada\t1\tx\n", "utf-8", "line 1 is neither"),
        ("Ada 1 2\n", "utf-8", "Ada_0001.jpg"),
        ("Zoë 2/d.jpg,a.jpg,0\n", "cp1252", "CSV UTF-8"),
    ],
)
def test_a_bad_list_names_its_fault(listed, text, encoding, words):
    with pytest.raises(BadArgumentError, match=words):
        listed(text, encoding)


def test_the_folds_are_lfws_own_and_balanced_in_a_sorted_list():
    assert folds_of(np.tile(np.repeat([True, False], 300), 10)).tolist() == np.repeat(range(10), 600).tolist()
    assert folds_of(np.repeat([True, False], 20)).tolist() == np.tile(np.repeat(range(10), 2), 2).tolist()


@given(st.integers(0, 10**6))
def test_thresholds_and_the_roc_agree_with_counting(seed):
    random = np.random.default_rng(seed)
    same = random.permutation(np.arange(40) < 15)
    values, folds = (random.normal(size=40) + same).round(1), folds_of(same)
    thresholds = fold_thresholds(values, same, folds)
    for fold in range(10):
        others = values[folds != fold], same[folds != fold]
        best = max(are_right(*others, threshold).sum() for threshold in [*values, np.inf])
        assert are_right(*others, thresholds[folds == fold][0]).sum() == best
    false, true = roc(values, same)
    wins = np.sign(values[same, None] - values[~same]) / 2 + 0.5
    assert np.diff(false) @ (true[1:] + true[:-1]) / 2 == pytest.approx(wins.mean())


@pytest.mark.parametrize(
    ("name", "options", "words"),
    [
        ("lfw", {}, "must be one of"),
        ("pairs", {}, "list of pairs"),
        ("pairs", {"data": "."}, "can't read the list"),
        ("pairs", {"data": 3}, "must be a path"),
        ("london", {"data": ".", "probes": "."}, "probes is for folders"),
        ("scenes", {"data": ".", "as_printed": True}, "as printed is for"),
    ],
)
def test_options_that_make_no_sense_are_refused(name, options, words):
    with pytest.raises(BadArgumentError, match=words):
        run_evaluation(Engine(jobs=1), name, **options)


def test_the_scores_replace_an_earlier_report_but_not_a_users_file(tmp_path):
    for name in KNOWN[:2]:
        for yaw in (0, 15):
            saved(tmp_path / "in" / name / f"{yaw}.jpg", rendered(name, yaw))
    command = ["evaluate", "folders", tmp_path / "in", "-o", tmp_path, "--method", "waveletface"]
    assert enface(*command).status == enface(*command).status == 0
    (tmp_path / "folders-scores.csv").write_text("name,marks\n")
    assert enface(*command).status == 2
    assert (tmp_path / "folders-scores.csv").read_text() == "name,marks\n"
