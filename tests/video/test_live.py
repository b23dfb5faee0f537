import itertools
import json
import signal
import subprocess
import sys
import threading
import time
from types import SimpleNamespace
from urllib.parse import quote

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import enface as library
from enface.errors import BadArgumentError, ConnectionLostError
from enface.video import connections, live
from enface.video.addresses import public_name
from enface.video.connections import Picture
from enface.video.events import Presence
from tests.support import encoded, enface, enface_process, rendered, saved, write_video
from tests.video.streams import PASSWORD, RATE, RtspCamera, Running, http_server, send

EMPTY = np.full((360, 360, 3), 128, np.uint8)


def test_a_door_camera_outlives_a_restart_follows_the_gallery_and_ends_cleanly(gallery_file, tmp_path):
    def happened():
        line = command.line()
        assert PASSWORD not in json.dumps(line)
        times.append(line["time"])
        return line["event"], line["who"]

    times = []
    camera = RtspCamera(tmp_path, rendered("Head A"))
    with camera.running():
        with pytest.raises(ConnectionLostError, match="401") as refusal:
            next(library.frames(camera.address.replace("door:", "nobody:")))
        assert PASSWORD not in repr([refusal.value, refusal.value.__context__])
        command = Running("identify", camera.address, "-g", gallery_file, "--summary")
        assert happened() == ("arrived", "Head A")
    with command:
        assert happened() == ("left", "Head A")
        enface("rename", "Head B", "Bea", "-g", gallery_file)
        camera.picture = rendered("Head B")
        with camera.running():
            assert happened() == ("arrived", "Bea")
            status, last, err = command.ended_by(signal.SIGTERM)
    assert status == 0
    assert [(line["event"], line["who"]) for line in last] == [("left", "Bea")]
    assert times[2] > times[1] + 3
    assert err.count("trying again") == 1
    assert PASSWORD not in err


def test_a_pipe_gives_lines_before_it_ends_and_ctrl_c_ends_it_cleanly(rendered_gallery):
    with Running("identify", "-", "-g", rendered_gallery) as command:
        frames = itertools.takewhile(lambda _: not command.has_spoken(), itertools.repeat(rendered("Head C"), 1200))
        send(SimpleNamespace(write=command.process.stdin.raw.write), "mpegts", frames)
        first = command.line()
        status, _, err = command.ended_by(signal.SIGINT)
    assert (first["name"], first["path"]) == ("Head C", "-")
    assert (status, err) == (0, "")


def test_a_file_on_standard_input_loses_no_frame(rendered_gallery, tmp_path):
    clip = write_video(tmp_path / "clip.mp4", [rendered("Head A", yaw) for yaw in range(0, 60, 2)])
    with clip.open("rb") as file:
        command = [sys.executable, "-m", "enface", "identify", "-", "-g", rendered_gallery, "--json"]
        lines = subprocess.run(command, stdin=file, capture_output=True, check=True).stdout.splitlines()
    assert [json.loads(line)["frame"] for line in lines] == list(range(30))


def test_a_file_without_times_on_standard_input_gets_them_from_its_frame_rate(tmp_path):
    send(str(tmp_path / "raw.h264"), "h264", [rendered("Head A")] * 4)
    with (tmp_path / "raw.h264").open("rb") as file:
        command = [sys.executable, "-m", "enface", "pose", "-", "--json"]
        lines = subprocess.run(command, stdin=file, capture_output=True, check=True).stdout.splitlines()
    assert [json.loads(line)["time"] for line in lines] == pytest.approx([number / RATE for number in range(4)])


def test_a_closed_standard_input_is_a_plain_error():
    run = subprocess.run(["sh", "-c", '"$0" -m enface pose - --json <&-', sys.executable], capture_output=True)
    assert json.loads(run.stdout)["error"] == "unreadable_image"


def test_a_recording_at_an_address_is_played_once(tmp_path):
    def answer(handler):
        handler.send_header("Content-Length", len(recording))
        handler.end_headers()
        handler.wfile.write(recording)

    send(str(tmp_path / "clip.ts"), "mpegts", [rendered("Head A")] * 5)
    recording = (tmp_path / "clip.ts").read_bytes()
    with http_server(answer) as address:
        frames = list(itertools.islice(library.frames(address), 10))
    assert frames[-1].number == 4


def test_a_stream_that_goes_silent_gives_no_stale_frame_at_the_time_out(tmp_path, monkeypatch):
    def answer(handler):
        handler.end_headers()
        handler.wfile.write((tmp_path / "clip.ts").read_bytes())
        is_over.wait()

    monkeypatch.setattr(connections, "SILENT_SECONDS", 1.0)
    is_over = threading.Event()
    send(str(tmp_path / "clip.ts"), "mpegts", [rendered("Head A")] * 10)
    pictures = []
    with http_server(answer) as address, pytest.raises(ConnectionLostError, match="doesn't answer"):
        pictures += connections.pictures_from(address)
    is_over.set()
    assert 0 < len(pictures) < 10  # the last is known to be whole only when the next begins


def test_motion_jpeg_over_http_gives_frames_on_the_wall_clock():
    def answer(handler):
        handler.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
        handler.end_headers()
        jpeg = encoded(rendered("Head A"))
        for _ in range(300):
            handler.wfile.write(b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n" % len(jpeg))
            handler.wfile.write(jpeg + b"\r\n")
            time.sleep(0.05)

    with http_server(answer) as address:
        frames = list(itertools.islice(library.frames(address), 12))
    assert np.abs(frames[-1].pixels.astype(int) - rendered("Head A")).mean() < 4
    assert np.diff([frame.time for frame in frames]).min() > 0


def test_a_playlist_opens_nothing_from_an_address_or_from_a_file(tmp_path):
    def answer(handler):
        asked.append(handler.path)
        handler.send_header("Content-Type", "application/vnd.apple.mpegurl")
        handler.end_headers()
        handler.wfile.write(playlist.encode())

    asked = []
    with http_server(answer) as address:
        playlist = f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{address}/part.ts\n#EXT-X-ENDLIST\n"
        with pytest.raises(ConnectionLostError, match="playlist"):
            next(library.frames(f"{address}/list.m3u8"))
        (tmp_path / "list.mp4").write_text(playlist)
        assert enface("pose", tmp_path / "list.mp4").status == 2
        with pytest.raises(library.errors.UnreadableImageError):
            library.find_faces(f"{address}/photo.jpg")
    assert asked == ["/list.m3u8"]


def test_frames_that_nobody_takes_are_dropped_and_the_newest_are_kept(monkeypatch):
    is_sent = threading.Event()

    def pictures(_):
        yield from (Picture(number / 500, lambda: EMPTY) for number in range(200))
        is_sent.set()

    monkeypatch.setattr(live, "pictures_from", pictures)
    frames = library.frames("camera:0")
    next(frames)
    assert is_sent.wait(60)
    assert [frame.number for frame in frames] == list(range(200 - live.MAX_WAITING_FRAMES, 200))


def test_a_stream_that_is_slow_to_decode_never_waits_for_the_work(monkeypatch):
    is_sent = threading.Event()
    clock = SimpleNamespace(now=0.0, monotonic=lambda: clock.now)

    def pictures(_):
        for number in range(2000):
            clock.now += 0.15
            yield Picture(0.2 * number, lambda: EMPTY)
        is_sent.set()

    monkeypatch.setattr(live, "clock", clock)
    monkeypatch.setattr(live, "pictures_from", pictures)
    frames = library.frames("camera:0")
    next(frames)
    assert is_sent.wait(60)


class FakeCapture:
    """OpenCV's camera, showing these frames over and over."""

    def __init__(self, frames):
        self._frames = itertools.cycle(frames)

    def read(self):
        time.sleep(0.03)
        frame = next(self._frames, None)
        return frame is not None, None if frame is None else frame[:, :, ::-1].copy()

    def release(self):
        pass


def test_someone_enrols_by_turning_before_a_camera(tmp_path, monkeypatch):
    monkeypatch.setattr("cv2.VideoCapture", lambda _: FakeCapture([rendered("Head A", yaw) for yaw in (20, 25)]))
    monkeypatch.setattr("enface.cli.live.ENROL_SECONDS", 0.5)
    assert enface("enroll", "Ada", "camera:0", "-g", tmp_path / "people.db").status == 0
    with library.Gallery(tmp_path / "people.db") as gallery:
        assert [gallery.identify(rendered(each))[0].name for each in ("Head A", "Head B")] == ["Ada", None]


def test_an_enrolment_gives_up_on_a_camera_that_does_not_come_back(tmp_path, monkeypatch):
    def pictures(_):
        yield from only_pictures
        raise ConnectionLostError("unplugged")

    only_pictures = iter([Picture(None, lambda: rendered("Head A"))])
    monkeypatch.setattr(live, "pictures_from", pictures)
    monkeypatch.setattr("enface.cli.live.ENROL_SECONDS", 0.2)
    monkeypatch.setattr("enface.cli.live.GRACE_SECONDS", 0.2)
    run = enface("enroll", "Ada", "camera:0", "-g", tmp_path / "people.db", "--json")
    assert run.lines[0]["error"] == "connection_lost"


def test_two_people_before_a_camera_are_not_told_to_look_up_a_track(tmp_path, monkeypatch):
    monkeypatch.setattr(
        "cv2.VideoCapture", lambda _: FakeCapture([np.hstack([rendered("Head A"), rendered("Head B")])])
    )
    monkeypatch.setattr("enface.cli.live.ENROL_SECONDS", 0.2)
    [line] = enface("enroll", "Ada", "camera:0", "-g", tmp_path / "people.db", "--json").lines
    assert line["error"] == "several_faces"
    assert "--track" not in line["message"]


def test_a_missing_camera_is_an_error_at_once(rendered_gallery, monkeypatch):
    monkeypatch.setattr("cv2.VideoCapture", lambda _: FakeCapture([]))
    run = enface("identify", "camera:3", "-g", rendered_gallery, "--json")
    assert (run.status, run.lines[0]["error"]) == (2, "connection_lost")


@pytest.mark.parametrize("more", [["a.jpg"], ["--draw", "drawn"], ["--xmp"]])
def test_what_needs_files_is_refused_beside_a_live_source(rendered_gallery, more):
    run = enface("identify", "camera:0", *more, "-g", rendered_gallery, "--json")
    assert (run.status, run.lines[0]["error"]) == (2, "bad_argument")


def test_a_command_that_takes_only_files_does_not_print_an_address():
    run = enface_process("verify", f"rtsp://door:{PASSWORD}@127.0.0.1:1/hall", "b.jpg")
    assert run.status == 2
    assert "live source" in run.err
    assert PASSWORD not in run.err


@pytest.mark.parametrize("start", ["rtmp://", "srt://", "rtsp:/", "rtsp:", " rtsp://", ""])
def test_an_address_that_cannot_be_followed_is_not_printed_as_a_missing_file(start):
    address = f"{start}door:{PASSWORD}@127.0.0.1:1/hall"
    run = enface("pose", address, "--json")
    assert run.lines[0]["error"] == "bad_argument"
    assert PASSWORD not in run.out + run.err
    with pytest.raises(BadArgumentError, match="must begin with"):
        library.frames(address)


def test_a_file_whose_name_is_like_an_address_is_still_read(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    saved(tmp_path / "12:30@door.jpg", rendered("Head A"))
    assert enface("pose", "12:30@door.jpg").status == 0


@pytest.mark.parametrize("password", ["Door#123", "a/b", "12?3", "a@b#c"])
def test_a_password_that_would_be_taken_for_the_host_must_be_escaped(password):
    with pytest.raises(BadArgumentError, match="%23"):
        live.LiveSource(f"rtsp://door:{password}@cam/1")
    assert live.LiveSource(f"rtsp://door:{quote(password, safe='@')}@cam/1").name == "rtsp://cam/1"


@pytest.mark.parametrize("address", ["http://cam:81/a?user=me&pwd=a@b", "http://me:x@cam/a?to=a@b", "http://cam/@me"])
def test_an_at_sign_elsewhere_in_an_address_is_let_through(address):
    live.LiveSource(address)


@given(st.text("@/:?=#&%x", max_size=4), st.sampled_from(["me:{}@cam/1", "cam/a?pwd={}", "cam/user=me_password={}"]))
def test_no_part_of_a_password_is_in_an_addresss_name(middle, form):
    if form.startswith("me") and "?" not in middle and "=" not in middle:
        assert public_name("rtsp://" + form.format(f"AB{middle}CD")) == "rtsp://cam/1"
    assert not {*"ABCD"} & {*public_name("rtsp://" + form.format(f"AB{middle}CD"))}


def seen(track, name, time, is_measured=True):
    return SimpleNamespace(track=track, name=name, time=time, face=SimpleNamespace(is_measured=is_measured))


def test_someone_who_is_named_late_or_turns_away_arrives_once_and_a_stranger_after_a_second():
    presence = Presence()
    events = []
    for step in range(80):
        now = step / 10
        ada = seen(1, "Ada" if 5 <= step < 20 else None, now, is_measured=step < 20)
        events += presence.update([ada, seen(2, None, now)] if step < 30 else [ada], now)
    assert [(each["event"], each["who"], each["time"]) for each in events + presence.end()] == [
        ("arrived", "Ada", 0.5),
        ("arrived", "stranger 1", 1.0),
        ("left", "stranger 1", 2.9),
        ("left", "Ada", 7.9),
    ]


SIGHTINGS = st.dictionaries(st.integers(1, 3), st.tuples(st.sampled_from([None, "Ada", "Bea"]), st.booleans()))


@given(st.lists(st.tuples(st.sampled_from([0.1, 1.0, 4.0]), SIGHTINGS), max_size=20))
def test_everyone_who_arrives_leaves_once(script):
    presence = Presence()
    events = []
    now = 0.0
    for wait, faces in script:
        now += wait
        events += presence.update([seen(track, name, now, clear) for track, (name, clear) in faces.items()], now)
    present = set()
    for event in events + presence.end():
        assert (event["who"] in present) == (event["event"] == "left")
        present ^= {event["who"]}
    assert not present
