"""From photos of one person to their head: the checks that come before the fit."""

from collections.abc import Iterable, Sequence

from enface.arguments import checked_method
from enface.engine.models import Models
from enface.engine.subjects import views_of
from enface.errors import BadArgumentError, DifferentPeopleError, PhotoError
from enface.faces.face import Face, Source
from enface.head.reconstruction import Head, fit_head, recover_head
from enface.imaging.reading import as_list
from enface.json_lines import MethodName
from enface.recognition.consistency import odd_ones_out

MAX_HEAD_PHOTOS = 40

Views = tuple[object, int, list[Face]]  # a photo or a clip, its place among those given, and its faces


def check_head_request(photos: int, method: str | None) -> None:
    checked_method(method)
    if photos > MAX_HEAD_PHOTOS:
        raise BadArgumentError(f"a head takes at most {MAX_HEAD_PHOTOS} photos; a few at different angles are enough")


def views_of_each(
    models: Models, photos: Source | Iterable[Source], method: str | None, face: int | None
) -> list[Views]:
    """Return each source's views, or raise an error that names the first source that can't be used."""
    sources, views = as_list(photos), list[Views]()
    check_head_request(len(sources), method)
    for place, source in enumerate(sources):
        try:
            views.append((source, place, views_of(models, source, face)))
        except PhotoError as error:
            raise error.about(source, place) from error
    return views


def faces_of_one_person(models: Models, views: Sequence[Views], force: bool) -> list[Face]:
    """Return all the faces, or raise an error that names a source that shows someone else."""
    faces = [face for _, _, found in views for face in found]
    sources = [number for number, (_, _, found) in enumerate(views) for _ in found]
    checker = models.checker() if len(faces) > 1 and not force else None
    if checker and (odd := odd_ones_out(checker, faces, sources=sources)):
        source, place, _ = views[sources[odd[-1]]]
        message = "this seems to show someone other than the other photos do; --force uses it anyway"
        raise DifferentPeopleError(message).about(source, place)
    return [face.in_full_detail() for face in faces]


def head_of(models: Models, views: Sequence[Views], method: str | None, force: bool) -> Head:
    """Fit a head to all the views or, for `eigenface`, recover one from the most frontal."""
    faces = faces_of_one_person(models, views, force)
    if method == MethodName.eigenface:
        return recover_head(min(faces, key=lambda face: face.pose.turn))
    return fit_head(faces)
