"""Measures weir-detect on a pipe: its first verdict, its memory, and how far it differs from a file."""

import argparse
import json
import statistics
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from common import program, read_bytes

REPEATED_FLOWS = 10_000


@contextmanager
def detector(run: str, *flags: str, keep_output: bool = True) -> Iterator[tuple[int, IO[bytes], IO[bytes]]]:
    """Gives the process's number, its input and its output."""
    command = [program("weir-detect"), run, "-", *flags]
    output = subprocess.PIPE if keep_output else subprocess.DEVNULL
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=output) as process:
        assert process.stdin
        yield process.pid, process.stdin, process.stdout or process.stdin
        process.communicate()
    if process.returncode != 0:
        raise SystemExit("weir-detect failed")


def send(pipe: IO[bytes], lines: list[bytes]) -> None:
    pipe.write(b"".join(lines))
    pipe.flush()


def read_flows(path: str) -> tuple[list[bytes], list[bytes]]:
    """The header and the flows of a Zeek log, or of a table with one header line."""
    lines = read_bytes(path).splitlines(keepends=True)
    header = max(1, next(i for i, line in enumerate(lines) if not line.startswith(b"#")))
    return lines[:header], [line for line in lines[header:] if not line.startswith(b"#")]


def first_verdict(run: str, data: str) -> None:
    header, flows = read_flows(data)
    for count in (32, 1):
        times = []
        for _ in range(21):
            start = time.perf_counter()
            with detector(run) as (_, source, verdicts):
                send(source, header + flows[:count])
                verdicts.readline()
                times.append(1000 * (time.perf_counter() - start))
        print(f"with {count} waiting: median {statistics.median(times):.0f} ms, least {min(times):.0f} ms")


def memory(run: str, total: int) -> None:
    """Repeats some simulated flows, each time with two addresses that have never occurred."""
    synth = [program("weir-data"), "synth", "--flows", str(REPEATED_FLOWS)]
    header, *flows = subprocess.run(synth, capture_output=True, check=True).stdout.splitlines(keepends=True)
    rests = [flow.split(b",", 3)[3] for flow in flows]
    with detector(run, keep_output=False) as (number, source, _):
        send(source, [header])
        for done in range(len(rests), total + 1, len(rests)):
            line = b"fd00::%x:%x,50000,fd01::%x:%x,%s"
            turn = done // len(rests)
            send(source, [line % (turn, i, turn, i, rest) for i, rest in enumerate(rests)])
            if done % (total // 10) < len(rests):
                peak = Path(f"/proc/{number}/status").read_text().split("VmHWM:")[1].split()[0]
                print(f"{done:>11,} flows: at most {int(peak) / 1024:.0f} MB", flush=True)


def difference(run: str, data: str, bursts: list[int]) -> None:
    """Each burst is sent when the one before has its verdicts. A burst of 0 is the whole file at once."""
    header, flows = read_flows(data)

    def classes(*source: str, piped: bytes | None = None) -> list[str]:
        command = [program("weir-detect"), run, *source]
        done = subprocess.run(command, input=piped, capture_output=True, check=True)
        return [json.loads(line)["class"] for line in done.stdout.splitlines()]

    def in_bursts(size: int) -> Iterator[str]:
        with detector(run, "--wait", "1") as (_, source, verdicts):
            send(source, header)
            for first in range(0, len(flows), size):
                send(source, burst := flows[first : first + size])
                yield from (json.loads(verdicts.readline())["class"] for _ in burst)

    expected = classes(data)
    for size in bursts:
        actual = list(in_bursts(size)) if size > 0 else classes("-", piped=b"".join(header + flows))
        pairs = list(zip(expected, actual, strict=True))
        named = statistics.mean(a != b for a, b in pairs)
        alerted = statistics.mean((a == "benign") != (b == "benign") for a, b in pairs)
        print(
            f"bursts of {size}: another class for {named:.2%}, the other side for {alerted:.2%}", flush=True
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=["start", "memory", "difference"], help="which of the three")
    parser.add_argument("run", help="a run's folder; for memory, one trained on NetFlow v2")
    parser.add_argument("data", nargs="?", help="a flow file; memory takes none")
    parser.add_argument("--flows", type=int, default=10_000_000, help="how many to stream, for memory")
    parser.add_argument(
        "--bursts",
        type=int,
        nargs="+",
        default=[0, 8, 1],
        help="their sizes, for difference; 0 is all at once",
    )
    flags = parser.parse_args()
    if flags.measure == "memory":
        if flags.flows < REPEATED_FLOWS:
            parser.error(f"--flows must be at least {REPEATED_FLOWS}")
        memory(flags.run, flags.flows)
    elif flags.data is None:
        parser.error(f"{flags.measure} needs a flow file")
    elif flags.measure == "start":
        first_verdict(flags.run, flags.data)
    else:
        difference(flags.run, flags.data, flags.bursts)


if __name__ == "__main__":
    main()
