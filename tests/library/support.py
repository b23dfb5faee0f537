import shutil
import sqlite3
from contextlib import closing

VIEWS = ("neutral_front", "smiling_front", "neutral_left_3quarter")


def faces(index, folder=None):
    """Return the first face of each file, by the file's stem."""
    found = index.group(folder)
    return {path.stem: each[0] for path, each in zip(found.sources, found.photos, strict=True) if each}


def stems(found):
    return sorted(each.path.stem for each in found)


def copy_library(source, target):
    shutil.copytree(source, target, dirs_exist_ok=True)
    with closing(sqlite3.connect(target / "faces.db")) as connection, connection:
        connection.execute("UPDATE files SET path = CAST(replace(path, ?, ?) AS BLOB)", [str(source), str(target)])
