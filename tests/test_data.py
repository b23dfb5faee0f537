"""`make data`, against a local server whose files are packed as the makers pack theirs."""

import functools
import io
import json
import shutil
import threading
import zipfile
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from PIL import Image

from benchmarks import data as fetching
from enface.evaluation import datasets
from tests.support import encoded, rendered, saved

PHOTO = encoded(Image.new("RGB", (1350, 1350)))


def zipped(*names):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name in names:
            archive.writestr(name, PHOTO)
    return file.getvalue()


@pytest.fixture
def makers(tmp_path, monkeypatch):
    (site := tmp_path / "site").mkdir()
    server = ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(SimpleHTTPRequestHandler, directory=site))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    address, header = f"http://127.0.0.1:{server.server_port}", "file,age,gender,race,service_test\n"
    listing = [{"name": name, "download_url": f"{address}/view"} for name in ("neutral_front.zip", "ratings.csv")]
    files = {
        "london": json.dumps({"files": listing}).encode(),
        "view": zipped("neutral_front/001_03.jpg", "neutral_front/108_03.jpg", "__MACOSX/._001_03.jpg"),
        "orl": zipped("s1/1.pgm", "s1/2.pgm", "README"),
        "fairface": zipped("train/1.jpg", "train/2.jpg", "train/9000.jpg", "train/9001.jpg", "val/1.jpg"),
        "fairface-val": f"{header}val/1.jpg,20-29,Male,Black,True\n".encode(),
    }
    ages = {1: "30-39", 2: "10-19", 9000: "0-2", 9001: "30-39"}
    files["fairface-train"] = (
        header + "".join(f"train/{n}.jpg,{age},Male,White,True\n" for n, age in ages.items())
    ).encode()
    for name, content in files.items():
        (site / name).write_bytes(content)
    saved(tmp_path / "packed/Person01/person01146+0+0.jpg", rendered("Head A"))
    shutil.move(shutil.make_archive(tmp_path / "pointing", "gztar", tmp_path / "packed"), site / "pointing04")
    monkeypatch.setattr(
        fetching, "ADDRESSES", {name: f"{address}/{name.replace(' ', '-')}" for name in fetching.ADDRESSES}
    )
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    yield site
    server.shutdown()
    server.server_close()


def test_the_sets_arrive_in_the_layout_that_the_protocols_read(makers, tmp_path):
    data = tmp_path / "data"
    assert fetching.fetch_sets(data) == []
    london = datasets.london(data)
    assert [(each.training, Image.open(each.path).size) for each in london] == [(True, (810, 810)), (False, (810, 810))]
    assert [each.is_mugshot for each in datasets.pointing(data)] == [True]
    assert len(datasets.orl(data)) == 2
    assert [(each.path.exists(), each.training) for each in datasets.fairface(data)] == [(True, True), (True, False)]
    assert [each.path.name for each in datasets.fairface(data, "children")] == ["2.jpg", "9000.jpg"]


def test_a_set_that_fails_leaves_nothing_and_is_fetched_next_time(makers, tmp_path):
    whole = (makers / "orl").read_bytes()
    (makers / "orl").write_text("<html>Quota exceeded</html>")
    data = tmp_path / "data"
    assert fetching.fetch_sets(data) == ["orl"]
    assert sorted(each.name for each in data.iterdir()) == ["children", "fairface", "london", "pointing04"]
    (makers / "orl").write_bytes(whole)
    (makers / "london").unlink()
    assert fetching.fetch_sets(data) == []
