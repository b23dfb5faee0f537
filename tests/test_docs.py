"""The manual's examples are run, in order, on rendered photos under the names that the pages use."""

import re
import shlex

import pytest
from typer.main import get_command

from enface import Pose
from enface.cli.main import app
from tests.faces.test_marked import pts, true_points
from tests.support import ROOT, enface, rendered, saved, write_video

PAGES = [*sorted(ROOT.glob("*.md")), *sorted((ROOT / "docs").glob("*.md"))]
# These need a server, a camera, a GPU or the benchmark data. Other tests run them, and here they are only parsed.
NOT_HERE = re.compile(
    r"serve|camera:|rtsp://|postgresql://|--scheduler|--device|calibrate|--descriptor|evaluate (?!folders|pairs)"
)


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)


def anchors(page):
    """Return the headings' anchors, as GitHub makes them."""
    prose = re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in re.findall(r"(?m)^#+ (.+)", prose)}


def commands(page):
    lines = (line for block in blocks(page, "sh") for line in block.splitlines() if line.startswith("enface "))
    return [shlex.split(line.partition(" | ")[0], comments=True)[1:] for line in lines]


@pytest.mark.parametrize(
    "page", [page for page in PAGES if commands(page) or blocks(page, "python")], ids=lambda page: page.name
)
def test_the_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("ENFACE_DATA", str(tmp_path / "own"))
    for name, yaw in {"front": 0, "left": 35, "right": -35, "visitor": 15, "group": -10, "a": 5, "b": -20}.items():
        saved(tmp_path / f"{name}.jpg", rendered("Head A", yaw))
    for person in ("Head B", "Head C"):
        for yaw in (0, 25):
            saved(tmp_path / "people" / person / f"{yaw}.jpg", rendered(person, yaw))
        saved(tmp_path / "probes" / person / "1.jpg", rendered(person, -20))
    (tmp_path / "points").mkdir()
    (tmp_path / "points/left.pts").write_text(pts(true_points("Head A", Pose(35))))
    (tmp_path / "pairs.csv").write_text(
        "".join(f"people/Head {a}/0.jpg,people/Head {b}/25.jpg,{a == b}\n" for a in "BC" for b in "BC")
    )
    write_video(tmp_path / "clip.mp4", [rendered("Head A", yaw) for yaw in range(0, 30, 5)])
    for arguments in commands(page):
        if NOT_HERE.search(" ".join(arguments)):
            get_command(app).commands[arguments[0]].make_context(
                arguments[0], arguments[1:]
            )  # raises if it won't parse
        else:
            assert (run := enface(*arguments)).status == 0, (arguments, run.err)
    names = {}
    for block in blocks(page, "python"):
        exec(block, names)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_links_and_the_source_files_that_are_named_exist(page):
    text = page.read_text()
    assert not [link for link in re.findall(r"\]\(([^):#]+)[)#]", text) if not (page.parent / link).exists()]
    named = re.findall(r"`(\w+/[\w/]+\.py)`", text)
    assert not [path for path in named if not (ROOT / path).exists() and not (ROOT / "src/enface" / path).exists()]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_each_anchor_is_a_heading_of_its_page(page):
    links = re.findall(r"\]\(([^):#]*)#([^)]*)\)", page.read_text())
    assert not [(path, anchor) for path, anchor in links if anchor not in anchors(page.parent / (path or page.name))]
