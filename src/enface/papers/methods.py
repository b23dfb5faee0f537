"""The papers' methods, by name."""

from enface.errors import BadArgumentError
from enface.papers.multi_view.s5_waveletface import Waveletface
from enface.papers.paper import Paper
from enface.papers.single_view.s2c_eigenfaces import Eigenface
from enface.support.arguments import checked_method

PAPERS: dict[str | None, type[Paper]] = {paper.name: paper for paper in (Waveletface, Eigenface)}


def paper_of(method: object, as_printed: bool = False) -> Paper | None:
    """Return the paper whose method this is or names, or None for enface's own."""
    if isinstance(method, Paper) and not as_printed:
        return method
    kind = PAPERS.get(checked_method(method))
    if as_printed and kind is None:
        raise BadArgumentError("only waveletface and eigenface have a variant as printed")
    return kind(kind.printed if as_printed else None) if kind else None
