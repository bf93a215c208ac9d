"""Launches kernels on the fake CUDA driver from awkward places, and prints where Python itself says that each was.

It ends with daemon threads still launching.
"""

import _thread
import asyncio
import atexit
import ctypes
import gc
import json
import os
import sys
import threading
import time

driver = ctypes.CDLL("libcuda.so.1")  # its calls give up the GIL
expected = {}


def frames_from(frame):
    while frame:
        yield [frame.f_code.co_name, frame.f_code.co_filename, frame.f_lineno]
        frame = frame.f_back


def launch(name, callers=()):
    expected[name] = [driver.fake_launch(name.encode()), *frames_from(sys._getframe()), *callers][1:]


class Module:
    pass


class Mixin:
    pass


class Block(Mixin, Module):
    def forward(self, name):
        launch(name)


class Attention(Block):
    pass


class Closed(Module):
    def forward(self, other):
        (lambda: launch("closure") or (other, self))()


class Plain:
    def forward(self):
        launch("no module")


class Deleting(Module):
    def forward(self):
        del self
        launch("deleted")


class Finalized:
    def __init__(self):
        launch("constructor")
        self.cycle = self

    def __del__(self):
        launch("finalizer")


def modules():
    for module in (Block(), Attention()):
        module.forward(type(module).__name__)
    Closed().forward(1)
    Plain().forward()
    Deleting().forward()


def hot_loop():
    for _ in range(300):
        Finalized()
        gc.collect(0)
    gc.collect()


def generators():
    def inner():
        for i in range(2):
            yield launch(f"generator {i}")

    def outer():
        yield from inner()

    async def task():
        await asyncio.sleep(0)
        launch("coroutine")

    running = outer()
    next(running)
    list(running)
    asyncio.run(task())
    sorted([0], key=lambda _: launch("called from C"))


def recursion():
    def descend(depth, name):
        return descend(depth - 1, name) if depth else launch(name)

    sys.setrecursionlimit(5000)
    descend(900, "deep")
    descend(3000, "too deep")


def compiled():
    """Each piece of code is freed, and leaves its address to the next."""
    for i in range(20):
        exec(compile("\n" * (i % 3) + "launch(name)", f"made{i:02}.py", "exec"), {**globals(), "name": f"made {i}"})
    for text in ("é", "σ", "𠀀"):
        source = f"def {text}():\n" + "    x = 1\n\n" * 100 + "\n" * 5000 + f"    launch('{text}')\n{text}()"
        exec(compile(source, f"/{text}/wide.py", "exec"))


def threads():
    for i in range(5):
        workers = [threading.Thread(target=launch, args=[f"thread {i} {j}"]) for j in range(4)]
        for worker in workers:
            worker.start()
        for worker in workers:
            worker.join()


def backward():
    """As PyTorch: one thread with a telling name serves each pass, while its caller waits."""
    asked, served = _thread.allocate_lock(), _thread.allocate_lock()
    asked.acquire(), served.acquire()
    main = threading.get_ident()

    def serve():
        ctypes.CDLL(None).prctl(15, b"pt_autograd_0")
        for i in range(2):
            asked.acquire()
            time.sleep(0.001)
            launch(f"backward {i}", list(frames_from(sys._current_frames()[main])))
            served.release()

    def _engine_run_backward():
        return asked.release(), served.acquire()

    _thread.start_new_thread(serve, ())
    _engine_run_backward()
    _engine_run_backward()


def races():
    """An autograd thread reads threads that run, return and exit meanwhile."""

    def _engine_run_backward(depth):
        return _engine_run_backward(depth - 1) if depth else sum(range(200))

    def serve():
        ctypes.CDLL(None).prctl(15, b"pt_autograd_1")
        for _ in range(100):
            time.sleep(0.0001)
            driver.fake_wait()

    sys.setswitchinterval(0.0001)
    server = threading.Thread(target=serve)
    server.start()
    while server.is_alive():
        worker = threading.Thread(target=lambda: [_engine_run_backward(400) for _ in range(5)])
        worker.start()
        worker.join()


def graph():
    def capture(node):
        expected[f"node {node}"] = [driver.fake_capture(node), *frames_from(sys._getframe())][1:]

    capture(1)
    capture(2)
    for node in (1, 2):
        driver.fake_replay(node, f"node {node}".encode())


def keep_launching(depth):
    while True:
        keep_launching(depth - 1) if depth else driver.fake_wait()
        time.sleep(0.0001)  # or a slow exit fills the trace


def forks():
    for _ in range(3):
        if not (child := os.fork()):
            sys.exit()
        assert os.waitpid(child, 0)[1] == 0


def finish():
    if os.getpid() == parent:
        launch("exit handler")
        print(json.dumps(expected), flush=True)


parent = os.getpid()
atexit.register(finish)
driver.fake_start_cuda()
for scenario in (modules, hot_loop, generators, recursion, compiled, threads, backward, races, graph, forks):
    scenario()
for _ in range(3):
    threading.Thread(target=keep_launching, args=[300], daemon=True).start()
time.sleep(0.01)
