"""`Engine`: the models, the device and the workers, and the library's calls that need no gallery."""

import logging
import os
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Self, TypeVar

from PIL import Image

from enface.errors import BadArgumentError, BadModelError, DifferentPeopleError, MissingModelError, PhotoError
from enface.faces.face import Face, Source
from enface.faces.finder import Box, FaceFinder
from enface.faces.marked import PointFiles
from enface.faces.subject import subject_among
from enface.faces.tracking import FaceTracker
from enface.head.reconstruction import Head, fit_head
from enface.imaging.media import read_media
from enface.imaging.reading import as_list, read_photo
from enface.imaging.video import Clip
from enface.json_lines import MethodName
from enface.models.fetch import find, obtain
from enface.models.manifest import SFACE, YUNET, ModelFile
from enface.models.runtime import check_device
from enface.papers.multi_view.s5_waveletface import Waveletface
from enface.papers.paper import Paper
from enface.papers.single_view.s2c_eigenfaces import Eigenface
from enface.recognition.calibration import DEFAULT_RATE, ImpostorDistribution, check_rate
from enface.recognition.clips import views_in_clip, views_of_track
from enface.recognition.consistency import odd_ones_out
from enface.recognition.descriptor import Descriptor
from enface.recognition.fusion import Fusion
from enface.recognition.recogniser import Embedding, Recogniser
from enface.recognition.scoring import Scoring, scoring_path
from enface.recognition.tracking import Tracker
from enface.recognition.verification import Verdict, verify_faces
from enface.support.arguments import checked_boxes, checked_count, checked_method, checked_path, checked_text
from enface.support.parallel import core_count, in_threads

MAX_HEAD_PHOTOS = 40
PAPERS: dict[str | None, type[Paper]] = {paper.name: paper for paper in (Waveletface, Eigenface)}

Model = TypeVar("Model")
Item = TypeVar("Item")
Result = TypeVar("Result")

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Settings:
    device: str
    jobs: int
    descriptor: Path | None
    scheduler: str | None
    landmarks: Path | None = None


def descriptor_path(descriptor: str | os.PathLike[str] | None) -> Path | None:
    descriptor = os.environ.get("ENFACE_DESCRIPTOR") or None if descriptor is None else descriptor
    return None if descriptor is None else checked_path(descriptor, "the descriptor").absolute()


def paper_of(method: object, as_printed: bool = False) -> Paper | None:
    """Return the paper whose method this is or names, or None for enface's own."""
    if isinstance(method, Paper) and not as_printed:
        return method
    kind = PAPERS.get(checked_method(method))
    if as_printed and kind is None:
        raise BadArgumentError("only waveletface and eigenface have a variant as printed")
    return kind(kind.printed if as_printed else None) if kind else None


class Engine:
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
        self.settings = settings = Settings(
            str(device),
            core_count() if jobs is None else checked_count(jobs, "jobs"),
            descriptor_path(descriptor),
            None if scheduler is None else checked_text(scheduler, "the scheduler's address"),
            None if landmarks is None else checked_path(landmarks, "the landmarks' folder"),
        )
        self._point_files = settings.landmarks and PointFiles(settings.landmarks)
        self._loading = threading.RLock()
        self._loaded: dict[str, Any] = {}
        self.missing: set[ModelFile] = set()  # the files that something stands in for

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
        method: str | Paper | None = None,
        face: int | None = None,
        track: int | None = None,
        force: bool = False,
    ) -> Head:
        """Fit one head to photos or clips. A paper's `method` gives that paper's head.

        `face` picks one of several, from 1 for the largest, and `track` one of a clip's.
        `force` accepts photos that seem to show different people.
        """
        paper = paper_of(method)
        return (paper.head if paper else fit_head)(self.faces_of_one_person(photos, face, track, force))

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
        paper, faces = paper_of(method, as_printed), self.faces_of_one_person(photos, face, track, force)
        return paper.portrait(faces, yaw, pitch, size) if paper else fit_head(faces).render(yaw, pitch, size)

    def tracker(self) -> Tracker:
        """Return a tracker of poses, for one camera or video. A gallery's tracker gives names too."""
        return Tracker(FaceTracker(self.finder, self.jobs))

    def close(self) -> None:
        """Free the models. They are loaded again if they are needed."""
        self._loaded = {}

    # The parts that galleries and workflows are built from.

    def in_threads(self, work: Callable[[Item], Result], items: Iterable[Item], description: str) -> Iterator[Result]:
        """Yield `work(item)` in order, for work that must stay on this machine."""
        return in_threads(work, items, description, self.jobs)

    def fetch_missing(self) -> bool:
        """Try again for the files that something stands in for. Return whether any came, to be used from now on."""
        fetched = set()
        for model in list(self.missing):
            with suppress(MissingModelError, BadModelError):
                obtain(model)
                fetched.add(model)
        if fetched:
            self.missing -= fetched
            self.close()
        return bool(fetched)

    @property
    def finder(self) -> FaceFinder:
        return self._once("the face finder", self._finder)

    def recogniser(self, method: str | None = None) -> Recogniser:
        """Return a method's recogniser. The default is `fusion`, or `waveletface` where SFace can't be had."""
        if (name := checked_method(method)) is None:
            return self._once("the default method", self._default_recogniser)
        return self._once(name, lambda: self._recogniser(name))

    def checker(
        self, method: str | None = None, own_impostors: ImpostorDistribution | None = None
    ) -> Recogniser | None:
        """Return the recogniser that tells users when a photo shows someone else, or None if there is none.

        That is `fusion`, since the papers' methods are too weak for it. Nothing is fetched for another `method`.
        `own_impostors` is a gallery's calibration of `method`.
        """
        wanted = self.recogniser(method).name is MethodName.fusion or self.settings.descriptor
        if not (wanted or self._once("SFace's path", lambda: find(SFACE))):
            return None
        recogniser = self.recogniser(MethodName.fusion)
        if self.recogniser(method) is recogniser:
            recogniser = recogniser.with_own_impostors(own_impostors)
        return recogniser if recogniser.calibration.distributions else None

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
        """Return the face that stands out in a photo."""
        return subject_among(self.faces_in(photo))

    def views_of(
        self,
        source: Source,
        face: int | None = None,
        track: int | None = None,
        known: Callable[[list[Face]], Face | None] | None = None,
        method: str | None = None,
        own_impostors: ImpostorDistribution | None = None,
    ) -> list[Face]:
        """Return the face that a photo is of, or a few views of the person that a clip is of.

        `known` may pick among several faces, where `face` doesn't. The last two arguments are `checker`'s.
        """
        number = None if face is None or isinstance(source, Face) else checked_count(face, "the face's number")
        if not isinstance(found := self.faces_or_clip(source), Clip):
            picked = known(found) if known and number is None and len(found) > 1 else None
            return [subject_among([picked] if picked else found, number)]
        checker = self.checker(method, own_impostors)
        tracker = Tracker(FaceTracker(self.finder, self.jobs), checker, is_careful=True)
        if track is None:
            return views_in_clip(found, tracker, checker, number)
        return views_of_track(found, tracker, checked_count(track, "the track's number"))

    def faces_of_one_person(
        self,
        photos: object,
        face: int | None,
        track: int | None,
        force: bool,
        skipped: Callable[[PhotoError, Any], None] | None = None,
    ) -> list[Face]:
        """Return the views in all the photos. One that can't be used goes to `skipped`, or else raises."""
        sources, faces, origins = as_list(photos), list[Face](), list[int]()
        if len(sources) > MAX_HEAD_PHOTOS:
            raise BadArgumentError(
                f"a head takes at most {MAX_HEAD_PHOTOS} photos; a few at different angles are enough"
            )
        for index, source in enumerate(sources):
            try:
                faces += self.views_of(source, face, track)
            except PhotoError as error:
                if skipped is None:
                    raise error.about(source, index) from error
                skipped(error, source)
            origins += [index] * (len(faces) - len(origins))
        checker = self.checker() if len(faces) > 1 and not force else None
        if checker and (odd := odd_ones_out(checker, faces, sources=origins)):
            problem = DifferentPeopleError("this seems to show someone other than the other photos do", "force")
            raise problem.about(sources[origins[odd[-1]]], origins[odd[-1]])
        return [each.in_full_detail() for each in faces]

    def verify_with(self, recogniser: Recogniser, first: Source, second: Source, rate: float) -> Verdict:
        check_rate(rate)
        faces = []
        for index, photo in enumerate((first, second)):
            try:
                faces.append(self.subject_of(photo))
            except PhotoError as error:
                raise error.about(photo, index) from error
        return verify_faces(recogniser, faces[0], faces[1], rate)

    def _marked(self, source: Source) -> Source:
        """Return the face at a photo's points in the landmarks' folder, if there is one, or else the source."""
        if self._point_files and isinstance(source, str | os.PathLike):
            return Face.from_points(read_photo(source), self._point_files.points_of(source))
        return source

    def _finder(self) -> FaceFinder:
        try:
            return FaceFinder(obtain(YUNET), self.device)
        except MissingModelError as error:
            logger.warning("using enface's own detector alone, which finds fewer faces, because %s", error)
            self.missing.add(YUNET)
            return FaceFinder(None, self.device)

    def _recogniser(self, name: MethodName) -> Recogniser:
        if paper := paper_of(name):
            return Recogniser.load(paper)
        own = self.settings.descriptor
        method = Fusion(descriptor := Descriptor(own or obtain(SFACE), self.device))
        if own is None or (scoring := Scoring.read(scoring_path(own))) is None:
            return Recogniser.load(method)
        if scoring.family != method.family:
            raise BadModelError(f"{scoring_path(own)} was fitted to another file; calibrate {own} again, or remove it")
        return Recogniser.load(Fusion(descriptor, scoring.is_bgr), scoring)

    def _default_recogniser(self) -> Recogniser:
        try:
            return self.recogniser(MethodName.fusion)
        except MissingModelError as error:
            if self.settings.descriptor:
                raise
            logger.warning("using waveletface, which is weaker than fusion, because %s", error)
            self.missing.add(SFACE)
            return self.recogniser(MethodName.waveletface)

    def _once(self, name: str, load: Callable[[], Model]) -> Model:
        loaded = self._loaded
        if name not in loaded:
            with self._loading:
                if name not in loaded:
                    logger.debug("loading %s on %s", name, self.device)
                    check_device(self.device)
                    loaded[name] = load()
        result: Model = loaded[name]
        return result


@cache
def shared_engine(settings: Settings) -> Engine:
    """Return this process's engine with these settings.

    The device is checked when a model is loaded. Dask waits for ever on a task that fails as it is unpickled, and its
    scheduler, which needs no GPU, unpickles tasks too.
    """
    engine = Engine("cpu", settings.jobs, scheduler=settings.scheduler, landmarks=settings.landmarks)
    engine.settings = settings  # a worker's own ENFACE_DESCRIPTOR must not replace its client's choice
    return engine
