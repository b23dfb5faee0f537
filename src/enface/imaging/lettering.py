"""Text as a picture, in any script. enface ships no font: it uses Matplotlib's DejaVu Sans, and then the system's."""

import logging
import re
import unicodedata
from contextlib import suppress
from functools import cache, lru_cache
from importlib.util import find_spec
from itertools import groupby
from pathlib import Path

from anyascii import anyascii
from PIL import Image, ImageDraw, ImageFont, features

from enface.support.text import printable

NAMED, UNKNOWN = "#12805c", "#b4530a"  # the colours of labels
STYLED = re.compile("bold|italic|oblique|thin|light|black|condensed|serif|mono", re.IGNORECASE)
PLACEHOLDERS = re.compile("lastresort|blank", re.IGNORECASE)  # these claim every character, and show none
HEIGHT, BASELINE, PADDING = 1.5, 1.1, 0.3  # as shares of the font's size
logger = logging.getLogger(__name__)

Run = tuple[str, Path]  # some words, and the font file that draws them


def label(text: str, size: int, colour: str, max_width: int, number: int | None = None) -> Image.Image:
    """Return white text on a coloured strip. To fit `max_width` it shrinks by up to half, and is then cut short."""
    first = [] if number is None else [(f"{number} ", _dejavu())]
    runs = [*first, *_runs(printable(text))]
    size = max(min(size, int(size * max_width / _width(runs, size))), (size + 1) // 2)
    while _width(runs, size) > max_width and text:
        text = text[:-1]
        runs = [*first, *_runs(printable(text)), ("…", _dejavu())]
    strip = Image.new("RGB", (max(min(round(_width(runs, size)), max_width), 1), round(HEIGHT * size)), colour)
    pen, left = ImageDraw.Draw(strip), PADDING * size
    for words, file in runs:
        pen.text((left, BASELINE * size), words, "white", _font(file, size), anchor="ls")
        left += _font(file, size).getlength(words)
    return strip


def font(size: int) -> ImageFont.FreeTypeFont:
    """Return the font for enface's own words. A user's text needs `label`."""
    return _font(_dejavu(), size)


def _width(runs: list[Run], size: int) -> float:
    return 2 * PADDING * size + sum(_font(file, size).getlength(words) for words, file in runs)


@lru_cache(maxsize=1024)
def _runs(text: str) -> tuple[Run, ...]:
    """Split text into runs of one font, from left to right. A word that no font draws is romanised, in brackets."""
    runs = []
    for file, words in groupby(text.split(), _font_for):
        joined = " ".join(words)
        if file is None:
            _warn_of_romanising()
            joined = f"[{anyascii(joined).strip() or ascii(joined)[1:-1]}]"
        runs.append((joined, file or _dejavu()))
    if runs and unicodedata.bidirectional(runs[0][0][0]) in ("R", "AL"):
        runs.reverse()
    return tuple(part for run in runs for part in ((" ", _dejavu()), run))[1:]


def _font_for(word: str) -> Path | None:
    # Without Raqm, which needs the system's FriBiDi, Pillow would draw these backwards or with their vowels misplaced.
    if not features.check("raqm") and any(
        unicodedata.bidirectional(each) in ("R", "AL") or unicodedata.category(each) == "Mc" for each in word
    ):
        return None
    # Joiners and variation selectors only steer the characters beside them.
    needed = {ord(each) for each in word if unicodedata.category(each) != "Cf" and not "\ufe00" <= each <= "\ufe0f"}
    if word.isascii() or needed <= _characters(_dejavu()):
        return _dejavu()
    return next((file for file in system_fonts() if needed <= _characters(file)), None)


@cache
def _characters(file: Path) -> frozenset[int]:
    from matplotlib.ft2font import FT2Font

    with suppress(OSError, RuntimeError):  # a damaged font, or one of fixed-size bitmaps such as colour emoji
        _font(file, 24)
        return frozenset(FT2Font(str(file)).get_charmap())
    return frozenset()


@cache
def system_fonts() -> list[Path]:
    """Return the installed font files, plain styles first."""
    from matplotlib.font_manager import findSystemFonts

    files = [Path(each) for each in findSystemFonts() if not PLACEHOLDERS.search(each)]
    return sorted(files, key=lambda file: (len(STYLED.findall(file.name)), file.name))


@cache
def _dejavu() -> Path:
    """Return DejaVu Sans's file. Importing Matplotlib to find it would take half a second."""
    package = find_spec("matplotlib")
    assert package is not None
    return Path(str(package.origin)).parent / "mpl-data/fonts/ttf/DejaVuSans.ttf"


@lru_cache(maxsize=64)
def _font(file: Path, size: int) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(file, size)


@cache
def _warn_of_romanising() -> None:
    logger.warning(
        "a name is drawn in Latin letters, in brackets, since this system can't draw its script; "
        "install a font that has it, such as Noto%s",
        "" if features.check("raqm") else ", and the FriBiDi library",
    )
