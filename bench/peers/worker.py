"""One PyTorch peer as a process of its own, since the two differ in their allocator's settings.

`compare.py` starts it with the number of threads. It answers each line of JSON with one: a task's forms, or
the times of one form.
"""

import ctypes
import importlib
import json
import statistics
import sys
import time
import traceback
import warnings
from collections.abc import Callable, Sequence
from dataclasses import asdict
from itertools import cycle
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from job import Form, Job, Peer, Round, Task

MODULES = {"train": "time_steps", "score": "time_steps", "read": "time_files", "detect": "time_files"}
TOLERANCE = {"fp32": 0.01, "bf16": 0.1}  # of the norm; a GPU's fp32 LSTM rounds to TF32


def find_peer(work: str) -> Peer | None:
    """Imports only what the work needs, so that a missing package stops only its own rows."""
    module = importlib.import_module(MODULES.get(work.split("/")[0], "time_families"))
    if hasattr(module, "use_threads"):
        module.use_threads(torch.get_num_threads())
    peers: dict[str, Peer] = module.PEERS
    return next((peer for prefix, peer in peers.items() if work.startswith(prefix)), None)


def check(results: Sequence[Tensor], job: Job, form: Form) -> None:
    if not all(result.isfinite().all() for result in results):
        raise ValueError("a result is not finite")
    for result, expected in zip(results, job.expected, strict=False):
        share = float(
            (result.to(expected.device).reshape(expected.shape) - expected).norm() / expected.norm()
        )
        if not share <= TOLERANCE[form.precision]:
            raise ValueError(f"a result differs from Weir's by {share:.1%}")


def captured(rounds: list[Round]) -> Round:
    """All the rounds as one CUDA graph, which gives the last one's results."""
    side = torch.cuda.Stream()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):  # compiling, tuning and first allocations must come before the capture
        for _ in range(3):
            rounds[0]()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, stream=side):
        for one in rounds:
            results = one()

    def replay() -> Sequence[Tensor]:
        graph.replay()
        return results

    return replay


def seconds_of(work: Callable[[], object], device: str) -> float:
    if device == "cpu":
        begun = time.perf_counter()
        work()
        return time.perf_counter() - begun
    start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    start.record()
    work()
    end.record()
    end.synchronize()
    return float(start.elapsed_time(end)) / 1000


class Timer:
    """A form, checked and warm."""

    def __init__(self, peer: Peer, task: Task, form: Form) -> None:
        self.job, self.device = peer.prepare(task, form), task.device  # a graph needs the job's tensors
        self.graph = task.device == "cuda" and task.tuned and self.job.capturable
        self.turns = cycle([captured(self.job.rounds)] if self.graph else self.job.rounds)
        check(self.run(), self.job, form)
        if task.work.startswith("train/"):
            self.run()  # the first step has no optimiser state yet

    def run(self) -> Sequence[Tensor]:
        results = next(self.turns)()
        return [result.cpu() for result in results] if self.job.to_host else results

    def time(self, seconds: float) -> dict[str, float]:
        rounds = len(self.job.rounds) if self.graph else 1
        times: list[float] = []
        end = time.monotonic() + seconds
        while not times or time.monotonic() < end:
            times.append(seconds_of(self.run, self.device) / rounds)
        times.sort()
        return {
            "seconds": statistics.fmean(times),
            "median": times[len(times) // 2],
            "p99": times[len(times) * 99 // 100],
            "graph": self.graph,
        }


def answer(request: dict[str, Any], timers: dict[Form, Timer]) -> dict[str, Any]:
    if "task" not in request:  # the work is over
        timers.clear()
        if request["compiled"]:
            torch.compiler.reset()
        torch.cuda.empty_cache()
        ctypes.CDLL(None).malloc_trim(0)
        return {}
    task = Task(**request["task"] | {"folder": Path(request["task"]["folder"])})
    peer = find_peer(task.work)
    if peer is None or "form" not in request:
        return {
            "forms": [asdict(form) for form in peer.forms(task)] if peer else [],
            "version": torch.__version__,
        }
    form = Form(**request["form"])
    if form not in timers:
        timers[form] = Timer(peer, task, form)
    return timers[form].time(request["seconds"])


def main() -> None:
    answers, sys.stdout = sys.stdout, sys.stderr  # for a library that prints
    warnings.simplefilter("ignore")
    torch.set_flush_denormal(True)  # as Weir does; threads that start later inherit it
    torch.set_num_threads(int(sys.argv[1]))
    torch.manual_seed(0)
    timers: dict[Form, Timer] = {}
    for line in sys.stdin:
        try:
            reply = answer(json.loads(line), timers)
        except Exception as error:
            traceback.print_exc()
            reply = {"error": f"{type(error).__name__}: {error}".splitlines()[0]}
        print(json.dumps(reply), file=answers, flush=True)


if __name__ == "__main__":
    main()
