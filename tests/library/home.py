"""A user's files, in which Ada and Bea are enrolled, and their photos are groups 1 and 2."""

from pathlib import Path

from enface import Gallery, Index
from tests.support import enface
from tests.web.serving import expire

ADA = ["1-0", "1-1", "1-2"]
BEA = ["2-0", "2-1", "2-2"]
THIRD = ["3-0", "3-1", "3-2"]


class Home:
    """A user's photos, gallery and index. Commands open the gallery, and `both` the index too."""

    def __init__(self, folder):
        self.folder = folder
        self.photos = folder / "photos"
        self.index = folder / "faces.db"
        self.gallery = folder / "people.db"

    def run(self, *arguments):
        return enface(*arguments, "-g", self.gallery)

    def both(self, *arguments):
        return self.run(*arguments, "--index", self.index)

    def decide(self, *arguments):
        run = self.both("decide", *arguments)
        assert run.status == 0, run.err
        return run.err

    def lines(self, command="group"):
        run = self.both(command, self.photos, "--json")
        assert run.status == 0, run.err
        return {Path(line["path"]).stem: line for line in run.lines}

    def called(self, name, command="group"):
        return sorted(stem for stem, line in self.lines(command).items() if line["name"] == name)

    def keys(self, stems):
        with Index(self.index) as index:
            return [face.key[:24] for stem in stems for face in index.store.faces_of(f"{self.photos}/{stem}.jpg")]

    def holds(self, *secrets):
        return any(secret in file.read_bytes() for secret in secrets for file in (self.index, self.gallery))

    def expire(self, name):
        with Gallery(self.gallery) as gallery:
            expire(gallery, name)
