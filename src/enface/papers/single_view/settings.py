"""All that can be varied in the single-view paper's method."""

from dataclasses import dataclass
from typing import Literal

from enface.errors import BadArgumentError
from enface.geometry.pose import Pose
from enface.papers.paper import check_ranges


@dataclass(frozen=True)
class Settings:
    class_step_degrees: int = 9  # §II-A
    class_limit_degrees: int = 45  # §II-A
    examples: int = 63  # §II-B: the heads that span the face spaces
    flow_weight: float = 0.1  # of the flow beside the picture, in Eq. 4. At 1, its errors outweigh the picture
    is_regularised: bool = True  # §II-B: whether the head is held symmetric, and near the generic one
    surface: Literal["recovered", "generic", "flat"] = "recovered"  # §II-C. The other two are controls

    def __post_init__(self) -> None:
        check_ranges(self, class_step_degrees=(1, 90), class_limit_degrees=(0, 90), examples=(2, 500))
        check_ranges(self, flow_weight=(0.0, 10.0))
        if self.surface not in ("recovered", "generic", "flat"):
            raise BadArgumentError("surface must be recovered, generic or flat")

    def pose_class(self, pose: Pose) -> Pose:
        """Return the nearest class of pose (§II-A). The printed settings give 11 × 11 × 11."""
        step, limit = self.class_step_degrees, self.class_limit_degrees
        return Pose(*(step * round(min(max(angle, -limit), limit) / step) for angle in vars(pose).values()))


DEFAULT = Settings()
PRINTED = Settings(flow_weight=0.0, is_regularised=False)
