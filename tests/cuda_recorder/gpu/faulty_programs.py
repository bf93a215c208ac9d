"""PyTorch programs with one fault on the host, and its fix. A comment marks each line that a finding may point to.

usage: faulty_programs.py run NAME        for a recorder to watch
       faulty_programs.py measure NAME... print the milliseconds of a step without the fix and with it, as JSON
"""

import concurrent.futures
import itertools
import json
import random
import statistics
import sys
import time

import numpy
import torch
from torch import nn


def train(optimizer, loss):
    loss.backward()
    optimizer.step()
    optimizer.zero_grad()


def checked_layers(is_fixed):
    """sync_stall: every layer's output is checked for NaN."""
    model = nn.Sequential(*(nn.Sequential(nn.Linear(4096, 4096), nn.GELU()) for _ in range(24))).cuda().bfloat16()
    batch = torch.randn(2048, 4096, device="cuda", dtype=torch.bfloat16)

    @torch.no_grad()
    def step():
        values, flags = batch, []
        for layer in model:
            values = layer(values)
            flags.append(values.isnan().any())
            if not is_fixed:
                assert not flags[-1].item()  # fault
        assert not torch.stack(flags).any().item()

    return step


def tokenising(is_fixed):
    """host_bound: the text is tokenised in the training loop."""
    words = [f"word{i}" for i in range(8000)]
    text = " ".join(random.Random(0).choices(words, k=65536))
    numbers = {word: i for i, word in enumerate(words)}
    layers = (nn.TransformerEncoderLayer(512, 8, 2048, 0, batch_first=True) for _ in range(3))
    model = nn.Sequential(nn.Embedding(8000, 512), *layers).cuda().bfloat16()
    optimizer = torch.optim.AdamW(model.parameters(), fused=True)

    def tokenise():
        return torch.tensor([numbers[word.lower().strip(".,")] for word in text.split()]).view(128, 512)  # fault

    ready = tokenise()

    def step():
        loss = model((ready if is_fixed else tokenise()).cuda()).float().square().mean()
        train(optimizer, loss)
        loss.item()

    return step


def recurrent_cells(is_fixed):
    """launch_bound: a GRU is unrolled in Python."""
    cell = nn.GRUCell(512, 512).cuda().requires_grad_(False)
    inputs = torch.randn(100, 256, 512, device="cuda")

    def unroll():
        state = torch.zeros(256, 512, device="cuda")
        for values in inputs:
            state = cell(values, state).clamp(-1, 1)  # fault
        return state

    if not is_fixed:
        return unroll
    unroll()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        unroll()
    return graph.replay


def two_servers(is_fixed):
    """host_bound: two threads, each with a stream of its own, rank their scores on the host."""
    pool = concurrent.futures.ThreadPoolExecutor(2)
    streams = [torch.cuda.Stream() for _ in range(2)]
    weights = torch.randn(4096, 4096, device="cuda", dtype=torch.bfloat16) / 64
    scores = numpy.random.default_rng(0).random(400_000)

    def serve(stream):
        with torch.cuda.stream(stream):
            for _ in range(4):
                if not is_fixed:
                    numpy.argsort(scores)  # fault
                values = weights
                for _ in range(10):
                    values = values @ weights
                stream.synchronize()

    return lambda: list(pool.map(serve, streams))


def emptied_cache(is_fixed):
    """allocation: the allocator's cache is emptied after every step."""
    import torchvision

    model = torchvision.models.resnet18().cuda().to(memory_format=torch.channels_last)
    optimizer = torch.optim.SGD(model.parameters(), 1e-3, fused=True)
    batch = torch.randn(256, 3, 224, 224, device="cuda").contiguous(memory_format=torch.channels_last)

    def step():
        train(optimizer, model(batch).square().mean())  # fault
        if not is_fixed:
            torch.cuda.empty_cache()  # fault

    return step


def emptied_cache_between_tiles(is_fixed):
    """allocation: the cache is emptied after each tile of a large image, whose kernels are held back by memory."""
    tiles = torch.rand(6, 96, 1024, 1024, device="cuda")

    def step():
        for tile in tiles:
            centred = tile - tile.mean(dim=(1, 2), keepdim=True)
            tile.copy_((centred * centred.abs().sqrt()).softmax(-1))
            del centred
            if not is_fixed:
                torch.cuda.empty_cache()  # fault
        torch.cuda.synchronize()

    return step


def emptied_cache_of_small_tensors(is_fixed):
    """allocation: the cache is emptied after each update of a large state, and holds little."""
    state = torch.rand(1 << 28, device="cuda")

    def step():
        for _ in range(8):
            state.mul_(0.999).add_(state[: 1 << 22].square().mean())
            if not is_fixed:
                torch.cuda.empty_cache()  # fault
        torch.cuda.synchronize()

    return step


def unpinned_frames(is_fixed):
    """pageable_copy: video frames are uploaded from ordinary memory."""
    frames = torch.zeros(16, 3, 1080, 1920, dtype=torch.uint8)
    frames = frames.pin_memory() if is_fixed else frames.add_(1)
    model = (
        nn.Sequential(nn.Conv2d(3, 32, 3, 2), nn.ReLU(), nn.Conv2d(32, 64, 3, 2)).cuda().half().requires_grad_(False)
    )
    return lambda: model(frames.cuda(non_blocking=True).half()).amax().item()  # fault


def changing_constant(is_fixed):
    """compilation: a value that changes each step is compiled into a Triton kernel."""
    import triton
    import triton.language as tl

    @triton.jit
    def scale(values, factor, BAKED: tl.constexpr):  # noqa: N803
        places = tl.program_id(0) * 1024 + tl.arange(0, 1024)
        tl.store(values + places, tl.load(values + places) * factor + BAKED)

    values = torch.zeros(1 << 28, device="cuda")
    factors = itertools.count(time.time() % 1000, 0.5)

    def step():
        factor = next(factors)
        scale[(1 << 18,)](values, factor, 0.0 if is_fixed else factor)  # fault
        for _ in range(100):
            values.mul_(0.5)
        torch.cuda.synchronize()

    return step


def milliseconds(step, count):
    start = time.perf_counter()
    for _ in range(count):
        step()
    torch.cuda.synchronize()
    return (time.perf_counter() - start) * 1e3 / count


def measure(name):
    steps = [globals()[name](is_fixed) for is_fixed in (False, True)]
    count = 2 if name == "changing_constant" else 10
    rounds = [[milliseconds(step, count) for step in steps] for _ in range(6)][1:]
    return [round(statistics.median(times), 3) for times in zip(*rounds, strict=True)]


if __name__ == "__main__":
    if sys.argv[1] == "run":
        milliseconds(globals()[sys.argv[2]](False), 12 if sys.argv[2] == "changing_constant" else 60)
    else:
        print(json.dumps({name: measure(name) for name in sys.argv[2:]}))
