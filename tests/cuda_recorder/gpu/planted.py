"""PyTorch and CuPy workloads with one bottleneck planted in each. The argument names the case."""

import sys
import time
from collections.abc import Callable

import torch

Step = Callable[[int], object]

CHAIN = r"""
extern "C" __global__ void chain(float *values, int count, int rounds) {
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x) {
        float value = values[i];
        for (int round = 0; round < rounds; round++)
            value = value * 0.999f + SHIFT;
        values[i] = value;
    }
}"""


def products(count: int) -> Step:
    matrix = torch.randn(4096, 4096, device="cuda", dtype=torch.bfloat16)
    return lambda _: [matrix @ matrix for _ in range(count)]


def healthy() -> Step:
    return products(40)


def host_work() -> Step:
    work = products(16)

    def step(number: int) -> None:
        deadline = time.perf_counter() + 0.006
        while time.perf_counter() < deadline:
            pass
        work(number)

    return step


def pageable_copy() -> Step:
    batch = torch.ones(128 << 20, dtype=torch.uint8)
    work = products(8)
    return lambda number: (batch.cuda(), work(number))


def sync_per_op() -> Step:
    values = torch.randn(8 << 20, device="cuda")
    return lambda _: [values.sum().item() for _ in range(100)]


def tiny_kernels() -> Step:
    values = torch.zeros(256, device="cuda")
    return lambda _: [values.add_(1) for _ in range(400)]


def alloc_churn() -> Step:
    def step(_: int) -> None:
        for _ in range(10):
            torch.ones(16 << 20, device="cuda")
            torch.cuda.empty_cache()

    return step


def small_grid() -> Step:
    import cupy

    values = cupy.zeros(1 << 20, dtype="float32")
    kernel = cupy.RawKernel(CHAIN.replace("SHIFT", "1"), "chain")
    return lambda _: kernel((8,), (256,), (values, cupy.int32(values.size), cupy.int32(2000)))


def compiled_each_step() -> Step:
    import cupy

    values = cupy.zeros(1 << 20, dtype="float32")

    def step(_: int) -> None:
        kernel = cupy.RawKernel(CHAIN.replace("SHIFT", f"{time.time_ns()}e-19f"), "chain")
        kernel((1024,), (256,), (values, cupy.int32(values.size), cupy.int32(20000)))

    return step


if __name__ == "__main__":
    run = globals()[sys.argv[1]]()
    for index in range(40):
        run(index)
        torch.cuda.synchronize()
