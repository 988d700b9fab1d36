"""Runs PyTorch's and PyG's own layers on random weights that have Weir's names and layouts."""

import torch
from torch import Tensor, nn
from torch.func import functional_call
from torch.nn import functional

from oracle import Oracle
from pyg import GATConv, SAGEConv
from window_batch import Flows

CLASS_WEIGHTS = torch.tensor([0.7, 1.1, 1.6, 2.3])
CLASSES = len(CLASS_WEIGHTS)


def class_loss(logits: Tensor, labels: Tensor) -> Tensor:
    """The focal loss with gamma 2."""
    surprise = functional.cross_entropy(logits, labels, reduction="none")
    return (CLASS_WEIGHTS[labels] * (1 - (-surprise).exp()).square() * surprise).mean()


class NamedWeights:
    """A weight is drawn, in fp32, when it is first named. All else is float64."""

    def __init__(self, flows: Flows, code_widths: list[int], numbers: int) -> None:
        self.flows, self.code_widths, self.numbers = flows, code_widths, numbers
        self.weights: dict[str, Tensor] = {}
        self.constants = {"class_weights": CLASS_WEIGHTS}

    def __call__(self, name: str, *shape: int, mean: float = 0) -> Tensor:
        if name not in self.weights:
            deviation = 0.2 if len(shape) == 1 else 1.4 * shape[-1] ** -0.5
            self.weights[name] = (mean + deviation * torch.randn(shape)).double().requires_grad_()
        return self.weights[name]

    def code(self) -> Tensor:
        """A number is shared between two knots, and a category is one-hot."""
        columns = []
        for feature, width in enumerate(self.code_widths):
            offsets = self.flows.positions[:, feature, None].double() - torch.arange(width)
            columns.append(
                (1 - (offsets - 1).abs()).relu() if feature < self.numbers else (offsets == 0).double()
            )
        return torch.cat(columns, 1)

    def affine(self, name: str, inputs: int, outputs: int) -> tuple[Tensor, Tensor]:
        return self(f"{name}.weight", outputs, inputs), self(f"{name}.bias", outputs)

    def norm(self, name: str, width: int) -> tuple[Tensor, Tensor]:
        return self(f"{name}.weight", width, mean=1), self(f"{name}.bias", width)

    def linear(self, name: str, x: Tensor, outputs: int) -> Tensor:
        return functional.linear(x, *self.affine(name, x.size(-1), outputs))

    def mlp(self, name: str, x: Tensor, hidden: int, outputs: int) -> Tensor:
        return self.linear(f"{name}.output", self.linear(f"{name}.hidden", x, hidden).relu(), outputs)

    def gat(self, name: str, x: Tensor, edges: Tensor, width: int, heads: int) -> Tensor:
        target, source = self(f"{name}.attention", heads, 2, width // heads)[None].unbind(2)
        weight, bias = self.affine(name, x.size(1), width)
        layer = GATConv(x.size(1), width // heads, heads, add_self_loops=False)
        weights = {"lin.weight": weight, "bias": bias, "att_dst": target, "att_src": source}
        return functional.elu(call(layer, weights, x, edges))

    def sage(self, name: str, x: Tensor, edges: Tensor, width: int) -> Tensor:
        weight, bias = self.affine(name, 2 * x.size(1), width)
        own, neighbours = weight.chunk(2, dim=1)
        weights = {"lin_r.weight": own, "lin_l.weight": neighbours, "lin_l.bias": bias}
        return call(SAGEConv(x.size(1), width), weights, x, edges).relu()

    def oracle(
        self, model: str, settings: dict[str, object], logits: Tensor, loss: Tensor | None = None
    ) -> Oracle:
        loss = class_loss(logits, self.flows.labels) if loss is None else loss
        gradients = torch.autograd.grad(loss, list(self.weights.values()))
        return Oracle(
            model=model,
            settings=settings,
            code_widths=self.code_widths,
            numbers=self.numbers,
            flows=self.flows,
            constants=self.constants,
            weights=self.weights,
            gradients=dict(zip(self.weights, gradients, strict=True)),
            logits=logits,
            loss=loss,
            probabilities=logits.softmax(1)[:, :CLASSES],
            verdicts=logits.argmax(1),
        )


def call(layer: nn.Module, weights: dict[str, Tensor], *inputs: object) -> Tensor:
    """The layer, with every one of its parameters replaced."""
    return functional_call(layer, weights, inputs, strict=True)
