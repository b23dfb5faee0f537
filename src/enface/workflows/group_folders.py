"""Groups as folders of heads, which `enroll --folder` takes, and contact sheets to check them by."""

import os
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from enface.engine import Engine
from enface.errors import BadArgumentError, EnfaceError, PhotoError, UnreadableImageError, writing_to
from enface.faces.face import CROP_PIXELS_PER_MM, HEAD_CENTRE, Face, PixelBox, Source
from enface.imaging.encoding import encoded
from enface.imaging.folders import CONTACT_SHEET, IS_CONTACT_SHEET, IS_UNNAMED_GROUP, THUMBNAIL_FOLDERS, UNNAMED_GROUP
from enface.imaging.reading import read_photo
from enface.imaging.region import Region
from enface.outputs import write_outputs
from enface.text import counted, file_stem, name_key
from enface.workflows.contact_sheets import Section, pages, sheet

HEAD_MM = 290.0
MAX_HEADS = 100  # of one group, so that two groups' folders together are within what a person may have enrolled
NEIGHBOUR_GREY = (128, 128, 128)
# What some system forbids in a folder's name, or hides it for.
NOT_A_FOLDER = re.compile(r'[<>:"/\\|?*]|^\.|^(con|prn|aux|nul|com\d|lpt\d)(\.|$)', re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class HeadCrop:
    """How to cut a head out of its photo later. Lengths are in the upright photo's pixels."""

    photo: int
    photo_size: tuple[int, int]
    centre: tuple[float, float]
    side: float
    yaw: float
    quarter_turns: int  # anticlockwise, that stand it upright
    index: int  # of its own box among the `faces`
    faces: tuple[PixelBox, ...]  # all the photo's, in one tuple that its heads share

    @classmethod
    def of_each(cls, faces: Sequence[Face]) -> list["HeadCrop"]:
        boxes, heads = tuple(face.box for face in faces), []
        for index, face in enumerate(faces):
            x, y = face.region.to_photo(face.landmarks.photo_from_head(HEAD_CENTRE)[:2]).tolist()
            side, turns = HEAD_MM * face.photo_pixels_per_mm, round(face.pose.roll / 90)
            heads.append(cls(0, face.region.photo_size, (x, y), side, face.pose.yaw, turns, index, boxes))
        return heads

    def cut(self, picture: Image.Image, region: Region) -> Image.Image:
        """Return the head, with its neighbours' faces painted out, so that none can be enrolled in its place."""
        corners = region.from_photo(np.array(self.centre) + np.array([[-0.5], [0.5]]) * self.side)
        left, top, right, bottom = np.clip(corners.round(), 0, picture.size).astype(int).ravel().tolist()
        head = picture.crop((left, top, right, bottom))
        hidden = Image.new("1", head.size)
        for index in sorted(range(len(self.faces)), key=lambda index: index == self.index):
            box = region.from_photo(np.reshape(self.faces[index], (2, 2))) - (left, top)
            ImageDraw.Draw(hidden).rectangle(box.ravel().tolist(), index != self.index)
        head.paste(NEIGHBOUR_GREY, mask=hidden)
        head.thumbnail((HEAD_MM * CROP_PIXELS_PER_MM,) * 2, Image.Resampling.LANCZOS)
        return head.rotate(90 * self.quarter_turns, expand=True)


def check_folder(folder: Path) -> None:
    """Refuse a folder that holds anything, since an earlier run's groups have other numbers."""
    with writing_to(folder):
        if os.path.lexists(folder) and not (folder.is_dir() and not any(folder.iterdir())):
            raise BadArgumentError(f"{folder} exists, and isn't an empty folder; name a new one")
        nearest = next(each for each in (folder, *folder.absolute().parents) if each.exists())
        if not (nearest.is_dir() and os.access(nearest, os.W_OK)):  # found now, and not after hours of work
            raise PermissionError(f"{nearest} isn't a folder that may be written to")


def write_groups(
    engine: Engine, folder: Path, groups: Sequence[tuple[str | None, Sequence[HeadCrop]]], sources: Sequence[Source]
) -> dict[int, EnfaceError]:
    """Write each (name, heads) as a folder, and the contact sheets. Return the errors of photos that can't be read."""
    check_folder(folder)
    wanted, sections = defaultdict[int, list[tuple[HeadCrop, Path]]](list), []
    for title, (name, heads) in zip(folder_names([name for name, _ in groups]), groups, strict=True):
        files = []
        for number, head in enumerate(_spread(heads), 1):
            source = sources[head.photo]
            stem = f" {file_stem(Path(source).stem)}" if isinstance(source, str | os.PathLike) else ""
            files.append(folder / title / f"{number:03}{stem}.jpg")
            wanted[head.photo].append((head, files[-1]))
        known = f", known as {name}" if name and name != title else ""
        sampled = f", {len(files)} shown" if len(files) < len(heads) else ""
        tiles = [(file.name[:3], file) for file in files]
        sections.append(Section(f"{title}{known} — {counted(len(heads), 'face')}{sampled}", name is not None, tiles))

    def write_heads(index: int) -> PhotoError | None:
        try:
            picture, region = _picture(sources[index], wanted[index][0][0].photo_size)
        except PhotoError as error:
            return error.detached()
        heads = {file: encoded(head.cut(picture, region), "JPEG", quality=95) for head, file in wanted[index]}
        write_outputs(heads, private=True)
        return None

    with writing_to(folder):
        folder.mkdir(0o700, parents=True, exist_ok=True)
    errors = zip(wanted, list(engine.in_threads(write_heads, wanted, "Writing heads")), strict=True)
    for number, drawn in enumerate(engine.in_threads(sheet, list(pages(sections)), "Drawing contact sheets"), 1):
        write_outputs({folder / CONTACT_SHEET.format(f"-{number}" if number > 1 else ""): drawn}, private=True)
    return {index: error for index, error in errors if error}


def folder_names(names: Sequence[str | None]) -> list[str]:
    """Return a folder's name for each group: its person's, if `enroll --folder` would read exactly that from it.

    Of several groups with one name, only the first gets it.
    """
    titles, taken = [], set[str]()
    for number, name in enumerate(names, 1):
        if name and _is_folder_name(name) and name_key(name) not in taken:
            titles.append(name)
            taken.add(name_key(name))
        else:
            titles.append(UNNAMED_GROUP.format(number))
    return titles


def _is_folder_name(name: str) -> bool:
    is_reserved = name in THUMBNAIL_FOLDERS or IS_UNNAMED_GROUP(name.lower()) or IS_CONTACT_SHEET(name.lower())
    loses_its_dot = os.name == "nt" and name.endswith(".")
    return not (is_reserved or loses_its_dot or NOT_A_FOLDER.search(name) or len(name.encode()) > 255)


def _spread(heads: Sequence[HeadCrop]) -> list[HeadCrop]:
    """Return at most MAX_HEADS, from one profile through the front to the other."""
    ordered = sorted(heads, key=lambda head: head.yaw)
    return [ordered[round(index)] for index in np.linspace(0, len(heads) - 1, min(len(heads), MAX_HEADS))]


def _picture(source: Source, size: tuple[int, int]) -> tuple[Image.Image, Region]:
    if isinstance(source, Face):
        return Image.fromarray(source.pixels), source.region
    if (picture := Image.fromarray(read_photo(source).pixels)).size != size:
        raise UnreadableImageError("the photo has changed since its faces were found")
    return picture, Region.whole(*size)
