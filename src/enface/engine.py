"""The engine, which owns the models, the device and the workers."""

import logging
import os
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any, Self, TypeVar

from PIL import Image

from enface.arguments import checked_boxes, checked_count, checked_method, checked_path, checked_text
from enface.errors import BadArgumentError, DifferentPeopleError, MissingModelError, PhotoError
from enface.faces.face import Face, Source
from enface.faces.finder import Box, FaceFinder
from enface.faces.marked import PointFiles
from enface.faces.subject import subject_among, views_in_clip
from enface.faces.tracking import FaceTracker
from enface.head.frontal import paper_view
from enface.head.reconstruction import Head, fit_head, recover_head
from enface.imaging.media import portable, read_media
from enface.imaging.reading import Photo, as_list, read_photo
from enface.imaging.sources import contents_of
from enface.imaging.video import Clip
from enface.json_lines import MethodName
from enface.models.fetch import find, obtain
from enface.models.manifest import SFACE
from enface.models.runtime import check_device
from enface.models.shipped import trained
from enface.parallel import core_count, in_threads, on_cluster
from enface.recognition.calibration import DEFAULT_RATE, Tail, check_rate
from enface.recognition.consistency import odd_ones_out, same_person_check
from enface.recognition.eigenface import Eigenface
from enface.recognition.embedder import Embedder
from enface.recognition.fusion import Fusion
from enface.recognition.method import Method
from enface.recognition.recogniser import Embedding, Recogniser
from enface.recognition.tracking import Tracker
from enface.recognition.verification import Verdict, verify_faces
from enface.recognition.waveletface import Waveletface

MAX_HEAD_PHOTOS = 40
Item = TypeVar("Item")
Result = TypeVar("Result")
Final = TypeVar("Final")
Views = tuple[object, int, list[Face]]  # a photo or a clip, its place among those given, and its faces
logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Settings:
    device: str
    jobs: int
    descriptor: Path | None
    scheduler: str | None
    landmarks: Path | None = None


@dataclass(frozen=True)
class Failure:
    """One input of a batch that couldn't be used."""

    error: PhotoError | BadArgumentError


class Engine:
    """Loads each model when it is first needed. Threads may share an engine, and a process may have several.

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
        self.settings = Settings(
            str(device),
            core_count() if jobs is None else checked_count(jobs, "jobs"),
            descriptor_path(descriptor),
            None if scheduler is None else checked_text(scheduler, "the scheduler's address"),
            None if landmarks is None else checked_path(landmarks, "the landmarks' folder"),
        )
        self._point_files = self.settings.landmarks and PointFiles(self.settings.landmarks)
        self._loading = threading.RLock()
        self._loaded: dict[str, Any] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"Engine(device={self.device!r}, jobs={self.jobs})"

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle the settings alone. A worker that gets them loads the models once, for all its tasks."""
        return shared_engine, (self.settings,)

    def close(self) -> None:
        """Free the models. They are loaded again if they are needed."""
        self._loaded = {}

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
        return [recogniser.embed(face) for face in self.faces_in(photo, boxes)]

    def verify(
        self, first: Source, second: Source, *, method: str | None = None, false_accept_rate: float = DEFAULT_RATE
    ) -> Verdict:
        """Return whether two photos show one person. `false_accept_rate` is the chance that two people pass."""
        return self.verify_with(self.recogniser(method), first, second, false_accept_rate)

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
        return self.head_of(self._views(photos, method, face), method, force)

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
            return paper_view(self.one_person(self._views(photos, method, face), force), yaw, pitch, size, as_printed)
        if as_printed:
            raise BadArgumentError("only waveletface has a variant as printed")
        return self.reconstruct(photos, method=method, face=face, force=force).render(yaw, pitch, size)

    def tracker(self) -> Tracker:
        """Return a tracker of poses, for one camera or video. A gallery's tracker gives names too."""
        return Tracker(FaceTracker(self.finder))

    # The models, and the steps that galleries and workflows are built from.

    @property
    def finder(self) -> FaceFinder:
        return self._once("the face finder", lambda: FaceFinder(self.device))

    def recogniser(self, method: str | None = None) -> Recogniser:
        """Return a method's recogniser. The default is `fusion`, or `waveletface` where SFace can't be had."""
        if (name := checked_method(method)) is None:
            return self._once("the default method", self._default_recogniser)
        return self._once(name, lambda: Recogniser.load(self._method(name)))

    def checker(self, method: str | None = None, own_tail: Tail | None = None) -> Recogniser | None:
        """Return the recogniser that tells users when a photo shows someone else, or None if there is none.

        That is `fusion`, since the papers' methods are too weak for it. Nothing is fetched for another `method`.
        `own_tail` is a gallery's calibration of `method`.
        """
        wanted = self.recogniser(method).name is MethodName.fusion or self.settings.descriptor
        if not (wanted or self._once("SFace's path", lambda: find(SFACE))):
            return None
        recogniser = self.recogniser(MethodName.fusion)
        if self.recogniser(method) is recogniser:
            recogniser = recogniser.with_own_tail(own_tail)
        return recogniser if recogniser.calibration.tails else None

    def faces_in(self, photo: Source, boxes: Iterable[Box] | None = None) -> list[Face]:
        """Return what `find_faces` does, with each face still holding the whole photo."""
        if isinstance(photo := self._marked(photo) if boxes is None else photo, Face):
            if boxes is not None:
                raise BadArgumentError("boxes go with a photo, not with a Face")
            return [photo]
        if boxes is not None:
            return self.finder.find_in_boxes(read_photo(photo), checked_boxes(boxes))
        faces = self.finder.find(read_photo(photo))
        logger.debug("found %d faces", len(faces))
        return faces

    def faces_or_clip(self, source: Source) -> list[Face] | Clip:
        """Return a photo's faces, or a video as a clip that is yet to be read."""
        media = source if isinstance(source := self._marked(source), Face) else read_media(source)
        return media if isinstance(media, Clip) else self.faces_in(media)

    def subject_of(self, photo: Source) -> Face:
        return subject_among(self.faces_in(photo))

    def views_of(
        self,
        source: Source,
        face: int | None = None,
        known: Callable[[list[Face]], Face | None] | None = None,
        method: str | None = None,
        own_tail: Tail | None = None,
    ) -> list[Face]:
        """Return the face that a photo is of, or a few views of the person that a clip is of.

        `known` may pick among several faces, where `face` doesn't. `method` and `own_tail` are as for `checker`.
        """
        number = None if face is None or isinstance(source, Face) else checked_count(face, "the face's number")
        if not isinstance(found := self.faces_or_clip(source), Clip):
            picked = known(found) if known and number is None and len(found) > 1 else None
            return [subject_among([picked] if picked else found, number)]
        checker = self.checker(method, own_tail)
        same_person = same_person_check(checker) if checker else None
        return views_in_clip(found, FaceTracker(self.finder, same_person), same_person, number)

    def verify_with(self, recogniser: Recogniser, first: Source, second: Source, rate: float) -> Verdict:
        check_rate(rate)
        faces = []
        for place, photo in enumerate((first, second)):
            try:
                faces.append(self.subject_of(photo))
            except PhotoError as error:
                raise error.about(photo, place) from error
        return verify_faces(recogniser, faces[0], faces[1], rate)

    def one_person(self, views: Sequence[Views], force: bool) -> list[Face]:
        """Return all the faces, or raise an error that names a source that shows someone else."""
        faces = [face for _, _, found in views for face in found]
        sources = [number for number, (_, _, found) in enumerate(views) for _ in found]
        checker = self.checker() if len(faces) > 1 and not force else None
        if checker and (odd := odd_ones_out(checker, faces, sources=sources)):
            source, place, _ = views[sources[odd[-1]]]
            message = "this seems to show someone other than the other photos do; --force uses it anyway"
            raise DifferentPeopleError(message).about(source, place)
        return [face.in_full_detail() for face in faces]

    def head_of(self, views: Sequence[Views], method: str | None, force: bool) -> Head:
        faces = self.one_person(views, force)
        if method == MethodName.eigenface:
            return recover_head(min(faces, key=lambda face: face.pose.turn))
        return fit_head(faces)

    def batch(
        self,
        work: Callable[["Engine", Item], Result],
        items: Iterable[Item],
        description: str,
        total: int | None = None,
    ) -> Iterator[Result | Failure]:
        """Yield `work(engine, item)` in order, from threads or from the cluster, and a Failure for each bad input.

        For a cluster, `work` and the items must pickle; `handed_over` makes a photo do so.
        """
        return self.batch_then(work, lambda result: result, items, description, total)

    def batch_then(
        self,
        work: Callable[["Engine", Item], Result],
        finish: Callable[[Result], Final],
        items: Iterable[Item],
        description: str,
        total: int | None = None,
    ) -> Iterator[Final | Failure]:
        """Run a batch whose results each go through `finish`, which stays on this machine."""
        task = partial(_attempt, work, self)

        def finished(result: Result | Failure) -> Final | Failure:
            return result if isinstance(result, Failure) else finish(result)

        if self.settings.scheduler:
            return map(finished, on_cluster(task, items, description, self.settings.scheduler, total))
        return in_threads(lambda item: finished(task(item)), items, description, self.jobs, total)

    def in_threads(self, work: Callable[[Item], Result], items: Iterable[Item], description: str) -> Iterator[Result]:
        """Yield `work(item)` in order, for work that must stay on this machine."""
        return in_threads(work, items, description, self.jobs)

    def handed_over(self, source: Source) -> Source:
        """Return a photo in a form that a worker can read later, when its owner may have closed or overwritten it."""
        if isinstance(source, Face) or (isinstance(source, str | os.PathLike) and not self.settings.scheduler):
            return source
        held = portable(source)
        return Photo(held.pixels.copy(), held.focal) if isinstance(held, Photo) else held

    def handed_over_whole(self, source: Source) -> Source:
        """Return the same for work that reads videos too, which a cluster's worker can't do from this disk."""
        held = self.handed_over(source)
        return Clip(contents_of(held.source)) if isinstance(held, Clip) and self.settings.scheduler else held

    def _views(self, photos: Source | Iterable[Source], method: str | None, face: int | None) -> list[Views]:
        sources, views = as_list(photos), list[Views]()
        check_head_request(len(sources), method)
        if not sources:
            raise BadArgumentError("a head needs at least one photo")
        for place, source in enumerate(sources):
            try:
                views.append((source, place, self.views_of(source, face)))
            except PhotoError as error:
                raise error.about(source, place) from error
        return views

    def _marked(self, source: Source) -> Source:
        if self._point_files and isinstance(source, str | os.PathLike):
            return Face.from_points(read_photo(source), self._point_files.points_of(source))
        return source

    def _method(self, name: MethodName) -> Method:
        match name:
            case MethodName.fusion:
                return Fusion(Embedder(self.settings.descriptor or obtain(SFACE), self.device))
            case MethodName.waveletface:
                return Waveletface(trained("waveletface"))
            case MethodName.eigenface:
                return Eigenface(trained("eigenface"))

    def _default_recogniser(self) -> Recogniser:
        try:
            return self.recogniser(MethodName.fusion)
        except MissingModelError as error:
            if self.settings.descriptor:
                raise
            logger.warning("using waveletface, which is weaker than fusion, because %s", error)
            return self.recogniser(MethodName.waveletface)

    def _once(self, name: str, load: Callable[[], Result]) -> Result:
        loaded = self._loaded
        if name not in loaded:
            with self._loading:
                if name not in loaded:
                    logger.debug("loading %s on %s", name, self.device)
                    check_device(self.device)
                    loaded[name] = load()
        result: Result = loaded[name]
        return result


def _attempt(work: Callable[[Engine, Item], Result], engine: Engine, item: Item) -> Result | Failure:
    try:
        return work(engine, item)
    except (PhotoError, BadArgumentError) as error:
        return Failure(type(error)(str(error)))  # without its traceback, which holds the pixels


@cache
def shared_engine(settings: Settings) -> Engine:
    """Return this process's engine with these settings.

    The device is checked when a model is loaded. Dask waits for ever on a task that fails as it is unpickled, and its
    scheduler, which needs no GPU, unpickles tasks too.
    """
    engine = Engine("cpu", settings.jobs, scheduler=settings.scheduler, landmarks=settings.landmarks)
    engine.settings = settings  # a worker's own ENFACE_DESCRIPTOR must not replace its client's choice
    return engine


def descriptor_path(descriptor: str | os.PathLike[str] | None) -> Path | None:
    descriptor = os.environ.get("ENFACE_DESCRIPTOR") or None if descriptor is None else descriptor
    return None if descriptor is None else checked_path(descriptor, "the descriptor").absolute()


def check_head_request(photos: int, method: str | None) -> None:
    checked_method(method)
    if photos > MAX_HEAD_PHOTOS:
        raise BadArgumentError(f"a head takes at most {MAX_HEAD_PHOTOS} photos; a few at different angles are enough")
