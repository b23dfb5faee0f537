"""`enface evaluate`: pick a protocol and its methods, and write the report."""

from collections.abc import Callable, Sequence
from pathlib import Path

from enface.engine import Engine
from enface.errors import BadArgumentError
from enface.evaluation import everyday, open_set, recognition
from enface.evaluation.heads import heads
from enface.evaluation.report import prepare_report, write_report
from enface.evaluation.results import Evaluation
from enface.evaluation.synthetic import synthetic
from enface.evaluation.trials import Recognisers
from enface.json_lines import MethodName

WITH_METHODS: dict[str, Callable[[Engine, Path, Recognisers], Evaluation]] = {
    "orl": recognition.orl,
    "london": recognition.london,
    "pointing": recognition.pointing,
    "rolled": recognition.rolled,
    "strangers": open_set.strangers,
    "cfp": everyday.cfp,
    "lookalikes": everyday.lookalikes,
    "folders": open_set.folders,
}


def run_evaluation(
    engine: Engine, name: str, data: Path | None, report: Path | None, methods: Sequence[str] | None = None
) -> Evaluation:
    """Run a protocol with these `methods`, or with all that can be had."""
    if report is not None:
        prepare_report(report, str(name))  # before the work, not after it
    if name == "synthetic":
        evaluation = synthetic()
    elif data is None:
        raise BadArgumentError(f"`evaluate {name}` needs the data's folder")
    elif name == "heads":
        evaluation = heads(engine, data)
    else:
        methods = methods or (engine.recogniser().name, MethodName.waveletface, MethodName.eigenface)
        evaluation = WITH_METHODS[name](engine, data, {str(method): engine.recogniser(method) for method in methods})
    if report is not None:
        write_report(evaluation, report, str(name))
    return evaluation
