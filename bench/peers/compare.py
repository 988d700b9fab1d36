"""Times Weir's training steps beside the PyTorch peer's, in turns, and prints a Markdown table."""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
from pathlib import Path

PEERS = Path(__file__).resolve().parent
PRECISIONS = ("fp32", "bf16")


def parse_flags() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu", help="where to run")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)), help="CPU threads")
    parser.add_argument("--rounds", type=int, default=3, help="turns that each side takes")
    parser.add_argument("--seconds", type=float, default=2, help="the least time of a turn")
    parser.add_argument("--only", default="", help="only the rows whose name contains this")
    parser.add_argument(
        "--bench", default=shutil.which("weir-bench") or "build/bin/weir-bench", help="Weir's program"
    )
    return parser.parse_args()


def output_of(*command: object) -> str:
    done = subprocess.run([str(word) for word in command], capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise SystemExit(f"{command[0]} failed:\n{done.stderr}")
    return done.stdout


def time_weir(name: str, flags: argparse.Namespace) -> float:
    report = output_of(
        flags.bench,
        f"--benchmark_filter=^{name}/",
        f"--benchmark_min_time={flags.seconds}",
        "--benchmark_format=json",
        "--threads",
        flags.threads,
    )
    return float(json.loads(report)["benchmarks"][0]["flows"])


def main() -> None:
    flags = parse_flags()
    offered = output_of(flags.bench, "--benchmark_list_tests")

    import torch  # late, so that --help is quick

    from time_steps import WORK, flows_per_second

    torch.set_flush_denormal(True)  # as Weir does; threads that start later inherit it
    torch.set_num_threads(flags.threads)
    print(f"Flows per second on {flags.device}, {flags.threads} threads, PyTorch {torch.__version__}")
    print(f"Medians of {flags.rounds} turns\n")
    print("| Work | Precision | Weir | PyTorch | Ratio | Over PyTorch in fp32 |\n|---|---|--:|--:|--:|--:|")
    for work, prepare in WORK.items():
        precisions = [one for one in PRECISIONS if f"{work}/{flags.device}/{one}/" in offered]
        if flags.only not in work:
            continue
        ours: dict[str, list[float]] = {one: [] for one in precisions}
        theirs: dict[str, list[float]] = {one: [] for one in precisions}
        for _ in range(flags.rounds):
            for one in precisions:
                ours[one].append(time_weir(f"{work}/{flags.device}/{one}", flags))
                theirs[one].append(flows_per_second(prepare(flags.device, one), flags.seconds))
        for one in precisions:
            weir, peer, plain = map(statistics.median, (ours[one], theirs[one], theirs["fp32"]))
            print(f"| `{work}` | {one} | {weir:,.0f} | {peer:,.0f} | {weir / peer:.2f} | {weir / plain:.2f} |")
            sys.stdout.flush()


if __name__ == "__main__":
    main()
