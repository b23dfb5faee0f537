"""Kouzani, He and Sammut's recovery of a 3D head from one view, for recognition by eigenfaces."""

from enface.papers.single_view.s2c_eigenfaces import Eigenface
from enface.papers.single_view.settings import PRINTED, Settings

__all__ = ["PRINTED", "Eigenface", "Settings"]
