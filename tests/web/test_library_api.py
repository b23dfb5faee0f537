from tests.support import rendered, saved


def test_the_views_to_enrol_include_a_large_groups_profiles(library):
    for number in range(13):
        saved(library.photos / f"front {number}.jpg", rendered("Head A")[number:])
    saved(library.photos / "profile.jpg", rendered("Head A", 75))
    found = library.index.group(library.photos)
    faces = [each[0] for path, each in zip(found.sources, found.photos, strict=True) if path.name[0] in "fp"]
    views = library.client.post("/api/library/views", data={"faces": ",".join(str(face.id) for face in faces)}).json()
    assert len(views) == 12
    assert faces[-1].id in views


def test_the_server_forgets_a_name_that_only_the_library_has(library):
    [group] = (each for each in library.index.group().groups if not each.name)
    library.index.name("Dee", groups=group.number)
    assert library.client.post("/api/forget", data={"name": "Dee"}).json() == {"forgotten": "Dee"}
    assert [each.name for each in library.index.group().groups] == ["Head A"]
    assert library.client.post("/api/forget", data={"name": "Dee"}).status_code == 404


def test_a_name_that_only_the_library_has_comes_with_the_way_to_enrol_it(library):
    [group] = (each for each in library.index.group().groups if not each.name)
    library.index.name("Dee", groups=group.number)
    assert "Library screen" in library.client.post("/api/person", data={"name": "Dee"}).json()["message"]
