"""Finding the main picture of a TIFF, which may also hold thumbnails, other pages or a camera's raw data."""

from collections.abc import Mapping
from typing import IO, Any

from PIL import ImageSequence, TiffTags
from PIL.ExifTags import Base as Tag
from PIL.TiffImagePlugin import ImageFileDirectory_v2, TiffImageFile

from enface.errors import UnreadableImageError

REDUCED_OR_MASK = 0b101  # bits of NewSubfileType
OLD_REDUCED = 2  # a value of SubfileType
SENSOR_DATA = (32803, 34892)  # values of PhotometricInterpretation: colour filter array, linear raw


def is_camera_raw(file: IO[bytes]) -> bool:
    """Return whether a TIFF is a DNG or a maker's RAW file, of which Pillow would read only the preview."""
    try:
        file.seek(0)
        header = file.read(16)
        tags = ImageFileDirectory_v2(header if header[2:3] == b"+" else header[:8])  # "+" marks BigTIFF
        file.seek(tags.next)
        tags.load(file)
        return (
            Tag.DNGVersion in tags
            or tags.get(Tag.PhotometricInterpretation) in SENSOR_DATA
            or (_is_thumbnail(tags) and Tag.SubIFDs in tags and Tag.Make in tags)
        )
    except Exception:  # the decoder will say what is damaged
        return False


def seek_main_page(image: TiffImageFile) -> None:
    """Go to the one page that isn't a thumbnail. Of several, none can stand for the file."""
    pages = []
    for page in ImageSequence.Iterator(image):
        if not _is_thumbnail(image.tag_v2):
            pages.append(page.tell())
        if len(pages) > 1:
            raise UnreadableImageError("the TIFF has several pages; save the one that you want as a file of its own")
    image.seek(pages[0] if pages else 0)


def refuse_thumbnail(image: TiffImageFile) -> None:
    if _is_thumbnail(image.tag_v2):
        raise UnreadableImageError("only a thumbnail of this TIFF or RAW file can be read; export it as JPEG or PNG")


def drop_broken_metadata(image: TiffImageFile) -> None:
    """Forget the EXIF directories that an editor left broken, since Pillow reads them as it loads the pixels."""
    exif = image.getexif()
    for directory in TiffTags.TAGS_V2_GROUPS.keys() & exif.keys():
        try:
            exif.get_ifd(directory)
        except Exception:  # malformed tags fail in every way there is
            del exif[directory]


def _is_thumbnail(tags: Mapping[int, Any]) -> bool:
    return bool(tags.get(Tag.NewSubfileType, 0) & REDUCED_OR_MASK) or tags.get(Tag.SubfileType) == OLD_REDUCED
