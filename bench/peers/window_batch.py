"""Cuts flows into windows and builds their graphs, as docs/features.md defines them."""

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
    node_places: Tensor  # [nodes]: each one's place in the flattened `node_mask`
    node_mask: Tensor  # [B, most nodes], true for real nodes
    edge_index: Tensor  # [2, edges], self-loops included
    adjacency: Tensor  # [B, most nodes, most nodes]


def normalised_adjacency(flows: Flows, cells: Tensor, real: Tensor) -> Tensor:
    """`cells` is each flow's place in the result, [B, most nodes, most nodes]. `real` marks the nodes."""
    windows, most = real.shape

    def per_cell(places: Tensor, weights: Tensor | None = None) -> Tensor:
        return places.bincount(weights, windows * most * most).view(windows, most, most).double()

    counts = per_cell(cells)
    mean_volumes = per_cell(cells, flows.bytes.double() + flows.durations.double()) / counts.clamp(min=1)
    kinds = int(flows.protocols.max()) + 1
    protocols = per_cell((cells * kinds + flows.protocols).unique() // kinds)
    directed = (counts > 0) * (1 + mean_volumes / 10 + protocols.clamp(min=1).log())
    adjacency = directed + directed.mT
    adjacency.diagonal(dim1=1, dim2=2).copy_(real + directed.diagonal(dim1=1, dim2=2))
    scales = adjacency.sum(2).clamp(min=1).rsqrt()
    return scales[:, :, None] * adjacency * scales[:, None]


def make_batch(flows: Flows, window: int, dtype: torch.dtype, device: str = "cpu") -> WindowBatch:
    """Puts all the flows, in order, into one batch."""
    flow_windows = torch.arange(len(flows.labels)) // window
    hosts = torch.stack([flows.sources, flows.destinations])
    bound = int(hosts.max()) + 1
    keys, (sources, destinations) = (flow_windows * bound + hosts).unique(return_inverse=True)
    node_counts = (keys // bound).bincount()
    most = int(node_counts.max())
    real = torch.arange(most) < node_counts[:, None]
    places = real.flatten().nonzero()[:, 0]

    adjacency = normalised_adjacency(flows, places[sources] * most + places[destinations] % most, real)
    edge_windows, *ends = adjacency.nonzero().T
    degrees = torch.stack([end.bincount(minlength=len(keys)) for end in (sources, destinations)], dim=1)
    lengths = flow_windows.bincount()
    return WindowBatch(
        positions=flows.positions.to(device, dtype),
        labels=flows.labels.to(device),
        lengths=lengths.tolist(),
        step_mask=(torch.arange(window) < lengths[:, None]).to(device),
        sources=sources.to(device),
        destinations=destinations.to(device),
        degrees=degrees.to(device, dtype).log1p(),
        node_places=places.to(device),
        node_mask=real.to(device),
        edge_index=(torch.stack(ends) + (node_counts.cumsum(0) - node_counts)[edge_windows]).to(device),
        adjacency=adjacency.to(device, dtype),
    )


def random_positions(flows: int, widths: list[int], numbers: int) -> Tensor:
    """Uniform positions [flows, features] for features of these code widths, the numbers first."""
    positions = torch.rand(flows, len(widths)) * torch.tensor(widths)
    positions[:, numbers:].floor_()
    return positions
