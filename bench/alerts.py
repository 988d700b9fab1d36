"""Measures what weir-calibrate and weir-detect --explain promise, on a labelled CSV file."""

import argparse
import csv
import json
import random
import re
import statistics
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from common import program, read_bytes

Row = list[str]


class Flows:
    """A file's flows, and a folder to score some of them in."""

    def __init__(self, path: str, label: str, folder: Path) -> None:
        self.header, *self.rows = csv.reader(read_bytes(path).decode("utf-8-sig").splitlines())
        if label not in self.header:
            raise SystemExit(f"{path} has no column {label}; name the classes' column with --label")
        self.keys = [re.sub("[^a-z0-9]+", "_", name.lower()).strip("_") for name in self.header]
        self.label = self.header.index(label)
        self.folder = folder

    def is_benign(self, row: Row) -> bool:
        return row[self.label].lower() in ("benign", "normal")

    def call(self, name: str, run: str, rows: list[Row], *flags: str) -> str:
        path = self.folder / "flows.csv"
        with path.open("w") as file:
            csv.writer(file).writerows([self.header, *rows])
        command = [program(name), run, str(path), *flags]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        if done.returncode != 0:
            raise SystemExit(done.stderr)
        return done.stdout

    def detect(self, run: str, rows: list[Row], *flags: str) -> list[Any]:
        return [json.loads(line) for line in self.call("weir-detect", run, rows, *flags).splitlines()]


def calibration(run: str, flows: Flows, rate: float, draws: int) -> None:
    """Calibrates on the fewest benign flows allowed, and scores the others among their attacks."""
    alarms, recalls = [], []
    for draw in range(draws):
        rows = random.Random(draw).sample(flows.rows, len(flows.rows))
        used = [place for place, row in enumerate(rows) if flows.is_benign(row)][: round(50 / rate)]
        copy = str(flows.folder / f"run{draw}")
        flags = ("--false-alarms", str(rate), "--out", copy)
        flows.call("weir-calibrate", run, [rows[place] for place in used], *flags)
        rest = rows[used[-1] + 1 :][:20_000]
        alerts = [verdict["class"] != "benign" for verdict in flows.detect(copy, rest)]
        on_benign = [alert for alert, row in zip(alerts, rest, strict=True) if flows.is_benign(row)]
        on_attacks = [alert for alert, row in zip(alerts, rest, strict=True) if not flows.is_benign(row)]
        if not on_benign or not on_attacks:
            raise SystemExit("the flows that calibrating leaves must include benign ones and attacks")
        alarms.append(statistics.fmean(on_benign))
        recalls.append(statistics.fmean(on_attacks))
    print(
        f"false alarms: mean {statistics.fmean(alarms):.2%}, most {max(alarms):.2%};"
        f" recall {statistics.fmean(recalls):.1%}"
    )


def explanation(run: str, flows: Flows, count: int) -> None:
    """Gives each alert a random benign flow's values, in its named features or in as many random ones."""
    chance = random.Random(0)
    rows = chance.sample(flows.rows, min(count, len(flows.rows)))
    benign = [row for row in flows.rows if flows.is_benign(row)]
    alerts = flows.detect(run, rows, "--explain", "--alerts-only")
    if not alerts or not benign:
        raise SystemExit("it takes alerts to explain, and benign flows to draw values from")
    inspected = subprocess.check_output(
        [program("weir-data"), "inspect", flows.folder / "flows.csv", "--json"]
    )
    features = sorted(set(json.loads(inspected)["features"]))
    print(f"{len(alerts)} alerts, mean score {statistics.fmean(alert['score'] for alert in alerts):.2f}")
    for kind in ("named", "random"):
        changed = [list(row) for row in rows]
        for alert in alerts:
            names = [feature["name"] for feature in alert["features"]]
            donor = chance.choice(benign)
            for name in names if kind == "named" else chance.sample(features, len(names)):
                changed[alert["row"] - 1][flows.keys.index(name)] = donor[flows.keys.index(name)]
        verdicts = flows.detect(run, changed)
        after = [verdicts[alert["row"] - 1] for alert in alerts]
        score = statistics.fmean(verdict["score"] for verdict in after)
        gone = statistics.fmean(verdict["class"] == "benign" for verdict in after)
        print(f"with {kind} features replaced: mean score {score:.2f}, {gone:.0%} are no alerts")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    parser.add_argument("measure", choices=("calibration", "explanation"), help="which promise")
    parser.add_argument("run", help="a run's folder")
    parser.add_argument("file", help="labelled flows with a header line, plain or gzipped")
    parser.add_argument("--label", default="Attack", help="the column of classes")
    parser.add_argument("--rate", type=float, default=0.01, help="the false alarms to calibrate for")
    parser.add_argument("--draws", type=int, default=8, help="how many shuffles to calibrate on")
    parser.add_argument("--flows", type=int, default=10_000, help="how many flows to score and explain")
    flags = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        flows = Flows(flags.file, flags.label, Path(folder))
        if flags.measure == "calibration":
            calibration(flags.run, flows, flags.rate, flags.draws)
        else:
            explanation(flags.run, flows, flags.flows)


if __name__ == "__main__":
    main()
