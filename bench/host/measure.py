"""What a host scope costs beside one of Tracy's zones, and what it takes in the trace."""

import json
import os
import socket
import subprocess
import tempfile
from pathlib import Path
from statistics import median

from harness import BUILD, KERNTIME, LEAST_OVER_FLOOR, interleave, median_ratio, publish

ROUNDS = 5
OURS = BUILD / "bench" / "host_scopes"
TRACY = BUILD / "bench" / "host_scopes_tracy"


def ours(trace: Path, mode: str, threads: int = 1) -> float:
    environment = {**os.environ, "KERNTIME_OUTPUT": str(trace)}
    output = subprocess.check_output([OURS, mode, str(threads)], env=environment)
    trust = json.loads(subprocess.check_output([KERNTIME, "report", "--format", "json", trace]))["trust"]
    if trust["dropped"] or not trust["complete"]:
        raise SystemExit(f"the {mode} run lost scopes: {trust}")
    return float(output or 0)


def tracy(mode: str, threads: int) -> float:
    with socket.create_server(("127.0.0.1", 0)) as unused:
        port = unused.getsockname()[1]
    environment = {**os.environ, "TRACY_ONLY_LOCALHOST": "1", "TRACY_ONLY_IPV4": "1", "TRACY_NO_SYS_TRACE": "1"}
    return float(subprocess.check_output([TRACY, mode, str(threads)], env={**environment, "TRACY_PORT": str(port)}))


def beside_tracy(trace: Path, name: str, mode: str, threads: int, budget: float | None) -> None:
    if not TRACY.exists():
        publish(name, None, budget, "Tracy's client is not installed")
        return
    costs = interleave(
        ROUNDS,
        ours=lambda: ours(trace, mode, threads),
        tracy=lambda: tracy(mode, threads),
        floor=lambda: ours(trace, "floor", threads),
    )
    note = "{ours:.1f} ns; Tracy {tracy:.1f} ns; two clock reads {floor:.1f} ns"
    ratio = median_ratio(costs["ours"], costs["tracy"])
    publish(name, ratio, budget, note.format(**{side: median(values) for side, values in costs.items()}))


def over_floor(trace: Path) -> None:
    costs = interleave(ROUNDS, ours=lambda: ours(trace, "static"), floor=lambda: ours(trace, "floor"))
    note = f"{median(costs['ours']):.1f} ns; two clock reads {median(costs['floor']):.1f} ns"
    publish("host_scope_over_floor", median_ratio(costs["ours"], costs["floor"]), 1.15, note, LEAST_OVER_FLOOR)


def main(trace: Path) -> None:
    over_floor(trace)
    beside_tracy(trace, "host_scope_vs_tracy", "static", 1, 1.05)
    beside_tracy(trace, "host_scope_vs_tracy_two_threads", "static", 2, 1.05)
    beside_tracy(trace, "host_scope_vs_tracy_copied_label", "copied", 1, None)
    costs = interleave(ROUNDS, off=lambda: ours(trace, "off"), on=lambda: ours(trace, "static"))
    note = f"{median(costs['off']):.2f} ns; enabled {median(costs['on']):.1f} ns"
    publish("disabled_scope_vs_enabled", median_ratio(costs["off"], costs["on"]), 0.1, note)
    ours(trace, "varied")
    publish("trace_bytes_per_scope", trace.stat().st_size / 1e6, 6, "a million scopes of random length and label")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder) / "bench.ktrace")
