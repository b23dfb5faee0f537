"""All that can be varied in the multi-view paper's method."""

from dataclasses import dataclass
from typing import Literal

from enface.errors import BadArgumentError
from enface.papers.paper import check_ranges


@dataclass(frozen=True)
class Prior:
    """How far MBLPE expects a head to differ from the generic one, and to be turned, as standard deviations."""

    scale: float = 0.07
    local_mm: float = 5.0
    turn_degrees: float = 15.0

    def __post_init__(self) -> None:
        check_ranges(self, **dict.fromkeys(vars(self), (0.001, 1000.0)))


@dataclass(frozen=True)
class Settings:
    prior: Prior | None = Prior()  # §3. The paper has none
    passes: int = 40  # §3: of the outer loop, at most
    sigma_e_mm: float = 20.0  # Eq. 17. The paper gives no value
    adjusts_each_axis: bool = False  # Eq. 17's separate averages along x and y, which leave a spike at each point
    mirror_from_degrees: float | None = None  # §4: the yaw past which half is mirrored. None mirrors what is hidden
    draws_full_size: bool = False  # §5. Otherwise the view is drawn at the second Haar level, which is quicker
    wavelet_levels: int = 3  # §5
    lda_size: int = 60  # §5. At most the waveletface's own size is used
    wavelet: str = "haar"  # §5. Any of PyWavelets' discrete ones, such as "db2". The others are drawn at full size
    # §5's CNFS sees the probe through each candidate's own head. The other two use the generic head for everyone.
    classifier: Literal["nn", "nfs", "cnfs"] = "cnfs"

    def __post_init__(self) -> None:
        check_ranges(self, passes=(0, 1000), sigma_e_mm=(1.0, 200.0), wavelet_levels=(2, 5), lda_size=(1, 1000))
        if self.classifier not in ("nn", "nfs", "cnfs"):
            raise BadArgumentError("classifier must be nn (nearest neighbour), nfs (nearest feature space) or cnfs")
        if self.wavelet != "haar":
            import pywt

            if self.wavelet not in pywt.wavelist(kind="discrete"):
                raise BadArgumentError("wavelet must name a discrete one of PyWavelets, such as haar, db2 or bior2.2")


DEFAULT = Settings()
PRINTED = Settings(prior=None, adjusts_each_axis=True, mirror_from_degrees=15.0, draws_full_size=True)
