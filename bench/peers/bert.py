"""Holds weir-embed against `transformers`, on a Hugging Face folder."""

import argparse
import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import torch
import transformers
from safetensors.torch import save_file

from text_lines import awkward_lines, prompts

ROOT = Path(__file__).resolve().parents[2]
TOLERANCE, LEAST_COSINE = 1e-4, 0.999


class Peer:
    def __init__(self, folder: Path, dtype: torch.dtype = torch.float32) -> None:
        self.tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
        self.model = transformers.AutoModel.from_pretrained(
            folder, dtype=dtype, add_pooling_layer=False
        ).eval()

    def tokens(self, lines: list[str]) -> list[list[int]]:
        return list(self.tokenizer(lines, truncation=True)["input_ids"])

    def embed(self, lines: list[str], batch: int = 1) -> torch.Tensor:
        """Batches hold texts of like length, which spares the peer most of its padding."""
        tokens = self.tokens(lines)
        order = sorted(range(len(lines)), key=lambda line: len(tokens[line]))
        means = torch.empty(len(lines), self.model.config.hidden_size)
        with torch.inference_mode():
            for first in range(0, len(lines), batch):
                chosen = order[first : first + batch]
                inputs = self.tokenizer.pad({"input_ids": [tokens[i] for i in chosen]}, return_tensors="pt")
                real = inputs["attention_mask"].unsqueeze(-1)
                means[chosen] = (self.model(**inputs).last_hidden_state.float() * real).sum(1) / real.sum(1)
        return means


def run_weir(flags: argparse.Namespace, lines: list[str], *options: str) -> list[bytes]:
    command = [
        flags.program,
        flags.folder,
        "--threads",
        str(flags.threads),
        "--device",
        flags.device,
        *options,
    ]
    text = "".join(line + "\n" for line in lines).encode()
    return subprocess.run(command, input=text, stdout=subprocess.PIPE, check=True).stdout.splitlines()


def check(flags: argparse.Namespace) -> bool:
    peer, lines = Peer(flags.folder), awkward_lines(flags.lines, flags.seed)
    answers = zip(lines, run_weir(flags, lines, "--tokens"), peer.tokens(lines), strict=True)
    different = [line for line, ours, theirs in answers if json.loads(ours) != theirs]
    for line in sorted(different, key=len)[:5]:
        print(f"tokens differ: {line!a}", file=sys.stderr)

    lines = lines[:40] + prompts(20, flags.seed)
    expected = peer.embed(lines)
    exact, rounded = (
        torch.tensor([json.loads(row) for row in run_weir(flags, lines, "--precision", precision)])
        for precision in ("fp32", "bf16")
    )
    error = float((exact - expected).abs().max())
    cosine = float(torch.cosine_similarity(rounded, expected).min())
    print(
        json.dumps(
            {"lines": flags.lines, "different": len(different), "fp32_error": error, "bf16_cosine": cosine}
        )
    )
    return not different and error <= TOLERANCE and cosine >= LEAST_COSINE


def seconds(work: Callable[[], object], clock: str) -> float:
    def now() -> float:
        return time.perf_counter() if clock == "wall" else sum(os.times()[:4])  # children included

    start = now()
    work()
    return now() - start


def race(flags: argparse.Namespace) -> bool:
    """Weir's time is its whole process. The peer's leaves out starting, loading and printing."""
    lines = prompts(flags.prompts, flags.seed)
    for precision, dtype in (("fp32", torch.float32), ("bf16", torch.bfloat16)):
        peer = Peer(flags.folder, dtype)
        peer.embed(lines[:16], 8)
        work: dict[str, Callable[[], object]] = {
            "weir": partial(run_weir, flags, lines, "--precision", precision)
        }
        work |= {f"peer_batch_{batch}": partial(peer.embed, lines, batch) for batch in (8, 32)}
        rounds = [
            {name: seconds(run, flags.clock) for name, run in work.items()} for _ in range(flags.rounds)
        ]
        tokens = sum(map(len, peer.tokens(lines)))
        speeds = {name: round(tokens / statistics.median(one[name] for one in rounds)) for name in work}
        print(json.dumps({"precision": precision, "tokens": tokens, "tokens_per_second": speeds}))
    return True


def write_oracle(flags: argparse.Namespace) -> bool:
    peer, lines = Peer(flags.folder), awkward_lines(100)
    texts, ids = json.dumps(lines, ensure_ascii=False), json.dumps(peer.tokens(lines), separators=(",", ":"))
    path = ROOT / "tests" / "text" / "oracle" / f"{flags.folder.name}.safetensors"
    save_file({"embeddings": peer.embed(lines[:12])}, path, {"texts": texts, "ids": ids})
    return True


def main() -> int:
    actions = {"check": check, "time": race, "oracle": write_oracle}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    parser.add_argument(
        "action", choices=actions, help="compare the results or the speed, or store the peer's"
    )
    parser.add_argument("folder", type=Path, help="from scripts/fetch-model")
    parser.add_argument("--program", type=Path, default=ROOT / "build/bin/weir-embed", help="Weir's binary")
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu", help="Weir's, in a check")
    parser.add_argument("--threads", type=int, default=torch.get_num_threads(), help="CPU threads of each")
    parser.add_argument("--lines", type=int, default=20000, help="how many lines to tokenize")
    parser.add_argument("--prompts", type=int, default=500, help="how many prompts to time")
    parser.add_argument("--rounds", type=int, default=3, help="timings, of which the median counts")
    parser.add_argument("--clock", choices=["wall", "cpu"], default="wall", help="cpu suits a busy machine")
    parser.add_argument("--seed", type=int, default=0, help="of the lines")
    flags = parser.parse_args()
    if flags.action == "time" and flags.device != "cpu":
        parser.error("only the CPU is timed")
    torch.set_num_threads(flags.threads)
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    return 0 if actions[flags.action](flags) else 1


if __name__ == "__main__":
    sys.exit(main())
