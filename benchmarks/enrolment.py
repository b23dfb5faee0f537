"""The check that an enrolment's photos show one person: whom it lets in, and how many true photos it turns away."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

from enface import Engine
from enface.evaluation import datasets
from enface.evaluation.datasets import Sample
from enface.evaluation.results import Figure
from enface.evaluation.trials import mapped, stored_faces
from enface.recognition.consistency import odd_probes
from enface.recognition.recogniser import Probe, Recogniser

Probes = Mapping[Sample, Probe | None]  # None where no face was found

# Each person's own photos, beside which one more is offered. The protocol `cfp` measures CFP beside one photo.
SETTINGS: dict[str, tuple[Callable[[Path], list[Sample]], Callable[[Sample], bool]]] = {
    "London, beside three photos": (datasets.london, lambda sample: sample.in_three_photos),
    "London, beside one photo": (datasets.london, lambda sample: sample.is_mugshot),
    "CFP, beside three photos": (datasets.cfp, lambda sample: sample.view == "frontal" and sample.path.stem != "04"),
}
ANGLES = {"front": "front", "frontal": "front", "3quarter": "three-quarter view", "profile": "profile"}


def one_more_photo(engine: Engine, data: Path, validation: bool = False) -> list[Figure]:
    recogniser = engine.recogniser("fusion")
    samples = [each for each in (*datasets.london(data), *datasets.cfp(data)) if each.training == validation]
    probes = mapped(engine, recogniser.probe, stored_faces(engine, samples), "Probing")
    figures = []
    for setting, (dataset, is_own) in SETTINGS.items():
        offered = {sample: probes.get(sample) for sample in dataset(data) if sample.training == validation}
        figures += acceptance(recogniser, offered, is_own, setting)
    return figures


def acceptance(
    recogniser: Recogniser, probes: Probes, is_own: Callable[[Sample], bool], setting: str
) -> Iterator[Figure]:
    """Enrol each person's own photos together with each other photo in turn, and count those that go unmarked."""
    outcomes = defaultdict(list)
    for person, samples in datasets.by_person(filter(is_own, probes)).items():
        own = [probe for sample in samples if (probe := probes[sample])]
        for sample, probe in probes.items():
            if sample not in samples:
                is_accepted = bool(own and probe) and len(own) not in odd_probes(recogniser, [*own, probe])
                whose = "one's own" if sample.person == person else "a stranger's"
                outcomes[f"{whose} {ANGLES[sample.view.split('_')[-1]]}"].append((sample.person, is_accepted))
    for photo, accepted in sorted(outcomes.items()):
        yield Figure.mean_of(f"{setting}: {photo} accepted", "fusion", accepted)
