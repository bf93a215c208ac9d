"""Writes a trace with the size, layout and mix of events of a launch-bound PyTorch training run."""

import random
from collections.abc import Iterator
from pathlib import Path

STEPS = 150
LAUNCHES = 373  # in each step
OPERATORS = ["aten::linear", "aten::t", "aten::transpose", "aten::as_strided", "aten::view", "aten::empty", "aten::mm"]
KERNEL = (
    "void at::native::vectorized_elementwise_kernel<4, at::native::Functor{0}<float, float, float>, "
    "std::array<char*, 3ul> >(int, at::native::Functor{0}<float, float, float>, std::array<char*, 3ul>)"
)


def microseconds(ns: int) -> str:
    return f"{ns // 1000}.{ns % 1000:03}"


def span(category: str, name: str, place: str, start_ns: int, duration_ns: int, arguments: str) -> str:
    return (
        f'  {{\n    "ph": "X", "cat": "{category}", "name": "{name}", {place},\n'
        f'    "ts": {microseconds(start_ns)}, "dur": {microseconds(duration_ns)},\n'
        f'    "args": {{\n      {arguments}\n    }}\n  }}'
    )


def flow(phase: str, category: str, number: int, place: str, ns: int) -> str:
    return (
        f'  {{\n    "ph": "{phase}", "id": {number}, {place}, "ts": {microseconds(ns)},\n'
        f'    "cat": "{category}", "name": "{category}"\n  }}'
    )


def launch_events(number: int, start_ns: int, chance: random.Random) -> Iterator[str]:
    host, device = '"pid": 1186, "tid": 1186', '"pid": 0, "tid": 7'
    depth = 8 + number % 2
    for level in range(depth):
        arguments = f'"External id": {number * 9 + level},"Record function id": 0, "Ev Idx": {number * 9 + level}'
        arguments += f', "Sequence number": {number}, "Fwd thread id": 0' * (level < 3)
        name = OPERATORS[(number % LAUNCHES + level) % len(OPERATORS)]
        yield span("cpu_op", name, host, start_ns + 1000 * level, 60_000 - 2000 * level, arguments)
    ids = f'"External id": {number * 9}, "correlation": {number + 1}'
    call_ns = start_ns + 20_000
    if number % 2:
        yield span("cuda_runtime", "cudaStreamIsCapturing", host, call_ns - 900, 400, '"cbid": 317, "correlation": 0')
    yield span("cuda_runtime", "cudaLaunchKernel", host, call_ns, chance.randrange(4000, 9000), f'{ids}, "cbid": 211')
    arguments = (
        f'{ids}, "queued": 0, "device": 0, "context": 1,\n      "stream": 7,\n      "registers per thread": 32,\n'
        '      "shared memory": 0,\n      "blocks per SM": 7.757576,\n      "warps per SM": 31.030304,\n'
        '      "grid": [1024, 1, 1],\n      "block": [128, 1, 1],\n      "est. achieved occupancy %": 48'
    )
    name = KERNEL.format(number % LAUNCHES % 47)
    yield span("kernel", name, device, call_ns + 9000, chance.randrange(2000, 18_000), arguments)
    yield flow("s", "ac2g", number + 1, host, call_ns)
    yield flow("f", "ac2g", number + 1, device, call_ns + 9000)
    yield flow("sf"[number % 2], "fwdbwd", number // 2, host, start_ns)


def write(path: Path) -> None:
    chance = random.Random(1)
    with path.open("w") as file:
        file.write('{\n  "schemaVersion": 1,\n  "deviceProperties": [{"id": 0, "name": "generated", "numSms": 132}],\n')
        file.write('  "traceEvents": [\n')
        for number in range(STEPS * LAUNCHES):
            events = launch_events(number, 7_336_178_756_000_000 + number * 75_000, chance)
            file.write((",\n" if number else "") + ",\n".join(events))
        file.write("\n  ]\n}\n")
