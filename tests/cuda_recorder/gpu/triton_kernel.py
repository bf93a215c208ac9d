"""A Triton kernel, launched fifty times."""

import torch
import triton
from triton import language as tl


@triton.jit
def double(values, BLOCK: tl.constexpr):
    places = values + tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(places, tl.load(places) * 2)


if __name__ == "__main__":
    zeros = torch.zeros(1 << 24, device="cuda")
    for _ in range(50):
        double[(1 << 14,)](zeros, BLOCK=1024)
    torch.cuda.synchronize()
