"""A textured head, or a portrait of it, from photos of one person."""

from collections.abc import Iterable, Sequence

from PIL import Image

from enface.errors import BadArgumentError, DifferentPeopleError, PhotoError
from enface.faces.clips import subjects_of
from enface.faces.face import Shot
from enface.head.reconstruction import Head, fit_head, recover_head
from enface.imaging.reading import PhotoLike, as_list
from enface.recognition.choice import METHODS, Choice
from enface.recognition.same_person import odd_ones_out

MAX_PHOTOS = 40


def reconstruct(
    photos: PhotoLike | Iterable[PhotoLike],
    *,
    method: str | None = None,
    face: int | None = None,
    force: bool = False,
) -> Head:
    """Fit one head to photos or clips. `method="eigenface"` gives the single-view paper's, from one photo.

    `face` picks one of several, from 1 for the largest. `force` accepts photos that seem to show different people.
    """
    sources, shots = as_list(photos), []
    check_request(len(sources), method)
    for place, source in enumerate(sources):
        try:
            shots += [(place, shot) for shot in subjects_of(source, face)]
        except PhotoError as error:
            raise error.about(source, place) from error
    return head_of(shots, sources, method, force)


def frontalize(
    photos: PhotoLike | Iterable[PhotoLike],
    *,
    yaw: float = 0.0,
    pitch: float = 0.0,
    size: int = 640,
    method: str | None = None,
    face: int | None = None,
    force: bool = False,
) -> Image.Image:
    """A square portrait from the front, or from any other direction."""
    return reconstruct(photos, method=method, face=face, force=force).render(yaw, pitch, size)


def check_request(photos: int, method: str | None) -> None:
    if method not in (None, *METHODS):
        raise BadArgumentError(f"the method must be one of {', '.join(METHODS)}")
    if photos > MAX_PHOTOS:
        raise BadArgumentError(f"a head takes at most {MAX_PHOTOS} photos; a few at different angles are enough")


def head_of(shots: Sequence[tuple[int, Shot]], sources: Sequence[object], method: str | None, force: bool) -> Head:
    """Each shot comes with its source's place, so that an odd one can be named."""
    views = [shot for _, shot in shots]
    if len(views) > 1 and not force and (odd := odd_ones_out(views, Choice.of())):
        place = shots[odd[-1]][0]
        problem = DifferentPeopleError(
            "this seems to show someone other than the other photos do; --force uses it anyway"
        )
        raise problem.about(sources[place], place)
    if method == "eigenface":
        return recover_head(min(views, key=lambda shot: shot.face.pose.turn))
    return fit_head(views)
