"""A model whose forward and backward passes each launch a kernel on the fake CUDA driver."""

import ctypes
import os
from types import SimpleNamespace

cuda = ctypes.CDLL(os.environ["FRAMEWORK"])
cuda.fake_start_cuda()
batches = range(5)


def model(batch):
    cuda.launch(b"layer", 1000)
    return SimpleNamespace(loss=SimpleNamespace(backward=lambda: cuda.launch(b"gradient", 5000)))
