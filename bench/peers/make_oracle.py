"""Writes the files that `tests/models/oracle_test.cpp` checks the models against."""

import argparse
from pathlib import Path

import flow_baselines_oracle
import hgat_lstm_oracle
import trifusion_oracle
import window_baselines_oracle

FOLDER = Path(__file__).resolve().parents[2] / "tests/models/oracle"


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    oracles = {
        "hgat_lstm": hgat_lstm_oracle.make_oracle(),
        "trifusion_mean": trifusion_oracle.make_oracle("mean"),
        "trifusion_max": trifusion_oracle.make_oracle("max"),
    }
    for family in (window_baselines_oracle, flow_baselines_oracle):
        oracles |= {model: family.make_oracle(model) for model in family.MODELS}
    for name, oracle in oracles.items():
        path = FOLDER / f"{name}.safetensors"
        oracle.save(path)
        print(f"wrote {path}")


if __name__ == "__main__":
    main()
