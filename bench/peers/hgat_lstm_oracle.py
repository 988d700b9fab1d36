"""A small HGAT-LSTM on three windows, of which the last is short."""

from dataclasses import asdict

import torch

from hgat_lstm import HgatLstm, Settings, training_loss, weir_tensors
from oracle import Oracle
from window_batch import Flows, make_batch, random_positions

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


def make_oracle() -> Oracle:
    torch.manual_seed(9)
    flows, model, class_weights = make_flows(), make_model(), torch.tensor(CLASS_WEIGHTS)
    model.double().eval()

    batch = make_batch(flows, SETTINGS.window, torch.float64)
    logits, link = model(batch)
    loss = training_loss(logits, link, batch.labels, class_weights.double())
    loss.backward()

    return Oracle(
        model="hgat-lstm",
        settings=asdict(SETTINGS),
        code_widths=CODE_WIDTHS,
        numbers=NUMBERS,
        flows=flows,
        constants={"class_weights": class_weights},
        weights=weir_tensors(model, torch.detach),
        gradients=weir_tensors(model, lambda parameter: parameter.grad),
        logits=logits,
        loss=loss,
        probabilities=logits.softmax(1),
        verdicts=logits.argmax(1),
    )
