"""What a Vulkan scope costs beside Tracy's and the driver's own calls, and what the layer costs a program."""

import json
import os
import socket
import subprocess
import tempfile
from pathlib import Path
from statistics import median

from harness import BUILD, KERNTIME, LEAST_HOST_SCOPES, LEAST_OVER_FLOOR, interleave, median_ratio, publish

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
        publish("vulkan_scope_vs_tracy", None, 0.9, "Tracy's client is not installed")
        return
    costs = interleave(ROUNDS, ours=lambda: numbers_from(SCOPES, KERNTIME_OUTPUT=str(trace))[0], tracy=tracy)
    note = f"{median(costs['ours']):.1f} ns; Tracy {median(costs['tracy']):.1f} ns"
    publish("vulkan_scope_vs_tracy", median_ratio(costs["ours"], costs["tracy"]), 0.9, note)


def beside_bare_calls(trace: Path) -> None:
    ours, bare, floor = zip(
        *(numbers_from(SCOPES, "bare", KERNTIME_OUTPUT=str(trace)) for _ in range(ROUNDS)), strict=True
    )
    note = f"{median(ours):.1f} ns; two bare timestamps and two clock reads {median(floor):.1f} ns"
    publish("vulkan_scope_over_floor", median_ratio(list(ours), list(floor)), 1.05, note, LEAST_OVER_FLOOR)
    added = [ours_ns - bare_ns for ours_ns, bare_ns in zip(ours, bare, strict=True)]
    host = [numbers_from(BENCH / "host_scopes", "static", 1, KERNTIME_OUTPUT=str(trace))[0] for _ in added]
    note = f"{median(added):.1f} ns over two bare timestamps' {median(bare):.1f} ns; a host scope {median(host):.1f} ns"
    publish("vulkan_scope_vs_host_scope", median_ratio(added, host), 1.5, note, LEAST_HOST_SCOPES)


def under_layer(trace: Path, *command: str | int | Path, **variables: str) -> list[float]:
    words = [str(word) for word in (KERNTIME, "record", "-o", trace, *command)]
    printed = subprocess.run(words, env=os.environ | variables, capture_output=True, check=True).stdout
    return [float(word) for word in printed.split()]


def recorded(trace: Path, mode: str, rounds: int, frames: int, *options: str, **variables: str) -> list[float]:
    """What vulkan_frames prints under the layer, once it is known that every operation was counted."""
    printed = under_layer(trace, *options, "--", FRAMES, mode, rounds, frames, **variables)
    report = json.loads(subprocess.check_output([KERNTIME, "report", "--format", "json", trace]))
    timed = sum(row["count"] for row in report["operations"] if row["kind"] in ("dispatch", "pass"))
    if timed != frames * DISPATCHES or report["trust"]["dropped"]:
        raise SystemExit(f"the layer timed {timed} of {frames * DISPATCHES} operations: {report['trust']}")
    return printed


def alone(mode: str, rounds: int, frames: int, **variables: str) -> list[float]:
    return numbers_from(FRAMES, mode, rounds, frames, **variables)


def rounds_for(mode: str, microseconds: int) -> int:
    rounds = 30 * microseconds
    for _ in range(2):
        rounds = max(1, round(rounds * microseconds * DISPATCHES / alone(mode, rounds, 30)[0]))
    return rounds


def slowdown(trace: Path, name: str, budget: float | None, mode: str, *options: str) -> None:
    floor = f"{mode}-profiled" if name.endswith("_over_floor") else mode
    rounds = 150 if mode == "independent" else rounds_for(mode, 50)
    times = interleave(
        ROUNDS, ours=lambda: recorded(trace, mode, rounds, 60, *options)[0], bare=lambda: alone(floor, rounds, 60)[0]
    )
    note = f"{median(times['ours']):.0f} µs a frame; unrecorded {median(times['bare']):.0f} µs"
    publish(name, median_ratio(times["ours"], times["bare"]), budget, note, LEAST_OVER_FLOOR)


def device_growth(trace: Path) -> None:
    first, last = under_layer(trace, "--allow-empty", "--", BENCH / "vulkan_devices", 1000)
    note = f"the last 100 of 1,000 instances and devices take {last:.0f} µs each; the first {first:.0f} µs"
    publish("layer_device_growth", last / first, 1.25, note)


def memory(trace: Path) -> None:
    """On the tests' driver, which runs ten million dispatches in seconds and has little memory of its own."""
    manifest = str(BUILD / "tests" / "vulkan_fake.json")
    fake = {"VK_ICD_FILENAMES": manifest, "VK_DRIVER_FILES": manifest}
    bare = alone("tiny", 1, 1000, **fake)[1]
    small, large = (recorded(trace, "tiny", 1, frames, "--isolate", **fake)[1] - bare for frames in (10_000, 100_000))
    publish("recorder_memory_mib", large, 32, f"peak added at 10 million dispatches; {small:.1f} MiB at 1 million")


def main(trace: Path) -> None:
    beside_tracy(trace)
    beside_bare_calls(trace)
    has_gpu = subprocess.check_output([FRAMES]).strip()
    for name, budget, *how in (
        ("layer_slowdown", 1.02, "dependent"),
        ("layer_slowdown_passes", None, "passes"),
        ("layer_slowdown_passes_over_floor", 1.02, "passes"),
        ("layer_slowdown_passes_counted", None, "passes", "--counters"),
        ("layer_slowdown_independent", 1.05, "independent"),
        ("layer_slowdown_isolated", None, "independent", "--isolate"),
        ("layer_slowdown_simultaneous", None, "reused"),
    ):
        if has_gpu:
            slowdown(trace, name, budget, *how)
        else:
            publish(name, None, budget, "needs a GPU: a timestamp flushes a software rasteriser")
    if not has_gpu:  # a GPU's driver takes minutes to make so many
        device_growth(trace)
    memory(trace)


if __name__ == "__main__":
    if FRAMES.exists():
        with tempfile.TemporaryDirectory() as folder:
            main(Path(folder) / "bench.ktrace")
    else:
        publish("vulkan_scope_vs_tracy", None, 0.9, "this build has no Vulkan")
