"""Cuts flows into windows and builds their graphs, as docs/features.md defines them."""

import math
from collections import defaultdict
from dataclasses import dataclass

import torch
from torch import Tensor


@dataclass(frozen=True)
class Flows:
    """One row per flow."""

    positions: Tensor  # [flows, features]
    labels: Tensor
    sources: Tensor
    destinations: Tensor
    bytes: Tensor  # log1p
    durations: Tensor  # log1p
    protocols: Tensor


@dataclass(frozen=True)
class WindowBatch:
    """B windows of W flows; only the last may be short. Their graphs form one, with no padding nodes."""

    positions: Tensor  # [flows, features]
    labels: Tensor  # [flows]
    lengths: list[int]  # [B]
    step_mask: Tensor  # [B, W], true for real flows
    sources: Tensor  # [flows] nodes
    destinations: Tensor  # [flows] nodes
    degrees: Tensor  # [nodes, 2]
    node_windows: Tensor  # [nodes]
    edge_index: Tensor  # [2, edges], self-loops included
    adjacency: Tensor  # [B, most nodes, most nodes]


def window_graph(flows: Flows, rows: slice) -> tuple[Tensor, Tensor]:
    """Gives each flow's two nodes [flows, 2], and the normalised adjacency [nodes, nodes]."""
    nodes: dict[int, int] = {}
    ends = [
        (nodes.setdefault(source, len(nodes)), nodes.setdefault(destination, len(nodes)))
        for source, destination in zip(
            flows.sources[rows].tolist(), flows.destinations[rows].tolist(), strict=True
        )
    ]
    volumes = (flows.bytes[rows].double() + flows.durations[rows].double()).tolist()
    protocols = flows.protocols[rows].tolist()
    members = defaultdict(list)
    for flow, pair in enumerate(ends):
        members[pair].append(flow)

    directed = torch.zeros(len(nodes), len(nodes), dtype=torch.float64)
    for pair, own in members.items():
        mean_volume = sum(volumes[flow] for flow in own) / len(own)
        directed[pair] = 1 + mean_volume / 10 + math.log(len({protocols[flow] for flow in own}))
    adjacency = directed + directed.T
    adjacency.diagonal().copy_(1 + directed.diagonal())
    scales = adjacency.sum(1).rsqrt()
    return torch.tensor(ends), scales[:, None] * adjacency * scales


def make_batch(flows: Flows, window: int, dtype: torch.dtype, device: str = "cpu") -> WindowBatch:
    """Puts all the flows, in order, into one batch."""
    graphs = [window_graph(flows, slice(at, at + window)) for at in range(0, len(flows.labels), window)]
    lengths = [len(ends) for ends, _ in graphs]
    node_counts = torch.tensor([len(adjacency) for _, adjacency in graphs])
    first_nodes = node_counts.cumsum(0) - node_counts
    nodes, most_nodes = int(node_counts.sum()), int(node_counts.max())

    padded = torch.zeros(len(graphs), most_nodes, most_nodes, dtype=dtype)
    all_ends, edges = [], []
    for number, (ends, adjacency) in enumerate(graphs):
        padded[number, : len(adjacency), : len(adjacency)] = adjacency
        all_ends.append(ends + first_nodes[number])
        edges.append(adjacency.nonzero() + first_nodes[number])
    sources, destinations = torch.cat(all_ends).T.contiguous()
    counts = torch.stack([sources.bincount(minlength=nodes), destinations.bincount(minlength=nodes)], dim=1)

    return WindowBatch(
        positions=flows.positions.to(device, dtype),
        labels=flows.labels.to(device),
        lengths=lengths,
        step_mask=(torch.arange(window) < torch.tensor(lengths)[:, None]).to(device),
        sources=sources.to(device),
        destinations=destinations.to(device),
        degrees=counts.to(device, dtype).log1p(),
        node_windows=torch.repeat_interleave(node_counts).to(device),
        edge_index=torch.cat(edges).T.contiguous().to(device),
        adjacency=padded.to(device),
    )


def random_positions(flows: int, widths: list[int], numbers: int) -> Tensor:
    """Uniform positions [flows, features] for features of these code widths, the numbers first."""
    positions = torch.rand(flows, len(widths)) * torch.tensor(widths)
    positions[:, numbers:].floor_()
    return positions
