"""Rendered examples, whose labels come from geometry and so hold at any angle."""

import numpy as np

from enface.faces.framing import PATCH_CENTRE
from enface.geometry.camera import View
from enface.geometry.pose import Pose
from enface.models.generic_head import generic_head
from enface.support.arrays import Floats
from training.examples.pools import STORED_MM, STORED_SIZE, Example, Label
from training.examples.puppets import Posable
from training.staging import add_glasses, add_hat, staged

SIZE = (STORED_SIZE, STORED_SIZE)
PIXELS_PER_MM = STORED_SIZE / STORED_MM
BACK_OF_HEAD = np.array([0.0, -15.0, 185.0])


def rendered_example(head: Posable, dressed: bool, random: np.random.Generator, wide_share: float = 0.4) -> Example:
    """Render a head at a random pose. `wide_share` of the views keep to the widest angles."""
    yaw = random.choice([-1, 1]) * random.uniform(50 if random.random() < wide_share else 0, 100)
    view = _any_view(yaw, PATCH_CENTRE, random)
    picture = staged(head.mesh, dressed, view, STORED_SIZE, random)
    if random.random() < 0.2:
        add_glasses(picture, head.points, view, random)
    if random.random() < 0.1:
        add_hat(picture, view, random)
    generic = generic_head()
    # A baked ear is only roughly where the mesh's ear is.
    sigma_mm = np.where(generic.vertices[generic.dense, 2] > 70, 1.5 if dressed else 3.0, 0.8)
    return Example.of(picture, Label(view.project(head.points) * [1, 1, PIXELS_PER_MM], sigma_mm), is_rendered=True)


def faceless_example(head: Posable, dressed: bool, random: np.random.Generator) -> Example:
    """The back of a head, from behind or from the side, framed as if it were the face."""
    yaw = random.choice([-1, 1]) * random.uniform(70, 180)
    view = _any_view(yaw, BACK_OF_HEAD + random.normal(0, 10, 3), random)
    upright = View.framing(Pose(), PATCH_CENTRE, SIZE, PIXELS_PER_MM).project(head.points) * [1, 1, PIXELS_PER_MM]
    picture = staged(head.mesh, dressed, view, STORED_SIZE, random)
    return Example.of(picture, Label(upright, np.ones(len(upright))), is_rendered=True)


def _any_view(yaw: float, centre: Floats, random: np.random.Generator) -> View:
    tilt = random.uniform(-65, 55) if random.random() < 0.35 else random.normal(0, 14)
    distance = float(np.exp(random.uniform(np.log(350), np.log(4000))))
    return View.framing(Pose(yaw, tilt), centre, SIZE, PIXELS_PER_MM, distance)
