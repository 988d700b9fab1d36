"""What `tests/models/oracle_test.cpp` reads: a small model, some flows, and PyTorch's results in float64."""

from dataclasses import asdict, dataclass
from itertools import accumulate
from pathlib import Path

import torch
from safetensors.torch import save_file
from torch import Tensor

from window_batch import Flows

SMALLEST_GRADIENT = 5e-4  # a tensor's largest entry must pass this, or rounding would drown it


@dataclass(frozen=True)
class Oracle:
    """Its inputs are drawn in fp32, so the file holds them exactly."""

    model: str
    settings: dict[str, object]
    code_widths: list[int]
    numbers: int
    flows: Flows
    constants: dict[str, Tensor]  # what else the model or its loss takes
    weights: dict[str, Tensor]
    gradients: dict[str, Tensor]
    logits: Tensor
    loss: Tensor
    probabilities: Tensor  # [flows, the classes of training]
    verdicts: Tensor

    def save(self, path: Path) -> None:
        for name, gradient in self.gradients.items():
            if not gradient.abs().max() > SMALLEST_GRADIENT:
                raise SystemExit(f"the gradient of {name} is too small to check anything")
        tensors = {
            "code_offsets": torch.tensor([0, *accumulate(self.code_widths)]),
            "logits": self.logits,
            "loss": self.loss[None],
            "probabilities": self.probabilities,
            "verdicts": self.verdicts,
            **self.constants,
            **{f"flows.{name}": column for name, column in asdict(self.flows).items()},
            **{f"weight.{name}": weight for name, weight in self.weights.items()},
            **{f"gradient.{name}": gradient for name, gradient in self.gradients.items()},
        }
        stored = {
            name: (tensor.detach().float() if tensor.is_floating_point() else tensor).contiguous().clone()
            for name, tensor in tensors.items()
        }
        metadata = {**self.settings, "model": self.model, "numbers": self.numbers}
        save_file(stored, path, {name: str(value) for name, value in metadata.items()})
