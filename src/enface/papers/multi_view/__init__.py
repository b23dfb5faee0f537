"""Chen, Yao and Cham, "3D model-based pose invariant face recognition from multiple views"."""

from enface.papers.multi_view.s4_alignment import frontal_view
from enface.papers.multi_view.s5_waveletface import Waveletface
from enface.papers.multi_view.settings import PRINTED, Prior, Settings

__all__ = ["PRINTED", "Prior", "Settings", "Waveletface", "frontal_view"]
