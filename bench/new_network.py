"""Measures each way onto a new network, and prints the table of docs/new-network.md."""

import argparse
import csv
import json
import random
import statistics
import subprocess
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from itertools import product
from pathlib import Path

from common import program, read_bytes

NETWORKS = ["UNSW-NB15", "ToN-IoT", "CSE-CIC-IDS2018"]
MODELS = ["hgat-lstm", "trifusion"]
FEATURES = ["all", "portable"]
SOURCE_SETTINGS = {
    "hgat-lstm": ["--epochs=3", "--set=test_share=0"],
    "trifusion": ["--set=fewest_steps=600", "--set=test_share=0.01"],
}
# What `fine_tuning_defaults` in models/training/adapt.cpp gives 200 labels, for a training on those alone.
FINE_TUNING = {
    "hgat-lstm": ["batch=4", "fewest_steps=60", "stem_lasso=0", "validation_share=0", "test_share=0"],
    "trifusion": [
        "batch=256",
        "fewest_steps=400",
        "learning_rate=0.003",
        "validation_share=0",
        "test_share=0",
    ],
}
SCORED, BASELINE, UNLABELLED, LABELS, CALIBRATION = 5000, 2000, 8000, 200, 5000

Measured = dict[str, float]


class RefusedError(Exception):
    """A program found too little to learn from."""


def call(name: str, *arguments: str | Path) -> str:
    command = [program(name), *arguments, "--threads=1"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if "nothing to separate" in done.stderr or "only one class" in done.stderr:
        raise RefusedError(done.stderr)
    if done.returncode != 0:
        raise SystemExit(done.stderr)
    return done.stdout


def is_attack(flow: str) -> bool:
    return not flow.endswith(",Benign")


def take(flows: list[str], count: int, attack: bool | None = None) -> list[str]:
    """Removes the first flows, of one side if that is given."""
    places = [i for i, flow in enumerate(flows) if attack in (None, is_attack(flow))][:count]
    if len(places) < count:
        raise SystemExit(f"a network has too few flows: {count} are needed, and {len(places)} are left")
    return [flows.pop(i) for i in reversed(places)]


def macro_f1(recall: float, false_alarms: float, attack_share: float) -> float:
    hits, passes = attack_share * recall, (1 - attack_share) * (1 - false_alarms)
    errors = 1 - hits - passes
    return hits / (2 * hits + errors) + passes / (2 * passes + errors)


@dataclass(frozen=True)
class Bench:
    data: Path
    work: Path
    text_model: str
    flags: tuple[str, ...]

    def train(self, model: str, data: Path, run: Path, features: str, *flags: str) -> None:
        encoder = [f"--text-model={self.text_model}"] if model == "trifusion" else []
        call("weir-train", model, data, f"--out={run}", f"--set=features={features}", *encoder, *flags)

    def file(self, network: str) -> Path:
        return self.data / f"NF-{network}-v2.no-addresses.csv.gz"

    def name(self, model: str) -> str:
        """Keeps apart what was done with different text models."""
        return f"{model}-{Path(self.text_model).resolve().name}" if model == "trifusion" else model

    def source(self, model: str, features: str, network: str) -> Path:
        return self.work / f"{self.name(model)}-{features}-{network}"

    def train_source(self, model: str, features: str, network: str) -> None:
        run = self.source(model, features, network)
        if not (run / "report.html").exists():
            self.train(model, self.file(network), run, features, "--resume", *SOURCE_SETTINGS[model])


@cache
def read_lines(path: Path) -> list[str]:
    return read_bytes(path).decode().splitlines()


class Draw:
    """One shuffle of a network. The flows that are scored are taken first, so nothing else can use them."""

    def __init__(
        self, bench: Bench, model: str, features: str, target: str, number: int, folder: Path
    ) -> None:
        self.bench, self.model, self.features = bench, model, features
        self.number, self.folder = number, folder
        self.source = bench.source(model, features, [n for n in NETWORKS if n != target][number % 2])
        self.header, *self.flows = read_lines(bench.file(target))
        self.random = random.Random(f"{target} {number}")
        self.random.shuffle(self.flows)
        self.scored = take(self.flows, SCORED)

    def new_path(self) -> Path:
        return self.folder / str(len(list(self.folder.iterdir())))

    def write(self, flows: list[str]) -> Path:
        path = self.new_path()
        path.write_text("\n".join([self.header, *flows, ""]))
        return path

    def unlabelled(self, flows: list[str]) -> Path:
        return self.write([flow.rsplit(",", 2)[0] + ",," for flow in flows])

    def train(self, data: Path, *flags: str) -> Path:
        run = self.new_path()
        seed = f"--seed={self.number}"
        self.bench.train(self.model, data, run, self.features, seed, *flags, *self.bench.flags)
        return run

    def tune(self, flows: list[str]) -> Path:
        return self.train(self.write(flows), f"--from={self.source}")

    def detect(self, run: Path, flows: list[str], *flags: str) -> list[dict[str, str]]:
        text = call("weir-detect", run, self.unlabelled(flows), "--format=csv", *flags)
        return list(csv.DictReader(text.splitlines()))

    def alerted(self, run: Path, flows: list[str]) -> list[bool]:
        return [verdict["class"] != "benign" for verdict in self.detect(run, flows)]

    def score(self, make_run: Callable[[], Path], attack_share: float | None = None) -> Measured:
        """A run that is refused raises no alert. `attack_share` weighs the two sides anew."""
        try:
            alerts, refused = self.alerted(make_run(), self.scored), False
        except RefusedError:
            alerts, refused = [False] * SCORED, True
        pairs = list(zip(alerts, map(is_attack, self.scored), strict=True))
        recall = statistics.fmean(alert for alert, attack in pairs if attack)
        false_alarms = statistics.fmean(alert for alert, attack in pairs if not attack)
        share = attack_share or statistics.fmean(attack for _, attack in pairs)
        f1 = macro_f1(recall, false_alarms, share)
        return {"f1": f1, "recall": recall, "false_alarms": false_alarms, "refused": refused}

    def zero_shot(self) -> Measured:
        return self.score(lambda: self.source)

    def contrast(self, attack_share: float | None = None, benign: int = BASELINE) -> Measured:
        baseline = take(self.flows, benign, attack=False)
        self.random.shuffle(self.flows)
        if attack_share is None:
            data = take(self.flows, UNLABELLED)
        else:
            data = self.mix(UNLABELLED, round(attack_share * UNLABELLED))
        flag = f"--benign={self.unlabelled(baseline)}"
        return self.score(lambda: self.train(self.unlabelled(data), flag), attack_share)

    def mix(self, count: int, attacks: int) -> list[str]:
        flows = take(self.flows, attacks, attack=True) + take(self.flows, count - attacks, attack=False)
        self.random.shuffle(flows)
        return flows

    def labelled(self, balanced: bool, alone: bool = False) -> Measured:
        flows = self.mix(LABELS, LABELS // 2) if balanced else take(self.flows, LABELS)
        flags = [f"--set={setting}" for setting in FINE_TUNING[self.model]]
        return self.score(lambda: self.train(self.write(flows), *flags) if alone else self.tune(flows))

    def uncertain(self) -> Measured:
        """Where the first labels are all of one class, the other network's model picks the rest."""
        first = take(self.flows, LABELS // 4)
        try:
            picker = self.tune(first)
        except RefusedError:
            picker = self.source
        pool = take(self.flows, UNLABELLED)
        picked = self.detect(picker, pool, f"--uncertain={LABELS - len(first)}")
        return self.score(lambda: self.tune(first + [pool[int(verdict["row"]) - 1] for verdict in picked]))

    def calibrated(self, tuned: bool) -> Measured:
        run = self.tune(take(self.flows, LABELS)) if tuned else self.source
        benign = self.unlabelled(take(self.flows, CALIBRATION, attack=False))
        calibrated = self.new_path()
        call("weir-calibrate", run, benign, "--false-alarms=0.01", f"--out={calibrated}")
        quiet = statistics.fmean(self.alerted(calibrated, take(self.flows, CALIBRATION, attack=False)))
        return self.score(lambda: calibrated) | {"quiet": quiet}


@dataclass(frozen=True)
class Mode:
    title: str
    measure: Callable[[Draw], Measured]
    main: bool = False


MODES = {
    "zero-shot": Mode("Nothing: another network's model", Draw.zero_shot),
    "benign": Mode("`--benign`, 2,000 flows", Draw.contrast, main=True),
    "rare": Mode("2,000, where 1% are attacks", lambda draw: draw.contrast(0.01)),
    "rare-long": Mode("8,000, where 1% are attacks", lambda draw: draw.contrast(0.01, 4 * BASELINE)),
    "rarer": Mode("2,000, where 0.1% are attacks", lambda draw: draw.contrast(0.001)),
    "random": Mode("`--from`, 200 random labels", lambda draw: draw.labelled(False), main=True),
    "random-alone": Mode("Those labels alone", lambda draw: draw.labelled(False, alone=True)),
    "balanced": Mode("`--from`, 200 balanced labels", lambda draw: draw.labelled(True), main=True),
    "balanced-alone": Mode("Those labels alone", lambda draw: draw.labelled(True, alone=True)),
    "uncertain": Mode("`--from`, 50 random labels and 150 by `--uncertain`", Draw.uncertain),
    "calibrated": Mode("`weir-calibrate` at 1%, after 200 random labels", lambda draw: draw.calibrated(True)),
    "calibrated-source": Mode("The same on another network's model", lambda draw: draw.calibrated(False)),
}


def measure(bench: Bench, number: int, mode: str, model: str, features: str, target: str) -> Measured:
    kept = bench.work / "-".join([mode, bench.name(model), features, target, str(number), *bench.flags])
    if not kept.exists():
        with tempfile.TemporaryDirectory() as folder:
            draw = Draw(bench, model, features, target, number, Path(folder))
            kept.write_text(json.dumps(MODES[mode].measure(draw)))
    return dict(json.loads(kept.read_text()))


def cell(by_network: list[list[Measured]]) -> str:
    def mean(key: str, draws: list[Measured]) -> float:
        return 100 * statistics.fmean(draw[key] for draw in draws)

    every = [draw for draws in by_network for draw in draws]
    if "quiet" in every[0]:
        worst = 100 * max(draw["quiet"] for draw in every)
        return (
            f"recall {mean('recall', every):.0f}; false alarms {mean('quiet', every):.1f}, "
            f"at most {worst:.1f}; amid attacks {mean('false_alarms', every):.1f}"
        )
    networks = ", ".join(f"{mean('f1', draws):.0f}" for draws in by_network)
    refused = sum(draw["refused"] for draw in every)
    return f"**{mean('f1', every):.1f}** ({networks})" + (f"; {refused} refused" if refused else "")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of the three NF-*-v2.no-addresses.csv.gz")
    parser.add_argument("work", type=Path, help="keeps models and results, so that a second call goes on")
    parser.add_argument("--text-model", required=True, metavar="DIR", help="for TriFusion")
    parser.add_argument(
        "--modes",
        nargs="+",
        choices=MODES,
        default=list(MODES),
        metavar="MODE",
        help=f"the rows, of: {', '.join(MODES)}",
    )
    parser.add_argument("--models", nargs="+", choices=MODELS, default=MODELS, help="default: both")
    parser.add_argument("--features", nargs="+", choices=FEATURES, default=FEATURES, help="default: both")
    parser.add_argument("--draws", type=int, default=8, help="for each network, in the main rows")
    parser.add_argument("--other-draws", type=int, default=2, help="in the other rows")
    parser.add_argument("--first-draw", type=int, default=0, help="use 100 or more to choose settings")
    parser.add_argument("--set", action="append", default=[], help="a setting to try, as KEY=VALUE")
    parser.add_argument("--jobs", type=int, default=1, help="programs at a time, with one thread each")
    flags = parser.parse_args()
    flags.work.mkdir(parents=True, exist_ok=True)
    bench = Bench(flags.data, flags.work, flags.text_model, tuple(f"--set={one}" for one in flags.set))

    def draws(mode: str) -> range:
        return range(
            flags.first_draw, flags.first_draw + (flags.draws if MODES[mode].main else flags.other_draws)
        )

    columns = list(product(flags.features, flags.models))
    jobs = [
        (number, mode, model, features, target)
        for (features, model), mode, target in product(columns, flags.modes, NETWORKS)
        for number in draws(mode)
    ]
    jobs.sort(key=lambda job: job[0])
    with ThreadPoolExecutor(flags.jobs) as pool:
        list(pool.map(lambda job: bench.train_source(*job), product(flags.models, flags.features, NETWORKS)))
        results = dict(zip(jobs, pool.map(lambda job: measure(bench, *job), jobs), strict=True))

    titles = [f"`{model}`, {features} columns" for features, model in columns]
    print("| Known about the network | Draws |", " | ".join(titles), "|")
    print("|---|--:|" + "---|" * len(columns))
    for mode in flags.modes:
        cells = [
            cell(
                [
                    [results[number, mode, model, features, target] for number in draws(mode)]
                    for target in NETWORKS
                ]
            )
            for features, model in columns
        ]
        print(f"| {MODES[mode].title} | {len(draws(mode))} |", " | ".join(cells), "|")


if __name__ == "__main__":
    main()
