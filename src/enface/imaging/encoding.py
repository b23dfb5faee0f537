"""A picture as the bytes of a file."""

import io
from typing import Any

from PIL import Image


def encoded(picture: Image.Image, kind: str, **options: Any) -> bytes:
    """Return the picture in one of Pillow's formats, such as "JPEG", with that format's options."""
    picture.save(file := io.BytesIO(), kind, **options)
    return file.getvalue()
