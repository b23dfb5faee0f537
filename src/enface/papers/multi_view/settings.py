"""All that can be varied in the multi-view paper's method."""

from dataclasses import dataclass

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

    def __post_init__(self) -> None:
        check_ranges(self, passes=(0, 1000), sigma_e_mm=(1.0, 200.0), wavelet_levels=(2, 5), lda_size=(1, 1000))


DEFAULT = Settings()
PRINTED = Settings(prior=None, adjusts_each_axis=True, mirror_from_degrees=15.0, draws_full_size=True)
