"""Train the restoring network, into WORK/restoration.onnx. The examples in WORK are kept for the next run."""

import argparse
from pathlib import Path

import torch
from huggingface_hub import hf_hub_download

from training.restoration.batches import Batches, Variety, blended, patched
from training.restoration.examples import write_examples
from training.restoration.photos import packed_photos
from training.restoration.trainer import Trainer

VGG_16 = "timm/vgg16.tv_in1k"
# Each cycle's examples, share of the steps and paces. At low rates the network learns the people by heart, so the
# second cycle mixes them more, and ends early.
CYCLES = ((Variety(0.4, blended, 2.0), 0.82, (1.0, 0.05)), (Variety(0.6, patched, 3.0), 0.18, (0.625, 0.5)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path, help="holds the examples, 4 GB")
    parser.add_argument("--steps", type=int, default=5500)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--jobs", type=int, default=1)
    options = parser.parse_args()
    options.work.mkdir(parents=True, exist_ok=True)

    vgg = Path(hf_hub_download(VGG_16, "model.safetensors"))
    if not (options.work / "drawn.npy").exists():
        write_examples(packed_photos(options.data, options.jobs), options.work, options.jobs)
    torch.set_num_threads(options.jobs)
    trainer = Trainer(vgg, options.seed)
    batches = Batches(options.work, trainer.device, options.seed)
    for variety, share, paces in CYCLES:
        trainer.train(batches, variety, round(share * options.steps), paces)
    trainer.export(options.work / "restoration.onnx")


if __name__ == "__main__":
    main()
