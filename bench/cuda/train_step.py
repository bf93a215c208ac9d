"""A launch-bound transformer training step: the workload for recording overhead.

With a number, runs that many steps and prints their median and mean. With `turns`, reads step counts from stdin and
answers each with the times of those steps, so that several processes can take turns on one GPU.
"""

import json
import os
import statistics
import sys
import time

import torch

torch.manual_seed(0)
layer = torch.nn.TransformerEncoderLayer(512, 8, 2048, batch_first=True)
model = torch.nn.TransformerEncoder(layer, 6).cuda().bfloat16()
optimizer = torch.optim.AdamW(model.parameters())
batch = torch.randn(16, 256, 512, device="cuda", dtype=torch.bfloat16)


def timed_step() -> float:
    start = time.perf_counter()
    loss = model(batch).float().square().mean()
    loss.backward()
    optimizer.step()
    optimizer.zero_grad()
    loss.item()
    return time.perf_counter() - start


def take_turns(uses_profiler: bool) -> None:
    if uses_profiler:
        torch.profiler.profile().start()
    for line in sys.stdin:
        print(json.dumps([timed_step() for _ in range(int(line))]), flush=True)
    if uses_profiler:
        os._exit(0)  # stopping the profiler would take a minute


def main() -> None:
    if sys.argv[1:2] == ["turns"]:
        take_turns("torch.profiler" in sys.argv)
    else:
        times = [timed_step() for _ in range(int(sys.argv[1]) if len(sys.argv) > 1 else 150)]
        print(f"step {statistics.median(times) * 1e3:.3f} ms, mean {statistics.mean(times) * 1e3:.3f} ms")


for _ in range(30):
    timed_step()
if __name__ == "__main__":
    main()
