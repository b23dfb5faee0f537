"""`enface evaluate`: pick a protocol and its methods, and write the report."""

import logging
import os
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from enface.engine import Engine
from enface.errors import BadArgumentError, PhotoError
from enface.evaluation import everyday, open_set, recognition
from enface.evaluation.degraded import degraded
from enface.evaluation.eyes import eyes
from enface.evaluation.heads import heads
from enface.evaluation.pairs import pairs
from enface.evaluation.report import prepare_report, write_report
from enface.evaluation.results import Evaluation
from enface.evaluation.scenes import scenes
from enface.evaluation.synthetic import synthetic
from enface.evaluation.trials import Recognisers, Skipped
from enface.evaluation.walkers import walkers
from enface.json_lines import MethodName
from enface.papers.multi_view import Waveletface
from enface.papers.paper import Paper
from enface.papers.single_view import Eigenface
from enface.recognition.method import Method
from enface.recognition.recogniser import Recogniser
from enface.support.arguments import checked_count, checked_path

Kind = TypeVar("Kind", bound=Paper)
PathLike = str | os.PathLike[str]
WITHOUT_METHODS = ("synthetic", "heads", "scenes", "walkers", "eyes")
WITH_LANDMARKS = ("orl", "folders", "pairs")  # they alter no photo, and report one whose points can't be read
MAX_ROUNDS = 1000
logger = logging.getLogger(__name__)


def _warn(error: PhotoError, path: Path) -> None:
    logger.warning("%s counts as a miss: %s", path, error)


def run_evaluation(
    engine: Engine,
    name: str,
    data: PathLike | None = None,
    report: PathLike | None = None,
    methods: Sequence[str | Method] | None = None,
    *,
    as_printed: bool = False,
    probes: PathLike | None = None,
    photos: PathLike | None = None,
    rounds: int | None = None,
    seed: int | None = None,
    skipped: Skipped = _warn,
    passed_over: Counter[str] | None = None,
) -> Evaluation:
    """Run a protocol with these `methods`, or with all that can be had, and write its report into that folder.

    A method is a name, a paper's with its settings, or your own. `as_printed` adds the papers' as they are printed.
    `probes` is for "folders", and `photos` for "pairs", whose `data` is the list.
    `rounds` and `seed` shorten or vary a protocol that draws at random.
    A photo that can't be read goes to `skipped`, and other files are counted in `passed_over`.
    """
    data, report, probes, photos = (
        None if path is None else checked_path(path, what)
        for what, path in {"the data": data, "the report": report, "the probes": probes, "the photos": photos}.items()
    )
    draws = _draws(rounds, seed)
    protocols: dict[str, Callable[[Engine, Path, Recognisers], Evaluation]] = {
        "orl": partial(recognition.orl, skipped=skipped, **draws),
        "london": recognition.london,
        "pointing": recognition.pointing,
        "rolled": partial(recognition.rolled, **draws),
        "strangers": open_set.strangers,
        "cfp": everyday.cfp,
        "lookalikes": everyday.lookalikes,
        "degraded": degraded,
        "folders": partial(open_set.folders, probes=probes, skipped=skipped, passed_over=passed_over),
        "pairs": partial(pairs, photos=photos, skipped=skipped),
    }
    if name not in (known := [*WITHOUT_METHODS, *protocols]):
        raise BadArgumentError(f"the set must be one of {', '.join(known)}")
    for option, given, sets in (
        ("a folder of probes", probes, ["folders"]),
        ("a number of rounds or a seed", draws, ["synthetic", "orl", "rolled"]),
        ("a folder of photos", photos, ["pairs"]),
        ("a folder of landmarks", engine.settings.landmarks, WITH_LANDMARKS),
        ("a method as printed", as_printed, [*protocols, "synthetic", "heads"]),
    ):
        if given and name not in sets:
            raise BadArgumentError(f"{option} is for {', '.join(sets)}, and not for {name}")
    if data is None and name != "synthetic":
        needed = "a list of pairs" if name == "pairs" else "the data's folder"
        raise BadArgumentError(f"the set {name} needs {needed}")
    if report is not None:
        prepare_report(report, str(name))  # before the work, not after it

    if data is None or name == "synthetic":
        evaluation = synthetic(_papers(Waveletface, methods, as_printed), **draws)
    elif name == "heads":
        evaluation = heads(engine, data, _papers(Eigenface, methods, as_printed))
    elif name in (finding := {"scenes": scenes, "walkers": walkers, "eyes": eyes}):
        evaluation = finding[name](engine, data)
    else:
        evaluation = protocols[name](engine, data, _recognisers(engine, methods, as_printed))
    if report is not None:
        write_report(evaluation, report, str(name))
    return evaluation


def _draws(rounds: int | None, seed: int | None) -> dict[str, Any]:
    """Return those that are given, as a protocol's arguments."""
    draws = {} if rounds is None else {"rounds": checked_count(rounds, "the number of rounds")}
    if draws.get("rounds", 0) > MAX_ROUNDS:
        raise BadArgumentError(f"the number of rounds must be at most {MAX_ROUNDS}")
    if seed is None:
        return draws
    if not isinstance(seed, int) or seed < 0:
        raise BadArgumentError("the seed must be a whole number, from 0")
    return {**draws, "seed": seed}


def _papers(kind: type[Kind], methods: Sequence[str | Method] | None, as_printed: bool) -> list[Kind]:
    """Return those of the methods that are of one paper, or else its default one."""
    chosen = [each for each in methods or () if isinstance(each, kind)] or [kind()]
    return chosen + [kind(kind.printed)] * as_printed


def _recognisers(engine: Engine, methods: Sequence[str | Method] | None, as_printed: bool) -> Recognisers:
    methods = methods or list(dict.fromkeys([engine.recogniser().name, MethodName.waveletface, MethodName.eigenface]))
    chosen = [Recogniser.load(each) if isinstance(each, Method) else engine.recogniser(each) for each in methods]
    papers = dict.fromkeys(type(each.method) for each in chosen if isinstance(each.method, Paper)) or [Waveletface]
    chosen += [Recogniser.load(kind(kind.printed)) for kind in papers if as_printed]
    recognisers = {each.method.label: each for each in chosen}
    if any(not each.method.family and recognisers[each.method.label] is not each for each in chosen):
        raise BadArgumentError("two of the methods have the same name; give each its own")
    return recognisers
