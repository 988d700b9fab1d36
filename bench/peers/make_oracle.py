"""Writes the files that `tests/models/oracle_test.cpp` checks the models against."""

from pathlib import Path

import hgat_lstm_oracle
import trifusion_oracle

FOLDER = Path(__file__).resolve().parents[2] / "tests/models/oracle"


def main() -> None:
    oracles = {
        "hgat_lstm": hgat_lstm_oracle.make_oracle(),
        "trifusion_mean": trifusion_oracle.make_oracle("mean"),
        "trifusion_max": trifusion_oracle.make_oracle("max"),
    }
    for name, oracle in oracles.items():
        path = FOLDER / f"{name}.safetensors"
        oracle.save(path)
        print(f"wrote {path}")


if __name__ == "__main__":
    main()
