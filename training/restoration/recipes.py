"""How each of the restoring networks is trained."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Recipe:
    yaws: tuple[float, float]
    left_out_every: int  # of London's training people
    real_pairs: int  # of each sitting
    everyday_photos: int
    real_share: float  # of a batch
    widths: tuple[int, ...]  # at each halving of the canvas
    eyes_weight: float  # added to the loss around the eyes and the brows, where most of a likeness lies
    critic_weight: float
    steps: int
    averaged_steps: int


RECIPES = {
    "wide": Recipe((28, 98), 12, 24, 1500, 0.65, (24, 48, 64, 96, 128), 0.0, 0.1, 10_250, 600),
    "three-quarter": Recipe((28, 58), 4, 14, 200, 0.85, (32, 48, 64, 96, 128), 3.0, 0.0, 4_000, 250),
}
