"""The PyTorch side of `compare.py`: steady steps on random flows, shaped as in `bench/steps.cpp`.

Batches are built beforehand, which favours the peer: Weir's times include making them.
"""

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import cycle

import torch
from torch import Tensor, nn

import hgat_lstm
from window_batch import Flows, make_batch, random_positions

NUMBERS = 38
CODE_WIDTHS = [6] * NUMBERS + [4, 65, 12]
CLASSES = 5
SOURCES, DESTINATIONS = 6, 15  # a window of 32 flows then has about 19 nodes
DISTINCT_BATCHES = 4


@dataclass(frozen=True)
class Job:
    run: Callable[[], Tensor]  # one round; its result must be finite
    flows: int


def random_flows(count: int) -> Flows:
    return Flows(
        positions=random_positions(count, CODE_WIDTHS, NUMBERS),
        labels=torch.randint(CLASSES, (count,)),
        sources=torch.randint(SOURCES, (count,)),
        destinations=SOURCES + torch.randint(DESTINATIONS, (count,)),
        bytes=10 * torch.rand(count),
        durations=torch.rand(count),
        protocols=torch.randint(3, (count,)),
    )


def training(model: nn.Module, loss_of_next: Callable[[], Tensor], device: str, precision: str) -> Callable[[], Tensor]:
    optimizer = torch.optim.Adam([p for p in model.parameters() if p.requires_grad], lr=1e-3, fused=True)

    def step() -> Tensor:
        with torch.autocast(device, torch.bfloat16, enabled=precision == "bf16"):
            loss = loss_of_next()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        return loss.detach()

    return step


def train_hgat_lstm(windows: int, device: str, precision: str) -> Job:
    settings = hgat_lstm.Settings()
    flows = windows * settings.window
    batches = cycle(
        [make_batch(random_flows(flows), settings.window, torch.float32, device) for _ in range(DISTINCT_BATCHES)]
    )
    model = hgat_lstm.HgatLstm(settings, CODE_WIDTHS, NUMBERS, CLASSES).to(device)
    class_weights = torch.ones(CLASSES, device=device)

    def loss_of_next() -> Tensor:
        batch = next(batches)
        logits, link = model(batch)
        return hgat_lstm.training_loss(logits, link, batch.labels, class_weights)

    return Job(training(model, loss_of_next, device, precision), flows)


# By the names that weir-bench gives them. Each takes a device and a precision.
WORK: dict[str, Callable[[str, str], Job]] = {
    "train/hgat-lstm/batch16": partial(train_hgat_lstm, 16),
    "train/hgat-lstm/batch256": partial(train_hgat_lstm, 256),
}


def flows_per_second(job: Job, seconds: float) -> float:
    for _ in range(2):
        job.run().sum().item()  # waits for the device
    start, rounds = time.perf_counter(), 0
    while rounds == 0 or time.perf_counter() - start < seconds:
        result = job.run()
        rounds += 1
    if not result.isfinite().all():  # waits for the device
        raise SystemExit("a result is not finite, so the timing means nothing")
    return rounds * job.flows / (time.perf_counter() - start)
