"""Train the correcting network, into WORK/correction.onnx. A stopped run goes on from what WORK holds."""

import argparse
from pathlib import Path

import torch

from training.correction.examples import sitters_of, write_examples
from training.correction.trainer import Trainer
from training.restoration.export import export
from training.restoration.photos import packed_photos

LEFT_OUT_EVERY = 4


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path, help="holds the examples, 0.65 MB each, and the checkpoint")
    parser.add_argument("--examples", type=int, default=12_000)
    parser.add_argument("--steps", type=int, default=5_000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--jobs", type=int, default=1)
    options = parser.parse_args()
    options.work.mkdir(parents=True, exist_ok=True)

    studio, everyday = sitters_of(packed_photos(options.data, options.jobs, LEFT_OUT_EVERY))
    write_examples(studio, everyday, options.examples, options.work, options.jobs)
    torch.set_num_threads(options.jobs)
    trainer = Trainer(options.work, options.seed)
    trainer.train(options.steps)
    export(trainer.network, "offsets", options.work / "correction.onnx")


if __name__ == "__main__":
    main()
