"""What an OpenCL scope costs over its driver calls, and what the layer adds to kernels of 100 µs."""

import os
import tempfile
from pathlib import Path

from harness import BUILD, publish
from overhead import calibrate, record_overhead, scope_cost

KERNELS = BUILD / "bench" / "opencl_kernels"


def list_drivers_in(folder: Path) -> None:
    """These programs run on ocl-icd, which has layers but ignores the drivers that OCL_ICD_FILENAMES names."""
    drivers = [name for name in os.environ.get("OCL_ICD_FILENAMES", "").split(":") if name]
    for number, driver in enumerate(drivers):
        (folder / f"{number}.icd").write_text(driver + "\n")
    if drivers:
        os.environ.setdefault("OCL_ICD_VENDORS", str(folder))


def main() -> None:
    device = calibrate(KERNELS)
    if device is None:
        publish("opencl_scope_vs_host_scope", None, 1.5, "no OpenCL device")
        return
    steps, is_gpu = device
    scope_cost("opencl_scope_vs_host_scope", "bare calls", BUILD / "bench" / "opencl_scopes")
    if is_gpu:
        record_overhead("opencl_record_queued", KERNELS, steps, "queued", floor_mode="profiled")
        record_overhead("opencl_record_waited", KERNELS, steps, "waited")
    else:
        publish("opencl_record_queued", None, 1.03, "needs a GPU")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as vendors:
        list_drivers_in(Path(vendors))
        main()
