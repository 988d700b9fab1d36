"""Times each program from start to exit, on simulated flows, and prints a table with the peak memory."""

import argparse
import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from common import program

Call = tuple[str, list[str]]  # a name for the table, and the command


def measure(command: list[str], output: Path, threads: int) -> str:
    """Its wall time, and its peak resident memory."""
    start = time.perf_counter()
    with output.open("wb") as results, tempfile.TemporaryFile("w+") as notes:
        words = [program(command[0]), *command[1:], "--threads", str(threads)]
        _, status, usage = os.wait4(subprocess.Popen(words, stdout=results, stderr=notes).pid, 0)
        seconds = time.perf_counter() - start
        if status != 0:
            notes.seek(0)
            raise SystemExit(notes.read() or f"{command[0]} ended with {os.waitstatus_to_exitcode(status)}")
    return f"{seconds:.3g} s, {usage.ru_maxrss / 1024:,.0f} MB"


def calls(data: str, folder: Path, flags: argparse.Namespace) -> Iterator[Call]:
    yield "weir-data inspect", ["weir-data", "inspect", data]
    yield "weir-data convert", ["weir-data", "convert", data]
    settings = {
        "hgat-lstm": [word for setting in flags.set for word in ("--set", setting)],
        "trifusion": ["--text-model", flags.text_model],
    }
    for model, more in settings.items():
        run = str(folder / model)
        shutil.rmtree(run, ignore_errors=True)
        yield f"weir-train {model}", ["weir-train", model, data, "--out", run, "--epochs", "1", *more]
        yield f"weir-eval {model}", ["weir-eval", run, data]
        yield f"weir-detect {model}", ["weir-detect", run, data]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("flows", type=int, nargs="+", help="the sizes of the files")
    parser.add_argument("--text-model", required=True, metavar="DIR", help="for TriFusion")
    parser.add_argument("--hosts", default="25000", help="in each file")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help="for HGAT-LSTM")
    parser.add_argument("--skip", action="append", default=[], metavar="WORD", help="the rows that have it")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)), help="CPU threads")
    flags = parser.parse_args()

    rows: dict[str, list[str]] = {}
    with tempfile.TemporaryDirectory() as folder:
        data = Path(folder) / "flows.csv"
        for flows in flags.flows:
            synth = ["weir-data", "synth", "--flows", str(flows), "--hosts", flags.hosts]
            rows.setdefault("weir-data synth", []).append(measure(synth, data, flags.threads))
            for name, command in calls(str(data), Path(folder), flags):
                if not any(word in name for word in flags.skip):
                    rows.setdefault(name, []).append(measure(command, Path(os.devnull), flags.threads))

    print("| Program |", " | ".join(f"{flows:,} flows" for flows in flags.flows), "|")
    print("|---|" + "--:|" * len(flags.flows))
    for name, cells in rows.items():
        print(f"| `{name}` |", " | ".join(cells), "|")


if __name__ == "__main__":
    main()
