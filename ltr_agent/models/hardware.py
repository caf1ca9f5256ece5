"""Where models run, and in which number format."""

import torch


def choose(device: str | None = None) -> tuple[torch.device, torch.dtype]:
    """The best device, unless one is named, and the fastest safe number format on it."""
    if device is None:
        device = "cuda" if torch.cuda.is_available() else "mps" if torch.mps.is_available() else "cpu"
    place = torch.device(device)
    return place, torch.bfloat16 if _has_bfloat16(place) else torch.float32


def _has_bfloat16(device: torch.device) -> bool:
    # Emulated bfloat16 works everywhere, but is several times slower than float32.
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    if device.type == "mps":
        return bool(torch.backends.mps.is_macos_or_newer(14, 0))
    features = torch.cpu.get_capabilities()
    return any(features.get(name) for name in ("avx512_bf16", "amx_bf16", "bf16"))
