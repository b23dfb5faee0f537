import io
import os
import pickle
import subprocess
import sys
import tempfile
import threading
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

from enface.errors import ImageTooLargeError, UnreadableImageError
from enface.imaging import sources
from enface.imaging.media import portable, read_media
from enface.imaging.reading import Photo, as_list, read_photo
from enface.imaging.video import Clip, is_video
from tests.support import encoded, write_video

PIXELS = np.full((48, 64, 3), 120, np.uint8)
FORMS = ["path", "bytes", "memoryview", "open file", "just written", "spooled", "only read", "pipe"]
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs named pipes and /dev/stdin")


@pytest.fixture
def photo(tmp_path):
    (path := tmp_path / "photo").write_bytes(encoded(PIXELS, "PNG"))
    return path


@pytest.fixture
def video(tmp_path):
    return write_video(tmp_path / "video", [PIXELS] * 3)


def fifo(path, content):
    os.mkfifo(path)
    threading.Thread(target=path.write_bytes, args=[content], daemon=True).start()
    return path


@pytest.fixture(params=[pytest.param(form, marks=[posix_only] if form == "pipe" else []) for form in FORMS])
def held(request):
    """Gives a file in one of the forms that a caller may hold it in."""

    def written(file, content):
        request.addfinalizer(file.close)
        file.write(content)
        return file

    return lambda path: {
        "path": lambda _: str(path),
        "bytes": bytes,
        "memoryview": memoryview,
        "open file": lambda _: written(path.open("r+b"), b""),
        "just written": lambda content: written(io.BytesIO(), content),
        "spooled": lambda content: written(tempfile.SpooledTemporaryFile(), content),
        "only read": lambda content: SimpleNamespace(read=io.BytesIO(content).read),
        "pipe": lambda content: fifo(path.with_suffix(".pipe"), content),
    }[request.param](path.read_bytes())


def sent(source):
    return pickle.loads(pickle.dumps(portable(source)))


@pytest.mark.parametrize("read", [read_photo, read_media, lambda source: read_media(sent(source))])
def test_a_photo_is_read_in_every_form(held, photo, read):
    [source] = as_list(held(photo))
    assert not is_video(source)
    assert np.array_equal(read(source).pixels, PIXELS)
    assert not getattr(source, "closed", False)


@pytest.mark.parametrize("way", [lambda source: source, sent])
def test_a_video_in_every_form_is_a_clip_that_can_be_read_again(held, video, way):
    clip = read_media(way(held(video)))
    assert read_media(clip) is clip
    assert [len(list(each.frames())) for each in (clip, clip, sent(clip))] == [3, 3, 3]


def test_a_video_given_as_a_photo_is_called_a_video(held, video):
    for source in (held(video), Clip(video)):
        with pytest.raises(UnreadableImageError, match="is a video"):
            read_photo(source)


@posix_only
@pytest.mark.parametrize("redirected", [False, True])
def test_a_clip_from_standard_input_can_be_read_by_another_process(video, redirected):
    script = (
        "import pickle, sys; from enface.imaging.media import read_media;"
        "pickle.dump(read_media('/dev/stdin'), sys.stdout.buffer)"
    )
    with video.open("rb") as file:
        given = {"stdin": file} if redirected else {"input": file.read()}
        clip = pickle.loads(subprocess.check_output([sys.executable, "-c", script], **given))
    assert len(list(clip.frames())) == 3


def test_the_callers_file_stays_where_it_was(photo):
    with photo.open("rb") as file:
        file.seek(5)
        read_photo(file)
        assert file.tell() == 5


@pytest.mark.parametrize("way", [lambda source: source, sent])
def test_a_file_that_cannot_give_bytes_says_why(photo, way):
    with photo.open() as text, photo.open("ab") as output:
        for source in (text, output, io.StringIO("photo")):
            with pytest.raises(UnreadableImageError, match="mode 'rb'"):
                read_media(way(source))
    for source, cause in ((output, "closed"), (io.BytesIO(), "empty"), (lambda: 0, "not function"), ("a\0", "null")):
        with pytest.raises(UnreadableImageError, match=cause):
            read_media(way(source))


def test_what_is_portable_needs_no_disk_but_for_a_video(photo, video, tmp_path):
    assert portable(photo) == photo.read_bytes()
    assert portable(video) == Clip(video.resolve())
    assert isinstance(sent(Image.open(photo)), Photo)
    for unreadable in (tmp_path / "missing.jpg", tmp_path):
        assert portable(unreadable) == unreadable


@posix_only
def test_a_pipe_that_failed_is_not_opened_again(tmp_path):
    result = portable(fifo(tmp_path / "pipe", b""))
    assert not isinstance(result, os.PathLike)
    with pytest.raises(UnreadableImageError, match="empty"):
        read_media(result)


def test_an_endless_stream_is_refused(monkeypatch):
    monkeypatch.setattr(sources, "MAX_BUFFERED_BYTES", 10**7)
    with pytest.raises(ImageTooLargeError, match="pipe"):
        read_media(SimpleNamespace(read=bytes))
