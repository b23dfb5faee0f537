"""The `degraded` protocol: whether strangers get names when the gallery's photos are as poor as theirs."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np

from enface.engine import Engine
from enface.evaluation import datasets
from enface.evaluation.datasets import Sample
from enface.evaluation.degradation import FIXED_KINDS, with_fixed_fault
from enface.evaluation.results import Evaluation
from enface.evaluation.trials import Bench, Recognisers, Trial, as_stored, mapped, stored_faces
from enface.faces.face import Face
from enface.json_lines import MethodName
from enface.library.grouping import group
from enface.recognition.method import Template
from enface.recognition.recogniser import Probe, Recogniser

GALLERY, ROUNDS, PILE = 25, 4, 100


def degraded(engine: Engine, data: Path, recognisers: Recognisers, validation: bool = False) -> Evaluation:
    evaluation = Evaluation(
        f"Galleries of {GALLERY} are enrolled from one degraded photo, without those that enrolment refuses, and then "
        "by force. The other people are strangers, in photos that are degraded alike. The gallery's own people are "
        "looked for in a sharp gallery. Names are given at the default rate, 1%."
    )
    cfp = [sample for sample in datasets.cfp(data) if sample.training == validation and sample.view == "frontal"]
    london = [sample for sample in datasets.london(data) if sample.training == validation and "front" in sample.view]
    for label, samples in (("CFP", [each for each in cfp if each.path.stem in ("01", "02")]), ("London", london)):
        originals = stored_faces(engine, samples)
        for kind in FIXED_KINDS:
            _add_kind(evaluation, engine, recognisers, f"{label}, {kind}", kind, samples, originals)
    evaluation.figures.sort(key=lambda figure: figure.measure.partition(", ")[0])
    return evaluation


def _add_kind(
    evaluation: Evaluation,
    engine: Engine,
    recognisers: Recognisers,
    title: str,
    kind: str,
    samples: Sequence[Sample],
    originals: Mapping[Sample, Face],
) -> None:
    photos = {sample: with_fixed_fault(face, kind, seed) for seed, (sample, face) in enumerate(originals.items())}
    found = mapped(engine, engine.find_faces, photos, title)
    mugshots, probed = ([sample for sample in samples if sample.is_mugshot == wanted] for wanted in (True, False))
    poor = {each.person: face for each in mugshots if (face := as_stored(found.get(each, [])))}
    sharp = {each.person: originals[each] for each in mugshots if each in originals}
    allowed = {person for person, face in poor.items() if not face.is_poor}
    evaluation.add_mean(
        f"enrolments refused, {title}", "finder", [(s.person, s.person not in allowed) for s in mugshots]
    )

    for label, recogniser in recognisers.items():
        probes = mapped(
            engine, recogniser.probe, {each: found[each][0] for each in probed if found.get(each)}, "Probing"
        )
        forced, clean = (
            mapped(engine, recogniser.template, {name: [face] for name, face in each.items()}, "Enrolling")
            for each in (poor, sharp)
        )
        kept = {name: each for name, each in forced.items() if name in allowed}
        results = defaultdict[str, list[tuple[str, bool]]](list)
        for members in _galleries([each.person for each in mugshots]):
            strangers, known = ([s for s in probed if (s.person in members) == wanted] for wanted in (False, True))
            for measure, templates in (("strangers named", kept), ("strangers named if forced", forced)):
                names = _names(recogniser, templates, members, strangers, probes)
                results[measure] += [(each.person, name is not None) for each, name in names.items()]
            names = _names(recogniser, clean, members, known, probes)
            results["named rightly in a sharp gallery"] += [(s.person, s.person == name) for s, name in names.items()]
        for measure, values in results.items():
            if recogniser.calibration.distributions:
                evaluation.add_mean(f"{measure}, {title}", label, values)
        if recogniser.name == MethodName.fusion and recogniser.calibration.distributions:
            pile = [each for each in mugshots if each in photos][:PILE]
            grouped = group([photos[each] for each in pile], engine=engine).photos
            joined = [
                (each.person, any(face.group for face in faces)) for each, faces in zip(pile, grouped, strict=True)
            ]
            evaluation.add_mean(f"strangers put in a group, {title}", label, joined)


def _galleries(people: Sequence[str]) -> Iterator[set[str]]:
    for seed in range(ROUNDS):
        shuffled = np.random.default_rng(seed).permutation(people).tolist()
        yield from (set(shuffled[end - GALLERY : end]) for end in range(GALLERY, len(people) + 1, GALLERY))


def _names(
    recogniser: Recogniser,
    templates: Mapping[str, Template],
    members: set[str],
    probed: Sequence[Sample],
    probes: Mapping[Sample, Probe],
) -> dict[Sample, str | None]:
    if not (held := {name: template for name, template in templates.items() if name in members}):
        return dict.fromkeys(probed)
    bench = Bench(recogniser, held)
    return {each: bench.outcome(Trial(each, ""), probes.get(each)).name for each in probed}
