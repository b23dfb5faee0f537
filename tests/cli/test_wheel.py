import json
import os
import subprocess
import sys

from tests.support import ROOT


def test_the_wheel_runs_the_demo_outside_the_checkout(tmp_path):
    pip = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]
    subprocess.run([*pip, "install", "--no-deps", "--target", tmp_path / "site", ROOT], check=True)
    assert (tmp_path / "site/enface/web/page/index.html").exists()
    environment = {**os.environ, "PYTHONPATH": str(tmp_path / "site")}

    def run(*arguments):
        return subprocess.check_output([sys.executable, *arguments], cwd=tmp_path, env=environment, text=True)

    assert run("-c", "import enface; print(enface.__file__)").startswith(str(tmp_path))
    names = [json.loads(line)["name"] for line in run("-m", "enface", "demo", "--json").splitlines()]
    assert names == ["Head A", "Head B", "Grace Hopper", None]
    assert (tmp_path / "enface-demo.png").exists()
