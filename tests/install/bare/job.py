"""Launches kernels on the fake CUDA driver, beside a zstd, a zlib and an SQLite of its own that abort when called."""

import ctypes
import json
import select
import sys
import tempfile  # noqa: F401, as this loads Python's zlib, which needs the real one

ctypes.CDLL("/home/user/libown.so", ctypes.RTLD_GLOBAL)
driver = ctypes.CDLL("/home/user/libcuda.so.1")
driver.fake_start_cuda()


def step():
    driver.fake_launch(b"multiply")
    driver.fake_wait()


if sys.argv[1] == "once":
    step()
elif sys.argv[1] == "when told":
    print("ready", flush=True)
    select.select([sys.stdin], [], [])
    if sys.stdin.read():
        driver.launch_until_recorded(b"multiply")
else:
    import kerntime

    with kerntime.record() as report:
        step()
    print(json.dumps([report, *map(kerntime.report, sys.argv[2:])]))
