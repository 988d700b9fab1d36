"""The six baselines over windows, from the layers of PyTorch and PyG. Each window runs alone, unpadded."""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional

from hgat_lstm_oracle import CODE_WIDTHS, NUMBERS, make_flows
from named_weights import CLASSES, NamedWeights, call
from oracle import Oracle
from pyg import GCNConv, scatter
from window_batch import make_batch

WINDOW, WIDTH, LAYERS, HEADS = 8, 6, 2, 2
MODELS = ["cnn-lstm", "bilstm-attention", "transformer", "gcn-lstm", "graphsage-lstm", "gat-gru"]
DIRECTIONS = {"forward": "", "reverse": "_reverse"}


def by_window(layer: Callable[[NamedWeights, Tensor], Tensor], net: NamedWeights, x: Tensor) -> Tensor:
    return torch.cat([layer(net, window) for window in x.split(WINDOW)])


def lstm(net: NamedWeights, x: Tensor) -> Tensor:
    weights = {}
    for layer in range(LAYERS):
        inputs = 2 * WIDTH if layer else x.size(1)
        both = {
            "weight_ih": net(f"lstm.{layer}.weight_ih", 8 * WIDTH, inputs),
            "weight_hh": net(f"lstm.{layer}.weight_hh", 8 * WIDTH, WIDTH),
            "bias_ih": net(f"lstm.{layer}.bias", 8 * WIDTH),
            "bias_hh": torch.zeros(8 * WIDTH).double(),
        }
        for name, weight in both.items():
            for suffix, half in zip(DIRECTIONS.values(), weight.chunk(2), strict=True):
                weights[f"{name}_l{layer}{suffix}"] = half
    return call(nn.LSTM(x.size(1), WIDTH, LAYERS, bidirectional=True), weights, x)[0]


def gru(net: NamedWeights, x: Tensor) -> Tensor:
    weights: dict[str, Tensor] = {}
    for layer in range(LAYERS):
        sides = {"ih": ("input", 2 * WIDTH if layer else x.size(1)), "hh": ("recurrent", WIDTH)}
        for direction, suffix in DIRECTIONS.items():
            for side, (name, inputs) in sides.items():
                weight, bias = net.affine(f"gru.{layer}.{direction}.{name}", inputs, 3 * WIDTH)
                weights |= {f"weight_{side}_l{layer}{suffix}": weight, f"bias_{side}_l{layer}{suffix}": bias}
    return call(nn.GRU(x.size(1), WIDTH, LAYERS, bidirectional=True), weights, x)[0]


def cnn_lstm(net: NamedWeights, x: Tensor) -> Tensor:
    for layer in range(LAYERS):
        weight, bias = net.affine(f"convolution.{layer}", 3 * WIDTH, WIDTH)
        x = functional.conv1d(x.T, weight.unflatten(1, (3, WIDTH)).mT, bias, padding=1).T.relu()
    return lstm(net, x)


def bilstm_attention(net: NamedWeights, x: Tensor) -> Tensor:
    steps = lstm(net, x)
    scores = net("attention.query", 1, WIDTH) @ net.linear("attention.project", steps, WIDTH).tanh().T
    return torch.cat([steps, (scores.softmax(1) @ steps).expand_as(steps)], 1)


def transformer(net: NamedWeights, x: Tensor) -> Tensor:
    angles = torch.arange(len(x))[:, None] / 10000 ** (torch.arange(0, WIDTH, 2).double() / WIDTH)
    x = WIDTH**0.5 * x + torch.stack([angles.sin(), angles.cos()], 2).flatten(1)
    for layer in range(LAYERS):
        pairs = {
            "self_attn.in_proj_": net.affine(f"layer.{layer}.in_projection", WIDTH, 3 * WIDTH),
            "self_attn.out_proj.": net.affine(f"layer.{layer}.out_projection", WIDTH, WIDTH),
            "linear1.": net.affine(f"layer.{layer}.feed_forward.hidden", WIDTH, 4 * WIDTH),
            "linear2.": net.affine(f"layer.{layer}.feed_forward.output", 4 * WIDTH, WIDTH),
            "norm1.": net.norm(f"layer.{layer}.attention_norm", WIDTH),
            "norm2.": net.norm(f"layer.{layer}.feed_forward_norm", WIDTH),
        }
        weights = {
            name + kind: pair[i] for name, pair in pairs.items() for i, kind in enumerate(("weight", "bias"))
        }
        x = call(nn.TransformerEncoderLayer(WIDTH, HEADS, 4 * WIDTH, dropout=0), weights, x)
    return x


def graph_recurrent(model: str, net: NamedWeights, x: Tensor) -> Tensor:
    batch = make_batch(net.flows, WINDOW, torch.float64)
    ends, edges = (batch.sources, batch.destinations), batch.edge_index
    means = [scatter(x, end, dim_size=len(batch.degrees), reduce="mean") for end in ends]
    hosts = torch.cat([*means, batch.degrees], 1)
    for layer in range(LAYERS):
        name = f"graph.{layer}"
        if model == "gcn-lstm":
            weight, bias = net.affine(name, hosts.size(1), WIDTH)
            conv = GCNConv(hosts.size(1), WIDTH, normalize=False)  # the adjacency is normalised already
            adjacency = batch.adjacency[batch.adjacency != 0]
            hosts = call(conv, {"lin.weight": weight, "bias": bias}, hosts, edges, adjacency).relu()
        elif model == "graphsage-lstm":
            hosts = net.sage(name, hosts, edges, WIDTH)
        else:
            hosts = net.gat(name, hosts, edges, WIDTH, HEADS)
    return by_window(
        gru if model == "gat-gru" else lstm, net, torch.cat([*(hosts[end] for end in ends), x], 1)
    )


def make_oracle(model: str) -> Oracle:
    torch.manual_seed(4)
    net = NamedWeights(make_flows(), CODE_WIDTHS, NUMBERS)
    x = (net.code() @ net("stem.weight", sum(CODE_WIDTHS), WIDTH) + net("stem.bias", WIDTH)).relu()
    plain = {"cnn-lstm": cnn_lstm, "bilstm-attention": bilstm_attention, "transformer": transformer}
    x = by_window(plain[model], net, x) if model in plain else graph_recurrent(model, net, x)
    settings: dict[str, object] = {"window": WINDOW, "width": WIDTH, "layers": LAYERS}
    if model in ("transformer", "gat-gru"):
        settings["heads"] = HEADS
    return net.oracle(model, settings, net.mlp("head", x, WIDTH, CLASSES))
