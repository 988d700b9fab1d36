"""The PyTorch side of `compare.py`: steady steps on random flows, shaped as in `bench/steps.cpp`.

Batches are built beforehand, which favours the peer: Weir's times include making them. Only TriFusion's
scoring starts where Weir's does, from positions and host numbers.
"""

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import cycle

import torch
from torch import Tensor, nn

import hgat_lstm
import trifusion
from window_batch import Flows, WindowBatch, make_batch, random_positions

NUMBERS = 38
CATEGORY_WIDTHS = [4, 65, 12]
QUANTILE_WIDTHS, MINMAX_WIDTHS = [6] * NUMBERS + CATEGORY_WIDTHS, [1] * NUMBERS + CATEGORY_WIDTHS
CLASSES, UNSEEN_CLASSES, TEXT_WIDTH = 5, 35, 768
WINDOW_HOSTS = 21  # a window of 32 flows then has about 19 nodes
NETWORK_HOSTS = 1400
DISTINCT_BATCHES = 4

# In flows. A CPU is fastest while they stay in its cache, and a GPU needs more to be kept busy.
SCORED_AT_ONCE = {"hgat-lstm": {"cpu": 1024, "cuda": 16384}, "trifusion": {"cpu": 2048, "cuda": 262144}}


@dataclass(frozen=True)
class Job:
    run: Callable[[], Tensor]  # one round; its result must be finite
    flows: int


def random_flows(count: int, code_widths: list[int], hosts: int) -> Flows:
    sources = 2 * hosts // 7
    return Flows(
        positions=random_positions(count, code_widths, NUMBERS),
        labels=torch.randint(CLASSES, (count,)),
        sources=torch.randint(sources, (count,)),
        destinations=torch.randint(sources, hosts, (count,)),
        bytes=10 * torch.rand(count),
        durations=torch.rand(count),
        protocols=torch.randint(3, (count,)),
    )


def training(
    model: nn.Module, loss_of_next: Callable[[], Tensor], device: str, precision: str
) -> Callable[[], Tensor]:
    optimizer = torch.optim.Adam([p for p in model.parameters() if p.requires_grad], lr=1e-3, fused=True)

    def step() -> Tensor:
        with torch.autocast(device, torch.bfloat16, enabled=precision == "bf16"):
            loss = loss_of_next()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        return loss.detach()

    return step


def scoring(judge: Callable[[], tuple[Tensor, Tensor]], device: str, precision: str) -> Callable[[], Tensor]:
    """`judge` gives verdicts and probabilities. Both end on the host, as Weir's do."""

    def score() -> Tensor:
        with torch.inference_mode(), torch.autocast(device, torch.bfloat16, enabled=precision == "bf16"):
            verdicts, probabilities = judge()
        verdicts.cpu()
        return probabilities.cpu()

    return score


def window_batch(flows: int, settings: hgat_lstm.Settings, device: str) -> WindowBatch:
    return make_batch(
        random_flows(flows, QUANTILE_WIDTHS, WINDOW_HOSTS), settings.window, torch.float32, device
    )


def train_hgat_lstm(windows: int, device: str, precision: str) -> Job:
    settings = hgat_lstm.Settings()
    flows = windows * settings.window
    batches = cycle([window_batch(flows, settings, device) for _ in range(DISTINCT_BATCHES)])
    model = hgat_lstm.HgatLstm(settings, QUANTILE_WIDTHS, NUMBERS, CLASSES).to(device)
    class_weights = torch.ones(CLASSES, device=device)

    def loss_of_next() -> Tensor:
        batch = next(batches)
        logits, link = model(batch)
        return hgat_lstm.training_loss(logits, link, batch.labels, class_weights)

    return Job(training(model, loss_of_next, device, precision), flows)


def score_hgat_lstm(flows: int, device: str, precision: str) -> Job:
    settings = hgat_lstm.Settings()
    size = min(flows, SCORED_AT_ONCE["hgat-lstm"][device])
    batches = [window_batch(size, settings, device) for _ in range(flows // size)]
    model = hgat_lstm.HgatLstm(settings, QUANTILE_WIDTHS, NUMBERS, CLASSES).to(device).eval()

    def judge() -> tuple[Tensor, Tensor]:
        probabilities = torch.cat([model(batch)[0].float().softmax(1) for batch in batches])
        return probabilities.argmax(1), probabilities

    return Job(scoring(judge, device, precision), flows)


def new_trifusion(device: str) -> trifusion.TriFusion:
    texts = torch.rand(CLASSES + UNSEEN_CLASSES, TEXT_WIDTH) * 2 - 1
    model = trifusion.TriFusion(trifusion.Settings(), NUMBERS, CATEGORY_WIDTHS, texts)
    model.to(device)
    return model


def train_trifusion(flows: int, device: str, precision: str) -> Job:
    def make() -> tuple[Tensor, Tensor, trifusion.FlowRelation]:
        made = random_flows(flows, MINMAX_WIDTHS, NETWORK_HOSTS)
        relation = trifusion.relate(made.sources.to(device), made.destinations.to(device), NETWORK_HOSTS)
        return made.positions.to(device), made.labels.to(device), relation

    batches, model = cycle([make() for _ in range(DISTINCT_BATCHES)]), new_trifusion(device)

    def loss_of_next() -> Tensor:
        return model.loss(*next(batches), model.draw_perturbation(flows))

    return Job(training(model, loss_of_next, device, precision), flows)


def score_trifusion(flows: int, device: str, precision: str) -> Job:
    made, model = random_flows(flows, MINMAX_WIDTHS, NETWORK_HOSTS), new_trifusion(device).eval()

    def judge() -> tuple[Tensor, Tensor]:
        positions, sources, destinations = (
            column.to(device) for column in (made.positions, made.sources, made.destinations)
        )
        size = SCORED_AT_ONCE["trifusion"][device]
        verdicts, probabilities = model.score(positions, sources, destinations, NETWORK_HOSTS, size)
        return verdicts, probabilities[:, :CLASSES]

    return Job(scoring(judge, device, precision), flows)


# By the names that weir-bench gives them. Each takes a device and a precision.
WORK: dict[str, Callable[[str, str], Job]] = {
    "train/hgat-lstm/batch16": partial(train_hgat_lstm, 16),
    "train/hgat-lstm/batch256": partial(train_hgat_lstm, 256),
    "score/hgat-lstm/32": partial(score_hgat_lstm, 32),
    "score/hgat-lstm/16384": partial(score_hgat_lstm, 16384),
    "train/trifusion/batch1024": partial(train_trifusion, 1024),
    "train/trifusion/batch8192": partial(train_trifusion, 8192),
    "score/trifusion/10000": partial(score_trifusion, 10_000),
    "score/trifusion/200000": partial(score_trifusion, 200_000),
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
