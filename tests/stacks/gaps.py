"""Does one kind of host work between each two launches on the fake CUDA driver."""

import ctypes
import gc
import subprocess
import threading
import time

driver = ctypes.CDLL("libcuda.so.1")
SECONDS = 0.15  # of a wait: on a busy machine the sampler may get no core for a while


def transform(depth):
    return transform(depth - 1) if depth else [str(number) for number in range(2000)]


def compute():
    end = time.thread_time() + SECONDS
    while time.thread_time() < end:
        transform(5)


def hold_gil():
    time.sleep(SECONDS / 4)
    ctypes.PyDLL(None).usleep(int(SECONDS * 2e6))


def work():
    gc.disable()
    objects = [[] for _ in range(200_000)]
    lock = threading.Lock()
    lock.acquire()
    driver.fake_launch(b"first")
    compute()  # compute
    driver.fake_launch(b"between")
    time.sleep(SECONDS)  # sleep
    lock.acquire(timeout=SECONDS)  # lock
    driver.fake_launch(b"between")
    subprocess.run(["sleep", str(SECONDS)], check=True)  # child
    driver.fake_launch(b"between")
    threading.Thread(target=hold_gil).start()
    time.sleep(SECONDS / 2)  # gil
    driver.fake_launch(b"between")
    [gc.collect() for _ in range(8)]  # collect
    driver.fake_launch(b"last")
    return objects


driver.fake_start_cuda()
worker = threading.Thread(target=work)
worker.start()
worker.join()
