"""What an OpenGL scope costs over its driver calls, and what the recorder adds to passes of 100 µs."""

from harness import BUILD, publish
from overhead import calibrate, record_overhead, scope_cost

PASSES = BUILD / "bench" / "opengl_passes"
SCOPES = BUILD / "bench" / "opengl_scopes"


def main() -> None:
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
        publish("opengl_record_queued", None, 1.03, "needs a GPU")


if __name__ == "__main__":
    main()
