"""What a stopped training run goes on from."""

from dataclasses import dataclass
from pathlib import Path

import torch

from training.muon import Muon


@dataclass(frozen=True)
class Checkpoint:
    path: Path
    parts: dict[str, torch.nn.Module | torch.optim.Optimizer | Muon]

    def load(self, device: torch.device) -> int:
        """Put the saved state into the parts, and return its step: 0 if there is none."""
        if not self.path.exists():
            return 0
        saved = torch.load(self.path, device)
        for name, part in self.parts.items():
            part.load_state_dict(saved[name])
        return saved["step"]

    def save(self, step: int) -> None:
        state = {name: part.state_dict() for name, part in self.parts.items()}
        torch.save({**state, "step": step}, partial := self.path.with_suffix(".partial"))
        partial.replace(self.path)
