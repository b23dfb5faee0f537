"""`enface evaluate`: pick a protocol and its methods, and write the report."""

from collections.abc import Sequence
from pathlib import Path

from enface.errors import BadArgumentError, writing_to
from enface.evaluation import open_set, recognition
from enface.evaluation.heads import heads
from enface.evaluation.report import write_report
from enface.evaluation.results import Evaluation
from enface.evaluation.synthetic import synthetic
from enface.recognition.choice import METHODS, Choice

WITH_METHODS = {
    "orl": recognition.orl,
    "london": recognition.london,
    "pointing": recognition.pointing,
    "rolled": recognition.rolled,
    "strangers": open_set.strangers,
    "folders": open_set.folders,
}


def run_evaluation(
    name: str,
    data: Path | None,
    report: Path | None,
    methods: Sequence[str] | None = None,
    descriptor: Path | None = None,
) -> Evaluation:
    """With no `methods` it runs all that can be had."""
    if report is not None:
        with writing_to(report):  # before the work, not after it
            report.mkdir(parents=True, exist_ok=True)
    if name == "synthetic":
        evaluation = synthetic()
    elif data is None:
        raise BadArgumentError(f"`evaluate {name}` needs the data's folder")
    elif name == "heads":
        evaluation = heads(data)
    else:
        names = dict.fromkeys(methods or (Choice.of(None, descriptor).name, *METHODS[1:]))
        evaluation = WITH_METHODS[name](data, [Choice.of(method, descriptor).method() for method in names])
    if report is not None:
        write_report(evaluation, report, str(name))
    return evaluation
