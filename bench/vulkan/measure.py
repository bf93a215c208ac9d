"""What a Vulkan scope costs beside Tracy's and the driver's own calls, and what the layer costs a program."""

import json
import os
import socket
import subprocess
import tempfile
from pathlib import Path
from statistics import median

from harness import BUILD, KERNTIME, interleave, median_ratio, publish

ROUNDS = 5
BENCH = BUILD / "bench"
FRAMES = BENCH / "vulkan_frames"
SCOPES = BENCH / "vulkan_scopes"
TRACY = BENCH / "vulkan_scopes_tracy"
DISPATCHES = 100


def numbers_from(*command: str | int | Path, **variables: str) -> list[float]:
    printed = subprocess.check_output([str(word) for word in command], env=os.environ | variables)
    return [float(word) for word in printed.split()]


def tracy() -> float:
    with socket.create_server(("127.0.0.1", 0)) as unused:
        port = str(unused.getsockname()[1])
    (ns,) = numbers_from(TRACY, TRACY_ONLY_LOCALHOST="1", TRACY_ONLY_IPV4="1", TRACY_NO_SYS_TRACE="1", TRACY_PORT=port)
    return ns


def beside_tracy(trace: Path) -> None:
    if not TRACY.exists():
        publish("vulkan_scope_vs_tracy", None, 0.75, "Tracy's client is not installed")
        return
    costs = interleave(ROUNDS, ours=lambda: numbers_from(SCOPES, KERNTIME_OUTPUT=str(trace))[0], tracy=tracy)
    note = f"{median(costs['ours']):.1f} ns; Tracy {median(costs['tracy']):.1f} ns"
    publish("vulkan_scope_vs_tracy", median_ratio(costs["ours"], costs["tracy"]), 0.75, note)


def beside_bare_calls(trace: Path) -> None:
    bare, added, host = [], [], []
    for _ in range(ROUNDS):
        ours_ns, bare_ns = numbers_from(SCOPES, "bare", KERNTIME_OUTPUT=str(trace))
        bare.append(bare_ns)
        added.append(ours_ns - bare_ns)
        host += numbers_from(BENCH / "host_scopes", "static", 1, KERNTIME_OUTPUT=str(trace))
    note = f"{median(added):.1f} ns over two bare timestamps' {median(bare):.1f} ns; a host scope {median(host):.1f} ns"
    publish("vulkan_scope_vs_host_scope", median_ratio(added, host), 1.5, note)


def recorded(trace: Path, mode: str, rounds: int, frames: int, **variables: str) -> list[float]:
    """What vulkan_frames prints under the layer, once it is known that every dispatch was timed."""
    command = [str(word) for word in (KERNTIME, "record", "-o", trace, "--", FRAMES, mode, rounds, frames)]
    printed = subprocess.run(command, env=os.environ | variables, capture_output=True, check=True).stdout
    report = json.loads(subprocess.check_output([KERNTIME, "report", "--format", "json", trace]))
    timed = sum(row["count"] for row in report["operations"] if row["kind"] == "dispatch")
    if timed != frames * DISPATCHES or report["trust"]["dropped"]:
        raise SystemExit(f"the layer timed {timed} of {frames * DISPATCHES} dispatches: {report['trust']}")
    return [float(word) for word in printed.split()]


def alone(mode: str, rounds: int, frames: int, **variables: str) -> list[float]:
    return numbers_from(FRAMES, mode, rounds, frames, **variables)


def slowdown(trace: Path, name: str, mode: str, microseconds: int, budget: float | None) -> None:
    rounds = 30 * microseconds
    for _ in range(2):
        rounds = max(1, round(rounds * microseconds * DISPATCHES / alone(mode, rounds, 30)[0]))
    times = interleave(3, ours=lambda: recorded(trace, mode, rounds, 60)[0], bare=lambda: alone(mode, rounds, 60)[0])
    note = f"{median(times['ours']):.0f} µs a frame; unrecorded {median(times['bare']):.0f} µs"
    publish(name, median_ratio(times["ours"], times["bare"]), budget, note)


def memory(trace: Path) -> None:
    """On the tests' driver, which runs ten million dispatches in seconds and has little memory of its own."""
    manifest = str(BUILD / "tests" / "vulkan_fake.json")
    fake = {"VK_ICD_FILENAMES": manifest, "VK_DRIVER_FILES": manifest}
    bare = alone("tiny", 1, 1000, **fake)[1]
    small, large = (recorded(trace, "tiny", 1, frames, **fake)[1] - bare for frames in (10_000, 100_000))
    publish("recorder_memory_mib", large, 32, f"peak added at 10 million dispatches; {small:.1f} MiB at 1 million")


def main(trace: Path) -> None:
    beside_tracy(trace)
    beside_bare_calls(trace)
    has_gpu = subprocess.check_output([FRAMES]).strip()
    for name, mode, microseconds, budget in (
        ("layer_slowdown", "dependent", 50, 1.02),
        ("layer_slowdown_independent", "independent", 5, None),
        ("layer_slowdown_simultaneous", "reused", 50, None),
    ):
        if has_gpu:
            slowdown(trace, name, mode, microseconds, budget)
        else:
            publish(name, None, budget, "needs a GPU: a timestamp flushes a software rasteriser")
    memory(trace)


if __name__ == "__main__":
    if FRAMES.exists():
        with tempfile.TemporaryDirectory() as folder:
            main(Path(folder) / "bench.ktrace")
    else:
        publish("vulkan_scope_vs_tracy", None, 0.75, "this build has no Vulkan")
