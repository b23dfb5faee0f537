"""A first run: enrol, identify, and draw it all in one picture. Nothing is prepared in advance."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from PIL import Image, ImageDraw

from enface.engine import Engine
from enface.errors import BadArgumentError, EnfaceError, PhotoError
from enface.faces.face import Face
from enface.gallery.gallery import Gallery
from enface.geometry.pose import Pose
from enface.head.reconstruction import Head, fit_head
from enface.head.synthetic import photograph, synthetic_head
from enface.imaging.encoding import encoded
from enface.imaging.folders import labelled_media, media_in
from enface.imaging.lettering import NAMED, UNKNOWN, font, label
from enface.imaging.reading import PhotoLike, read_photo
from enface.imaging.warps import cut_patch
from enface.recognition.decision import Match
from enface.support.outputs import check_output, write_outputs
from enface.support.progress import bar
from enface.workflows.drawing import head_frame, wireframe

TILE, GAP, CAPTION, HEADER = 220, 8, 30, 40
MAX_PEOPLE, MAX_PHOTOS = 8, 5
COLUMNS = ("Enrolled from", "", "Fitted mesh", "From the front", "From the side", "A photo not enrolled")


@dataclass(frozen=True)
class Subject:
    name: str
    enrol: list[PhotoLike]  # none for a stranger
    probe: PhotoLike | None
    note: str = ""


@dataclass(frozen=True)
class DemoResult:
    truth: str  # who the photo shows
    match: Match


def run_demo(
    engine: Engine, folder: Path | None, output: Path, method: str | None
) -> Iterator[DemoResult | EnfaceError]:
    """Enrol and identify in a gallery in memory, and draw the picture."""
    if output.suffix.lower() != ".png":
        raise BadArgumentError(f"{output.name} must end in .png")
    inputs = list(media_in([folder])) if folder else []
    check_output(output, inputs)
    subjects, rows, heads = _from_folder(folder) if folder else _built_in(), [], {}
    with Gallery(":memory:", engine=engine) as gallery:
        with bar("Enrolling", len(subjects)) as advance:
            for subject in subjects:
                faces: list[Face] = []
                for index, photo in enumerate(subject.enrol):
                    try:
                        faces.append(engine.subjects.face_of(photo))
                    except PhotoError as error:
                        yield error.about(photo, index)
                if faces:
                    gallery.enroll(subject.name, faces, method=method, force=True)
                    heads[subject.name] = (faces, fit_head(faces, 512))
                advance(1)
        for subject in subjects:
            row: list[Image.Image | None] = [None] * 5
            if subject.name in heads:
                row = _enrolment_tiles(*heads[subject.name])
            try:
                if subject.probe is not None:
                    face = engine.subjects.face_of(subject.probe)
                    [match] = gallery.identify(face, method=method, top=3)
                    row.append(_tile(face, f"→ {match.name or 'unknown'}", NAMED if match.name else UNKNOWN))
                    yield DemoResult(f"{subject.name} {subject.note}".strip(), match)
            except PhotoError as error:
                yield error.about(subject.probe, 0)
            rows.append((f"{subject.name} {subject.note}", row))
    write_outputs({output: encoded(_sheet(rows), "PNG")}, inputs)


def _built_in() -> list[Subject]:
    from matplotlib import cbook

    subjects = []
    for seed, name, yaw in ((103, "Head A", -90), (108, "Head B", 90), (111, "Head C", 90)):
        head, known = synthetic_head(seed), name != "Head C"
        photos: list[PhotoLike] = [photograph(head, Pose())] if known else []
        note = "(a rendered head, not a real person)" if known else "(rendered too, and not enrolled)"
        subjects.append(Subject(name, photos, photograph(head, Pose(yaw), backdrop=110), note))
    portrait = read_photo(str(cbook.get_sample_data("grace_hopper.jpg", asfileobj=False))).pixels
    changed = Image.fromarray(portrait).rotate(18, Image.Resampling.BICUBIC).reduce(2)
    real = Subject("Grace Hopper", [portrait], changed, "(a real photo; the probe is a turned and smaller copy)")
    return [*subjects[:2], real, subjects[2]]


def _from_folder(folder: Path) -> list[Subject]:
    """Return a subject for each person's folder. Their last photo is kept back as the probe."""
    people = [(name, paths[: MAX_PHOTOS + 1]) for name, paths in labelled_media(folder) if paths][:MAX_PEOPLE]
    if not people:
        raise BadArgumentError(f"the folders in {folder} hold no photos")
    return [Subject(name, list(paths[:-1] or paths), paths[-1] if len(paths) > 1 else None) for name, paths in people]


def _enrolment_tiles(faces: list[Face], head: Head) -> list[Image.Image | None]:
    photos = [_tile(face, f"yaw {round(face.pose.yaw)}°") for face in faces[:2]]
    last = len(photos) - 1
    fitted = [wireframe(faces[last], head, TILE), head.render(size=TILE), head.render(65, size=TILE)]
    return [photos[0], photos[1] if last else None, *fitted]


def _tile(face: Face, text: str, colour: str = "#334155") -> Image.Image:
    tile = Image.fromarray(cut_patch(face.pixels, head_frame(face).photo_from_patch(TILE), (TILE, TILE)))
    tile.paste(strip := label(text, 15, colour, TILE), (0, TILE - strip.height))
    return tile


def _sheet(rows: list[tuple[str, list[Image.Image | None]]]) -> Image.Image:
    used = [column for column in range(len(COLUMNS)) if any(tiles[column:] and tiles[column] for _, tiles in rows)]
    sheet = Image.new("RGB", (len(used) * (TILE + GAP) + GAP, HEADER + len(rows) * (TILE + CAPTION) + GAP), "white")
    pen = ImageDraw.Draw(sheet)
    for index, column in enumerate(used):
        pen.text((GAP + index * (TILE + GAP), 12), COLUMNS[column], "#0f172a", font(17))
    for number, (caption, tiles) in enumerate(rows):
        top = HEADER + number * (TILE + CAPTION)
        sheet.paste(label(caption, 14, "#475569", sheet.width - 2 * GAP), (GAP, top + 7))
        for column, tile in enumerate(tiles):
            if tile is not None:
                sheet.paste(tile, (GAP + used.index(column) * (TILE + GAP), top + CAPTION))
    return sheet
