from tests.support import encoded, enface, rendered, saved, write_video


def test_the_api_gives_what_the_command_does(server, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frames = [rendered("Head A", yaw) for yaw in (0, 20)]
    for path in (saved(tmp_path / "a.jpg", frames[1]), write_video(tmp_path / "a.mp4", frames)):
        files = {"photo": (path.name, path.read_bytes())}
        answer = server.client.post("/api/pose", files=files, data={"expression": True, "fov": 45})
        assert answer.json() == enface("pose", path.name, "--expression", "--fov", 45, "--json").lines
        assert server.client.post("/api/pose", files=files, data={"fov": 0}).json()["error"] == "bad_argument"


def test_each_camera_has_its_own_track(server):
    def sent(camera, time):
        fields = {"camera": camera, "time": time, "expression": True}
        photo = {"photo": encoded(rendered("Head A", 20))}
        [line] = server.client.post("/api/pose/track", files=photo, data=fields).json()
        return line

    lines = [sent("desk", 0), sent("desk", 0.1), sent("door", 0.2)]
    assert [line["frame"] for line in lines] == [0, 1, 0]
    assert lines[1]["expression"]["eyeBlinkLeft"] < 0.5
