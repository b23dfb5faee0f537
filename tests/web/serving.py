import socket
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import contextmanager
from dataclasses import replace
from datetime import date, timedelta
from pathlib import Path
from types import SimpleNamespace

import httpx
import uvicorn

from enface.web.access import Tokens
from enface.web.server import create_app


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


@contextmanager
def serving_here(gallery, token=None, identify_token=None, index=None):
    """The same in a thread, which saves loading the models again."""
    app = create_app(gallery, Tokens(token, identify_token), index)
    server = uvicorn.Server(uvicorn.Config(app, log_config=None, timeout_graceful_shutdown=5))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        (thread := threading.Thread(target=server.run, args=[[listener]], daemon=True)).start()
        try:
            with httpx.Client(base_url=url, timeout=120, trust_env=False) as client:
                yield SimpleNamespace(url=url, client=client, app=app)
        finally:
            server.should_exit = True
            thread.join()


def expire(gallery, name):
    """Make it as if a person's last day had been yesterday."""
    record = gallery.record(name)
    assert gallery.store.save(replace(record, person=replace(record.person, expires=date.today() - timedelta(1))), {})
