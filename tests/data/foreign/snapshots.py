"""Usage: snapshots.py FOLDER. Writes memory snapshots there, and peaks.json with what PyTorch counted."""

import contextlib
import json
import pathlib
import sys

import torch

MIB = 1 << 20
folder = pathlib.Path(sys.argv[1])
peaks = {}


def train(steps):
    layers = [torch.nn.Linear(1000, 3001), torch.nn.GELU(), torch.nn.Linear(3001, 1000)]
    model = torch.nn.Sequential(*layers).cuda()
    optimizer = torch.optim.Adam(model.parameters())
    for step in range(steps):
        batch = torch.randn(4000 + 333 * step, 1000, device="cuda")
        model(batch).square().mean().backward()
        optimizer.step()
        optimizer.zero_grad()
    return model, optimizer


def fragment():
    torch.cuda.set_per_process_memory_fraction(1024 * MIB / torch.cuda.mem_get_info()[1])
    torch.empty(900 * MIB, dtype=torch.uint8, device="cuda")
    kept = [torch.empty(50 * MIB, dtype=torch.uint8, device="cuda") for _ in range(18)][::2]
    with contextlib.suppress(torch.OutOfMemoryError):
        torch.empty(200 * MIB, dtype=torch.uint8, device="cuda")
    torch.cuda.set_per_process_memory_fraction(1.0)
    return kept


def record(name, program, **options):
    torch.cuda.empty_cache()
    torch.cuda.reset_peak_memory_stats()
    torch.cuda.memory._record_memory_history(**{"stacks": "python", "clear_history": True, **options})
    kept = program()
    torch.cuda.memory._dump_snapshot(str(folder / f"{name}.pickle"))
    torch.cuda.memory._record_memory_history(None)
    peaks[name] = {
        "allocated": torch.cuda.max_memory_allocated(),
        "reserved": torch.cuda.max_memory_reserved(),
        "current": torch.cuda.memory_allocated(),
    }
    (folder / "peaks.json").write_text(json.dumps(peaks, indent=1))
    return kept


record("training", lambda: train(3))
earlier = train(1)
record("begun_late", lambda: train(2))
record("last_entries", lambda: train(4), max_entries=150)
record("no_history", lambda: train(1), enabled="state")
del earlier
torch._C._cuda_clearCublasWorkspaces()
record("fragmented", fragment)
torch.cuda.memory._set_allocator_settings("expandable_segments:True")
record("expandable", lambda: train(3))
torch.cuda.memory._set_allocator_settings("expandable_segments:False,roundup_power2_divisions:4")
record("rounded", lambda: train(2))
torch.cuda.memory._set_allocator_settings("roundup_power2_divisions:1,max_split_size_mb:32")
record("unsplit", lambda: train(2))
record("native_stacks", lambda: train(1), stacks="all")
