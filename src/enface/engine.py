"""`Engine`: the models, the device and the workers, and the library's calls that need no gallery."""

import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import cache
from typing import Self, TypeVar

from PIL import Image

from enface.errors import BadArgumentError
from enface.expression.posed import PosedFace
from enface.expression.posing import PoseOptions, Poser
from enface.faces.face import Face, Source
from enface.faces.finder import SMALLEST_SIDE, Box, FaceFinder
from enface.head.reconstruction import Head, fit_head
from enface.imaging.video import Clip
from enface.json_lines import MethodName
from enface.loading import Models
from enface.models.runtime import check_device
from enface.papers.methods import paper_of
from enface.papers.paper import Paper
from enface.recognition.calibration import DEFAULT_RATE, check_rate
from enface.recognition.recogniser import Embedding, Recogniser
from enface.recognition.verification import Verdict, verify_faces
from enface.settings import Settings, descriptor_path
from enface.subjects import Pick, Subjects
from enface.support.arguments import checked_count, checked_path, checked_text
from enface.support.parallel import core_count, in_threads, side_by_side
from enface.video.poses import PoseTracker
from enface.video.tracker import Tracker, TrackerOptions

Item = TypeVar("Item")
Result = TypeVar("Result")


class Engine:
    """Owns the models, the device and the workers. Threads may share an engine, and a process may have several.

    `jobs` is the number of threads for batches, by default one for each core. `descriptor` is an ArcFace-style ONNX
    file for `fusion` to use in SFace's place, by default `ENFACE_DESCRIPTOR`. With `scheduler`, batches run on that
    Dask cluster. With `landmarks`, a photo that is given by its path has the points in that folder's STEM.pts.
    `min_face` is the height in pixels of the smallest face to look for. A larger one makes the search quicker.
    """

    def __init__(
        self,
        device: str = "cpu",
        jobs: int | None = None,
        *,
        descriptor: str | os.PathLike[str] | None = None,
        scheduler: str | None = None,
        landmarks: str | os.PathLike[str] | None = None,
        min_face: int | None = None,
    ) -> None:
        check_device(device)
        if min_face is not None and checked_count(min_face, "min_face") < SMALLEST_SIDE:
            raise BadArgumentError(f"faces of under {SMALLEST_SIDE} pixels can't be measured; give a larger size")
        if landmarks is not None and scheduler is not None:
            raise BadArgumentError("a cluster's workers can't read the landmarks' folder; leave out the scheduler")
        settings = Settings(
            str(device),
            core_count() if jobs is None else checked_count(jobs, "jobs"),
            descriptor_path(descriptor),
            None if scheduler is None else checked_text(scheduler, "the scheduler's address"),
            None if landmarks is None else checked_path(landmarks, "the landmarks' folder"),
            min_face,
        )
        self._set_up(settings)

    def _set_up(self, settings: Settings) -> None:
        self.settings = settings
        self.models = Models(settings)
        self.subjects = Subjects(self.models, settings)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"Engine(device={self.device!r}, jobs={self.jobs})"

    @property
    def device(self) -> str:
        return self.settings.device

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
        return side_by_side(recogniser.embed, self.faces_in(photo, boxes), self.jobs)

    def verify(
        self, first: Source, second: Source, *, method: str | None = None, false_accept_rate: float = DEFAULT_RATE
    ) -> Verdict:
        """Return whether two photos show one person. `false_accept_rate` is the chance that two people pass."""
        check_rate(false_accept_rate)
        recogniser = self.recogniser(method)
        first_face, second_face = self.subjects.face_of_each(first, second)
        return verify_faces(recogniser, first_face, second_face, false_accept_rate)

    def reconstruct(
        self,
        photos: Source | Iterable[Source],
        *,
        method: str | Paper | None = None,
        face: int | None = None,
        track: int | None = None,
        force: bool = False,
        animate: bool = False,
    ) -> Head:
        """Fit one head to photos or clips. A paper's `method` gives that paper's head.

        `face` picks one of several, from 1 for the largest, and `track` one of a clip's.
        `force` accepts photos that seem to show different people. `animate` takes one clip, and adds its `motion`.
        """
        fit = paper.head if (paper := paper_of(method)) else fit_head
        if not animate:
            return fit(self.subjects.views_of_one_person(photos, Pick(face, track), force))
        faces, motion = self.subjects.filmed(photos, Pick(face, track), self.poser(PoseOptions(expression=True)))
        return replace(fit(faces), motion=motion)

    def frontalize(
        self,
        photos: Source | Iterable[Source],
        *,
        yaw: float = 0.0,
        pitch: float = 0.0,
        size: int = 640,
        method: str | Paper | None = None,
        face: int | None = None,
        track: int | None = None,
        force: bool = False,
        as_printed: bool = False,
    ) -> Image.Image:
        """Return a square portrait from the front, or from any other direction.

        A paper's `method` gives that paper's view, and `as_printed` follows it to the letter.
        """
        paper = paper_of(method, as_printed)
        faces = self.subjects.views_of_one_person(photos, Pick(face, track), force)
        return paper.portrait(faces, yaw, pitch, size) if paper else fit_head(faces).render(yaw, pitch, size)

    def tracker(self) -> Tracker:
        """Return a tracker of poses, for one camera or video. A gallery's tracker gives names too."""
        return self.subjects.tracker(TrackerOptions())

    def pose(
        self, source: Source, *, points: bool = False, expression: bool = False, fov: float | None = None
    ) -> list[PosedFace]:
        """Return each head's pose and position in a photo, or in every frame of a video, the largest first.

        `points` adds the landmarks, and `expression` the rig's weights and the gaze. `fov` is the camera's horizontal
        field of view in degrees: by default EXIF's, or else 60 across the longer side.
        """
        poser = self.poser(PoseOptions(points, expression, fov))

        def of_clip(clip: Clip) -> list[PosedFace]:
            return [face for faces in PoseTracker(self.tracker(), poser, self.jobs).through(clip) for face in faces]

        return self.subjects.by_kind(source, lambda faces: list(map(poser.in_photo, faces)), of_clip)

    def pose_tracker(self, *, points: bool = False, expression: bool = False, fov: float | None = None) -> PoseTracker:
        """Return a tracker that gives what `pose` does, for one camera's frames."""
        return PoseTracker(self.tracker(), self.poser(PoseOptions(points, expression, fov)), self.jobs)

    def close(self) -> None:
        """Free the models. They are loaded again if they are needed."""
        self.models.free()

    # Shorthands for the other layers.

    def in_threads(self, work: Callable[[Item], Result], items: Iterable[Item], description: str) -> Iterator[Result]:
        """Yield `work(item)` in order, for work that must stay on this machine."""
        return in_threads(work, items, description, self.jobs)

    @property
    def finder(self) -> FaceFinder:
        return self.models.finder

    def poser(self, options: PoseOptions) -> Poser:
        return Poser(options, self.models.feature_reader if options.needs_features else None)

    def recogniser(self, method: str | None = None) -> Recogniser:
        return self.models.recogniser(method)

    def faces_in(self, photo: Source, boxes: Iterable[Box] | None = None) -> list[Face]:
        return self.subjects.faces_in(photo, boxes)


@cache
def shared_engine(settings: Settings) -> Engine:
    """Return this process's engine with exactly these settings, whatever its own ENFACE_DESCRIPTOR says."""
    engine = Engine.__new__(Engine)
    engine._set_up(settings)
    return engine
