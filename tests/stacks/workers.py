"""Has two workers of multiprocessing launch ten kernels each on the fake CUDA driver, and prints their statuses."""

import ctypes
import multiprocessing
import os
import sys

method, when = sys.argv[1:]
cuda = ctypes.CDLL("libcuda.so.1")
if when == "importing" and __name__ != "__main__":
    cuda.fake_start_cuda()


def work():
    if when != "importing":
        cuda.fake_start_cuda()
    for _ in range(10):
        cuda.fake_launch(b"work")
    if when == "giving up":
        os._exit(status=7)
    sys.exit(7)


def task(_):
    cuda.fake_start_cuda()
    for _ in range(10):
        cuda.fake_launch(b"work")
    return 7


if __name__ == "__main__" and when == "in a pool":
    with multiprocessing.get_context(method).Pool(1) as pool:
        print(*pool.map(task, range(2)))
elif __name__ == "__main__":
    multiprocessing.set_forkserver_preload([])
    workers = [multiprocessing.get_context(method).Process(target=work) for _ in range(2)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
    print(*(worker.exitcode for worker in workers))
