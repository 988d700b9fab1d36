"""Trains XGBoost, with its default settings, on the split that `weir-data convert` wrote.

It prints the test scores as `weir-eval --json` does.
"""

import argparse
import json
from pathlib import Path

import numpy as np
import pandas as pd
import xgboost

ROUNDS = 100  # the default of XGBClassifier
CATEGORIES = 64  # as in Weir: the commonest values get a column each
BENIGN = "benign"


def read(path: Path) -> pd.DataFrame:
    """Its labelled rows. A category such as `NA` or `007` stays the text that it is."""
    numbers = [name for name in pd.read_csv(path, nrows=0) if name.startswith("log1p(")]
    types = {name: "float32" if name in numbers else "str" for name in pd.read_csv(path, nrows=0)}
    table = pd.read_csv(path, dtype=types, keep_default_na=False, na_values={name: [""] for name in numbers})
    return table[table["class"] != ""]


def features(rows: pd.DataFrame, training: pd.DataFrame) -> np.ndarray:
    """Numbers as they are, and categories one-hot over the training rows' commonest values."""
    columns = []
    for name in training:
        if name.startswith(("log1p(", "category(")) and name not in rows:
            raise SystemExit(f"the test flows lack the column {name}")
        if name.startswith("log1p("):
            columns.append(rows[name].to_numpy())
        elif name.startswith("category("):
            common = training[name].value_counts().index[:CATEGORIES]
            slots = common.get_indexer(rows[name])
            columns += [slots == slot for slot in range(-1, len(common))]
    return np.column_stack(columns).astype(np.float32)


def ratio(part: float, whole: float) -> float | None:
    return float(part / whole) if whole > 0 else None


def roc_auc(own: np.ndarray, scores: np.ndarray) -> float | None:
    """The chance that a row of the class outranks another row. A tie counts half."""
    count = int(own.sum())
    wins = pd.Series(scores).rank().to_numpy()[own].sum() - count * (count + 1) / 2
    return ratio(wins, count * (len(own) - count))


def one_against_rest(own: np.ndarray, named: np.ndarray) -> dict[str, float | None]:
    hits = (own & named).sum()
    return {
        "support": int(own.sum()),
        "precision": ratio(hits, named.sum()),
        "recall": ratio(hits, own.sum()),
        "f1": ratio(2 * hits, own.sum() + named.sum()),
        "specificity": ratio((~own & ~named).sum(), (~own).sum()),
    }


def macro(classes: list[dict[str, float | None]], score: str) -> float | None:
    """Over the classes that occur or are predicted, where an undefined score counts as 0."""
    values = [one[score] or 0 for one in classes if one["f1"] is not None]
    return ratio(sum(values), len(values))


def measure(truth: np.ndarray, probabilities: np.ndarray, known: list[str]) -> dict[str, object]:
    verdicts = np.array(known)[probabilities.argmax(1)]
    names = known + sorted(set(truth) - set(known))
    classes = {name: one_against_rest(truth == name, verdicts == name) for name in names}
    for name, scores in classes.items():
        scores["roc_auc"] = (
            roc_auc(truth == name, probabilities[:, known.index(name)]) if name in known else None
        )
    attacks, alarms = truth != BENIGN, verdicts != BENIGN
    return {
        "flows": len(truth),
        "accuracy": ratio((truth == verdicts).sum(), len(truth)),
        **{f"macro_{score}": macro(list(classes.values()), score) for score in ("precision", "recall", "f1")},
        "false_positive_rate": ratio((alarms & ~attacks).sum(), (~attacks).sum()),
        "binary": {
            "accuracy": ratio((attacks == alarms).sum(), len(truth)),
            "macro_f1": macro([one_against_rest(attacks, alarms), one_against_rest(~attacks, ~alarms)], "f1"),
            "roc_auc": classes.get(BENIGN, {}).get("roc_auc"),
        },
        "classes": classes,
        "confusion": [
            {"class": name, "predicted": [int((verdicts[truth == name] == other).sum()) for other in names]}
            for name in names
        ],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("flows", type=Path, help="from weir-data convert")
    parser.add_argument("--test", type=Path, help="score all of this converted file, not the held-out part")
    parser.add_argument("--threads", type=int, default=0, help="default: all")
    arguments = parser.parse_args()

    table = read(arguments.flows)
    training = table[table["split"] == "training"]
    test = read(arguments.test) if arguments.test else table[table["split"] == "test"]
    known = sorted(set(training["class"]), key=lambda name: (name != BENIGN, name))
    if len(known) < 2 or test.empty:
        raise SystemExit(f"{arguments.flows}: it takes two classes to train on, and labelled flows to test")

    booster = xgboost.train(
        {"objective": "multi:softprob", "num_class": len(known), "nthread": arguments.threads},
        xgboost.QuantileDMatrix(
            features(training, training),
            pd.Index(known).get_indexer(training["class"]),
            nthread=arguments.threads,
        ),
        ROUNDS,
    )
    probabilities = booster.inplace_predict(features(test, training))
    print(json.dumps(measure(test["class"].to_numpy(), probabilities, known)))


if __name__ == "__main__":
    main()
