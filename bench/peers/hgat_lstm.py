"""HGAT-LSTM in PyTorch and PyG: the oracle for Weir's gradients, and the peer for its speed."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from pyg import GATConv, scatter
from window_batch import WindowBatch

EPSILON = 1e-6
LINK_WEIGHT = 0.01


@dataclass(frozen=True)
class Settings:
    """Named as in Weir."""

    window: int = 32
    stem_width: int = 128
    graph_width1: int = 64
    graph_width2: int = 128
    graph_width3: int = 256
    lstm_width: int = 256
    temporal_width: int = 128
    cross_heads: int = 8
    cross_head_width: int = 64
    head_width: int = 256


def xavier(*shape: int) -> nn.Parameter:
    return nn.Parameter(nn.init.xavier_uniform_(torch.empty(shape)))


class Stem(nn.Module):
    """A linear layer over the wide code: a number is shared between two knots, a category is one-hot."""

    def __init__(self, code_widths: list[int], numbers: int, width: int) -> None:
        super().__init__()
        self.register_buffer("owners", torch.repeat_interleave(torch.tensor(code_widths)))
        self.register_buffer("steps", torch.cat([torch.arange(float(columns)) for columns in code_widths]))
        self.number_columns = sum(code_widths[:numbers])
        self.weight = xavier(sum(code_widths), width)
        self.bias = nn.Parameter(torch.zeros(width))

    def forward(self, positions: Tensor) -> Tensor:
        code = positions.index_select(1, self.owners).sub_(self.steps)
        code[:, : self.number_columns].sub_(1).abs_().neg_().add_(1).clamp_(min=0)
        code[:, self.number_columns :].eq_(0)
        return torch.addmm(self.bias, code, self.weight).relu()


class DenseGat(nn.Module):
    """Graph attention over a weighted graph that has every edge."""

    def __init__(self, inputs: int, heads: int, head_width: int, *, concat: bool) -> None:
        super().__init__()
        self.concat = concat
        self.weight = xavier(heads * head_width, inputs)
        self.attention = xavier(heads, 2, head_width)  # scores the target, then the source
        self.bias = nn.Parameter(torch.zeros(heads * head_width if concat else head_width))

    def forward(self, nodes: Tensor, adjacency: Tensor) -> Tensor:
        values = functional.linear(nodes, self.weight).unflatten(2, (len(self.attention), -1)).transpose(1, 2)
        targets, sources = torch.einsum("bhnd,hsd->sbhn", values, self.attention)
        scores = functional.leaky_relu(targets[..., None] + sources[..., None, :], 0.2)
        mixed = (scores + (adjacency + EPSILON).log()[:, None]).softmax(-1) @ values
        return (mixed.transpose(1, 2).flatten(2) if self.concat else mixed.mean(1)) + self.bias


class DiffPool(nn.Module):
    def __init__(self, width: int, clusters: int) -> None:
        super().__init__()
        self.weight = xavier(clusters, width)

    def forward(
        self, nodes: Tensor, adjacency: Tensor, mask: Tensor | None = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Gives the clusters, their normalised adjacency, and each window's link loss."""
        assignment = (adjacency @ functional.linear(nodes, self.weight)).softmax(-1)
        if mask is not None:
            assignment = assignment * mask[..., None]
        link = torch.linalg.vector_norm(adjacency - assignment @ assignment.mT, dim=(1, 2))
        pooled = assignment.mT @ adjacency @ assignment
        scales = (pooled.sum(-1) + EPSILON).rsqrt()
        return assignment.mT @ nodes, pooled * scales[:, :, None] * scales[:, None, :], link


class GraphEncoder(nn.Module):
    def __init__(self, settings: Settings) -> None:
        super().__init__()
        head_width1, head_width2 = math.ceil(settings.graph_width1 / 8), math.ceil(settings.graph_width2 / 4)
        self.node_width = 8 * head_width1
        self.input = nn.Linear(2 * settings.stem_width + 2, settings.graph_width1)
        self.gat1 = GATConv(settings.graph_width1, head_width1, heads=8, add_self_loops=False)
        self.pool1 = DiffPool(self.node_width, max(settings.window // 2, 1))
        self.gat2 = DenseGat(self.node_width, 4, head_width2, concat=True)
        self.pool2 = DiffPool(4 * head_width2, max(settings.window // 4, 1))
        self.gat3 = DenseGat(4 * head_width2, 2, settings.graph_width3, concat=False)

    def forward(self, flows: Tensor, batch: WindowBatch) -> tuple[Tensor, Tensor, Tensor]:
        """Gives the first layer's nodes, the last layer's clusters, and each window's link loss."""
        leaving = scatter(flows, batch.sources, dim_size=len(batch.degrees), reduce="mean")
        arriving = scatter(flows, batch.destinations, dim_size=len(batch.degrees), reduce="mean")
        nodes = self.input(torch.cat([leaving, arriving, batch.degrees], dim=1))
        nodes = functional.elu(self.gat1(nodes, batch.edge_index))

        # PyG's to_dense_batch copies from the host, which a CUDA graph cannot capture.
        mask = batch.node_mask
        padded = nodes.new_zeros(mask.numel(), nodes.size(1)).index_copy(0, batch.node_places, nodes)
        padded = padded.unflatten(0, mask.shape)
        clusters, adjacency, link1 = self.pool1(padded, batch.adjacency, mask)
        clusters, adjacency, link2 = self.pool2(functional.elu(self.gat2(clusters, adjacency)), adjacency)
        return nodes, functional.elu(self.gat3(clusters, adjacency)), link1 + link2


class TemporalAttention(nn.Module):
    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.project = nn.Linear(inputs, width)
        self.query = xavier(1, width)

    def forward(self, steps: Tensor, mask: Tensor | None) -> Tensor:
        scores = functional.linear(self.project(steps).tanh(), self.query).mT
        if mask is not None:
            scores = scores.masked_fill(~mask[:, None], -math.inf)
        return (scores.softmax(-1) @ steps).squeeze(1)


class CrossAttention(nn.Module):
    """One query per window. Unlike Weir, it projects every key and value, and so checks Weir's folding."""

    def __init__(self, query_width: int, key_width: int, settings: Settings) -> None:
        super().__init__()
        self.heads = settings.cross_heads
        width = settings.cross_heads * settings.cross_head_width
        self.query = nn.Linear(query_width, width)
        self.key = xavier(width, key_width)
        self.value = xavier(width, key_width)
        self.output = nn.Linear(width, query_width)

    def forward(self, query: Tensor, keys: Tensor, mask: Tensor | None = None) -> Tensor:
        inputs = (
            self.query(query[:, None]),
            functional.linear(keys, self.key),
            functional.linear(keys, self.value),
        )
        attended = functional.scaled_dot_product_attention(
            *(tensor.unflatten(2, (self.heads, -1)).transpose(1, 2) for tensor in inputs),
            attn_mask=None if mask is None else mask[:, None, None],
        )
        return self.output(attended.flatten(1))


class FoldedCrossAttention(CrossAttention):
    """Weir's shortcut, for the tuned peer: the one query is projected in place of every key and value."""

    def forward(self, query: Tensor, keys: Tensor, mask: Tensor | None = None) -> Tensor:
        key, value = (weight.unflatten(0, (self.heads, -1)) for weight in (self.key, self.value))
        heads = self.query(query).unflatten(1, (self.heads, -1)) / math.sqrt(key.size(1))
        scores = torch.einsum("bhd,hdk->bhk", heads, key) @ keys.mT
        if mask is not None:
            scores = scores.masked_fill(~mask[:, None], -math.inf)
        return self.output(torch.einsum("bhk,hdk->bhd", scores.softmax(-1) @ keys, value).flatten(1))


class Head(nn.Module):
    def __init__(self, inputs: int, width: int, classes: int) -> None:
        super().__init__()
        self.hidden = nn.Linear(inputs, width)
        self.output = nn.Linear(width, classes)

    def forward(self, fused: Tensor) -> Tensor:
        return self.output(functional.dropout(self.hidden(fused).relu(), 0.4, self.training))


class HgatLstm(nn.Module):
    def __init__(
        self, settings: Settings, code_widths: list[int], numbers: int, classes: int, *, folded: bool = False
    ) -> None:
        super().__init__()
        cross_attention = FoldedCrossAttention if folded else CrossAttention
        graph_width, step_width = settings.graph_width3, 2 * settings.lstm_width
        self.stem = Stem(code_widths, numbers, settings.stem_width)
        self.graph = GraphEncoder(settings)
        self.lstm = nn.LSTM(
            settings.stem_width, settings.lstm_width, 2, batch_first=True, dropout=0.3, bidirectional=True
        )
        for name, parameter in self.lstm.named_parameters():
            if name.startswith("bias_hh"):  # Weir has one bias per gate
                parameter.requires_grad_(False).zero_()
        self.temporal = TemporalAttention(step_width, settings.temporal_width)
        self.graph_to_steps = cross_attention(graph_width, step_width, settings)
        self.steps_to_graph = cross_attention(step_width, graph_width, settings)
        self.edge = nn.Linear(2 * self.graph.node_width + settings.stem_width, graph_width)
        self.graph_norm = nn.LayerNorm(graph_width)
        self.sequence_norm = nn.LayerNorm(step_width)
        self.head = Head(graph_width + step_width, settings.head_width, classes)

    def forward(self, batch: WindowBatch) -> tuple[Tensor, Tensor]:
        """Gives the logits [flows, classes], and the link loss of each window."""
        count, padding = len(batch.labels), batch.step_mask.numel() - len(batch.labels)
        mask = batch.step_mask if padding else None

        def by_window(rows: Tensor) -> Tensor:
            padded = functional.pad(rows, (0, 0, 0, padding)) if padding else rows
            return padded.unflatten(0, batch.step_mask.shape)

        flows = self.stem(batch.positions)
        nodes, clusters, link = self.graph(flows, batch)
        graph = clusters.mean(1)

        if padding:  # packing rules out the fused CPU kernel, so full batches go without
            packed = pack_padded_sequence(by_window(flows), batch.lengths, batch_first=True)
            steps, _ = pad_packed_sequence(
                self.lstm(packed)[0], batch_first=True, total_length=batch.step_mask.size(1)
            )
        else:
            steps = self.lstm(by_window(flows))[0].contiguous()
        sequence = self.temporal(steps, mask)

        ends = nodes.index_select(0, batch.sources), nodes.index_select(0, batch.destinations)
        edges = by_window(self.edge(torch.cat([*ends, flows], dim=1)))
        graph_side = self.graph_norm((graph + self.graph_to_steps(graph, steps, mask))[:, None] + edges)
        sequence_side = self.sequence_norm(
            (sequence + self.steps_to_graph(sequence, clusters))[:, None] + steps
        )
        return self.head(torch.cat([graph_side, sequence_side], dim=2)).flatten(0, 1)[:count], link


def training_loss(logits: Tensor, link: Tensor, labels: Tensor, class_weights: Tensor) -> Tensor:
    """The focal loss with gamma 2, plus the link loss."""
    surprise = functional.cross_entropy(logits, labels, reduction="none")
    focal = class_weights[labels] * (1 - (-surprise).exp()).square() * surprise
    return focal.mean() + LINK_WEIGHT * link.mean()


def weir_tensors(model: HgatLstm, read: Callable[[nn.Parameter], Tensor]) -> dict[str, Tensor]:
    """What `read` gives for each parameter, such as its gradient, in Weir's names and layouts."""
    tensors = {
        name: read(parameter) for name, parameter in model.named_parameters() if parameter.requires_grad
    }
    tensors["graph.gat1.weight"] = tensors.pop("graph.gat1.lin.weight")
    scorers = [tensors.pop(f"graph.gat1.att_{end}")[0] for end in ("dst", "src")]
    tensors["graph.gat1.attention"] = torch.stack(scorers, dim=1)
    for layer in range(model.lstm.num_layers):
        for name, source in (("weight_ih", "weight_ih"), ("weight_hh", "weight_hh"), ("bias", "bias_ih")):
            directions = [tensors.pop(f"lstm.{source}_l{layer}{suffix}") for suffix in ("", "_reverse")]
            tensors[f"lstm.{layer}.{name}"] = torch.cat(directions)
    return tensors
