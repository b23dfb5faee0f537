import io
import tempfile
import zipfile

import numpy as np
import pytest
from PIL import Image

from enface import frontalize
from tests.support import KNOWN, encoded, enface, rendered, saved, write_video
from tests.web.serving import expire

LATER = "2999-01-01"


def upload(field, *pictures):
    return [(field, ("photo.jpg", encoded(picture))) for picture in pictures]


def refusal(response):
    return response.status_code, response.json()["error"]


def test_the_api_gives_the_command_lines_results(server, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    photo, video = (
        saved(tmp_path / "a.jpg", rendered("Head A", 20)),
        write_video(tmp_path / "a.mp4", [rendered("Head B")] * 2),
    )
    for path in (photo, video):
        files = {"photo": (path.name, path.read_bytes())}
        expected = enface("identify", path.name, "-g", server.gallery, "--json").lines
        assert server.client.post("/api/identify", files=files).json() == expected
        expected = enface("pose", path.name, "--points", "--json").lines
        assert server.client.post("/api/pose", files=files, data={"points": True}).json() == expected
    pair = {"a": photo.read_bytes(), "b": photo.read_bytes()}
    assert [server.client.post("/api/verify", files=pair).json()] == enface("verify", photo, photo, "--json").lines
    assert server.client.get("/api/list").json() == enface("list", "-g", server.gallery, "--json").lines
    for name, is_same in (("Head A", True), ("Head B", False)):
        claim = server.client.post("/api/verify_as", files={"photo": photo.read_bytes()}, data={"name": name}).json()
        assert [claim] == enface("verify", photo, "--as", name, "-g", server.gallery, "--json").lines
        assert claim["same"] == is_same


def test_a_persons_whole_life(server):
    post, name = server.client.post, 'Zoë "山田" <b>/..'
    assert (
        post("/api/enroll", data={"name": "first"}, files=upload("photos", rendered("stranger"))).json()["added"] == 1
    )
    assert post("/api/rename", data={"old": "first", "new": name}).is_success
    exported = post("/api/export", data={"name": name})
    assert (
        exported.headers["content-disposition"]
        == "attachment; filename*=UTF-8''Zo%C3%AB%20_%E5%B1%B1%E7%94%B0_%20_b____.zip"
    )
    assert zipfile.ZipFile(io.BytesIO(exported.content)).namelist() == ["person.json", "photo-001.jpg"]
    assert post("/api/head", data={"name": name}).content.startswith(b"glTF")
    assert Image.open(io.BytesIO(post("/api/portrait", data={"name": name, "size": 99}).content)).size == (99, 99)
    assert name.encode() in server.client.get("/api/backup").content
    assert [post("/api/forget", data={"name": name}).status_code for _ in range(2)] == [200, 404]


def test_the_papers_view_is_the_librarys(server):
    photo = rendered("Head A", 30)
    for as_printed in (False, True):
        options = {"method": "waveletface", "size": 96, "as_printed": as_printed}
        answer = server.client.post("/api/frontalize", files=upload("photos", photo), data=options)
        assert np.array_equal(Image.open(io.BytesIO(answer.content)), frontalize(encoded(photo), **options))


def test_a_rig_comes_only_in_a_glb(server):
    photos = upload("photos", rendered("Head A"))
    assert b'"targets"' in server.client.post("/api/reconstruct", files=photos, data={"rig": True}).content
    as_ply = server.client.post("/api/reconstruct", files=photos, data={"rig": True, "format": "ply"})
    assert refusal(as_ply) == (422, "bad_argument")


def test_heads_and_portraits_from_uploads(server):
    photos = upload("photos", rendered("Head A"), rendered("Head A", 30))
    assert server.client.post("/api/frontalize", files=photos).content.startswith(b"\x89PNG")
    assert (
        len(
            zipfile.ZipFile(
                io.BytesIO(server.client.post("/api/reconstruct", files=photos, data={"format": "obj"}).content)
            ).namelist()
        )
        == 3
    )


def test_failures_are_4xx_with_a_code_and_a_path_is_not_a_photo(server):
    for options, code in (
        ({"files": {"photo": b"junk"}}, "unreadable_image"),
        ({"data": {"photo": server.gallery}}, "bad_argument"),
    ):
        response = server.client.post("/api/identify", **options)
        assert (response.status_code, response.json()["error"], set(response.json())) == (
            422,
            code,
            {"error", "message"},
        )


@pytest.mark.parametrize(
    ("address", "fields", "culprit"),
    [
        ("/api/enroll", {"name": "Dee", "expiry": LATER}, "expiry"),
        ("/api/enroll", {"name": "Dee", "expires": [LATER, ""]}, "expires"),
        ("/api/enroll", {"name": ["Dee", "Eve"]}, "name"),
        (f"/api/enroll?expires={LATER}", {"name": "Dee"}, "expires"),
        ("/api/enroll", {"name": "Dee", "faces": [1, 1]}, "faces"),
        ("/api/enroll", {"name": "Dee", "overrule": "everything"}, "overrule"),
    ],
)
def test_a_field_that_would_be_ignored_is_refused(server, address, fields, culprit):
    response = server.client.post(address, data=fields, files=upload("photos", rendered("stranger")))
    assert refusal(response) == (422, "bad_argument")
    assert culprit in response.json()["message"]
    assert len(server.people) == len(KNOWN)


def test_every_endpoint_refuses_an_unknown_field(server):
    for path, methods in server.client.get("/openapi.json").json()["paths"].items():
        if path.startswith("/api/"):
            stray = {"data" if "post" in methods else "params": {"stray": "1"}}
            assert "'stray'" in server.client.request(*methods, path, **stray).json()["message"], path


def test_someone_who_has_expired_is_listed_but_never_drawn(server):
    expire(server.people, "Head A")
    for command in ("portrait", "head", "thumbnail"):
        assert refusal(server.client.post(f"/api/{command}", data={"name": "Head A"})) == (409, "expired")
    assert refusal(server.client.post("/api/rename", data={"old": "Head A", "new": "Dee"})) == (409, "expired")
    assert [person.get("expired") for person in server.client.get("/api/list").json()] == [True, None, None]


def test_a_large_upload_and_a_backup_make_no_temporary_file(server, monkeypatch, tmp_path):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "absent"))  # so that making one fails
    photo = encoded(rendered("Head A")) + bytes(8 * 2**20)
    assert server.client.post("/api/identify", files={"photo": photo}).json()[0]["name"] == "Head A"
    assert server.client.get("/api/backup").content.startswith(b"SQLite format 3")


def test_a_photo_is_listed_shown_and_erased(server):
    post, name = server.client.post, {"name": "Head A"}
    photos = post("/api/photos", data=name).json()
    assert sorted(photo["pose"]["yaw"] for photo in photos) == pytest.approx([-30, 0, 30], abs=6)
    first = {**name, "photo": photos[0]["photo"]}
    crop = post("/api/photo", data=first).content
    assert crop == server.people.photos("Head A")[0].jpeg
    assert crop[1000:1100] in server.gallery.read_bytes()
    assert refusal(post("/api/forget", data={**name, "photo": ""})) == (404, "no_such_photo")
    assert post("/api/forget", data=first).json() == {"forgotten": "Head A", "photo": first["photo"]}
    assert refusal(post("/api/photo", data=first)) == (404, "no_such_photo")
    assert post("/api/photos", data=name).json() == photos[1:]
    assert crop[1000:1100] not in server.gallery.read_bytes()


def test_a_merge_keeps_both_consents_and_the_earlier_expiry(server):
    post = server.client.post
    server.people.enroll("Again", rendered("Head A", 15), consent="asked", expires=LATER, force=True)
    assert refusal(post("/api/merge", data={"old": "Again", "into": "Head B"})) == (422, "different_people")
    merged = {"name": "Head A", "photos": 4, "consent": "rendered; asked", "expires": LATER}
    assert post("/api/merge", data={"old": "Again", "into": "Head A"}).json() == {"merged": "Again", **merged}
    assert post("/api/person", data={"name": "Head A"}).json() == merged
    assert refusal(post("/api/person", data={"name": "Again"})) == (404, "no_such_person")


def test_amending_keeps_an_absent_field_and_removes_an_empty_one(server):
    def amended(**fields):
        line = server.client.post("/api/amend", data={"name": "Head A", **fields}).json()
        return line.get("consent"), line.get("expires")

    assert amended(expires=LATER) == ("rendered", LATER)
    assert amended(consent="signed") == ("signed", LATER)
    assert amended(expires="") == ("signed", None)
    assert amended(consent="") == (None, None)


def test_a_review_gives_every_doubt_and_only_those_that_are_named_are_overruled(server):
    post, name = server.client.post, {"name": "Head A"}
    photos = upload("photos", rendered("Head B", 5), rendered("Head A", 10), rendered("stranger"))
    doubts = post("/api/review", data=name, files=[*photos, ("photos", b"junk")]).json()
    assert [(doubt["photo"], doubt["error"]) for doubt in doubts] == [
        (0, "different_people"),
        (2, "different_people"),
        (3, "unreadable_image"),
    ]
    assert refusal(post("/api/enroll", data={**name, "overrule": 2}, files=photos)) == (422, "different_people")
    assert len(server.people.photos("Head A")) == 3
    overrule = [0, 2, "already_enrolled"]
    assert post("/api/enroll", data={**name, "overrule": overrule}, files=photos).json()["added"] == 3


def test_each_photo_has_its_own_pick(server):
    pair = np.hstack([rendered("stranger", 10), rendered("Head B")])
    [preview] = server.client.post("/api/preview/enroll", files=upload("photo", pair)).json()
    assert preview["subject"] is None
    left = 1 + np.argmin([face["box"][0] for face in preview["faces"]]).item()
    photos = upload("photos", pair, rendered("stranger", -20))
    [doubt] = server.client.post("/api/review", data={"name": "Dee", "faces": [3, 0]}, files=photos).json()
    assert (doubt["photo"], doubt["error"]) == (0, "no_face")
    assert server.client.post("/api/enroll", data={"name": "Dee", "faces": [left, 0]}, files=photos).is_success
    assert [photo.pose.yaw for photo in server.people.photos("Dee")] == pytest.approx([10, -20], abs=6)


@pytest.mark.parametrize(
    ("address", "body"),
    [
        ("/api/identify", {"content": b"\xff\xd8\xff", "headers": {"Content-Type": "image/jpeg"}}),
        ("/api/identify", {"json": {"photo": "visitor.jpg"}}),
        ("/api/identify", {"data": {"photo": "@visitor.jpg"}}),
        ("/api/identify", {}),
        ("/api/rename", {"json": {"old": "Head A", "new": "Ada"}}),
    ],
)
def test_a_request_that_is_not_multipart_is_told_so(server, address, body):
    response = server.client.post(address, **body)
    assert refusal(response) == (422, "bad_argument")
    assert "multipart form" in response.json()["message"]


def test_the_stills_of_a_clip_share_one_vote(server):
    server.people.forget("Head C")
    stills = [rendered("Head C", yaw) for yaw in (0, 20, -20)]
    photos = upload("photos", rendered("stranger"), rendered("stranger", 20), *stills)

    def marked(clips):
        doubts = server.client.post("/api/review", data={"name": "Dee", "clips": clips}, files=photos).json()
        return [doubt["photo"] for doubt in doubts]

    assert marked([]) == [0, 1]
    assert marked([0, 0, 7, 7, 7]) == [2, 3, 4]
    too_few = server.client.post("/api/review", data={"name": "Dee", "clips": [1]}, files=photos)
    assert refusal(too_few) == (422, "bad_argument")
