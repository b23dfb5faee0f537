"""Telling when a compiled library has run out of memory."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

# Only Python's own allocations raise MemoryError. These are the words of Pillow, libheif, OpenCV and ONNX Runtime.
NO_MEMORY = re.compile("out of memory|memory allocation|insufficient memory|allocate memory|bad_alloc", re.IGNORECASE)


@contextmanager
def memory_errors() -> Iterator[None]:
    """Turn a library's own error for that into a MemoryError."""
    try:
        yield
    except Exception as error:
        if type(error).__module__.startswith(("cv2", "onnxruntime")) and NO_MEMORY.search(str(error)):
            raise MemoryError from error
        raise
