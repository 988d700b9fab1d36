"""The kernel families in PyTorch and PyG, on the inputs that weir-bench has written.

Nodes that are only padding are dropped first, and every index structure is built beforehand.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any

import torch
from safetensors import safe_open
from safetensors.torch import load_file
from torch import Tensor, nn

from job import Form, Job, Peer, Task
from pyg import GATConv, dense_diff_pool, scatter

MOST_GATHERED = 2**28  # values; past that, a row for each edge is too slow to be a CPU's best form


class Problem:
    def __init__(self, task: Task) -> None:
        path = task.folder / "problem.safetensors"
        self.tensors: dict[str, Tensor] = load_file(path, task.device)
        with safe_open(path, "pt") as file:
            sizes = file.metadata()
        self.graphs, self.real = int(sizes.get("graphs", 1)), int(sizes.get("real", 0))

    def __getitem__(self, name: str) -> Tensor:
        return self.tensors[name]

    def drop_padding(self, rows: Sequence[str], indices: Sequence[str]) -> None:
        """From these tensors with a row for each node, and from these numbers of nodes."""
        for name in rows:
            by_graph = self[name].view(self.graphs, -1, self[name].size(-1))
            room = by_graph.size(1)
            self.tensors[name] = by_graph[:, : self.real].flatten(0, 1).contiguous()
        for name in indices:
            nodes = self[name].long()
            self.tensors[name] = nodes // room * self.real + nodes % room


def differentiated(
    task: Task,
    form: Form,
    problem: Problem,
    forward: Callable[..., Sequence[Tensor]],
    inputs: Sequence[Tensor],
    parameters: Iterable[Tensor] = (),
) -> Job:
    """Rounds of the forward and the backward. The first input is x."""
    forward, weights = form.maybe_compiled(forward), list(parameters)
    upstream = [problem[name] for name in sorted(problem.tensors) if name.startswith("upstream")]

    def run(given: list[Tensor], gradients: list[Tensor]) -> tuple[Tensor, ...]:
        with form.autocast(task.device):
            outputs = forward(*given)
        return outputs[0].detach(), *torch.autograd.grad(outputs, given + weights, gradients)

    return Job(
        [
            partial(run, [one.clone().requires_grad_() for one in inputs], [one.clone() for one in upstream])
            for _ in range(task.copies)
        ],
        expected=(problem["out0"], problem["grad_x"]),
    )


class SparseProduct(torch.autograd.Function):
    """With a stored transpose, as PyG's EdgeIndex has, and with its values stored too."""

    @staticmethod
    def forward(context: Any, x: Tensor, by_matrix: Any, by_transpose: Any) -> Tensor:  # noqa: ANN401
        context.by_transpose = by_transpose
        return by_matrix(x)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None, None]:  # noqa: ANN401
        return context.by_transpose(gradient), None, None


def of_graph(task: Task) -> bool:
    return task.work.split("/")[1] in ("even", "power_law")


def segment_variants(task: Task) -> list[str]:
    if task.device != "cpu":
        return ["scatter", "spmm"]
    too_large = of_graph(task) and task.sizes[1] * task.sizes[2] > MOST_GATHERED
    return ["spmm", "spmm_reduce"] + ([] if too_large else ["scatter"])


def segment(task: Task, form: Form) -> Job:
    problem = Problem(task)
    problem.drop_padding(["out0", "upstream0"], ["targets"])
    x, nodes = problem["x"], len(problem["out0"])
    sources, targets = problem["sources"].long(), problem["targets"]

    if form.variant == "scatter":
        gathers = of_graph(task)
        index = targets if gathers else targets[sources.argsort()]

        def forward(rows: Tensor) -> list[Tensor]:
            messages = rows.index_select(0, sources) if gathers else rows
            return [scatter(messages, index, dim_size=nodes, reduce="mean")]

        return differentiated(task, form, problem, forward, [x])

    shares = 1 / targets.bincount(minlength=nodes)[targets]

    def product(rows: Tensor, columns: Tensor, height: int, width: int) -> Callable[[Tensor], Tensor]:
        order = rows.argsort(stable=True)
        offsets = nn.functional.pad(rows.bincount(minlength=height).cumsum(0), (1, 0))
        matrix = torch.sparse_csr_tensor(offsets.int(), columns[order].int(), shares[order], (height, width))
        reduce = ["sum"] if form.variant == "spmm_reduce" else []  # PyTorch's own kernel, and not MKL's
        return lambda dense: torch.sparse.mm(matrix, dense, *reduce)

    products = product(targets, sources, nodes, len(x)), product(sources, targets, len(x), nodes)
    return differentiated(task, form, problem, lambda rows: [SparseProduct.apply(rows, *products)], [x])


def gat(task: Task, form: Form) -> Job:
    problem = Problem(task)
    problem.drop_padding(["x", "grad_x", "out0", "upstream0"], ["sources", "targets"])
    attention, edges = problem["attention"], torch.stack([problem["sources"], problem["targets"]])
    layer = GATConv(problem["x"].size(1), attention.size(2), len(attention), add_self_loops=False)
    layer.load_state_dict(
        {
            "lin.weight": problem["weight"],
            "att_dst": attention[None, :, 0],
            "att_src": attention[None, :, 1],
            "bias": problem["bias"],
        }
    )
    layer.to(task.device)
    return differentiated(
        task, form, problem, lambda x: [layer(x, edges)], [problem["x"]], layer.parameters()
    )


def diffpool(task: Task, form: Form) -> Job:
    """PyG gives one link loss for the batch, and an entropy that gets no gradient here."""
    problem = Problem(task)
    problem.drop_padding(["x", "grad_x", "logits"], ["sources", "targets"])
    problem.tensors["upstream2"] = problem["upstream2"][0]
    adjacency = problem["x"].new_zeros(len(problem["x"]), problem.real)
    adjacency[problem["targets"], problem["sources"] % problem.real] = problem["weights"]
    inputs = [
        rows.unflatten(0, (problem.graphs, -1)) for rows in (problem["x"], problem["logits"], adjacency)
    ]

    def forward(x: Tensor, logits: Tensor, weights: Tensor = inputs[2]) -> list[Tensor]:
        return list(dense_diff_pool(x, weights, logits, normalize=False)[:3])

    return differentiated(task, form, problem, forward, inputs if "/complete/" in task.work else inputs[:2])


def lstm(task: Task, form: Form) -> Job:
    problem = Problem(task)
    layer = nn.LSTM(*task.sizes[2:], batch_first=True, bidirectional=True, device=task.device)
    state = {}
    for direction, suffix in enumerate(("l0", "l0_reverse")):
        for theirs, ours in (("weight_ih", "weight_ih"), ("weight_hh", "weight_hh"), ("bias_ih", "bias")):
            state[f"{theirs}_{suffix}"] = problem[ours].chunk(2)[direction]
        state[f"bias_hh_{suffix}"] = torch.zeros_like(state[f"bias_ih_{suffix}"])
    layer.load_state_dict(state)
    return differentiated(task, form, problem, lambda x: [layer(x)[0]], [problem["x"]], layer.parameters())


def bert_variants(task: Task) -> list[str]:
    """How texts are put into batches, and how many."""
    if task.sizes[0] == 1 or not task.tuned:
        return ["padded_32"]
    return ["sorted_8", "sorted_32"] if task.device == "cpu" else ["sorted_16", "sorted_64"]


def bert(task: Task, form: Form) -> Job:
    """From token numbers on the device. The weights themselves are bf16, which is faster than autocast."""
    import transformers  # late, since it takes seconds

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    problem, (layers, width) = Problem(task), task.sizes[2:]
    model = transformers.AutoModel.from_pretrained(
        task.folder / f"bert-{layers}x{width}",
        dtype=torch.bfloat16 if form.precision == "bf16" else torch.float32,
        attn_implementation="sdpa",
        add_pooling_layer=False,
    )
    encode = form.maybe_compiled(model.to(task.device).eval())

    lengths = problem["lengths"].long()
    texts = problem["ids"].long().split(lengths.tolist())
    arrangement, size = form.variant.split("_")
    order = lengths.argsort() if arrangement == "sorted" else torch.arange(len(texts), device=task.device)
    batches = []
    for chosen in order.split(int(size)):
        ids = nn.utils.rnn.pad_sequence([texts[text] for text in chosen], batch_first=True)
        real = torch.arange(ids.size(1), device=task.device) < lengths[chosen, None]
        # transformers takes a mask of four dimensions as it is. It would wait for the GPU to look at another.
        mask = None if real.all() else real[:, None, None].expand(-1, 1, ids.size(1), -1)
        batches.append((ids, mask, (real / lengths[chosen, None])[:, None]))

    def run() -> list[Tensor]:
        with torch.no_grad():
            means = [shares @ encode(ids, mask).last_hidden_state.float() for ids, mask, shares in batches]
        return [torch.cat(means)]

    return Job([run], expected=[problem["out0"][order]], to_host=True)


PEERS = {
    "segment/": Peer(segment, segment_variants, has_products=False),
    "gat/": Peer(gat),
    "diffpool/": Peer(diffpool),
    "lstm/": Peer(lstm, compilable=False),
    "bert/": Peer(bert, bert_variants),
}
