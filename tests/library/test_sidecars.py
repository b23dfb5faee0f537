import json
import os
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pillow_heif
import pytest
from PIL import ExifTags, Image

from enface import find_faces
from enface.errors import BadSidecarError
from enface.library import tagged_people
from enface.library.sidecars import read_regions, sidecar_of, write_regions
from tests.support import enface, need, rendered, saved

# By EXIF orientation: the pixels that are stored for an upright picture.
STORED = {
    1: lambda pixels: pixels,
    2: np.fliplr,
    3: lambda pixels: np.rot90(pixels, 2),
    4: np.flipud,
    5: lambda pixels: pixels.swapaxes(0, 1),
    6: np.rot90,
    7: lambda pixels: np.rot90(pixels, 2).swapaxes(0, 1),
    8: lambda pixels: np.rot90(pixels, -1),
}
BOX = (20, 10, 60, 40)  # in a picture of 200 × 100
HEAD = """<?xpacket begin="" id="W5M0MpCehiHzreSzNTczkc9d"?>
<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
<rdf:Description rdf:about="uuid:1" xmlns:xmp="http://ns.adobe.com/xap/1.0/" xmp:Rating="4"
 xmlns:m="http://www.metadataworkinggroup.com/schemas/regions/" xmlns:a="http://ns.adobe.com/xmp/sType/Area#"
 xmlns:d="http://ns.adobe.com/xap/1.0/sType/Dimensions#"><!-- a note -->"""
TAIL = '</rdf:Description></rdf:RDF></x:xmpmeta>\n<?xpacket end="w"?>'


def packet(*regions, size=(200, 100)):
    """Return XMP with each (name, x, y, w, h), in RDF's form with attributes, as Exiv2 writes it."""
    items = "".join(
        f'<rdf:li><rdf:Description m:Name="{name}" m:Type="Face">'
        f'<m:Area a:x="{x}" a:y="{y}" a:w="{w}" a:h="{h}" a:unit="normalized"/></rdf:Description></rdf:li>'
        for name, x, y, w, h in regions
    )
    return (
        f'{HEAD}<m:Regions rdf:parseType="Resource"><m:AppliedToDimensions d:w="{size[0]}" d:h="{size[1]}"/>'
        f"<m:RegionList><rdf:Bag>{items}</rdf:Bag></m:RegionList></m:Regions>{TAIL}"
    )


def exiftool(*arguments):
    need(shutil.which("exiftool"), "ExifTool")
    return subprocess.check_output(["exiftool", *map(str, arguments)])


def tags(*files):
    return json.loads(exiftool("-json", "-struct", "-n", "-validate", "-warning", "-XMP:all", *files))


def turned(path, upright, orientation, **options):
    picture, exif = Image.fromarray(np.ascontiguousarray(STORED[orientation](upright))), Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    if path.suffix == ".heic":
        pillow_heif.encode("RGB", picture.size, picture.tobytes(), path, exif=exif.tobytes())
    else:
        picture.save(path, exif=exif, **options)
    return path


def area_in_stored(box, shape, orientation):
    """Return a box's centre and size, found by turning a mask as the pixels were turned."""
    mask = np.zeros(shape[:2], bool)
    mask[box[1] : box[3], box[0] : box[2]] = True
    stored = STORED[orientation](mask)
    (y0, x0), (y1, x1) = np.argwhere(stored).min(axis=0), np.argwhere(stored).max(axis=0) + 1
    height, width = stored.shape
    return {"X": (x0 + x1) / 2 / width, "Y": (y0 + y1) / 2 / height, "W": (x1 - x0) / width, "H": (y1 - y0) / height}


@pytest.fixture
def photo(tmp_path):
    return saved(tmp_path / "a.jpg", np.zeros((100, 200, 3), np.uint8))


@pytest.fixture(scope="module")
def scene():
    """Head A at the top left, and a stranger at the bottom right."""
    pixels = np.full((420, 700, 3), 150, np.uint8)
    pixels[:300, :300], pixels[140:, 420:] = rendered("Head A", 10, size=300), rendered("stranger", size=280)
    return pixels


def test_exiftool_finds_the_face_in_all_eight_orientations(scene, rendered_gallery, tmp_path):
    photos = [turned(tmp_path / f"{each}.jpg", scene, each, quality=95) for each in STORED]
    before, command = [path.read_bytes() for path in photos], ["identify", tmp_path, "-g", rendered_gallery, "--xmp"]
    run = enface(*command, "--json")
    assert (run.status, run.err, [path.read_bytes() for path in photos]) == (0, "Wrote 8 sidecars.\n", before)
    files, boxes = sorted(tmp_path.glob("*.jpg.xmp")), [line["box"] for line in run.lines if line["name"]]
    for orientation, box, found in zip(STORED, boxes, tags(*files), strict=True):
        height, width = STORED[orientation](scene).shape[:2]
        assert found["RegionInfo"]["AppliedToDimensions"] == {"W": width, "H": height, "Unit": "pixel"}
        [region] = found["RegionInfo"]["RegionList"]
        assert (region["Name"], region["Type"], region["Area"].pop("Unit")) == ("Head A", "Face", "normalized")
        assert region["Area"] == pytest.approx(area_in_stored(box, scene.shape, orientation), abs=1e-5)
        assert (box[2] < 300, "Warning" in found) == (True, False)
    written = [file.read_bytes() for file in files]
    assert (enface(*command).err, [file.read_bytes() for file in files]) == ("Wrote 0 sidecars.\n", written)


@pytest.mark.parametrize("ending", ["jpg", "png", "webp", "tif", "avif", "heic"])
def test_regions_are_read_from_the_stored_picture_in_each_format(tmp_path, ending):
    upright = np.zeros((100, 200, 3), np.uint8)
    for orientation in STORED:
        path = turned(tmp_path / f"{orientation}.{ending}", upright, orientation)
        area = area_in_stored(BOX, upright.shape, orientation).values()
        sidecar_of(path).write_text(packet(("Ada", *area), size=STORED[orientation](upright).shape[1::-1]))
        assert read_regions(path) == [("Ada", pytest.approx(BOX))], orientation


@pytest.mark.parametrize("in_photo", [True, False])
def test_regions_are_on_the_stored_pixels_though_the_upright_size_is_declared(scene, tmp_path, in_photo):
    """As Adobe writes them. The turn is the photo's own, or one that only the sidecar records."""
    boxes, path = sorted(face.box for face in find_faces(scene)), tmp_path / "a.jpg"
    turned(path, scene, 6, quality=95) if in_photo else saved(path, np.ascontiguousarray(STORED[6](scene)))
    areas = [area_in_stored(box, scene.shape, 6) for box in boxes]
    own = 'xmlns:t="http://ns.adobe.com/tiff/1.0/" t:Orientation="6" ' * (not in_photo)
    content = packet(("Ada", *areas[0].values()), size=scene.shape[1::-1])
    sidecar_of(path).write_text(content.replace("xmp:Rating", f"{own}xmp:Rating"))
    known = ["-g", tmp_path / "people.db"]
    enface("enroll", "--from-xmp", path, *known)
    enface("enroll", "Bea", saved(tmp_path / "bea.jpg", rendered("stranger")), *known)
    assert enface("identify", saved(tmp_path / "b.jpg", rendered("Head A")), *known, "--json").lines[0]["name"] == "Ada"
    x, y, w, h = np.multiply([*areas[1].values()], 2 * scene.shape[:2])
    write_regions(path, [("Bea", boxes[1] if in_photo else (x - w / 2, y - h / 2, x + w / 2, y + h / 2))])
    written = tags(sidecar_of(path))[0]["RegionInfo"]["RegionList"][1]["Area"]
    assert {key: written[key] for key in "XYWH"} == pytest.approx(areas[1], abs=1e-5)


def test_a_new_sidecar_starts_from_all_that_the_photo_holds(photo):
    exiftool("-XMP:Rating=5", "-XMP:Subject=picnic", "-XMP:Creator=Cy", "-XMP:Orientation#=6", photo)
    write_regions(photo, [("Ada", BOX)])
    [found] = tags(sidecar_of(photo))
    assert [found.get(tag) for tag in ("Rating", "Subject", "Creator", "Orientation")] == [5, ["picnic"], ["Cy"], None]


def test_the_sidecar_of_a_raw_and_jpeg_pair_is_read_and_carried_on(photo):
    photo.with_suffix(".CR3").touch()
    (shared := photo.with_suffix(".xmp")).write_text(content := packet(("Bea", 0.7, 0.25, 0.2, 0.3)))
    assert read_regions(photo) == [("Bea", pytest.approx((120, 10, 160, 40)))]
    write_regions(photo, [("Ada", BOX)])
    assert (tags(photo.with_name("a.jpg.xmp"))[0]["Rating"], shared.read_text()) == (4, content)
    assert [name for name, _ in read_regions(photo)] == ["Bea", "Ada"]


def test_named_regions_come_first(photo):
    sidecar_of(photo).write_text(packet(("", 0.9, 0.9, 0.1, 0.1), ("Bea", 0.7, 0.25, 0.2, 0.3)))
    write_regions(photo, [("Ada", BOX)])
    assert [each["Name"] for each in tags(sidecar_of(photo))[0]["RegionInfo"]["RegionList"]] == ["Bea", "Ada", ""]


def test_microsofts_regions_are_read_and_get_no_second_name(photo):
    exiftool("-RegionInfoMP={Regions=[{PersonDisplayName=Granny,Rectangle=0.1|, 0.1|, 0.2|, 0.3}]}", photo)
    assert read_regions(photo) == [("Granny", pytest.approx(BOX))]
    remarks = []
    assert write_regions(photo, [("Ada", BOX), ("Bea", (120, 10, 160, 40))], remark=remarks.append)
    assert sorted(name for name, _ in read_regions(photo)) == ["Bea", "Granny"]
    assert remarks == ["kept Granny, which another program wrote, on the face that enface calls Ada"]


def test_runs_at_once_lose_no_name(photo):
    faces = [(f"Person {number}", (20 * number, 10, 20 * number + 15, 40)) for number in range(10)]
    with ThreadPoolExecutor(len(faces)) as pool:
        list(pool.map(lambda face: write_regions(photo, [face]), faces))
    assert sorted(name for name, _ in read_regions(photo)) == [name for name, _ in faces]


def test_a_sidecar_keeps_its_mode_owner_attributes_and_large_values(photo):
    (sidecar := sidecar_of(photo)).write_text(f"{HEAD}<xmp:Label>{'a' * 11_000_000}</xmp:Label>{TAIL}")
    owner = (12, 34) if os.getuid() == 0 else (os.getuid(), os.getgid())
    os.chown(sidecar, *owner)
    sidecar.chmod(0o666)
    os.setxattr(sidecar, "user.tag", b"red")
    assert write_regions(photo, [("Ada", BOX)])
    status = sidecar.stat()
    assert (status.st_mode & 0o777, (status.st_uid, status.st_gid), status.st_size > 11e6) == (0o666, owner, True)
    assert os.getxattr(sidecar, "user.tag") == b"red"


def test_our_own_names_are_corrected_and_nobody_elses(tmp_path):
    photo, known = saved(tmp_path / "a.jpg", rendered("Head A", 10)), ["-g", tmp_path / "people.db"]

    def names_after(*change):
        enface(*change, *known)
        said = enface("identify", photo, "--xmp", *known).err
        return [name for name, _ in read_regions(photo)], said

    first, other = (saved(tmp_path / f"{name}.jpg", rendered(name)) for name in ("Head A", "stranger"))
    assert names_after("enroll", "Ada", first)[0] == ["Ada"]
    names, said = names_after("rename", "Ada", "Adele")
    assert (names, "took back Ada" in said) == (["Adele"], True)
    names, said = names_after("forget", "Adele")
    assert (names, "can't confirm" in said) == (["Adele"], True)
    assert names_after("enroll", "Adele", other)[0] == []
    assert names_after("enroll", "Cy", first)[0] == ["Cy"]
    sidecar_of(photo).write_text(sidecar_of(photo).read_text().replace("rs:Name>Cy<", "rs:Name>Cyril<"))
    names, said = names_after("list")
    assert (names, "kept Cyril, which another program wrote" in said) == (["Cyril"], True)


def test_a_sidecar_keeps_all_that_it_holds_and_its_names_stand(photo):
    name, sidecar = 'Zoë <山田> & "Co"', sidecar_of(photo)
    sidecar.write_text(packet(("Granny", 0.2, 0.25, 0.25, 0.4), ("", 0.7, 0.25, 0.2, 0.3), ("Cy", 0.9, 0.9, 0.1, 0.1)))
    faces = [("Ada", BOX), ("Bea", (120, 10, 160, 40)), (name, (20, 60, 60, 90)), ("cy", (90, 60, 120, 90))]
    [before] = tags(sidecar)
    assert [write_regions(photo, faces) for _ in range(2)] == [True, False]
    [after] = tags(sidecar)
    assert after["RegionInfo"]["RegionList"].pop()["Name"] == name
    after["RegionInfo"]["RegionList"][1].pop("Extensions")
    before["RegionInfo"]["RegionList"][1]["Name"] = "Bea"
    assert after == before
    assert all(part in sidecar.read_text("utf-8") for part in ("<!-- a note -->", "<?xpacket begin", "<?xpacket end"))


@pytest.mark.parametrize(
    "regions", ["", "<m:Regions/>", '<m:Regions rdf:parseType="Resource"><m:RegionList/></m:Regions>']
)
def test_regions_are_added_to_a_sidecar_that_has_none(photo, regions):
    (sidecar := photo.with_suffix(".xmp")).write_text(HEAD + regions + TAIL, "utf-16")
    write_regions(photo, [("Ada", BOX)])
    [found] = tags(sidecar)
    assert (found["Rating"], found["RegionInfo"]["RegionList"][0]["Name"], "Warning" in found) == (4, "Ada", False)
    assert sorted(photo.parent.iterdir()) == [photo, sidecar]


def test_another_pictures_sidecar_is_left_alone(photo):
    for ending in (".xmp", ".CR3"):
        photo.with_suffix(ending).touch()
    assert sidecar_of(photo).name == "a.jpg.xmp"


def test_a_new_sidecar_does_not_hide_the_regions_inside_the_photo(photo):
    area = "Area={X=0.7,Y=0.25,W=0.2,H=0.3,Unit=normalized}"
    regions = f"{{Name=Bea,Type=Face,{area}}},{{Name=Rex,Type=Pet,{area}}}"
    exiftool(f"-RegionInfo={{AppliedToDimensions={{W=200,H=100,Unit=pixel}},RegionList=[{regions}]}}", photo)
    assert read_regions(photo) == [("Bea", pytest.approx((120, 10, 160, 40)))]
    write_regions(photo, [("Ada", BOX)])
    assert [each["Name"] for each in tags(sidecar_of(photo))[0]["RegionInfo"]["RegionList"]] == ["Bea", "Rex", "Ada"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (packet()[:-60], "isn't well-formed"),
        ("<html/>", "not XMP"),
        ('<!DOCTYPE x [<!ENTITY e SYSTEM "secret.txt">]>' + HEAD + "&e;" + TAIL, "DOCTYPE"),
        (
            "<!DOCTYPE x [<!ENTITY e0 'ha'>"
            + "".join(f"<!ENTITY e{n + 1} '{f'&e{n};' * 10}'>" for n in range(9))
            + "]><x a='&e9;'/>",
            "can't be used",
        ),
        (packet(("Ada", "0,2", 0.2, 0.2, 0.2)), "x is '0,2'"),
        (packet(("Ada", "nan", 0.2, 0.2, 0.2)), "x is 'nan'"),
        (packet(("Ada", 120, 30, 40, 40)), "outside the picture"),
        (packet(("Ada", 0.2, 0.2, 0.2, 0.2), size=(100, 100)), "100 x 100 pixels, and the photo has 200 x 100"),
    ],
    ids=range(8),
)
def test_a_bad_sidecar_is_refused_with_the_cause_and_left_as_it_is(photo, content, cause):
    photo.with_name("secret.txt").write_text("secret")
    sidecar_of(photo).write_text(content)
    for attempt in (read_regions, lambda path: write_regions(path, [("Bea", BOX)])):
        with pytest.raises(BadSidecarError, match=cause):
            attempt(photo)
    assert sidecar_of(photo).read_text() == content


def test_a_name_that_enface_wrote_is_no_tag_to_enrol_from(scene, gallery_file, tmp_path):
    photo = saved(tmp_path / "a.jpg", scene)
    enface("identify", photo, "--xmp", "-g", gallery_file)
    enface("forget", "Head A", "-g", gallery_file)
    run = enface("enroll", "--from-xmp", photo, "-g", gallery_file)
    assert (run.status, "1 region that enface named" in run.err) == (2, True)
    assert "Head A" not in enface("list", "-g", gallery_file).out


@pytest.mark.parametrize("has_chin", [False, True])
def test_the_regions_of_a_photo_that_was_cropped_to_the_same_shape_are_refused(tmp_path, has_chin):
    """The first region now lies on a neighbour's head, and the others on the wall or on someone's chin."""
    pixels = np.full((200, 800, 3), 150, np.uint8)
    pixels[:, 170:370] = rendered("stranger", size=200)
    if has_chin:
        pixels[130:, 600:] = rendered("Head A", size=200)[130:]
    regions = [("Ada", 0.33, 0.5, 0.15, 0.6), ("Bea", 0.65, 0.5, 0.15, 0.6), ("Cy", 0.88, 0.5, 0.15, 0.6)]
    photo = saved(tmp_path / "a.jpg", pixels)
    sidecar_of(photo).write_text(packet(*regions, size=(1600, 400)))
    run = enface("enroll", "--from-xmp", photo, "-g", tmp_path / "people.db", "--json")
    assert [line.get("error") for line in run.lines] == ["bad_sidecar"]
    assert "2 of its 3" in run.lines[0]["message"]


def test_a_gallery_starts_from_the_regions_that_are_named(scene, tmp_path, monkeypatch):
    monkeypatch.setattr(tagged_people, "MAX_REGIONS", 2)
    known, boxes = ["-g", tmp_path / "people.db"], sorted(face.box for face in find_faces(scene))
    for orientation in (2, 6, 7):
        path = turned(tmp_path / f"{orientation}.jpg", scene, orientation, quality=90 + orientation)
        named = {"Ada": boxes[0], **({"Bea": boxes[1], "Wall": (420, 10, 520, 110)} if orientation == 6 else {})}
        regions = [(name, *area_in_stored(box, scene.shape, orientation).values()) for name, box in named.items()]
        sidecar_of(path).write_text(packet(*regions, size=STORED[orientation](scene).shape[1::-1]))
    saved(tmp_path / "untagged.jpg", scene)
    sidecar_of(saved(tmp_path / "bad.jpg", scene)).write_text("<")
    run = enface("enroll", "--from-xmp", tmp_path, *known, "--consent", "members", "--json")
    assert [(line.get("name"), line.get("photos") or line["error"], line.get("path")) for line in run.lines] == [
        (None, "bad_sidecar", str(tmp_path / "bad.jpg")),
        ("Ada", 2, None),
        ("Bea", 1, None),
        (None, "no_face", str(tmp_path / "6.jpg")),
    ]
    assert (run.status, "1 file: with no named face" in run.err, "1 region" in run.err) == (1, True, True)
    probes = [saved(tmp_path / f"{name}.jpg", rendered(name, -15)) for name in ("Head A", "stranger")]
    assert [line["name"] for line in enface("identify", *probes, *known, "--json").lines] == ["Ada", "Bea"]
