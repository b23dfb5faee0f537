"""Live sources on loopback, and a command that is read line by line."""

import json
import queue
import shutil
import socket
import subprocess
import sys
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import av

from tests.support import need

RATE = 10
PASSWORD = "s3cret-word"
PATIENCE_SECONDS = 120


def send(target, kind, frames, options=None):
    """Encode frames as they would come from a camera."""
    with av.open(target, "w", format=kind, options=options) as container:
        stream = container.add_stream("h264", RATE, options={"preset": "ultrafast", "tune": "zerolatency", "g": "5"})
        for number, pixels in enumerate(frames):
            if number == 0:
                stream.codec_context.height, stream.codec_context.width = pixels.shape[:2]
            container.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, "rgb24")))
            time.sleep(1 / RATE)


class RtspCamera:
    """MediaMTX, with a thread that sends it the current `picture`."""

    def __init__(self, folder, picture):
        need(shutil.which("mediamtx"), "mediamtx")
        self.picture = picture
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self._port = probe.getsockname()[1]
        self.address = f"rtsp://door:{PASSWORD}@127.0.0.1:{self._port}/hall"
        user = {"user": "door", "pass": PASSWORD, "permissions": [{"action": "publish"}, {"action": "read"}]}
        settings = {
            "rtspAddress": f"127.0.0.1:{self._port}",
            "rtspTransports": ["tcp"],
            **dict.fromkeys(("rtmp", "hls", "webrtc", "srt"), False),
            "authInternalUsers": [user],
            "paths": {"hall": {}},
        }
        self._settings = folder / "mediamtx.yml"
        self._settings.write_text(json.dumps(settings))

    @contextmanager
    def running(self):
        is_over = threading.Event()

        def pictures():
            while not is_over.is_set():
                yield self.picture

        def publish():
            with suppress(av.FFmpegError):
                send(self.address, "rtsp", pictures(), {"rtsp_transport": "tcp"})

        with subprocess.Popen(["mediamtx", self._settings], stdout=subprocess.PIPE, text=True) as server:
            try:
                assert any("[RTSP]" in line for line in server.stdout)
                threading.Thread(target=publish, daemon=True).start()
                assert any("is publishing" in line for line in server.stdout)
                yield
            finally:
                server.kill()
                is_over.set()


@contextmanager
def http_server(answer):
    """Yield the address of a server on which `answer(handler)` writes each response's body."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            with suppress(ConnectionError):
                answer(self)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


class Running:
    """The command, with --json."""

    def __init__(self, *arguments):
        command = [sys.executable, "-m", "enface", *map(str, arguments), "--json"]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        self._lines = queue.Queue()
        self._reader = threading.Thread(target=lambda: [self._lines.put(line) for line in self.process.stdout])
        self._reader.start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()

    def has_spoken(self):
        return not self._lines.empty()

    def line(self):
        return json.loads(self._lines.get(timeout=PATIENCE_SECONDS))

    def ended_by(self, signal):
        """Return the exit status, the lines that weren't read yet, and standard error."""
        self.process.send_signal(signal)
        status = self.process.wait(PATIENCE_SECONDS)
        self._reader.join()
        return status, [json.loads(line) for line in self._lines.queue], self.process.stderr.read().decode()
