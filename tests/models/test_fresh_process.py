"""What a new process does to its surroundings, and what it needs of them."""

import json
import os
import platform
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import enface
from enface.models.fetch import obtain
from enface.models.manifest import MANIFEST
from tests.support import need, rendered, saved

SOCKET_CALL = {"x86_64": 41, "aarch64": 198}.get(platform.machine()) if sys.platform == "linux" else None
# A seccomp filter that ends the process when any of its code, native or not, makes a socket for a network.
NO_NETWORK = f"""
import ctypes, struct
LOAD, IF_EQUAL, RETURN, TRAP, ALLOW, AF_UNIX = 0x20, 0x15, 0x06, 0x30000, 0x7FFF0000, 1
rules = [(LOAD, 0, 0, 0), (IF_EQUAL, 0, 3, {SOCKET_CALL}), (LOAD, 0, 0, 16), (IF_EQUAL, 1, 0, AF_UNIX)]
rules += [(RETURN, 0, 0, TRAP), (RETURN, 0, 0, ALLOW)]
code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *rule) for rule in rules))
NO_NEW_PRIVILEGES, SET_SECCOMP, FILTER, word, prctl = 38, 22, 2, ctypes.c_ulong, ctypes.CDLL(None).prctl
assert prctl(NO_NEW_PRIVILEGES, word(1), word(0), word(0), word(0)) == 0
assert prctl(SET_SECCOMP, word(FILTER), struct.pack("HP", len(rules), ctypes.addressof(code))) == 0
"""
EMBED = "import enface, json; print(json.dumps(enface.embed('a.jpg')[0].vector.tolist()))"
CHATTER = """
import enface, os, threading
(worker := threading.Thread(target=lambda: enface.embed("a.jpg"))).start()
lines = 0
while worker.is_alive():
    os.write(2, b"%d\\n" % lines)
    lines += 1
    worker.join(0.001)
print(lines)
"""
LOOP = """
from enface.support.jit import compiled

@compiled
def scaled(value):
    return 1234.5678 * value

print(scaled(2.0), sum(scaled.dispatcher.stats.cache_hits.values()))
"""


@pytest.fixture
def python(tmp_path):
    """Runs Python in a folder with the models and a photo, with a home of its own and none of our environment."""
    for model in MANIFEST:
        shutil.copy(obtain(model), tmp_path)
    saved(tmp_path / "a.jpg", rendered("Head A", 20))

    def run(*arguments, **environment):
        own = {"PYTHONPATH": Path(enface.__file__).parents[1], "ENFACE_MODELS": tmp_path, "HOME": tmp_path / "home"}
        settings = {name: str(value) for name, value in (own | environment).items()}
        return subprocess.run([sys.executable, *arguments], cwd=tmp_path, env=settings, capture_output=True, text=True)

    return run


def test_nothing_is_sent_and_nothing_is_written_outside_our_folders(python, tmp_path):
    need(SOCKET_CALL, "Linux")
    assert python("-c", f"{NO_NETWORK}import socket; socket.socket()").returncode == -signal.SIGSYS
    for folder in ("home", "temporary"):
        (tmp_path / folder).mkdir()
    before = set(tmp_path.rglob("*"))
    use = (
        "import enface; people = enface.Gallery(); people.enroll('A', 'a.jpg'); print(people.identify('a.jpg')[0].name)"
    )
    run = python("-c", NO_NETWORK + use, TMPDIR=tmp_path / "temporary")
    assert (run.returncode, run.stdout, run.stderr) == (0, "A\n", "")
    ours = [tmp_path / "home/.cache/enface", tmp_path / "home/.local/share/enface"]
    new = set(tmp_path.rglob("*")) - before
    assert not [path for path in new if not any(path.is_relative_to(own) or own.is_relative_to(path) for own in ours)]


def test_a_read_only_install_with_no_home_works(python, tmp_path):
    package = tmp_path / "installed" / "enface"
    shutil.copytree(Path(enface.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__"))
    # Permissions don't stop root, but a file where a folder is wanted does.
    for folder in [package, *(path for path in package.rglob("*") if path.is_dir())]:
        (folder / "__pycache__").touch()
    (tmp_path / "__pycache__").touch()
    (tmp_path / "loop.py").write_text(EMBED + LOOP)
    run = python("loop.py", PYTHONPATH=package.parent, HOME=os.devnull)
    assert (run.returncode, run.stderr) == (0, "")
    vector, looped = run.stdout.splitlines()
    assert json.loads(vector) == pytest.approx(enface.embed(tmp_path / "a.jpg")[0].vector, abs=1e-5)
    assert looped == "2469.1356 0"


def test_what_other_threads_write_to_standard_error_arrives_while_the_models_load(python):
    run = python("-c", CHATTER)
    assert run.stderr.splitlines() == [str(number) for number in range(int(run.stdout))]


@pytest.mark.parametrize("command", [["identify"], ["enroll", "Head A"]])
def test_naming_or_enrolling_a_face_waits_for_none_of_the_slow_imports(python, gallery_file, command):
    python("-c", EMBED)  # it converts the models
    run = python("-X", "importtime", "-m", "enface", *command, "a.jpg", "-g", gallery_file)
    imported = {line.rpartition("|")[2].strip() for line in run.stderr.splitlines()}
    assert "Head A" in run.stdout
    assert "cv2" in imported
    assert not imported & {"numba", "scipy", "onnx", "av", "matplotlib", "trimesh"}
