"""Times steady training steps of HGAT-LSTM in PyTorch, on random batches shaped like NSL-KDD's."""

import argparse
import json
import time
from itertools import cycle

import torch

from hgat_lstm import HgatLstm, Settings, training_loss
from window_batch import Flows, make_batch, random_positions

NUMBERS = 38
CODE_WIDTHS = [16] * NUMBERS + [4, 65, 12]
CLASSES = 5
SOURCES, DESTINATIONS = 8, 24  # a window of 32 flows then has about 25 nodes
DISTINCT_BATCHES = 4
WARM_UP_STEPS = 4


def random_flows(count: int) -> Flows:
    return Flows(
        positions=random_positions(count, CODE_WIDTHS, NUMBERS),
        labels=torch.randint(CLASSES, (count,)),
        sources=torch.randint(SOURCES, (count,)),
        destinations=SOURCES + torch.randint(DESTINATIONS, (count,)),
        bytes=10 * torch.rand(count),
        durations=torch.rand(count),
        protocols=torch.randint(3, (count,)),
    )


def parse_flags() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    parser.add_argument("--batch", type=int, default=16, help="windows per step")
    parser.add_argument("--threads", type=int, default=torch.get_num_threads(), help="CPU threads")
    parser.add_argument("--precision", choices=["fp32", "bf16"], default="fp32", help="bf16 is autocast")
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu", help="where to train")
    parser.add_argument("--seconds", type=float, default=10, help="how long to time, after the warm-up")
    flags = parser.parse_args()
    if min(flags.batch, flags.threads, flags.seconds) <= 0:
        parser.error("--batch, --threads and --seconds must be positive")
    if flags.device == "cuda" and not torch.cuda.is_available():
        parser.error("PyTorch finds no CUDA device")
    return flags


def main() -> None:
    flags = parse_flags()
    torch.set_flush_denormal(True)  # as Weir does; threads that start later inherit it
    torch.set_num_threads(flags.threads)
    torch.manual_seed(1)

    settings = Settings()
    step_flows = flags.batch * settings.window
    batches = cycle(
        [
            make_batch(random_flows(step_flows), settings.window, torch.float32, flags.device)
            for _ in range(DISTINCT_BATCHES)
        ]
    )
    model = HgatLstm(settings, CODE_WIDTHS, NUMBERS, CLASSES).to(flags.device)
    optimizer = torch.optim.Adam([p for p in model.parameters() if p.requires_grad], lr=1e-3, fused=True)
    class_weights = torch.ones(CLASSES, device=flags.device)

    def step() -> torch.Tensor:
        batch = next(batches)
        with torch.autocast(flags.device, torch.bfloat16, enabled=flags.precision == "bf16"):
            logits, link = model(batch)
            loss = training_loss(logits, link, batch.labels, class_weights)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        return loss.detach()

    for _ in range(WARM_UP_STEPS):
        loss = step()
    loss.item()  # waits for the device
    start, steps = time.perf_counter(), 0
    while steps == 0 or time.perf_counter() - start < flags.seconds:
        loss = step()
        steps += 1
    finite = bool(loss.isfinite())  # waits for the device
    seconds = time.perf_counter() - start
    if not finite:
        raise SystemExit("the loss is not finite, so the timing means nothing")

    result = {"flows_per_second": steps * step_flows / seconds, "steps": steps, "seconds": seconds}
    print(json.dumps({"torch": torch.__version__, **vars(flags), **result}))


if __name__ == "__main__":
    main()
