"""Contact sheets: small pictures under headings, to check a result by."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from PIL import Image, ImageOps

from enface.imaging.encoding import encoded
from enface.imaging.lettering import NAMED, label
from enface.imaging.reading import read_photo

GAP, HEADING, PLAIN = 4, 34, "#334155"
WIDTH, MAX_HEIGHT, LEAST_WIDTH, BETWEEN = 1588, 4000, 260, 64


@dataclass(frozen=True)
class Section:
    heading: str
    is_named: bool
    tiles: Sequence[tuple[str, Path | bytes]]  # each picture with its caption
    side: int = 128

    @property
    def columns(self) -> int:
        return (WIDTH - GAP) // (self.side + GAP)

    @property
    def width(self) -> int:
        return max(min(len(self.tiles), self.columns) * (self.side + GAP) - GAP, LEAST_WIDTH)

    @property
    def height(self) -> int:
        return HEADING + math.ceil(len(self.tiles) / self.columns) * (self.side + GAP)


Page = list[tuple[Section, int, int]]  # each section with its left and top


def pages(sections: Sequence[Section]) -> Iterator[Page]:
    """Lay the sections out as words are on pages, so that small ones share a row."""
    page: Page = []
    left, top, bottom = GAP, GAP, GAP
    for section in sections:
        if left + section.width > WIDTH:
            left, top = GAP, bottom + 3 * GAP
        if page and left == GAP and top + section.height > MAX_HEIGHT:
            yield page
            page, top, bottom = [], GAP, GAP
        page.append((section, left, top))
        left, bottom = left + section.width + BETWEEN, max(bottom, top + section.height)
    yield from filter(None, [page])


def sheet(page: Page) -> bytes:
    """Return a page as a JPEG. A file that is missing leaves a gap."""
    drawn = Image.new("RGB", (WIDTH, max(top + section.height for section, _, top in page)), "white")
    for section, left, top in page:
        side = section.side
        drawn.paste(label(section.heading, 20, NAMED if section.is_named else PLAIN, section.width), (left, top))
        for index, (caption, picture) in enumerate(section.tiles):
            row, column = divmod(index, section.columns)
            corner = (left + column * (side + GAP), top + HEADING + row * (side + GAP))
            if isinstance(picture, bytes) or picture.exists():
                drawn.paste(
                    ImageOps.pad(Image.fromarray(read_photo(picture).pixels), (side, side), color="white"), corner
                )
                drawn.paste(label(caption, 11, PLAIN, side), corner)
    return encoded(drawn, "JPEG", quality=88)
