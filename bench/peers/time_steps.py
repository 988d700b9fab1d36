"""Whole steps in PyTorch, on random flows shaped as in `bench/steps.cpp`.

One batch is built beforehand and repeated, which favours the peer: Weir's times include making theirs. Only
TriFusion's scoring starts where Weir's does, from positions and host numbers.
"""

from collections.abc import Callable
from dataclasses import fields, replace
from typing import TypeVar

import torch
from torch import Tensor, nn

import hgat_lstm
import trifusion
from job import Form, Job, Peer, Task
from window_batch import Flows, WindowBatch, make_batch, random_positions

CATEGORY_WIDTHS = [4, 65, 12]
QUANTILE_WIDTH = 6  # the columns of a number's code
UNSEEN_CLASSES, TEXT_WIDTH = 35, 768
WINDOW_HOSTS = 21  # a window of 32 flows then has about 19 nodes
NETWORK_HOSTS = 1400

# In flows. A CPU is fastest while they stay in its cache, and a GPU needs more to be kept busy.
SCORED_AT_ONCE = {"hgat-lstm": {"cpu": 1024, "cuda": 16384}, "trifusion": {"cpu": 2048, "cuda": 262144}}

Settings = TypeVar("Settings", hgat_lstm.Settings, trifusion.Settings)


def read_settings(task: Task, defaults: Settings) -> Settings:
    names = {field.name.rstrip("_"): field for field in fields(defaults)}
    for key, value in task.settings.items():
        if key not in names:
            raise ValueError(f"the peer has no setting {key}")
        convert: Callable[[str], object] = int if names[key].type is int else float
        defaults = replace(defaults, **{names[key].name: convert(value)})  # type: ignore[arg-type]
    return defaults


def numbers_of(task: Task) -> int:
    return task.features - len(CATEGORY_WIDTHS)


def code_widths(task: Task, number_width: int) -> list[int]:
    return [number_width] * numbers_of(task) + CATEGORY_WIDTHS


def random_flows(task: Task, count: int, number_width: int, hosts: int) -> Flows:
    sources = 2 * hosts // 7
    return Flows(
        positions=random_positions(count, code_widths(task, number_width), numbers_of(task)),
        labels=torch.randint(task.classes, (count,)),
        sources=torch.randint(sources, (count,)),
        destinations=torch.randint(sources, hosts, (count,)),
        bytes=10 * torch.rand(count),
        durations=torch.rand(count),
        protocols=torch.randint(3, (count,)),
    )


def training(task: Task, form: Form, model: nn.Module, loss_of_batch: Callable[[], Tensor]) -> Job:
    learned = [parameter for parameter in model.parameters() if parameter.requires_grad]
    optimizer = torch.optim.Adam(learned, lr=1e-3, fused=True, capturable=task.device == "cuda")
    loss_of_batch = form.maybe_compiled(loss_of_batch)

    def step() -> list[Tensor]:
        optimizer.zero_grad()
        with form.autocast(task.device):
            loss = loss_of_batch()
        loss.backward()
        optimizer.step()
        return [loss.detach()]

    return Job([step])


def window_batch(task: Task, flows: int, window: int) -> WindowBatch:
    return make_batch(
        random_flows(task, flows, QUANTILE_WIDTH, WINDOW_HOSTS), window, torch.float32, task.device
    )


def new_hgat_lstm(task: Task, widths: list[int], numbers: int) -> tuple[hgat_lstm.HgatLstm, int]:
    """Also gives its window."""
    settings = read_settings(task, hgat_lstm.Settings())
    model = hgat_lstm.HgatLstm(settings, widths, numbers, task.classes, folded=task.tuned)
    model.to(task.device)
    return model, settings.window


def train_hgat_lstm(task: Task, form: Form) -> Job:
    model, window = new_hgat_lstm(task, code_widths(task, QUANTILE_WIDTH), numbers_of(task))
    batch = window_batch(task, task.sizes[0] * window, window)
    class_weights = torch.ones(task.classes, device=task.device)

    def loss_of_batch() -> Tensor:
        logits, link = model(batch)
        return hgat_lstm.training_loss(logits, link, batch.labels, class_weights)

    return training(task, form, model, loss_of_batch)


def window_judge(task: Task, form: Form, model: hgat_lstm.HgatLstm) -> Callable[[WindowBatch], Tensor]:
    """A function from a batch to its probabilities."""
    model.eval()
    forward = form.maybe_compiled(model)

    def judge(batch: WindowBatch) -> Tensor:
        with torch.inference_mode(), form.autocast(task.device):
            return forward(batch)[0].float().softmax(1)

    return judge


def score_hgat_lstm(task: Task, form: Form) -> Job:
    model, window = new_hgat_lstm(task, code_widths(task, QUANTILE_WIDTH), numbers_of(task))
    size = max(SCORED_AT_ONCE["hgat-lstm"][task.device] // window, 1) * window
    whole, rest = divmod(task.sizes[0], size)
    batches = [window_batch(task, size, window)] * whole + (
        [window_batch(task, rest, window)] if rest else []
    )
    judge = window_judge(task, form, model)

    def score() -> list[Tensor]:
        probabilities = torch.cat([judge(batch) for batch in batches])
        return [probabilities, probabilities.argmax(1)]

    return Job([score], to_host=True, capturable=rest % window == 0)  # packing a short window uses the host


def new_trifusion(task: Task) -> trifusion.TriFusion:
    texts = torch.rand(task.classes + UNSEEN_CLASSES, TEXT_WIDTH) * 2 - 1
    model = trifusion.TriFusion(
        read_settings(task, trifusion.Settings()), numbers_of(task), CATEGORY_WIDTHS, texts
    )
    model.to(task.device)
    return model


def train_trifusion(task: Task, form: Form) -> Job:
    (flows,), model = task.sizes, new_trifusion(task)
    made = random_flows(task, flows, 1, NETWORK_HOSTS)
    relation = trifusion.relate(
        made.sources.to(task.device), made.destinations.to(task.device), NETWORK_HOSTS
    )
    positions, labels = made.positions.to(task.device), made.labels.to(task.device)
    return training(
        task, form, model, lambda: model.loss(positions, labels, relation, model.draw_perturbation(flows))
    )


def score_trifusion(task: Task, form: Form) -> Job:
    made, model = random_flows(task, task.sizes[0], 1, NETWORK_HOSTS), new_trifusion(task).eval()
    if form.compiled:  # the parts' sizes depend on the data, so only the layers are compiled
        for layer in (model.table, model.traffic_head):
            layer.compile(dynamic=True)

    def score() -> list[Tensor]:
        columns = (column.to(task.device) for column in (made.positions, made.sources, made.destinations))
        with torch.inference_mode(), form.autocast(task.device):
            verdicts, probabilities = model.score(
                *columns, NETWORK_HOSTS, SCORED_AT_ONCE["trifusion"][task.device]
            )
        return [probabilities[:, : task.classes], verdicts]

    return Job([score], to_host=True, capturable=False)


PEERS = {
    "train/hgat-lstm/": Peer(train_hgat_lstm),
    "score/hgat-lstm/": Peer(score_hgat_lstm),
    "train/trifusion/": Peer(train_trifusion),
    "score/trifusion/": Peer(score_trifusion),
}
