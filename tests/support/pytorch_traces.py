"""Entries of a PyTorch trace, with times in microseconds."""

import json
from pathlib import Path

CASES = Path(__file__).resolve().parent.parent / "data" / "cases"


def span(category, name, start, length, pid=100, tid=100, **arguments):
    return {
        "ph": "X",
        "cat": category,
        "name": name,
        "ts": 1e6 + start,
        "dur": length,
        "pid": pid,
        "tid": tid,
        "args": arguments,
    }


def call(name, start, correlation, length=4, **more):
    return span("cuda_runtime", name, start, length, correlation=correlation, **more)


def kernel(name, start, correlation, stream=7, device=0, **more):
    return span(
        "kernel", name, start, 50, device, stream, device=device, stream=stream, correlation=correlation, **more
    )


def sync(name, correlation, stream, **more):
    return span("cuda_sync", name, 0, 1, 0, stream, device=0, stream=stream, correlation=correlation, **more)


def write(kerntime, events, **header):
    (kerntime.folder / "trace.json").write_text(json.dumps({**header, "traceEvents": events}))
    return "trace.json"
