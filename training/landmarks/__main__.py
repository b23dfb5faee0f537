"""Train the landmark network, into WORK/landmarks.onnx. Run it again with the same WORK folder and it resumes."""

import argparse
import shutil
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch

from enface.evaluation.datasets import Sample
from enface.faces.landmarks import LandmarkReader
from enface.parallel import in_threads
from training.landmarks.augment import Batches
from training.landmarks.cast import Cast
from training.landmarks.examples import Label, open_pool, photo_record, write_pool
from training.landmarks.labels import (
    Fitted,
    label_by_network,
    label_by_teacher,
    make_teacher,
    training_people,
)
from training.landmarks.teacher import Teacher
from training.landmarks.trainer import Trainer

RENDERS = {"renders": 36_000, "long_hair": 24_000, "faceless": 4_000}
TAUGHT = {"renders": 0.58, "fairface": 0.32, "london": 0.05, "pointing": 0.05}
SELF_TAUGHT = {"renders": 0.42, "fairface": 0.28, "fairface_turned": 0.1, "london": 0.1, "pointing": 0.1}
WITH_HAIR = {**SELF_TAUGHT, "renders": 0.25, "fairface": 0.26, "long_hair": 0.16, "faceless": 0.03}
# Where each round ends, in cycles of the learning rate, and each pool's share of its batches.
# The photos are labelled anew before each round.
ROUNDS = ((0.22, TAUGHT), (0.55, SELF_TAUGHT), (1.0, SELF_TAUGHT), (2.0, WITH_HAIR))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path, help="holds the examples (up to 13 GB a round) and the checkpoint")
    parser.add_argument("--steps", type=int, default=16_000, help="in each of the two cycles")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--jobs", type=int, default=1)
    options = parser.parse_args()
    options.work.mkdir(parents=True, exist_ok=True)
    torch.set_num_threads(options.jobs)

    trainer = Trainer(options.work / "checkpoint.pt", options.steps, options.seed)
    for number, (end, shares) in enumerate(ROUNDS):
        folder = options.work / f"round{number}"
        if (folder / "network.onnx").exists():
            continue
        if not all((folder / f"{name}.pool").exists() for name in shares):
            _prepare_round(options.data, options.work, number, options.seed, options.jobs)
        pools = {name: open_pool(folder / f"{name}.pool") for name in shares}
        trainer.train(Batches(pools, shares, options.seed), round(end * options.steps))
        trainer.export(folder / "network.onnx")
    shutil.copy(folder / "network.onnx", options.work / "landmarks.onnx")


def _prepare_round(data: Path, work: Path, number: int, seed: int, jobs: int) -> None:
    folder = work / f"round{number}"
    folder.mkdir(exist_ok=True)
    teacher = make_teacher(data)
    label = _labeller(teacher, work, number, seed)
    people = [photos for photos in in_threads(label, training_people(data), "Labelling", jobs) if photos]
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
    cast = Cast(data, teacher, people, [seed, number], jobs)
    for name in RENDERS.keys() & ROUNDS[number][1].keys():
        write_pool(folder / f"{name}.pool", cast.pool(name, RENDERS[name]))


def _labeller(teacher: Teacher, work: Path, number: int, seed: int) -> Callable[[list[Sample]], list[Fitted]]:
    if number == 0:
        return lambda person: label_by_teacher(teacher, person)
    reader, saved = LandmarkReader(work / f"round{number - 1}" / "network.onnx"), np.load(work / "taught.npz")
    labels = map(Label, saved["points"], saved["sigma_mm"])
    taught = dict(zip(map(Path, saved["paths"]), labels, strict=True))
    return lambda person: label_by_network(reader, person, taught, seed)


if __name__ == "__main__":
    main()
