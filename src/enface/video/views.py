"""The person whom a clip is of."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from enface.errors import NoFaceError, SeveralFacesError
from enface.faces.face import Face
from enface.faces.subject import BestViews, subject_among
from enface.recognition.consistency import agreement
from enface.recognition.recogniser import Recogniser
from enface.video.tracked import Tracked

MAIN_SHARE = 2 / 3  # of the frames with a face, for the person that a clip is of


def views_of_track(frames: Iterable[list[Tracked]], track: int) -> list[Face]:
    """Return sharp and well-spread views of the face that has this number."""
    views = BestViews()
    number = None
    for faces in frames:
        for each in faces:
            # Embeddings may have joined the track to an earlier one, whose number it then has.
            number = number or (each.track if track in (each.track, each.tracklet) else None)
            if each.track == number and each.face.is_measured:
                views.offer(each.face)
    if not views:
        raise NoFaceError(
            f"the clip has no track {track}" if number is None else f"too little of track {track}'s face shows"
        )
    return views.faces()


def views_of_main_person(frames: Iterable[list[Tracked]], checker: Recogniser | None, number: int | None) -> list[Face]:
    """Return such views of the person who is seen longest. Other tracks join theirs if their embeddings agree."""
    views: dict[int, BestViews] = defaultdict(BestViews)
    counts = Counter[int]()
    crowded = 0
    for faces in frames:
        tracks = {each.face: each.track for each in faces}
        try:
            face = subject_among(list(tracks), number)
        except SeveralFacesError:
            crowded += 1
        except NoFaceError:
            continue
        else:
            views[tracks[face]].offer(face)
            counts[tracks[face]] += 1
    if crowded > counts.total():
        raise SeveralFacesError("the clip shows several faces of similar size; film one person alone", "track")
    if not counts:
        raise NoFaceError("no face was found in the clip")
    main, *others = (track for track, _ in counts.most_common())
    joined = []
    if checker and others:
        margins = agreement(checker, [checker.probe(views[track].faces()[0]) for track in (main, *others)])[0, 1:]
        joined = [track for track, margin in zip(others, margins, strict=True) if margin >= 0]
    if sum(counts[track] for track in (main, *joined)) < MAIN_SHARE * counts.total():
        raise SeveralFacesError("the clip seems to show several people in turn; film one person alone", "track")
    for track in joined:
        for face in views[track].faces():
            views[main].offer(face)
    return views[main].faces()
