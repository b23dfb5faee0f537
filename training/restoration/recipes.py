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
    "wide": Recipe(
        yaws=(28, 98),
        left_out_every=12,
        real_pairs=24,
        everyday_photos=1500,
        real_share=0.65,
        widths=(24, 48, 64, 96, 128),
        eyes_weight=0.0,
        critic_weight=0.1,
        steps=10_250,
        averaged_steps=600,
    ),
    "three-quarter": Recipe(
        yaws=(28, 58),
        left_out_every=4,
        real_pairs=14,
        everyday_photos=200,
        real_share=0.85,
        widths=(32, 48, 64, 96, 128),
        eyes_weight=3.0,
        critic_weight=0.0,
        steps=4_000,
        averaged_steps=250,
    ),
}
