"""Runs under `kerntime record --sample`, and prints the mean step time of each of many processes, by side.

Usage: sampled_turns.py PERIOD_MS PROCESSES_A_SIDE [FLOOR]

Separately started processes differ by a few percent, which would hide what is measured. So all are forked from one,
before CUDA starts, and take short turns on one core; the recorder's own threads run where they like. Only the children
of kerntime's side keep the variables that make CUDA load it.
"""

import importlib
import json
import multiprocessing
import os
import random
import statistics
import sys
import time
from multiprocessing.connection import Connection

import torch

PERIODS = 3
TURN_STEPS = 4


def work(side: str, orders: Connection, core: int, floor_variables: dict[str, str]) -> None:
    if side != "kerntime":
        del os.environ["CUDA_INJECTION64_PATH"], os.environ["NVTX_INJECTION64_PATH"]
    if side == "floor":
        os.environ.update(floor_variables)
    timed_step = importlib.import_module("train_step").timed_step
    orders.send([])
    orders.recv()

    # Two threads launch: this one, and the one that runs backward passes and so this hook.
    os.sched_setaffinity(0, {core})
    leaf = torch.zeros((), device="cuda", requires_grad=True)
    leaf.register_hook(lambda _: os.sched_setaffinity(0, {core}))
    leaf.backward()
    while True:
        orders.send([timed_step() for _ in range(1 + TURN_STEPS)][1:])  # the first step finds the caches cold
        orders.recv()


def take_turns(workers: list[Connection], until: float) -> dict[Connection, list[float]]:
    times: dict[Connection, list[float]] = {worker: [] for worker in workers}
    while time.monotonic() < until:
        for worker in random.sample(workers, len(workers)):
            worker.send(None)
            times[worker] += worker.recv()
    return times


def main(period_ms: str, processes: str, floor: str = "") -> None:
    period_s = int(period_ms) / 1000
    second_window_end = time.monotonic() + 1.1 * period_s
    core = max(os.sched_getaffinity(0))
    floor_variables = {"CUDA_INJECTION64_PATH": floor, "CUPTI_FLOOR_PERIOD_MS": period_ms}
    sides: dict[str, list[Connection]] = {side: [] for side in ["none", "kerntime", *(["floor"] if floor else [])]}
    context = multiprocessing.get_context("fork")
    for side in [*sides] * int(processes):
        ours, theirs = context.Pipe()
        context.Process(target=work, args=(side, theirs, core, floor_variables), daemon=True).start()
        theirs.close()
        sides[side].append(ours)
    workers = [worker for side in sides.values() for worker in side]
    for worker in workers:
        worker.recv()

    # What a window leaves behind counts, so each process must have had one since CUDA started.
    take_turns(workers, max(second_window_end, time.monotonic() + 1))
    times = take_turns(workers, time.monotonic() + PERIODS * period_s)
    print(json.dumps({name: [statistics.mean(times[worker]) for worker in side] for name, side in sides.items()}))


if __name__ == "__main__":
    main(*sys.argv[1:])
