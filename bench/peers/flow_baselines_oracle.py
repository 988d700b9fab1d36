"""The baselines of TriFusion's paper, from PyTorch's and PyG's layers, with every edge listed."""

import torch
from torch import Tensor, nn
from torch.func import functional_call
from torch.nn import functional

from named_weights import CLASSES, NamedWeights, call, class_loss
from oracle import Oracle
from pyg import GCNConv, GINConv, scatter
from random_key import RandomKey
from trifusion_oracle import CODE_WIDTHS, NUMBERS, listed_edges, make_flows, make_perturbation
from window_batch import Flows

WIDTH, LAYERS, HEADS, NEIGHBOURS = 6, 2, 2, 3
STEPS, RELAXATION, SPARSITY = 2, 1.4, 0.3
TEXTS, TEXT_WIDTH, TEMPERATURE = 6, 9, 0.2
SIZES: dict[str, object] = {"width": WIDTH, "layers": LAYERS}
MODELS = ["mlp", "tabnet", "gcn", "gin", "gat", "graphsage", "e-graphsage", "anomal-e", "graphclip"]


def drawn_edges(flows: Flows) -> Tensor:
    """A loop for each flow, and the edges that Weir draws for it with the seed 0."""
    key, edges = RandomKey(0).fork(*b"weights").fork(*b"graph."), []
    for flow in range(len(flows.labels)):
        first, second = (
            (end == end[flow]).nonzero()[:, 0].tolist() for end in (flows.sources, flows.destinations)
        )
        pool = [flow if other in first else other for other in second] + first
        tries = (pool[key.fork(flow, attempt).key % len(pool)] for attempt in range(200))
        drawn = [other for other in tries if other != flow][:NEIGHBOURS]
        edges += [(other, flow) for other in [flow, *drawn]]
    return torch.tensor(edges).T


def relation_encoder(model: str, net: NamedWeights) -> Tensor:
    x, edges = net.code(), drawn_edges(net.flows) if model == "gat" else listed_edges(net.flows)
    for layer in range(LAYERS):
        name = f"graph.{layer}"
        if model == "gcn":
            weight, bias = net.affine(name, x.size(1), WIDTH)
            x = call(GCNConv(x.size(1), WIDTH), {"lin.weight": weight, "bias": bias}, x, edges).relu()
        elif model == "gin":
            conv = GINConv(nn.Identity(), train_eps=True)
            summed = call(conv, {"eps": net(f"{name}.epsilon", 1)}, (x / len(x), x), edges)
            x = net.mlp(name, summed, WIDTH, WIDTH).relu()
        elif model == "gat":
            x = net.gat(name, x, edges, WIDTH, HEADS)
        else:
            x = net.sage(name, x, edges, WIDTH)
    return x


def host_encoder(net: NamedWeights, code: Tensor) -> Tensor:
    """E-GraphSAGE, with a row for each node, and each flow as an edge in both directions."""
    sources, destinations = net.flows.sources, net.flows.destinations + net.flows.sources.max() + 1
    senders, receivers = torch.cat([sources, destinations]), torch.cat([destinations, sources])
    nodes = torch.ones(int(destinations.max()) + 1, 1).double()
    for layer in range(LAYERS):
        messages = net.linear(
            f"graph.{layer}.message", torch.cat([nodes[senders], code.repeat(2, 1)], 1), WIDTH
        )
        means = scatter(messages, receivers, dim_size=len(nodes), reduce="mean")
        nodes = net.linear(f"graph.{layer}.update", torch.cat([nodes, means], 1), WIDTH).relu()
    return torch.cat([nodes[sources], nodes[destinations]], 1)


def anomal_e(net: NamedWeights) -> Oracle:
    true, corrupted = host_encoder(net, net.code()), host_encoder(net, net.code().roll(-1, 0))
    direction = net("discriminator", 2 * WIDTH, 2 * WIDTH) @ true.mean(0).sigmoid()
    logits = net.linear("head", true.detach(), CLASSES)
    loss = class_loss(logits, net.flows.labels)
    for embeddings, label in ((true, 1.0), (corrupted, 0.0)):
        scores = embeddings @ direction
        loss = loss + functional.binary_cross_entropy_with_logits(scores, torch.full_like(scores, label))
    return net.oracle("anomal-e", SIZES, logits, loss)


def graphclip(net: NamedWeights) -> Oracle:
    """With CLIP's N x N loss. The last text, for any attack, is not used."""
    net.constants["texts"] = torch.randn(TEXTS + 1, TEXT_WIDTH)
    flows = net.linear("projector", relation_encoder("graphsage", net), TEXT_WIDTH)
    logits = (
        functional.cosine_similarity(flows[:, None], net.constants["texts"][:-1].double(), dim=2)
        / TEMPERATURE
    )
    square, own = logits[:, net.flows.labels], torch.arange(len(flows))
    loss = (functional.cross_entropy(square, own) + functional.cross_entropy(square.T, own)) / 2
    return net.oracle("graphclip", {**SIZES, "temperature": TEMPERATURE}, logits, loss)


def sparsemax(x: Tensor) -> Tensor:
    """Algorithm 1 of Martins and Astudillo (2016). Autograd finds its gradient."""
    ordered = x.sort(descending=True).values
    bars = (ordered.cumsum(1) - 1) / torch.arange(1, x.size(1) + 1)
    return (x - bars.gather(1, (ordered > bars).sum(1, keepdim=True) - 1)).relu()


def tabnet_forward(net: NamedWeights, training: bool) -> tuple[Tensor, Tensor]:
    """Gives the logits and the masks' entropy. Training also stores the statistics that it leaves."""

    def batch_norm(name: str, x: Tensor) -> Tensor:
        weight, bias = net.norm(name, x.size(1))
        statistics = {}
        for kind in ("running_mean", "running_var"):
            first = net.constants.setdefault(f"weight.{name}.{kind}", 0.3 + torch.rand(x.size(1)))
            statistics[kind] = net.constants[f"updated.{name}.{kind}"] = first.double()
            net.constants[f"gradient.{name}.{kind}"] = torch.zeros(x.size(1))
        layer = nn.BatchNorm1d(x.size(1)).train(training)
        return functional_call(layer, {"weight": weight, "bias": bias, **statistics}, x)

    def transform(name: str, x: Tensor) -> Tensor:
        for block in range(4):
            weight = net(f"{'shared' if block < 2 else name}.{block}.weight", 4 * WIDTH, x.size(1))
            gated = functional.glu(batch_norm(f"{name}.{block}.norm", x @ weight.T))
            x = (x + gated) * 0.5**0.5 if block else gated
        return x

    x = batch_norm("input_norm", net.code())
    hidden, prior, decisions, entropies = transform("first", x), torch.ones_like(x), [], []
    for name in (f"step.{step}" for step in range(STEPS)):
        scores = hidden[:, WIDTH:] @ net(f"{name}.attention.weight", x.size(1), WIDTH).T
        mask = sparsemax(prior * batch_norm(f"{name}.attention.norm", scores))
        prior = prior * (RELAXATION - mask)
        hidden = transform(f"{name}.features", mask * x)
        decisions.append(hidden[:, :WIDTH].relu())
        entropies.append(-(mask * (mask + 1e-10).log()).sum(1).mean())
    return net.linear("head", torch.stack(decisions).sum(0), CLASSES), torch.stack(entropies).mean()


def tabnet(net: NamedWeights) -> Oracle:
    logits, _ = tabnet_forward(net, training=False)
    in_training, entropy = tabnet_forward(net, training=True)
    settings: dict[str, object] = {
        "width": WIDTH,
        "steps": STEPS,
        "relaxation": RELAXATION,
        "sparsity": SPARSITY,
    }
    return net.oracle(
        "tabnet", settings, logits, class_loss(in_training, net.flows.labels) + SPARSITY * entropy
    )


def make_oracle(model: str) -> Oracle:
    torch.manual_seed(1)
    net = NamedWeights(make_flows(make_perturbation().senders), CODE_WIDTHS, NUMBERS)
    if special := {"tabnet": tabnet, "anomal-e": anomal_e, "graphclip": graphclip}.get(model):
        return special(net)
    if model == "mlp":
        x = (net.code() @ net("stem.weight", sum(CODE_WIDTHS), WIDTH) + net("stem.bias", WIDTH)).relu()
        return net.oracle(model, {"width": WIDTH}, net.mlp("head", x, WIDTH, CLASSES))
    if model == "e-graphsage":
        embeddings = torch.cat([host_encoder(net, net.code()), net.code()], 1)
    else:
        embeddings = relation_encoder(model, net)
    settings = SIZES | ({"heads": HEADS, "sampled_neighbours": NEIGHBOURS} if model == "gat" else {})
    return net.oracle(model, settings, net.linear("head", embeddings, CLASSES))
