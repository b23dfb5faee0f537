"""Train the landmark network. Run it again with the same WORK folder and it resumes."""

import argparse
import shutil
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import torch

from enface.arrays import Array
from enface.evaluation.datasets import Sample, valid_heads
from enface.faces.landmarks import LandmarkReader
from enface.models.shipped import TRAINED
from enface.progress import in_parallel, set_jobs
from training.landmarks.augment import Batches
from training.landmarks.examples import Label, open_pool, photo_record, write_pool
from training.landmarks.labels import (
    Fitted,
    label_by_network,
    label_by_teacher,
    make_teacher,
    training_people,
)
from training.landmarks.puppets import ArtistHead, BakedHead
from training.landmarks.renders import rendered_record
from training.landmarks.teacher import Teacher
from training.landmarks.trainer import Trainer

ROUND_ENDS = (0.22, 0.55, 1.0)  # shares of the steps; the photos are labelled anew before each round
RENDERS = 36_000
EVERYDAY_HEADS = 1200
FIRST_SHARES = {"renders": 0.58, "fairface": 0.32, "london": 0.05, "pointing": 0.05}
LATER_SHARES = {"renders": 0.42, "fairface": 0.28, "fairface_turned": 0.1, "london": 0.1, "pointing": 0.1}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path, help="holds the examples (up to 8 GB a round) and the checkpoint")
    parser.add_argument("--steps", type=int, default=16_000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--jobs", type=int, default=1)
    options = parser.parse_args()
    options.work.mkdir(parents=True, exist_ok=True)
    set_jobs(options.jobs)
    torch.set_num_threads(options.jobs)

    trainer = Trainer(options.work / "checkpoint.pt", options.steps, options.seed)
    for number, end in enumerate(ROUND_ENDS):
        folder, shares = options.work / f"round{number}", LATER_SHARES if number else FIRST_SHARES
        if (folder / "network.onnx").exists():
            continue
        if not (folder / "renders.pool").exists():
            _prepare_round(options.data, options.work, number, options.seed)
        pools = {name: open_pool(folder / f"{name}.pool") for name in shares}
        trainer.train(Batches(pools, shares, options.seed), round(end * options.steps))
        trainer.export(folder / "network.onnx")
    shutil.copy(folder / "network.onnx", TRAINED / "landmarks.onnx")


def _prepare_round(data: Path, work: Path, number: int, seed: int) -> None:
    folder = work / f"round{number}"
    folder.mkdir(exist_ok=True)
    teacher = make_teacher(data)
    label = _labeller(teacher, work, number, seed)
    people = [photos for photos in in_parallel(label, training_people(data), "Labelling") if photos]
    photos = [photo for person in people for photo in person]
    if number == 0:
        np.savez(
            work / "taught.npz",
            paths=[str(photo.sample.path) for photo in photos],
            points=[photo.label.points for photo in photos],
            sigma_mm=[photo.label.sigma_mm for photo in photos],
        )
    pools = defaultdict(list)
    for photo in photos:
        pools[name := photo.sample.person.split()[0]].append(photo)
        if name == "fairface" and photo.overlay.view.pose.turn > 45:
            pools["fairface_turned"].append(photo)
    for name, members in pools.items():
        write_pool(folder / f"{name}.pool", (photo_record(each.overlay.pixels, each.label) for each in members))
    write_pool(folder / "renders.pool", _renders(data, teacher, people, [seed, number]))


def _labeller(teacher: Teacher, work: Path, number: int, seed: int) -> Callable[[list[Sample]], list[Fitted]]:
    if number == 0:
        return lambda person: label_by_teacher(teacher, person)
    reader, saved = LandmarkReader(work / f"round{number - 1}" / "network.onnx"), np.load(work / "taught.npz")
    labels = map(Label, saved["points"], saved["sigma_mm"])
    taught = dict(zip(map(Path, saved["paths"]), labels, strict=True))
    return lambda person: label_by_network(reader, person, taught, seed)


def _renders(data: Path, teacher: Teacher, people: list[list[Fitted]], seed: list[int]) -> Iterator[Array]:
    random = np.random.default_rng(seed)
    sittings = defaultdict(list)
    for photo in (photo for person in people if len(person) > 1 for photo in person if photo.sample.tilt == 0):
        sittings[photo.sample.person, photo.sample.view[:7], photo.sample.series].append(photo)
    studio = list(in_parallel(BakedHead.of, [each for each in sittings.values() if len(each) > 1], "Baking"))
    singles = [person for person in people if len(person) == 1 and person[0].overlay.view.pose.turn < 35]
    pairs = [(singles[index], studio[index % len(studio)]) for index in random.permutation(len(singles))]
    everyday = list(in_parallel(lambda pair: BakedHead.of(*pair), pairs[:EVERYDAY_HEADS], "Baking"))
    artists = [ArtistHead(sample.path, teacher) for sample in valid_heads(data) if sample.training]

    def render(index: int) -> Array:
        own = np.random.default_rng([*seed, index])
        heads = (studio, everyday, artists)[own.choice(3, p=[0.4, 0.35, 0.25])]
        return rendered_record(heads[own.integers(len(heads))].varied(own), heads is artists, own)

    return in_parallel(render, range(RENDERS), "Rendering")


if __name__ == "__main__":
    main()
