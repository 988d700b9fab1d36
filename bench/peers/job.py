"""What a PyTorch peer is asked for, and what it gives."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import torch
from torch import Tensor

Round = Callable[[], Sequence[Tensor]]
Function = TypeVar("Function")


@dataclass(frozen=True)
class Task:
    """A work of weir-bench, for the default peer or the tuned one."""

    work: str
    device: str
    tuned: bool
    folder: Path  # where weir-bench has left the work's files
    copies: int  # of the inputs, as many as Weir's
    settings: dict[str, str]
    classes: int
    features: int

    @property
    def sizes(self) -> list[int]:
        return [int(size) for size in self.work.split("/")[-1].removeprefix("batch").split("x")]


@dataclass(frozen=True)
class Form:
    """One way to do a task."""

    variant: str = ""
    precision: str = "fp32"
    compiled: bool = False

    def autocast(self, device: str) -> AbstractContextManager[Any]:
        scope: AbstractContextManager[Any] = torch.autocast(
            device, torch.bfloat16, enabled=self.precision == "bf16"
        )
        return scope

    def maybe_compiled(self, function: Function) -> Function:
        made: Function = torch.compile(function) if self.compiled else function
        return made


@dataclass(frozen=True)
class Job:
    rounds: list[Round]  # they take turns, and their results must be finite
    expected: Sequence[Tensor] = ()  # Weir's values of the first results
    to_host: bool = False  # whether copying the results to the host is part of a round
    capturable: bool = True  # in a CUDA graph


@dataclass(frozen=True)
class Peer:
    prepare: Callable[[Task, Form], Job]
    variants: Callable[[Task], list[str]] = lambda task: [""]
    has_products: bool = True  # without them, autocast changes nothing
    compilable: bool = True

    def forms(self, task: Task) -> list[Form]:
        return [
            Form(variant, precision, compiled)
            for variant in self.variants(task)
            for precision in (["fp32", "bf16"] if task.tuned and self.has_products else ["fp32"])
            # torch.compile does not take sparse tensors.
            for compiled in (
                [False, True] if task.tuned and self.compilable and "spmm" not in variant else [False]
            )
        ]
