"""The tracker's laws, over made scenes."""

from collections import defaultdict

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import enface
from enface.recognition.calibration import Calibration, ImpostorDistribution
from enface.recognition.decision import Ranking
from enface.recognition.recogniser import Recogniser
from enface.video.backdating import backdated
from enface.video.identity import Identity, Naming
from enface.video.tracklets import Sighting
from tests.support import rendered
from tests.video.made_scenes import Figure, Stage, person_in

LOOKALIKE = 0.29  # enough to agree with someone, and too little for their name
CAST = st.integers(0, 3)
PLACES = st.integers(1, 12).map(lambda place: 60.0 * place)
MOVES = st.one_of(
    st.tuples(st.sampled_from(["walk", "jump"]), CAST, PLACES),
    st.tuples(st.sampled_from(["swap", "replace"]), CAST, CAST),
    st.tuples(st.sampled_from(["leave", "cover"]), CAST, st.integers(1, 12)),
)


def frames_of(moves):
    """Yield the figures of each frame. Each move is followed by a few frames of rest."""
    places = {0: 120.0, 1: 300.0, 2: 480.0}

    def figures(covered=None, absent=None):
        return [Figure(person, x, person != covered) for person, x in places.items() if person != absent]

    yield figures()
    for kind, person, other in moves:
        if kind == "walk" and person in places:
            for x in np.linspace(places[person], other, 12):
                places[person] = x
                yield figures()
        elif kind in ("walk", "jump"):
            places[person] = other
        elif kind == "swap" and person in places and other in places:
            places[person], places[other] = places[other], places[person]
        elif kind == "replace" and person in places:
            places[other] = places.pop(person)
        elif kind in ("leave", "cover"):
            yield from [figures(absent=person) if kind == "leave" else figures(covered=person)] * other
        yield from [figures()] * 4


@settings(max_examples=25)
@given(st.lists(MOVES, min_size=2, max_size=6), st.sampled_from([0.0, LOOKALIKE]))
def test_a_number_and_a_name_stay_with_one_face_as_people_cross_jump_hide_and_swap(moves, likeness):
    stage = Stage(enrolled=[0, 2], likeness=likeness, checks_every_change=True)
    frames = [stage.show(*figures) for figures in frames_of(moves)]
    people = defaultdict(set)
    for faces, dated in zip(frames, backdated(frames), strict=True):
        assert len({each.track for each in faces}) == len(faces)
        for live, in_a_file in zip(faces, dated, strict=True):
            assert live.name in (None, str(person_in(live.face)))
            assert in_a_file.name in (None, str(person_in(live.face)))
            if live.face.is_measured:
                people[live.track].add(person_in(live.face))
    if not likeness:
        assert all(len(each) == 1 for each in people.values())
    assert all(each.name == str(person) for each in frames[0] if (person := person_in(each.face)) in (0, 2))


@pytest.mark.parametrize("likeness", [0.0, LOOKALIKE])
@pytest.mark.parametrize("is_careful", [False, True])
def test_a_stranger_who_appears_where_a_rejoined_person_was_has_neither_their_number_nor_their_name(
    likeness, is_careful
):
    stage = Stage(enrolled=[0], likeness=likeness, searches_every_frame=True, checks_every_change=is_careful)
    script = [[Figure(0, 100)]] * 5 + [[Figure(0, 600)]] * 5 + [[Figure(0, 600), Figure(1, 100)]] * 12
    seen = {(person_in(each.face), each.track, each.name) for figures in script for each in stage.show(*figures)}
    assert seen == {(0, 1, "0"), (1, 1001, None)}


def test_a_lookalike_who_takes_a_lost_persons_place_is_never_named_and_the_name_comes_back_with_its_person():
    stage = Stage(enrolled=[0], likeness=LOOKALIKE)
    script = [[Figure(0, 100)]] * 5 + [[]] * 3 + [[Figure(1, 100)]] * 20 + [[]] * 3 + [[Figure(0, 100)]] * 3
    frames = [stage.show(*figures) for figures in script]
    assert [each.name for faces in backdated(frames) for each in faces] == ["0"] * 5 + [None] * 20 + ["0"] * 3


def test_a_name_is_suspended_while_its_face_is_hidden():
    stage = Stage(enrolled=[0])
    script = [Figure(0, 100)] * 2 + [Figure(1, 100, is_clear=False)] * 2 + [Figure(0, 100)]
    matches = [stage.show(figure)[0].match for figure in script]
    assert [match.name for match in matches] == ["0", "0", None, None, "0"]
    assert matches[2].reason == "poor_face"


def test_of_two_brothers_only_the_enrolled_one_is_named_even_after_he_has_left():
    stage = Stage(enrolled=[0], likeness=0.64, searches_every_frame=True)
    script = [[Figure(1, 500), Figure(0, 100)]] * 12 + [[Figure(1, 500)]] * 20
    seen = {(person_in(each.face), each.name) for figures in script for each in stage.show(*figures)}
    assert seen == {(0, "0"), (1, None)}


def names_of_tracks(scores, rate):
    """Yield the name that each track ends with, where the gallery gives it one score a second."""
    [face] = enface.find_faces(rendered("Head A"))
    usual = enface.Engine().recogniser()
    recogniser = Recogniser(usual.method, usual.normalisation, Calibration(ImpostorDistribution(0.0, 1.0, 10**9)))
    for track in scores:
        identity = Identity(1, Sighting(None, face, True), 0)
        for second, score in enumerate(track):
            naming = Naming(lambda _, score=score: Ranking(["Ada"], np.array([score]), 1, recogniser), int, rate, 1)
            if identity.look(face, second, None, naming).name:
                break
        yield identity.name


def test_the_rate_holds_for_a_long_track_even_if_every_question_is_a_new_chance():
    names = names_of_tracks(np.random.default_rng(0).normal(size=(200, 40)), 0.2)
    assert 0.02 < np.mean([name is not None for name in names]) < 0.2  # asked naively, nearly all would be
