"""Train the restoring network, into WORK/restoration.onnx. A stopped run goes on from what WORK holds."""

import argparse
from pathlib import Path

import torch
from huggingface_hub import hf_hub_download

from training.restoration.batches import Batches
from training.restoration.examples import write_examples
from training.restoration.photos import packed_photos
from training.restoration.trainer import Trainer

if __name__ == "__main__":  # the workers that make the examples import this module again
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path, help="holds the examples, up to 5 GB, and the checkpoint")
    parser.add_argument("--steps", type=int, default=8_500)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--jobs", type=int, default=1)
    options = parser.parse_args()
    options.work.mkdir(parents=True, exist_ok=True)
    vgg = Path(hf_hub_download("timm/vgg16.tv_in1k", "model.safetensors"))
    if not (options.work / "drawn.npy").exists():
        write_examples(packed_photos(options.data, options.jobs), options.work, options.jobs)
    torch.set_num_threads(options.jobs)
    trainer = Trainer(vgg, options.work / "checkpoint.pt", options.seed)
    trainer.train(Batches(options.work, trainer.device, options.seed + trainer.step), options.steps)
    trainer.export(options.work / "restoration.onnx")
