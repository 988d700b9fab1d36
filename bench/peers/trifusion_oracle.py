"""A small TriFusion-IDS as its paper writes it: PyG's SAGEConv on listed edges, and the N x N InfoNCE."""

from dataclasses import asdict

import torch
from torch import Tensor, nn
from torch.func import functional_call
from torch.nn import functional
from torch.testing import assert_close

from oracle import Oracle
from pyg import SAGEConv
from random_key import RandomKey
from trifusion import Mlp, Perturbation, Settings, TriFusion, relate
from window_batch import Flows, random_positions

# No two of these are equal, and lambda is not a half, so that none can stand in for another.
SETTINGS = Settings(width=7, silence_rate=0.25, mask_rate=0.375, lambda_=0.3, center_loss=0.8)
NUMBERS, CATEGORY_WIDTHS = 6, [4, 3]
CODE_WIDTHS = [1] * NUMBERS + CATEGORY_WIDTHS
TRAINED_CLASSES, CLASSES, TEXT_WIDTH = 4, 7, 9
FLOWS, BUSY_HOSTS, HOSTS = 53, 7, 12


def make_perturbation() -> Perturbation:
    """What Weir draws at the first step of the seed 0."""
    key = RandomKey(0).fork(*b"weights")
    senders = key.fork(*b"senders").mask(FLOWS, SETTINGS.silence_rate)
    return Perturbation(senders[:, None], key.fork(*b"features").mask(sum(CODE_WIDTHS), SETTINGS.mask_rate))


def make_flows(senders: Tensor) -> Flows:
    """Busy hosts stand at both ends, which alone makes no neighbours, and most pairs repeat."""
    positions = random_positions(FLOWS, CODE_WIDTHS, NUMBERS)
    ends = torch.randint(BUSY_HOSTS, (FLOWS, 2))
    positions[-8:], ends[-8:-2] = positions[:8], ends[:6]  # duplicates, and two copies among other hosts
    silent, speaking = ((senders[8:-8, 0] == sends).nonzero()[:, 0] + 8 for sends in (0, 1))
    ends[speaking[0]] = torch.tensor([7, 8])  # has no neighbour
    ends[speaking[1]], ends[silent[0]] = torch.tensor([[9, 10], [9, 11]])  # loses its only one
    labels = torch.randint(TRAINED_CLASSES, (FLOWS,))
    unused = torch.zeros(FLOWS)
    return Flows(positions, labels, ends[:, 0], ends[:, 1], unused, unused, unused.long())


def listed_edges(flows: Flows) -> Tensor:
    """[2, edges]: from a sender to a receiver."""
    related = (flows.sources[:, None] == flows.sources) | (flows.destinations[:, None] == flows.destinations)
    return related.fill_diagonal_(False).nonzero().T


def graph_sage(layers: nn.ModuleList, x: Tensor, edges: Tensor, aggregator: str) -> Tensor:
    """Equations 1 and 2.

    A maximum shares its gradient evenly among ties. Where it is 0, PyTorch also counts the zero that it
    starts from, and Weir does not. That reaches no parameter: the first layer's input is data, and a zero in
    the second's comes from a ReLU, which passes no gradient there.
    """
    for layer in layers:
        own, neighbours = layer.weight.chunk(2, dim=1)
        weights = {"lin_r.weight": own, "lin_l.weight": neighbours, "lin_l.bias": layer.bias}
        x = functional_call(SAGEConv(x.size(1), len(own), aggregator), weights, (x, edges)).relu()
    return x


def make_model(texts: Tensor) -> TriFusion:
    model = TriFusion(SETTINGS, NUMBERS, CATEGORY_WIDTHS, texts)
    for parameter in model.parameters():
        parameter.detach().normal_(0, 0.1 if parameter.dim() == 1 else 1.5 * parameter.size(1) ** -0.5)
    model.double()
    return model


def check_peer(model: TriFusion, noise: Perturbation, oracle: Oracle) -> None:
    """The edge-free sums and the N x C loss, which are timed, must give the same."""
    flows, positions = oracle.flows, oracle.flows.positions.double()
    relation = relate(flows.sources, flows.destinations, HOSTS, torch.float64)
    loss = model.loss(positions, flows.labels, relation, noise)
    assert_close(loss, oracle.loss)
    assert_close(torch.autograd.grad(loss, list(model.parameters())), list(oracle.gradients.values()))
    for part_size in (1, 10, FLOWS):
        verdicts, probabilities = model.score(positions, flows.sources, flows.destinations, HOSTS, part_size)
        assert_close(verdicts, oracle.verdicts)
        assert_close(probabilities[:, :TRAINED_CLASSES], oracle.probabilities)


def make_oracle(aggregator: str) -> Oracle:
    torch.manual_seed(2)
    noise = make_perturbation()
    flows = make_flows(noise.senders)
    texts = torch.randn(CLASSES + 1, TEXT_WIDTH)  # the last, for any attack, belongs to another rule
    model = make_model(texts[:-1])  # only its parameters are used here

    columns = flows.positions[:, NUMBERS:].long().T
    code = torch.cat([flows.positions[:, :NUMBERS], *map(functional.one_hot, columns, CATEGORY_WIDTHS)], 1)
    code, edges = code.double(), listed_edges(flows)

    def embed(head: Mlp, x: Tensor, edges: Tensor) -> Tensor:  # equations 3, 5 and 6
        return head(torch.cat([graph_sage(model.graph, x, edges, aggregator), model.table(code)], dim=1))

    def similarities(traffic: Tensor, texts: Tensor) -> Tensor:
        return functional.cosine_similarity(traffic[:, None], texts, dim=2) / SETTINGS.temperature

    original = embed(model.traffic_head, code, edges)
    perturbed = embed(model.perturbed_head, code * noise.columns, edges[:, noise.senders[edges[0], 0] == 1])
    described = functional.normalize(model.text_head(model.texts))

    def info_nce(traffic: Tensor) -> Tensor:  # equations 7 and 8
        return -similarities(traffic, described[flows.labels]).log_softmax(1).diagonal().mean()

    logits = similarities(original, described)
    margins = similarities(original, described[1:].mean(0))[:, 0] - logits[:, 0]  # equations 10 and 11
    loss = SETTINGS.lambda_ * info_nce(original) + (1 - SETTINGS.lambda_) * info_nce(perturbed)
    center_loss = functional.binary_cross_entropy_with_logits(margins, (flows.labels > 0).double())
    loss = loss + SETTINGS.center_loss * center_loss
    loss.backward()

    attack = margins.sigmoid()[:, None]
    verdicts = torch.where(margins > 0, 1 + logits[:, 1:].argmax(1), 0)
    if not (verdicts.min() == 0 and verdicts.max() >= TRAINED_CLASSES):
        raise SystemExit("the verdicts should include benign, and a class that has only a text")
    settings = {name.rstrip("_"): value for name, value in asdict(SETTINGS).items()}
    oracle = Oracle(
        model="trifusion",
        settings={**settings, "aggregator": aggregator},
        code_widths=CODE_WIDTHS,
        numbers=NUMBERS,
        flows=flows,
        constants={"texts": texts},
        weights=dict(model.named_parameters()),
        gradients={name: parameter.grad for name, parameter in model.named_parameters()},
        logits=logits,
        loss=loss,
        probabilities=torch.cat([1 - attack, attack * logits[:, 1:].softmax(1)], 1)[:, :TRAINED_CLASSES],
        verdicts=verdicts,
    )
    if aggregator == "mean":
        check_peer(model, noise, oracle)
    return oracle
