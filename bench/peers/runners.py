"""Those who take turns in `compare.py`: weir-bench, weir-detect and the PyTorch peers."""

import argparse
import json
import os
import select
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from tables import Race, Timing

ONLY_AVX2 = {"ATEN_CPU_CAPABILITY": "avx2", "ONEDNN_MAX_CPU_ISA": "AVX2", "MKL_ENABLE_INSTRUCTIONS": "AVX2"}
# glibc then keeps freed memory, which spares PyTorch a page fault for each new page of each large tensor.
KEEP_MEMORY = {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": str(2**36)}
MICROSECOND = 1e-6


class RunError(Exception):
    """One runner could not do one thing. The rest goes on."""


class OutOfTimeError(Exception):
    pass


class Process:
    """A program that answers each line with a line of JSON. It starts when needed, also after a crash."""

    def __init__(self, command: list[str], flags: argparse.Namespace, environment: dict[str, str]) -> None:
        self.command, self.flags, self.environment = command, flags, environment
        self.child: subprocess.Popen[str] | None = None

    def start(self) -> subprocess.Popen[str]:
        if self.child is None:
            with (self.flags.out / "log.txt").open("a") as log:
                self.child = subprocess.Popen(
                    self.command,
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=log,
                    text=True,
                    env=os.environ | self.environment,
                    start_new_session=True,  # so that stopping it stops its compilers too
                )
        return self.child

    def ask(self, line: str) -> dict[str, Any]:
        child = self.start()
        assert child.stdin and child.stdout
        with suppress(BrokenPipeError):
            print(line, file=child.stdin, flush=True)
        if not select.select([child.stdout], [], [], max(self.flags.deadline - time.monotonic(), 0))[0]:
            self.stop()
            raise OutOfTimeError
        if not (reply := child.stdout.readline()):
            status = child.wait()
            self.stop()
            raise RunError(f"it ended with status {status}; see log.txt")
        answer: dict[str, Any] = json.loads(reply)
        return answer

    def stop(self) -> None:
        if self.child is not None:
            with suppress(ProcessLookupError):
                os.killpg(self.child.pid, signal.SIGKILL)
            self.child.communicate()
        self.child = None


def output_of(flags: argparse.Namespace, *command: object) -> str:
    words, seconds = [str(word) for word in command], flags.deadline - time.monotonic()
    try:
        done = subprocess.run(words, capture_output=True, text=True, timeout=seconds, check=False)
    except subprocess.TimeoutExpired:
        raise OutOfTimeError from None
    except OSError as error:
        raise RunError(f"{words[0]}: {error.strerror}") from None
    if done.returncode != 0:
        raise RunError(done.stderr.strip().rpartition("\n")[2] or f"{words[0]} ended with {done.returncode}")
    return done.stdout


def setting_flags(flags: argparse.Namespace) -> list[str]:
    return [word for assignment in flags.set for word in ("--set", assignment)]


class Bench:
    """A weir-bench, and the programs beside it."""

    def __init__(self, name: str, program: Path, folder: Path, flags: argparse.Namespace) -> None:
        self.name, self.program, self.folder, self.flags = name, program, folder, flags
        self.machine = flags.device
        folder.mkdir()
        command = [
            *(str(program), "--threads", str(flags.threads), f"--benchmark_min_time={flags.seconds}"),
            *("--classes", str(flags.classes), "--features", str(flags.features), *setting_flags(flags)),
            *(["--tiny"] if flags.tiny else []),
            *(["--avx2"] if flags.avx2 else []),
        ]
        works = [work for work in flags.works if not work.startswith("detect/")]
        self.process = Process([*command, *works, "--serve", str(folder)], flags, {"TMPDIR": str(folder)})

        def rows(*chosen: str) -> list[list[str]]:
            names = output_of(flags, *command, *chosen, "--benchmark_list_tests").split()
            return [name.split("/") for name in names if name.split("/")[3] == flags.device]

        self.precisions = list(dict.fromkeys(row[4] for row in rows("limit/arithmetic/1")))
        self.works = (
            list(dict.fromkeys("/".join(row[:3]) for row in rows(*works))) if works or not flags.works else []
        )

    def take_turn(self, race: Race) -> None:
        if race.work.startswith("detect/"):
            self.detect(race)
            return
        codes = "weir/" if self.name == "before" else ""
        report = self.process.ask(f"^{race.work}/{self.flags.device}/[^/]*/{codes}")
        self.machine = report.get("context", {}).get(f"weir_{self.flags.device}", self.machine)
        for row in report.get("benchmarks", []):
            precision, code = row["name"].split("/")[4:6]
            code = self.name if code == "weir" else code
            if row.get("error_occurred"):
                race.problems[f"{code} in {precision}"] = row["error_message"]
                continue
            seconds = row["real_time"] * MICROSECOND
            race.flows, race.copies = round(row.get("flows", 0) * seconds), int(row.get("copies", 1))
            race.floors[precision] = row["floor"]
            race.add(Timing(code, precision, row.get("label", "")), row | {"seconds": seconds})

    def detect(self, race: Race) -> None:
        """The whole process, on a model that has had a moment of training."""
        flags, data, run = self.flags, self.folder / "detect.csv", self.folder / "run"

        def call(program: str, *words: object) -> str:
            return output_of(flags, self.program.with_name(program), *words, "--threads", flags.threads)

        if not run.exists():
            data.write_text(call("weir-data", "synth", "--flows", 2000))
            call("weir-train", "hgat-lstm", data, "--out", run, "--epochs", 1, *setting_flags(flags))
        flows = int(race.work.split("/")[-1])
        data.write_text(call("weir-data", "synth", "--flows", flows))
        race.flows = flows
        for precision in self.precisions:
            start = time.perf_counter()
            place = ("--device", flags.device, "--precision", precision)
            verdicts = call("weir-detect", run, data, "--format", "csv", *place)
            seconds = time.perf_counter() - start
            if verdicts.count("\n") != flows + 1:
                raise RunError("weir-detect did not give a verdict for each flow")
            race.add(Timing(self.name, precision), {"seconds": seconds})


class Torch:
    """The default PyTorch peer, or the tuned one."""

    def __init__(self, name: str, folder: Path, precisions: list[str], flags: argparse.Namespace) -> None:
        """`precisions` are the device's own. PyTorch would take minutes to emulate another."""
        self.name, self.folder, self.precisions, self.flags = name, folder, precisions, flags
        self.version = ""
        command = [sys.executable, str(Path(__file__).with_name("worker.py")), str(flags.threads)]
        self.process = Process(
            command, flags, (KEEP_MEMORY if name == "tuned" else {}) | (ONLY_AVX2 if flags.avx2 else {})
        )
        self.forms: list[dict[str, Any]] = []

    def ask(self, race: Race, **request: object) -> dict[str, Any]:
        flags = self.flags
        task = {
            "work": race.work,
            "device": flags.device,
            "tuned": self.name == "tuned",
            "folder": str(self.folder),
            "copies": race.copies,
            "settings": dict(assignment.split("=", 1) for assignment in flags.set),
            "classes": flags.classes,
            "features": flags.features,
        }
        reply = self.process.ask(json.dumps({"task": task, **request}))
        if "error" in reply:
            if flags.device == "cuda":
                self.process.stop()  # a failed kernel or capture may spoil all that follows
            raise RunError(reply["error"])
        return reply

    def take_turn(self, race: Race) -> None:
        """The first turn tries every form. Later ones repeat those that might be the fastest."""
        if race.turns == 0:
            self.forms = []
            reply = self.ask(race)
            self.version = reply["version"]
            race.compilable |= any(form["compiled"] for form in reply["forms"])
            self.forms = [
                form
                for form in reply["forms"]
                if form["precision"] in self.precisions and (race.compiling or not form["compiled"])
            ]
        timed = []
        for form in self.forms:
            words = [form["variant"], "compiled" if form["compiled"] else ""]
            try:
                times = self.ask(race, form=form, seconds=self.flags.seconds * (4 if race.is_latency else 1))
            except RunError as error:
                who = " ".join([self.name, *filter(None, words), "in", form["precision"]])
                race.problems[who] = str(error)
                continue
            words.append("graph" if times["graph"] else "")
            race.add(Timing(self.name, form["precision"], " ".join(filter(None, words))), times)
            timed.append((form, times["seconds"]))
        self.forms = [
            form
            for form, seconds in timed
            if seconds <= 1.25 * min(other for one, other in timed if one["precision"] == form["precision"])
        ]

    def finish(self, race: Race) -> None:
        if self.process.child is not None:
            self.process.ask(json.dumps({"compiled": race.compiling}))
