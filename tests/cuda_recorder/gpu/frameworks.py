"""Small programs in each framework. The argument names one; none knows of kerntime."""

import collections
import importlib
import json
import multiprocessing
import statistics
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path


def training_step() -> Callable[[], None]:
    import torch

    torch.manual_seed(0)
    layer = torch.nn.TransformerEncoderLayer(1024, 8, 4096, batch_first=True)
    model = torch.nn.TransformerEncoder(layer, 2, enable_nested_tensor=False).cuda().bfloat16()
    optimizer = torch.optim.AdamW(model.parameters())
    batch = torch.randn(16, 512, 1024, device="cuda", dtype=torch.bfloat16)

    def step() -> None:
        with torch.cuda.nvtx.range("step"):
            loss = model(batch).float().square().mean()
            loss.backward()
            optimizer.step()
            optimizer.zero_grad()
            loss.item()

    for _ in range(5):
        step()
    return step


def pytorch() -> None:
    import torch

    step = training_step()
    torch.cuda.profiler.start()
    for _ in range(20):
        step()
    torch.cuda.profiler.stop()


def pytorch_profiler() -> None:
    """Prints the count and the total ns of each kernel in the same twenty steps."""
    import torch

    step = training_step()
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
        for _ in range(20):
            step()
    kernels: dict[str, list[float]] = collections.defaultdict(list)
    for event in profile.events():
        if event.device_type.name == "CUDA" and not event.name.startswith(("Memcpy", "Memset")):
            kernels[event.name].append(event.device_time * 1000)
    step()
    print(json.dumps({name: [len(times), sum(times)] for name, times in kernels.items()}))


def pytorch_profiles() -> None:
    """Profiles ten steps twice, and prints what each profile says of them. With "after a visit", kerntime has recorded
    one step before."""
    import torch

    step = training_step()
    if sys.argv[2:] == ["after a visit"]:
        with importlib.import_module("kerntime").record():
            step()
    for _ in range(2):
        with torch.profiler.profile() as profile:
            for _ in range(10):
                step()
        step()
        with tempfile.NamedTemporaryFile(suffix=".json") as file:
            profile.export_chrome_trace(file.name)
            events = json.loads(Path(file.name).read_text())["traceEvents"]
        calls = {e["args"]["correlation"]: e for e in events if e.get("cat") in ("cuda_runtime", "cuda_driver")}
        kernels = [event for event in events if event.get("cat") == "kernel"]
        facts = {
            "kernels": len(kernels),
            "copies": sum(event.get("cat") == "gpu_memcpy" for event in events),
            "operators": len({kernel["args"]["External id"] for kernel in kernels}),
            "has_known_threads": {call["tid"] for call in calls.values()}
            <= {event["tid"] for event in events if event.get("cat") == "cpu_op"},
            "kernel_us": statistics.median(kernel["dur"] for kernel in kernels),
            "least_delay_us": min(kernel["ts"] - calls[kernel["args"]["correlation"]]["ts"] for kernel in kernels),
        }
        print(json.dumps(facts))


def emit_nvtx() -> None:
    import torch

    step = training_step()
    with torch.autograd.profiler.emit_nvtx(record_shapes=True):
        for _ in range(5):
            step()


def data_loader() -> None:
    import torch

    total = torch.zeros(8, 16, device="cuda")
    for _ in range(2):
        for (batch,) in torch.utils.data.DataLoader(
            torch.utils.data.TensorDataset(torch.ones(200, 16)), 8, num_workers=2, multiprocessing_context="fork"
        ):
            total.add_(batch.cuda())
    assert total[0, 0].item() == 50


def task(_: int) -> float:
    import torch

    values = torch.ones(8, device="cuda")
    for _ in range(10):
        values.tanh_()
    return float(values[0].item())


def workers() -> None:
    """None runs an exit handler: the first two leave through _exit, and the pool's is killed."""
    for method in ("fork", "forkserver"):
        worker = multiprocessing.get_context(method).Process(target=task, args=(0,))
        worker.start()
        worker.join()
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        pool.map(task, range(2))


def jax() -> None:
    import jax

    function = jax.jit(lambda matrix: jax.numpy.tanh(matrix @ matrix))
    matrix = jax.numpy.ones((2048, 2048))
    for _ in range(50):
        matrix = function(matrix).block_until_ready()


def jax_profiler() -> None:
    """Prints how many kernels each of two profiles has. With "and a visit", kerntime records between them."""
    from jax import profiler

    counts = []
    jax()
    for before in (None, "and a visit"):
        if before in sys.argv:
            with importlib.import_module("kerntime").record():
                jax()
        with tempfile.TemporaryDirectory() as folder:
            with profiler.trace(folder):
                jax()
            profile = profiler.ProfileData.from_file(str(next(Path(folder).rglob("*.xplane.pb"))))
        lines = profile.find_plane_with_name("/device:GPU:0").lines
        counts.append(sum("tanh" in event.name for line in lines if "Stream" in line.name for event in line.events))
    jax()
    print(json.dumps(counts))


def proton() -> None:
    """Prints how many kernels each of three profiles has. With "and a visit", kerntime records after the first. With
    "after a visit", it records before. With "sampling", Proton samples instructions too."""
    import torch
    from triton import profiler

    values = torch.ones(1 << 20, device="cuda")

    def work() -> None:
        for _ in range(50):
            values.tanh_()
        torch.cuda.synchronize()

    def count(node: dict) -> int:
        return node["metrics"].get("count", 0) + sum(map(count, node["children"]))

    counts = []
    work()
    for before in ("after a visit", "and a visit", None):
        if before in sys.argv:
            with importlib.import_module("kerntime").record() as report:
                work()
            assert [row["count"] for row in report["operations"]] == [50]
        with tempfile.TemporaryDirectory() as folder:
            profiler.start(f"{folder}/profile", mode="pcsampling" if "sampling" in sys.argv else None)
            work()
            profiler.finalize()
            counts.append(count(json.loads(Path(folder, "profile.hatchet").read_text())[0]))
    work()
    print(json.dumps(counts))


def nccl() -> None:
    """A job of one rank still runs NCCL's kernel for what it sends to itself."""
    import torch
    from torch import distributed

    distributed.init_process_group("nccl", store=distributed.HashStore(), rank=0, world_size=1)
    sent = torch.ones(1 << 22, device="cuda")
    received = torch.zeros_like(sent)
    for _ in range(10):
        for request in distributed.batch_isend_irecv(
            [distributed.P2POp(distributed.isend, sent, 0), distributed.P2POp(distributed.irecv, received, 0)]
        ):
            request.wait()
    assert torch.equal(sent, received)
    distributed.destroy_process_group()


def lines() -> None:
    """Each line that a test looks for ends with its name."""
    import torch

    model = torch.nn.Sequential(torch.nn.Linear(64, 32), torch.nn.Tanh()).cuda()
    batch = torch.ones(8, 64, device="cuda")
    slope = torch.ones(8, 32, device="cuda")
    for _ in range(3):
        first, second = model(batch), model(batch).sigmoid()  # forward
        first.backward(slope)  # first backward
        second.backward(slope)  # second backward
        first[0, 0].item()  # item
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        sine = batch.sin()  # captured first
        sine.cos()  # captured second
    for _ in range(3):
        graph.replay()
    torch.cuda.synchronize()


def arithmetic() -> None:
    import torch
    from torch.nn.attention import SDPBackend, sdpa_kernel

    convolution = torch.nn.Conv2d(32, 64, 3, stride=2, padding=1, bias=False).cuda()
    image = torch.randn(8, 32, 64, 64, device="cuda")
    query = torch.randn(4, 8, 1024, 64, device="cuda", dtype=torch.bfloat16, requires_grad=True)
    optimizer = torch.optim.SGD(convolution.parameters(), foreach=False)
    for _ in range(3):
        convolution(image).sum().backward()
        optimizer.step()
        for backend in (SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.CUDNN_ATTENTION):
            with sdpa_kernel(backend):
                torch.nn.functional.scaled_dot_product_attention(query, query, query, is_causal=True).sum().backward()
    torch.cuda.synchronize()


def cupy() -> None:
    import cupy

    values = cupy.arange(1 << 24, dtype="float32")
    for _ in range(50):
        float(cupy.sqrt(values).max())


if __name__ == "__main__":
    globals()[sys.argv[1]]()
