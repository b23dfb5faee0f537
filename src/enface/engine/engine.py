"""`Engine`: the library's calls that need no gallery."""

import os
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from typing import Any, Self, TypeVar

from PIL import Image

from enface.arguments import checked_count, checked_method, checked_path, checked_text
from enface.engine.heads import faces_of_one_person, head_of, views_of_each
from enface.engine.models import Models, Settings, descriptor_path
from enface.engine.subjects import verify_photos
from enface.errors import BadArgumentError
from enface.faces.face import Face, Source
from enface.faces.finder import Box
from enface.faces.tracking import FaceTracker
from enface.head.frontal import paper_view
from enface.head.reconstruction import Head
from enface.json_lines import MethodName
from enface.models.runtime import check_device
from enface.parallel import core_count, in_threads
from enface.recognition.calibration import DEFAULT_RATE
from enface.recognition.recogniser import Embedding
from enface.recognition.tracking import Tracker
from enface.recognition.verification import Verdict

Item = TypeVar("Item")
Result = TypeVar("Result")


class Engine(Models):
    """Owns the models, the device and the workers. Threads may share an engine, and a process may have several.

    `jobs` is the number of threads for batches, by default one for each core. `descriptor` is an ArcFace-style ONNX
    file for `fusion` to use in SFace's place, by default `ENFACE_DESCRIPTOR`. With `scheduler`, batches run on that
    Dask cluster. With `landmarks`, a photo that is given by its path has the points in that folder's STEM.pts.
    """

    def __init__(
        self,
        device: str = "cpu",
        jobs: int | None = None,
        *,
        descriptor: str | os.PathLike[str] | None = None,
        scheduler: str | None = None,
        landmarks: str | os.PathLike[str] | None = None,
    ) -> None:
        check_device(device)
        if landmarks is not None and scheduler is not None:
            raise BadArgumentError("a cluster's workers can't read the landmarks' folder; leave out the scheduler")
        settings = Settings(
            str(device),
            core_count() if jobs is None else checked_count(jobs, "jobs"),
            descriptor_path(descriptor),
            None if scheduler is None else checked_text(scheduler, "the scheduler's address"),
            None if landmarks is None else checked_path(landmarks, "the landmarks' folder"),
        )
        super().__init__(settings)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"Engine(device={self.device!r}, jobs={self.jobs})"

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle the settings alone. A worker that gets them loads the models once, for all its tasks."""
        return shared_engine, (self.settings,)

    @property
    def jobs(self) -> int:
        return self.settings.jobs

    def find_faces(self, photo: Source, *, boxes: Iterable[Box] | None = None) -> list[Face]:
        """Return the faces, largest first.

        With `boxes` from another detector, return the face in each box that holds one, in their order.
        """
        return [face.cropped() for face in self.faces_in(photo, boxes)]

    def embed(self, photo: Source, *, boxes: Iterable[Box] | None = None) -> list[Embedding]:
        """Return an embedding for each face that `find_faces` gives."""
        recogniser = self.recogniser(MethodName.fusion)
        return [recogniser.embed(face) for face in self.faces_in(photo, boxes)]

    def verify(
        self, first: Source, second: Source, *, method: str | None = None, false_accept_rate: float = DEFAULT_RATE
    ) -> Verdict:
        """Return whether two photos show one person. `false_accept_rate` is the chance that two people pass."""
        return verify_photos(self, self.recogniser(method), first, second, false_accept_rate)

    def reconstruct(
        self,
        photos: Source | Iterable[Source],
        *,
        method: str | None = None,
        face: int | None = None,
        force: bool = False,
    ) -> Head:
        """Fit one head to photos or clips. `method="eigenface"` gives the single-view paper's, from one photo.

        `face` picks one of several, from 1 for the largest. `force` accepts photos that seem to show different people.
        """
        return head_of(self, views_of_each(self, photos, method, face), method, force)

    def frontalize(
        self,
        photos: Source | Iterable[Source],
        *,
        yaw: float = 0.0,
        pitch: float = 0.0,
        size: int = 640,
        method: str | None = None,
        face: int | None = None,
        force: bool = False,
        as_printed: bool = False,
    ) -> Image.Image:
        """Return a square portrait from the front, or from any other direction.

        `method="waveletface"` gives the multi-view paper's view, and `as_printed` follows that paper to the letter.
        """
        if checked_method(method) is MethodName.waveletface:
            faces = faces_of_one_person(self, views_of_each(self, photos, method, face), force)
            return paper_view(faces, yaw, pitch, size, as_printed)
        if as_printed:
            raise BadArgumentError("only waveletface has a variant as printed")
        return self.reconstruct(photos, method=method, face=face, force=force).render(yaw, pitch, size)

    def tracker(self) -> Tracker:
        """Return a tracker of poses, for one camera or video. A gallery's tracker gives names too."""
        return Tracker(FaceTracker(self.finder))

    def in_threads(self, work: Callable[[Item], Result], items: Iterable[Item], description: str) -> Iterator[Result]:
        """Yield `work(item)` in order, for work that must stay on this machine."""
        return in_threads(work, items, description, self.jobs)


@cache
def shared_engine(settings: Settings) -> Engine:
    """Return this process's engine with these settings.

    The device is checked when a model is loaded. Dask waits for ever on a task that fails as it is unpickled, and its
    scheduler, which needs no GPU, unpickles tasks too.
    """
    engine = Engine("cpu", settings.jobs, scheduler=settings.scheduler, landmarks=settings.landmarks)
    engine.settings = settings  # a worker's own ENFACE_DESCRIPTOR must not replace its client's choice
    return engine
