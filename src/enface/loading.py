"""Loading an engine's models when they are first needed, and what stands in for one that can't be fetched.

Without YuNet, enface's own detector works alone. Without SFace, waveletface names people, and there is no checker.
"""

import logging
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

from enface.errors import BadModelError, MissingModelError
from enface.faces.features import FeatureReader
from enface.faces.finder import FaceFinder
from enface.json_lines import MethodName
from enface.models.fetch import find, obtain
from enface.models.manifest import SFACE, YUNET, ModelFile
from enface.models.runtime import check_device
from enface.papers.methods import paper_of
from enface.recognition.calibration import ImpostorDistribution
from enface.recognition.descriptor import Descriptor
from enface.recognition.fusion import Fusion
from enface.recognition.recogniser import Recogniser
from enface.recognition.scoring import Scoring, scoring_path
from enface.settings import Settings
from enface.support.arguments import checked_method

Model = TypeVar("Model")

logger = logging.getLogger(__name__)


class Models:
    """Threads may share them."""

    def __init__(self, settings: Settings) -> None:
        self.missing: set[ModelFile] = set()  # the files that something stands in for
        self._device = settings.device
        self._jobs = settings.jobs
        self._min_face = settings.min_face
        self._own_descriptor = settings.descriptor
        self._loading = threading.RLock()
        self._loaded: dict[str, Any] = {}

    @property
    def finder(self) -> FaceFinder:
        return self.once("the face finder", self._finder)

    @property
    def feature_reader(self) -> FeatureReader:
        return self.once("the feature network", lambda: FeatureReader(self._device))

    def recogniser(self, method: str | None = None) -> Recogniser:
        """Return a method's recogniser. The default is `fusion`, or `waveletface` where SFace can't be had."""
        if (name := checked_method(method)) is None:
            return self.once("the default method", self._default_recogniser)
        return self.once(name, lambda: self._recogniser(name))

    def checker(
        self, method: str | None = None, own_impostors: ImpostorDistribution | None = None
    ) -> Recogniser | None:
        """Return the recogniser that tells when a face is someone else's, or None if there is none.

        That is `fusion`, since the papers' methods are too weak for it. Nothing is fetched for another `method`.
        `own_impostors` is a gallery's calibration of `method`.
        """
        wanted = self.recogniser(method).name is MethodName.fusion or self._own_descriptor
        if not (wanted or self.once("SFace's path", lambda: find(SFACE))):
            return None
        recogniser = self.recogniser(MethodName.fusion)
        if self.recogniser(method) is recogniser:
            recogniser = recogniser.with_own_impostors(own_impostors)
        return recogniser if recogniser.calibration.distributions else None

    def fetch_missing(self) -> bool:
        """Try again for the files that something stands in for. Return whether any came, to be used from now on."""
        fetched = set()
        for model in list(self.missing):
            with suppress(MissingModelError, BadModelError):
                obtain(model)
                fetched.add(model)
        if fetched:
            self.missing -= fetched
            self.free()
        return bool(fetched)

    def free(self) -> None:
        self._loaded = {}

    def once(self, name: str, load: Callable[[], Model]) -> Model:
        """Return the model of this name, loading it if it isn't yet."""
        loaded = self._loaded
        if name not in loaded:
            with self._loading:
                if name not in loaded:
                    logger.debug("loading %s on %s", name, self._device)
                    check_device(self._device)
                    loaded[name] = load()
        result: Model = loaded[name]
        return result

    def _finder(self) -> FaceFinder:
        try:
            return FaceFinder(obtain(YUNET), self._device, self._jobs, self._min_face)
        except MissingModelError as error:
            logger.warning("using enface's own detector alone, which finds fewer faces, because %s", error)
            self.missing.add(YUNET)
            return FaceFinder(None, self._device, self._jobs, self._min_face)

    def _recogniser(self, name: MethodName) -> Recogniser:
        if paper := paper_of(name):
            return Recogniser.load(paper)
        own = self._own_descriptor
        descriptor = Descriptor(own or obtain(SFACE), self._device)
        method = Fusion(descriptor)
        if own is None or (scoring := Scoring.read(scoring_path(own))) is None:
            return Recogniser.load(method)
        if scoring.family != method.family:
            raise BadModelError(f"{scoring_path(own)} was fitted to another file; calibrate {own} again, or remove it")
        return Recogniser.load(Fusion(descriptor, scoring.is_bgr), scoring)

    def _default_recogniser(self) -> Recogniser:
        try:
            return self.recogniser(MethodName.fusion)
        except MissingModelError as error:
            if self._own_descriptor:
                raise
            logger.warning("using waveletface, which is weaker than fusion, because %s", error)
            self.missing.add(SFACE)
            return self.recogniser(MethodName.waveletface)
