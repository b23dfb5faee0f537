"""The multi-view paper's ablations: its classifier and its wavelet, on ORL and London."""

from pathlib import Path

from enface import Engine
from enface.evaluation import datasets, recognition
from enface.evaluation.results import Figure
from enface.evaluation.trials import Trial, enrolments, run_trials, stored_faces
from enface.papers.multi_view import Settings, Waveletface
from enface.recognition.recogniser import Recogniser

ORL_ROUNDS = 2
VARIANTS = {
    "Haar, CNFS (the default)": Settings(),
    "Haar, nearest feature space": Settings(classifier="nfs"),
    "Haar, nearest neighbour": Settings(classifier="nn"),
    "`db2`, nearest feature space": Settings(wavelet="db2", classifier="nfs"),
    "`bior2.2`, nearest feature space": Settings(wavelet="bior2.2", classifier="nfs"),
}


def paper_variants(engine: Engine, data: Path) -> list[Figure]:
    """Return rank-1 with a row for each variant. In London, everyone is enrolled from three photos."""
    recognisers = {label: Recogniser.load(Waveletface(settings)) for label, settings in VARIANTS.items()}
    on_orl = recognition.orl(engine, data, recognisers, ORL_ROUNDS).figures
    figures = [
        Figure(each.method, "ORL", each.value, "%", each.count)
        for each in on_orl
        if each.measure == "rank-1, all rounds"
    ]
    samples = datasets.london(data)
    people = enrolments(stored_faces(engine, [each for each in samples if each.in_three_photos]))
    unseen = [each for each in samples if not each.training and not each.in_three_photos]
    [outcomes] = run_trials(
        engine, recognisers, [people], [Trial(each, recognition.london_view(each)) for each in unseen]
    )
    for label, of_variant in outcomes.items():
        for view in ("front", "three-quarter", "profile"):
            firsts = [(each.person, float(each.rank == 1)) for each in of_variant if each.trial.group == view]
            figures.append(Figure.mean_of(label, f"London, {view}", firsts))
    return figures
