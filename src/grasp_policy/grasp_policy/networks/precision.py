"""Where a network's image layers may compute in bfloat16."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

_IS_NATIVE = bool(torch.cpu.get_capabilities().get("avx512_bf16"))


@contextmanager
def mixed_precision(inputs: torch.Tensor) -> Iterator[torch.dtype]:
    """Only for learning, and only on a CPU that is faster so. A policy always acts in float32."""
    enabled = _IS_NATIVE and inputs.is_cpu and torch.is_grad_enabled()
    with torch.autocast("cpu", torch.bfloat16, enabled):
        yield torch.bfloat16 if enabled else torch.float32
