import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import httpx


@contextmanager
def serving(gallery, *options):
    """`enface serve` in a process of its own, on a free port of loopback."""
    command = [sys.executable, "-m", "enface", "serve", "--port", "0", "-g", gallery, *options]
    with tempfile.NamedTemporaryFile() as output, subprocess.Popen(command, stdout=output, stderr=output) as process:
        try:
            log = Path(output.name)
            while "http://" not in log.read_text():
                assert process.poll() is None, log.read_text()
                time.sleep(0.05)
            url = "http://" + log.read_text().split("http://")[1].split("/")[0]
            with httpx.Client(base_url=url, timeout=120, trust_env=False) as client:
                yield SimpleNamespace(url=url, client=client, log=log, pid=process.pid, gallery=gallery)
        finally:
            process.kill()
