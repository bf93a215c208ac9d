"""A program's own profiler that is written in Python, beside the CUDA recorder on the fake CUPTI."""

import sys

from listing import Listing


def test_it_is_not_called_once_python_has_shut_down(kerntime, build, need, tmp_path):
    env = {"LD_LIBRARY_PATH": str(need(build / "tests" / "fake_cuda" / "driver"))}
    script = f"""if True:
        from ctypes import *
        cuda, cupti = CDLL("libcuda.so.1"), CDLL("{build}/tests/fake_cuda/13/libcupti.so.13")
        cuda.fake_start_cuda()
        memory = create_string_buffer(1000)
        @CFUNCTYPE(None, POINTER(c_void_p), POINTER(c_size_t), POINTER(c_size_t))
        def lend(buffer, size, limit):
            buffer[0], size[0] = addressof(memory), 0
        take = CFUNCTYPE(None)(lambda: None)
        cupti.cuptiActivityRegisterCallbacks(lend, take)
        cupti.cuptiActivityEnable(10)
        for _ in range(500):
            cuda.fake_launch(b"k")"""
    result = kerntime("record", "--", sys.executable, "-c", script, env=env, timeout=30)
    assert Listing(build, tmp_path / "kerntime.ktrace", result).counts() == {"k": 500}
