"""Prints the step times of many processes: by side, then by process, then by turn.

Usage: forked_turns.py WARM_UP_S MEASURED_S PROCESSES_A_SIDE SIDES

SIDES is JSON: for each side, the environment variables that make CUDA load its tool. Separately started processes
differ by a few percent, which would hide what is measured. So all are forked from one, before CUDA starts, and take
short turns on one core; a tool's own threads run where they like. The first processes of all sides take their turns
together, then the second, and so on, so that turns can be compared in pairs.
"""

import importlib
import json
import multiprocessing
import os
import random
import sys
import time
from multiprocessing.connection import Connection

import torch

TURN_STEPS = 4


def work(variables: dict[str, str], orders: Connection, core: int) -> None:
    os.environ.update(variables)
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


def take_turns(groups: list[tuple[Connection, ...]], until: float) -> dict[Connection, list[list[float]]]:
    times: dict[Connection, list[list[float]]] = {worker: [] for group in groups for worker in group}
    while time.monotonic() < until:
        for group in groups:
            for worker in random.sample(group, len(group)):
                worker.send(None)
                times[worker].append(worker.recv())
    return times


def main(warm_up_s: str, measured_s: str, processes: str, sides_json: str) -> None:
    warm_up_end = time.monotonic() + float(warm_up_s)
    core = max(os.sched_getaffinity(0))
    variables = json.loads(sides_json)
    sides: dict[str, list[Connection]] = {side: [] for side in variables}
    context = multiprocessing.get_context("fork")
    for side in [*sides] * int(processes):
        ours, theirs = context.Pipe()
        context.Process(target=work, args=(variables[side], theirs, core), daemon=True).start()
        theirs.close()
        sides[side].append(ours)
    workers = [worker for side in sides.values() for worker in side]
    for worker in workers:
        worker.recv()

    groups = list(zip(*sides.values(), strict=True))
    take_turns(groups, max(warm_up_end, time.monotonic() + 1))
    times = take_turns(groups, time.monotonic() + float(measured_s))
    print(json.dumps({name: [times[worker] for worker in side] for name, side in sides.items()}))


if __name__ == "__main__":
    main(*sys.argv[1:])
