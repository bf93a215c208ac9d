"""What an OpenCL scope costs over its driver calls, and what the layer adds to kernels of 100 µs."""

from harness import BUILD, publish
from overhead import calibrate, record_overhead, scope_cost

KERNELS = BUILD / "bench" / "opencl_kernels"


def main() -> None:
    device = calibrate(KERNELS)
    if device is None:
        publish("opencl_scope_vs_host_scope", None, 1.5, "no OpenCL device")
        return
    steps, is_gpu = device
    scope_cost("opencl_scope_vs_host_scope", "bare calls", BUILD / "bench" / "opencl_scopes")
    if is_gpu:
        record_overhead("opencl_record_queued", KERNELS, steps, "queued")
        record_overhead("opencl_record_waited", KERNELS, steps, "waited")
    else:
        publish("opencl_record_queued_over_floor", None, 1.02, "needs a GPU")


if __name__ == "__main__":
    main()
