"""Writes a small HGAT-LSTM, some flows, and PyTorch's float64 logits, loss and gradients for them."""

from dataclasses import asdict
from itertools import accumulate
from pathlib import Path

import torch
from safetensors.torch import save_file
from torch.nn import functional

from hgat_lstm import HgatLstm, Settings, training_loss, weir_tensors
from window_batch import Flows, make_batch, random_positions

PATH = Path(__file__).resolve().parents[2] / "tests/models/oracle/hgat_lstm.safetensors"
SETTINGS = Settings(
    window=8,
    stem_width=12,
    graph_width1=16,
    graph_width2=12,
    graph_width3=10,
    lstm_width=9,
    temporal_width=7,
    cross_heads=2,
    cross_head_width=5,
    head_width=11,
)
CODE_WIDTHS = [5, 1, 8, 3, 6, 4, 3]
NUMBERS = 5
CLASS_WEIGHTS = [0.7, 1.1, 1.6, 2.3]

# Mild weights make all clusters and all steps alike, and the attention over them then has no gradient.
GAINS = {"graph.pool": 6.0, "lstm.weight_ih": 4.0, "temporal.project": 2.5, "temporal.query": 4.0}
SMALLEST_GRADIENT = 5e-4  # a tensor's largest entry must pass this, or rounding would drown it

# Each window's (source, destination) pairs: repeated and reversed pairs, and flows from a host to itself.
WINDOWS = [
    [(0, 1), (0, 1), (1, 0), (2, 2), (3, 1), (0, 1), (2, 4), (5, 6)],
    [(7, 3), (8, 9), (10, 3), (4, 11), (7, 3), (1, 12), (12, 0), (13, 5)],
    [(6, 6), (2, 9), (6, 6), (9, 2), (9, 14)],
]


def make_flows() -> Flows:
    sources, destinations = torch.tensor([pair for window in WINDOWS for pair in window]).T
    count = len(sources)
    positions = random_positions(count, CODE_WIDTHS, NUMBERS)
    # Real data often lies on a knot: the first, the last or one between.
    positions[1] = 0
    positions[2, :NUMBERS] = torch.tensor(CODE_WIDTHS[:NUMBERS])
    positions[3].floor_()
    return Flows(
        positions=positions,
        labels=torch.randint(len(CLASS_WEIGHTS), (count,)),
        sources=sources,
        destinations=destinations,
        bytes=12 * torch.rand(count),
        durations=4 * torch.rand(count),
        protocols=torch.arange(count) % 4,
    )


def make_model() -> HgatLstm:
    model = HgatLstm(SETTINGS, CODE_WIDTHS, NUMBERS, len(CLASS_WEIGHTS))
    for name, parameter in model.named_parameters():
        if not parameter.requires_grad:
            continue
        gain = next((gain for prefix, gain in GAINS.items() if name.startswith(prefix)), 1.3)
        deviation = 0.2 if parameter.dim() == 1 else gain * parameter.size(-1) ** -0.5
        parameter.detach().normal_(1.0 if name.endswith("norm.weight") else 0.0, deviation)
    return model


def main() -> None:
    torch.manual_seed(9)
    flows, model, class_weights = make_flows(), make_model(), torch.tensor(CLASS_WEIGHTS)
    model.double().eval()  # all inputs were drawn in fp32, so the file holds them exactly

    batch = make_batch(flows, SETTINGS.window, torch.float64)
    logits, link = model(batch)
    loss = training_loss(logits, link, batch.labels, class_weights.double())
    loss.backward()

    gradients = weir_tensors(model, lambda parameter: parameter.grad)
    for name, gradient in gradients.items():
        if not gradient.abs().max() > SMALLEST_GRADIENT:
            raise SystemExit(f"the gradient of {name} is too small to check anything")

    tensors = {
        "code_offsets": torch.tensor([0, *accumulate(CODE_WIDTHS)]),
        "class_weights": class_weights,
        "logits": functional.pad(logits, (0, 0, 0, batch.step_mask.numel() - len(logits))),
        "loss": loss[None],
        **{f"flows.{name}": column for name, column in asdict(flows).items()},
        **{f"weight.{name}": weight for name, weight in weir_tensors(model, torch.detach).items()},
        **{f"gradient.{name}": gradient for name, gradient in gradients.items()},
    }
    stored = {
        name: (tensor.detach().float() if tensor.is_floating_point() else tensor).contiguous().clone()
        for name, tensor in tensors.items()
    }
    metadata = {name: str(value) for name, value in {**asdict(SETTINGS), "numbers": NUMBERS}.items()}
    save_file(stored, PATH, metadata)
    print(f"wrote {PATH}")


if __name__ == "__main__":
    main()
