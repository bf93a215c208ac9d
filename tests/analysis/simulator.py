"""Runs a made-up GPU program on made-up devices, and writes what PyTorch's profiler would have seen.

It knows nothing of kerntime's graph or replay. A thread is a generator that yields what it blocks on, and a device's
queues run whatever they have been given. Times are whole microseconds.
"""

import collections
import dataclasses

LAUNCH, LATENCY, BETWEEN, WAKE, QUICK = 5, 3, 1, 4, 2
MULTIPROCESSORS = 100


@dataclasses.dataclass
class Item:
    """Something in a queue."""

    given: int
    length: int = 0
    event: dict | None = None  # none for a record or a wait
    after: "Item | None" = None
    peers: list | None = None
    start: int | None = None
    end: int | None = None


class Machine:
    def __init__(self, ranks):
        self.ranks = ranks
        self.events = []
        self.queues = collections.defaultdict(collections.deque)
        self.free = collections.defaultdict(lambda: -BETWEEN)
        self.collectives = collections.defaultdict(list)
        self.correlation = 0
        self.end = 0

    def can_finish(self, key, item):
        if item.after and item.after.end is None:
            return False
        if not item.event:
            item.end = max(self.free[key], item.after.end if item.after else 0)
            return True
        item.start = max(item.given + LATENCY, self.free[key] + BETWEEN)
        peers = item.peers or [item]
        if item.peers and (len(peers) < self.ranks or any(peer.start is None for peer in peers)):
            return False
        item.end = max(peer.start for peer in peers) + max(peer.length for peer in peers)
        self.events.append({**item.event, "ts": item.start, "dur": item.end - item.start})
        return True

    def run_queues(self):
        for _ in range(2):  # a rank's arrival can free one that was tried before it
            moved = True
            while moved:
                moved = False
                for key, queue in self.queues.items():
                    while queue and self.can_finish(key, queue[0]):
                        self.free[key] = queue.popleft().end
                        self.end = max(self.end, self.free[key])
                        moved = True

    def run(self, threads):
        blocked = dict.fromkeys(threads, ())
        while blocked:
            ready = [thread for thread, items in blocked.items() if all(item.end is not None for item in items)]
            assert ready, "the program is deadlocked"
            for thread in ready:
                blocked[thread] = next(thread, None)
                if blocked[thread] is None:
                    del blocked[thread]
            self.run_queues()

    def trace(self):
        card = {"name": "card", "numSms": MULTIPROCESSORS, "maxThreadsPerMultiprocessor": 2048, "warpSize": 32}
        return {"deviceProperties": [{"id": i, **card} for i in range(self.ranks)], "traceEvents": self.events}


class Thread:
    """Drives one device. The calls that can block are generators."""

    def __init__(self, machine, device):
        self.machine = machine
        self.device = device
        self.now = 0
        self.last = {}
        self.collective_count = 0

    def span(self, category, name, start, **args):
        event = {"ph": "X", "cat": category, "name": name, "pid": 4000, "tid": 4000 + self.device}
        self.machine.events.append({**event, "ts": start, "dur": self.now - start, "args": args})

    def call(self, name, length):
        self.machine.correlation += 1
        self.now += length
        self.span("cuda_runtime", name, self.now - length, correlation=self.machine.correlation)
        return self.machine.correlation

    def on_device(self, category, name, stream, **args):
        args = {"device": self.device, "stream": stream, "correlation": self.machine.correlation, **args}
        return {"ph": "X", "cat": category, "name": name, "pid": self.device, "tid": stream, "args": args}

    def give(self, stream, item):
        self.machine.queues[self.device, stream].append(item)
        self.last[stream] = item
        return item

    def note_sync(self, kind, stream, start, **args):
        event = self.on_device("cuda_sync", kind, stream, cuda_sync_kind=kind, **args)
        self.machine.events.append({**event, "ts": start, "dur": self.now - start})

    def host(self, length, name=None):
        self.now += length
        if name:
            self.span("user_annotation", name, self.now - length)

    def launch(self, stream, name, length, groups=1000):
        self.call("cudaLaunchKernel", LAUNCH)
        event = self.on_device("kernel", name, stream, grid=[groups, 1, 1], block=[1024, 1, 1])
        return self.give(stream, Item(self.now, length, event))

    def all_reduce(self, stream, length):
        item = self.launch(stream, "ncclDevKernel_AllReduce_Sum_f32_RING_LL", length, groups=32)
        item.peers = self.machine.collectives[self.collective_count]
        item.peers.append(item)
        self.collective_count += 1

    def copy(self, stream, name, size, length):
        self.call("cudaMemcpyAsync", LAUNCH)
        return self.give(stream, Item(self.now, length, self.on_device("gpu_memcpy", name, stream, bytes=size)))

    def blocking_copy(self, stream, name, size, length):
        item = self.copy(stream, name, size, length)
        call = self.machine.events[-1]
        yield [item]
        self.now = item.end + WAKE
        call["dur"] = self.now - call["ts"]

    def record(self, stream):
        correlation = self.call("cudaEventRecord", QUICK)
        names = {"wait_on_stream": stream, "wait_on_cuda_event_record_corr_id": correlation}
        return self.give(stream, Item(self.now)), {**names, "wait_on_cuda_event_id": correlation}

    def wait_on_stream(self, stream, event):
        self.call("cudaStreamWaitEvent", QUICK)
        self.note_sync("Stream Wait Event", stream, self.now - QUICK, **event[1])
        self.give(stream, Item(self.now, after=event[0]))

    def block(self, name, items, own=WAKE):
        yield items
        start = self.now
        self.call(name, max([start, *(item.end for item in items)]) - start + own)
        return start

    def wait_for_event(self, event):
        start = yield from self.block("cudaEventSynchronize", [event[0]])
        self.note_sync("Event Sync", -1, start, **event[1])

    def wait_for_stream(self, stream):
        start = yield from self.block("cudaStreamSynchronize", [self.last[stream]])
        self.note_sync("Stream Sync", stream, start)

    def wait_for_device(self, name="cudaDeviceSynchronize", own=WAKE):
        yield from self.block(name, list(self.last.values()), own)
