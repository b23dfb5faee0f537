"""A real Dask cluster of two worker processes on loopback."""

import os
import signal
import socket

import onnxruntime
import pytest
from distributed import Client, LocalCluster

from enface import Engine, Gallery
from enface.batches import batch
from enface.support import parallel
from enface.workflows.batches import identify_files
from tests.support import KNOWN, enface, rendered, saved


@pytest.fixture(scope="module")
def cluster():
    with LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as running:
        yield running


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    folder = tmp_path_factory.mktemp("photos")
    for name in KNOWN:
        for yaw in range(-25, 30, 20):
            saved(folder / name / f"{yaw}.jpg", rendered(name, yaw))
    (folder / "Head B" / "broken.jpg").write_text("not a photo")
    return folder


def test_the_output_is_the_same_and_in_the_same_order(cluster, photos, rendered_gallery):
    known = ["-g", rendered_gallery]
    for command in (["pose", photos, "--points"], ["identify", photos, *known], ["group", photos, *known]):
        alone, spread = enface(*command, "--json"), enface(*command, "--json", "--scheduler", cluster.scheduler_address)
        assert (spread.status, spread.lines) == (1, alone.lines)


def test_enrolling_a_folder_gives_the_same_gallery(cluster, photos, tmp_path):
    alone = enface("enroll", "--folder", photos, "-g", tmp_path / "a.db", "--json")
    spread = enface(
        "enroll", "--folder", photos, "-g", tmp_path / "b.db", "--json", "--scheduler", cluster.scheduler_address
    )
    assert spread.lines == alone.lines
    with Gallery(tmp_path / "a.db") as first, Gallery(tmp_path / "b.db") as second:
        assert first.record("Head B").photos == second.record("Head B").photos


def test_workers_get_the_engines_settings(cluster, tmp_path):
    def settings_there(engine, _):
        return engine.settings, os.getpid()

    engine = Engine(jobs=3, descriptor=tmp_path / "own.onnx", scheduler=cluster.scheduler_address)
    [(settings, process)] = batch(engine, settings_there, [None], "Asking")
    assert (settings, process != os.getpid()) == (engine.settings, True)


def test_a_device_that_workers_lack_is_an_error_and_not_the_cpu(cluster, photos, monkeypatch):
    if "CUDAExecutionProvider" in onnxruntime.get_available_providers():
        pytest.skip("needs workers with no GPU")
    monkeypatch.setattr("enface.engine.check_device", lambda _: None)  # as on a client that has one
    run = enface("pose", photos, "--json", "--device", "cuda", "--scheduler", cluster.scheduler_address)
    assert (run.status, [line["error"] for line in run.lines]) == (2, ["missing_device"])


def test_killing_a_worker_midway_loses_and_doubles_nothing(cluster, photos, rendered_gallery):
    paths, seen = sorted(photos.glob("*/*5.jpg")) * 2, []
    engine = Engine(scheduler=cluster.scheduler_address)
    with Client(cluster) as client, Gallery(rendered_gallery, engine=engine) as gallery:
        victim = next(iter(client.run(os.getpid).values()))
        for result in identify_files(gallery.identifier(), paths):
            seen.append((result.path, result.found[0].name))
            if len(seen) == 5:
                os.kill(victim, signal.SIGKILL)
    assert seen == [(path, path.parent.name) for path in paths]


def test_a_scheduler_that_is_not_there_is_one_clear_line(photos, monkeypatch):
    monkeypatch.setattr(parallel, "CONNECT_SECONDS", 0.3)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        run = enface("pose", photos, "--json", "--scheduler", f"tcp://127.0.0.1:{closed.getsockname()[1]}")
    assert (run.status, run.lines[0]["error"]) == (2, "connection_lost")
