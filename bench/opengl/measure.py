"""What an OpenGL scope costs over its driver calls, and what the recorder adds to passes of 100 µs."""

import time
from statistics import median

from harness import BUILD, interleave, median_ratio, publish
from overhead import calibrate, record_overhead, run, scope_cost

PASSES = BUILD / "bench" / "opengl_passes"
AUDIT = BUILD / "lib" / "kerntime" / "libkerntime_audit.so"
SCOPES = BUILD / "bench" / "opengl_scopes"


def seconds_to_start_processes(audit: str) -> float:
    start = time.perf_counter()
    variables = {"LD_AUDIT": audit, "KERNTIME_REDIRECT": "opencl,opengl", "KERNTIME_SESSION": "/"}
    run("sh", "-c", "for i in $(seq 200); do /bin/true; done", **variables)
    return time.perf_counter() - start


def cost_without_gl() -> None:
    seconds = interleave(
        9, plain=lambda: seconds_to_start_processes(""), audited=lambda: seconds_to_start_processes(str(AUDIT))
    )
    plain, audited = (median(values) / 200 * 1e6 for values in seconds.values())
    ratio = median_ratio(seconds["audited"], seconds["plain"])
    publish("audit_process_start", ratio, None, f"/bin/true takes {audited:.0f} µs; plain {plain:.0f} µs")


def main() -> None:
    if AUDIT.exists():
        cost_without_gl()
    device = calibrate(PASSES)
    if device is None:
        publish("opengl_scope_vs_host_scope", None, 1.5, "no OpenGL device")
        return
    steps, is_gpu = device
    scope_cost("opengl_scope_vs_host_scope", "stubs for its calls", SCOPES, "stubbed")
    if is_gpu:
        scope_cost("opengl_scope_on_driver_vs_host", "bare calls", SCOPES)
        record_overhead("opengl_record_queued", PASSES, steps, "queued")
        record_overhead("opengl_record_waited", PASSES, steps, "waited")
    else:
        publish("opengl_record_queued_over_floor", None, 1.02, "needs a GPU")


if __name__ == "__main__":
    main()
