"""Train a restoring network, into WORK/restoration-NETWORK.onnx. A stopped run goes on from what WORK holds."""

import argparse
from pathlib import Path

import torch
from huggingface_hub import hf_hub_download

from training.restoration.batches import Batches
from training.restoration.examples import write_examples
from training.restoration.photos import packed_photos
from training.restoration.recipes import RECIPES
from training.restoration.trainer import Trainer

VGG_16 = "timm/vgg16.tv_in1k"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("network", choices=RECIPES)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path, help="holds the examples, up to 5 GB, and the checkpoint")
    parser.add_argument("--steps", type=int, help="the recipe's unless you say")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--jobs", type=int, default=1)
    options = parser.parse_args()
    recipe = RECIPES[options.network]
    options.work.mkdir(parents=True, exist_ok=True)

    vgg = Path(hf_hub_download(VGG_16, "model.safetensors"))
    if not (options.work / "drawn.npy").exists():
        photos = packed_photos(options.data, options.jobs, recipe.left_out_every)
        write_examples(photos, recipe, options.work, options.jobs)
    torch.set_num_threads(options.jobs)
    trainer = Trainer(recipe, vgg, options.work / "checkpoint.pt", options.seed)
    batches = Batches(options.work, recipe.real_share, trainer.device, options.seed + trainer.step)
    trainer.train(batches, options.steps or recipe.steps)
    trainer.export(options.work / f"restoration-{options.network}.onnx")


if __name__ == "__main__":
    main()
