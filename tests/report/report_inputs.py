"""Traces and names for the report's tests."""

import json
import os
import subprocess
from pathlib import Path

PLANTED = Path(__file__).resolve().parent.parent / "data" / "planted"
SYNC_TRACE = PLANTED / "sync_per_op.slow.json.gz"

AWKWARD_NAMES = {
    "script": b"</script><!--<script><img src=x onerror=alert(1)>",
    "quotes": b"\"'\\ `a` *b* _c_ [d](e) | &amp; www.f.example $g$ %s%n",
    "escapes": b"one\ntwo\r\x1b[2J\x1b]0;title\x07\xc2\x9b\xe2\x80\xae",
    "formula": b"=1+1",
    "list": b"1. # - item",
    "invalid": b"a\xff\xc3(\xed\xa0\x80",
    "templates": b"void f<" + b"std::pair<int, float>, " * 440 + b"int>()",
    "prototype": b"__proto__",
}


def write_sample(build, folder, name=b"physics", **environment):
    """Writes every report on the trace of sample.h, and gives the decimal point of the locale that it ran in."""
    command = [build / "tests" / "report_sample", name]
    return subprocess.check_output(command, cwd=folder, env={**os.environ, **environment}, text=True).strip()


def span(category, name, start, length, thread=1, **arguments):
    process = 0 if category == "kernel" else 9
    return {"ph": "X", "cat": category, "name": name, "pid": process, "tid": thread, "ts": start, "dur": length} | {
        "args": arguments
    }


def kernel(name, start, length, number, stream=7):
    """A kernel as PyTorch writes it, and the call that launched it 3 µs before."""
    return [
        span("cuda_runtime", "cudaLaunchKernel", start - 3, 2, correlation=number),
        span("kernel", name, start, length, stream, device=0, stream=stream, correlation=number),
    ]


def write_trace(path, events):
    path.write_text(json.dumps({"schemaVersion": 1, "traceEvents": events}))
    return path


def long_run(steps=150, kernels=200, slow_step=100):
    """Steps of 1 µs kernels every 10 µs, of which one step is held up for 5 ms halfway."""
    events, now = [], 10
    for step in range(steps):
        start = now
        for index in range(kernels):
            now += 5010 if (step, index) == (slow_step, kernels // 2) else 10
            events += kernel(f"kernel_{index % 5}", now - 5, 1, len(events) + 1)
        events.append(span("user_annotation", f"ProfilerStep#{step}", start, now - start))
    return events


def frames_with_a_heavy_pass(folder, waits=True):
    """200 frames of 10 ms with two passes each, in kerntime's own JSON. In frame 150, "shadows" takes 20 ms longer.
    A host that does not wait goes on to the next frame meanwhile."""
    thread, queue = 1, 2
    drawn = {"target": "64x64 d32", "pixels": 4096, "vertices": 900, "fragments": 8192, "shaders": "trees\x1frocks"}
    events, now = [], 0

    def add(track, kind, name, start, length, link=0, **arguments):
        event = span(f"kerntime.{kind}", name, now + start, length, track, **arguments)
        events.append(event | {"kerntime": {"link": link}})

    for frame in range(200):
        extra = 20_000 if frame == 150 else 0
        held = extra if waits else 0
        late = 0 if waits else {151: 14_000, 152: 8_000, 153: 2_000}.get(frame, 0)
        add(thread, "frame", "present", 0, 10_000 + held)
        add(thread, "launch_call", "vkQueueSubmit", 1000, 50, frame + 1)
        add(queue, "pass", "shadows", 1100 + late, 1000 + extra, frame + 1, **drawn)
        add(queue, "pass", "light", 2100 + late + extra, 3000, frame + 1)
        if waits:
            add(thread, "sync_call", "vkWaitForFences", 1050, 4060 + extra)
        now += 10_000 + held
    definitions = {
        "version": 1,
        "processes": [{"host": "desk", "id": 9}],
        "devices": [{"process": 0, "api": "vulkan", "name": "GPU"}],
        "tracks": [{"kind": "thread", "process": 0, "id": 9}, {"kind": "queue", "process": 0, "device": 0}],
    }
    path = folder / "game.json"
    path.write_text(json.dumps({"kerntime": definitions, "traceEvents": events}))
    return path
