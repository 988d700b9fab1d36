"""TriFusion-IDS in PyTorch with the same edge-free sums as Weir: the peer for its speed.

`trifusion_oracle.py` checks it against the model as the paper writes it.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional


@dataclass(frozen=True)
class Settings:
    """Named as in Weir."""

    width: int = 128
    silence_rate: float = 0.1
    mask_rate: float = 0.1
    temperature: float = 0.07
    lambda_: float = 0.5
    center_loss: float = 1


@dataclass(frozen=True)
class Perturbation:
    senders: Tensor  # [flows, 1]: 0 for a flow that sends nothing
    columns: Tensor  # [the code's columns]: 0 for one that is masked


class Part:
    """Some flows of a graph, with every other flow of their pairs."""

    def __init__(self, sources: Tensor, destinations: Tensor, pairs: Tensor) -> None:
        self.sources, self.destinations, self.pairs = sources, destinations, pairs
        self.pair_count = int(pairs.max()) + 1


class FlowRelation:
    """The graph in which flows that share a source or share a destination are neighbours."""

    def __init__(self, parts: list[Part], hosts: int, dtype: torch.dtype = torch.float32) -> None:
        self.parts, self.hosts, self.dtype = parts, hosts, dtype
        self.shares = self.inverse_degrees([part.pairs.new_ones(len(part.pairs), 1) for part in parts])

    def inverse_degrees(self, senders: list[Tensor]) -> list[Tensor]:
        return [degrees.clamp_(min=1).reciprocal_() for degrees in self.sums(senders)]

    def sums(self, rows_by_part: list[Tensor]) -> Iterator[Tensor]:
        """For each part, the sums of its flows' neighbours. They are never taken in bf16."""
        pieces = [(part, rows.to(self.dtype)) for part, rows in zip(self.parts, rows_by_part, strict=True)]
        first = pieces[0][1]
        by_source, by_destination = (first.new_zeros(self.hosts, first.size(1)) for _ in range(2))
        for part, rows in pieces:
            by_source.index_add_(0, part.sources, rows)
            by_destination.index_add_(0, part.destinations, rows)
        for part, rows in pieces:
            by_pair = rows.new_zeros(part.pair_count, rows.size(1)).index_add_(0, part.pairs, rows)
            total = by_source.index_select(0, part.sources)
            total += by_destination.index_select(0, part.destinations)
            yield total.sub_(by_pair.index_select(0, part.pairs).add_(rows))


def relate(
    sources: Tensor, destinations: Tensor, hosts: int, dtype: torch.dtype = torch.float32
) -> FlowRelation:
    """In one part, with the flows in their own order."""
    pairs = (sources * hosts + destinations).unique(return_inverse=True)[1]
    return FlowRelation([Part(sources, destinations, pairs)], hosts, dtype)


def relate_in_parts(
    sources: Tensor, destinations: Tensor, hosts: int, size: int, dtype: torch.dtype = torch.float32
) -> tuple[FlowRelation, tuple[Tensor, ...]]:
    """In parts of about `size` flows, which stay in a cache. Also gives the flows of each part."""
    keys, order = (sources * hosts + destinations).sort()
    pairs = keys.unique_consecutive(return_inverse=True)[1]
    cuts = torch.searchsorted(keys, keys[::size].contiguous()).unique()[1:].tolist()
    members = order.tensor_split(cuts)
    parts = [
        Part(sources[flows], destinations[flows], own - own[0])
        for flows, own in zip(members, pairs.tensor_split(cuts), strict=True)
    ]
    return FlowRelation(parts, hosts, dtype), members


class Mlp(nn.Module):
    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.hidden = nn.Linear(inputs, width)
        self.output = nn.Linear(width, width)

    def forward(self, x: Tensor) -> Tensor:
        return self.output(self.hidden(x).relu_())


class TriFusion(nn.Module):
    """With the mean aggregator. Its parameters have Weir's names and layouts."""

    def __init__(self, settings: Settings, numbers: int, category_widths: list[int], texts: Tensor) -> None:
        """`texts` is [classes, text width]: benign, the attacks of training, then the unseen ones."""
        super().__init__()
        self.settings, self.numbers, self.columns = settings, numbers, numbers + sum(category_widths)
        self.register_buffer("texts", texts)
        self.register_buffer("category_offsets", torch.tensor([numbers, *category_widths[:-1]]).cumsum(0))
        width = settings.width
        self.graph = nn.ModuleList([nn.Linear(2 * self.columns, width), nn.Linear(2 * width, width)])
        self.table = Mlp(self.columns, width)
        self.traffic_head = Mlp(2 * width, width)
        self.perturbed_head = Mlp(2 * width, width)
        self.text_head = Mlp(texts.size(1), width)

    def code(self, positions: Tensor) -> Tensor:
        """The numbers, which lie in [0, 1], then each category one-hot."""
        code = functional.pad(positions[:, : self.numbers], (0, self.columns - self.numbers))
        return code.scatter_(1, positions[:, self.numbers :].long() + self.category_offsets, 1)

    def structure(
        self, codes: list[Tensor], relation: FlowRelation, senders: list[Tensor] | None = None
    ) -> Iterator[Tensor]:
        """GraphSAGE, part by part."""
        shares = relation.inverse_degrees(senders) if senders else relation.shares

        def convolve(layer: nn.Linear, inputs: list[Tensor]) -> Iterator[Tensor]:
            sent = list(map(torch.mul, inputs, senders)) if senders else inputs
            for own, total, share in zip(inputs, relation.sums(sent), shares, strict=True):
                yield layer(torch.cat([own, total.mul_(share)], dim=1)).relu_()

        return convolve(self.graph[1], list(convolve(self.graph[0], codes)))

    def anchors(self) -> Tensor:
        """[classes + 1, width], over the temperature: each text, then the centre of the attacks."""
        texts = functional.normalize(self.text_head(self.texts))
        center = functional.normalize(texts[1:].mean(0, keepdim=True))
        return torch.cat([texts, center]) / self.settings.temperature

    def draw_perturbation(self, flows: int) -> Perturbation:
        senders = self.texts.new_empty(flows, 1).bernoulli_(1 - self.settings.silence_rate)
        return Perturbation(
            senders, self.texts.new_empty(self.columns).bernoulli_(1 - self.settings.mask_rate)
        )

    def loss(self, positions: Tensor, labels: Tensor, relation: FlowRelation, noise: Perturbation) -> Tensor:
        code, anchors = self.code(positions), self.anchors()
        table = self.table(code)
        (structure,) = self.structure([code], relation)
        (shaken,) = self.structure([code * noise.columns], relation, [noise.senders])
        original = compare(self.traffic_head, structure, table, anchors)
        perturbed = compare(self.perturbed_head, shaken, table, anchors)

        counts = code.new_zeros(len(self.texts)).index_add_(0, labels, code.new_ones(len(labels)))
        log_counts = counts.log()
        own_log_count = log_counts[labels].mean()

        def info_nce(similarities: Tensor) -> Tensor:
            return functional.cross_entropy(similarities[:, :-1] + log_counts, labels) + own_log_count

        contrast = torch.lerp(info_nce(perturbed), info_nce(original), self.settings.lambda_)
        center = functional.binary_cross_entropy_with_logits(margins(original), (labels > 0).to(code.dtype))
        return contrast + self.settings.center_loss * center

    def score(
        self, positions: Tensor, sources: Tensor, destinations: Tensor, hosts: int, part_size: int
    ) -> tuple[Tensor, Tensor]:
        """The verdicts [flows] and probabilities [flows, classes] on the graph of all the flows."""
        relation, members = relate_in_parts(sources, destinations, hosts, part_size, positions.dtype)
        codes = [self.code(positions.index_select(0, flows)) for flows in members]
        anchors = self.anchors()
        verdicts = torch.empty_like(sources)
        probabilities = positions.new_empty(len(sources), len(self.texts))
        for flows, code, structure in zip(members, codes, self.structure(codes, relation), strict=True):
            similarities = compare(self.traffic_head, structure, self.table(code), anchors).to(code.dtype)
            margin, attacks = margins(similarities)[:, None], similarities[:, 1:-1]
            verdicts[flows] = (1 + attacks.argmax(1)) * (margin[:, 0] > 0)
            probabilities[flows] = torch.cat([(-margin).sigmoid(), margin.sigmoid() * attacks.softmax(1)], 1)
        return verdicts, probabilities


def compare(head: Mlp, structure: Tensor, table: Tensor, anchors: Tensor) -> Tensor:
    return functional.linear(functional.normalize(head(torch.cat([structure, table], dim=1))), anchors)


def margins(similarities: Tensor) -> Tensor:
    """How much nearer each flow is to the centre of the attacks than to the benign text."""
    return similarities[:, -1] - similarities[:, 0]
