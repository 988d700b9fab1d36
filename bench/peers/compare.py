"""Times Weir's training and scoring beside the PyTorch peer's, in turns, and prints a Markdown table."""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
from collections import defaultdict


def parse_flags() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu", help="where to run")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)), help="CPU threads")
    parser.add_argument("--rounds", type=int, default=3, help="turns that each side takes; 1 on a GPU")
    parser.add_argument("--seconds", type=float, default=2, help="the least time of a turn; 0.5 on a GPU")
    parser.add_argument("--only", default="", help="only the rows whose name contains this")
    parser.add_argument(
        "--bench", default=shutil.which("weir-bench") or "build/bin/weir-bench", help="Weir's program"
    )
    if parser.parse_known_args()[0].device == "cuda":
        parser.set_defaults(rounds=1, seconds=0.5)  # a GPU is steadier, and scripts/gpu-check has little time
    return parser.parse_args()


def output_of(*command: object) -> str:
    done = subprocess.run([str(word) for word in command], capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise SystemExit(f"{command[0]} failed:\n{done.stderr}")
    return done.stdout


def time_weir(work: str, flags: argparse.Namespace) -> dict[str, float]:
    """Flows per second, in each precision that Weir has on the device."""
    report = output_of(
        flags.bench,
        f"--benchmark_filter=^{work}/{flags.device}/",
        f"--benchmark_min_time={flags.seconds}",
        "--benchmark_format=json",
        "--threads",
        flags.threads,
    )
    if not report:
        raise SystemExit(f"{flags.bench} has no {work} on {flags.device}")
    rows = json.loads(report)["benchmarks"]
    return {row["name"].split("/")[-2]: row["flows"] for row in rows}  # a name ends in /real_time


def main() -> None:
    flags = parse_flags()

    import torch  # late, so that --help is quick

    from time_steps import WORK, flows_per_second

    torch.set_flush_denormal(True)  # as Weir does; threads that start later inherit it
    torch.set_num_threads(flags.threads)
    print(f"Flows per second on {flags.device}, {flags.threads} threads, PyTorch {torch.__version__}")
    print(f"Medians of {flags.rounds} turns\n")
    print("| Work | Precision | Weir | PyTorch | Ratio | Over PyTorch in fp32 |\n|---|---|--:|--:|--:|--:|")
    for work, prepare in WORK.items():
        if flags.only not in work:
            continue
        ours: dict[str, list[float]] = defaultdict(list)
        theirs: dict[str, list[float]] = defaultdict(list)
        for _ in range(flags.rounds):
            for one, rate in time_weir(work, flags).items():
                ours[one].append(rate)
                theirs[one].append(flows_per_second(prepare(flags.device, one), flags.seconds))
        for one in ours:
            weir, peer, plain = map(statistics.median, (ours[one], theirs[one], theirs["fp32"]))
            print(
                f"| `{work}` | {one} | {weir:,.0f} | {peer:,.0f} | {weir / peer:.2f} | {weir / plain:.2f} |"
            )
            sys.stdout.flush()


if __name__ == "__main__":
    main()
