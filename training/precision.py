"""Where training may use 16-bit numbers."""

import torch


def has_bfloat16(device: torch.device) -> bool:
    """Many CPUs only emulate it, slowly."""
    return device.type == "cuda" or torch.cpu._is_avx512_bf16_supported()


def half_precision(device: torch.device) -> torch.autocast:
    return torch.autocast(device.type, torch.bfloat16, has_bfloat16(device) and not torch.onnx.is_in_onnx_export())
