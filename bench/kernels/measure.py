"""How far the peaks, the harness and the tuner can be trusted. Every figure needs a GPU."""

import json
import math
import os
import statistics
import subprocess
import tempfile
from pathlib import Path

from harness import BUILD, KERNTIME, publish


def output_of(*command: str | Path) -> str:
    """What a program prints, with a cache folder that is thrown away."""
    with tempfile.TemporaryDirectory() as cache:
        environment = {**os.environ, "XDG_CACHE_HOME": cache}
        return subprocess.run(command, env=environment, stdout=subprocess.PIPE, text=True, check=False).stdout


def bandwidth() -> None:
    """Against the card's fastest copy through any API, since a driver may give its own to a slower copy engine."""
    devices = json.loads(output_of(KERNTIME, "peaks", "--format", "json"))["devices"]
    for device in devices:
        if not device["software"]:
            kernel, own = device["kernel_bytes_per_second"], device["copy_bytes_per_second"]
            copy = max(other["copy_bytes_per_second"] for other in devices if other["name"] == device["name"])
            note = f"{kernel / 1e9:.0f} GB/s; the fastest copy {copy / 1e9:.0f} GB/s, and this API's {own / 1e9:.0f}"
            publish(f"{device['api']}_bandwidth_off_copy", abs(kernel / copy - 1), 0.10, note, least=-math.inf)


def repeatability(lines: list[str]) -> None:
    for api, *fields in map(str.split, lines):
        medians = [int(field) for field in fields]
        middle = statistics.median(medians)
        note = f"the range of {len(medians)} runs, in µs: " + " ".join(f"{each / 1e3:.2f}" for each in medians)
        publish(f"{api}_harness_disagreement", (max(medians) - min(medians)) / middle, 0.01, note, least=-math.inf)


def tuner() -> None:
    program = BUILD / "bench" / "tuner_race"
    fields = output_of(program).split() if program.exists() else []
    if not fields:
        publish("tuner_pick_vs_best", None, 1.03, "needs a Vulkan GPU")
        return
    count, pick_ns, best_ns, tuner_seconds, search_seconds = map(float, fields)
    publish("tuner_pick_vs_best", pick_ns / best_ns, 1.03, f"the best of {count:.0f} takes {best_ns / 1e3:.1f} µs")
    publish("tuner_time_vs_search", tuner_seconds / search_seconds, 0.5, f"the search takes {search_seconds:.2f} s")


def main() -> None:
    lines = output_of(BUILD / "bench" / "repeatability").splitlines()
    if lines:
        repeatability(lines)
        bandwidth()
    else:
        publish("harness_disagreement", None, 0.01, "needs a GPU")
        publish("bandwidth_off_copy", None, 0.10, "needs a GPU")
    tuner()


if __name__ == "__main__":
    main()
