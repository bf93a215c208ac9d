"""Traces as a recorder takes them, with stacks and samples, in kerntime's own Chrome JSON. Times are microseconds."""

import json


def python(file, line, function, module=None):
    return {"file": file, "line": line, "function": function, **({"module": module} if module else {})}


def native(binary, function, file="", line=0):
    return {"binary": binary, "function": function, "file": file, "line": line}


class Program:
    """A queue for each device, and threads that launch into them. A stack is a list of frames, outermost first."""

    def __init__(self, rank=None):
        self.rank = rank
        self.entries, self.stacks = [], {}
        self.now = self.free = 0
        self.links = 0
        self.device_count = 1

    def stack(self, frames):
        number = 0
        for frame in frames:
            key = number, json.dumps(frame)
            if key not in self.stacks:
                self.stacks[key] = len(self.stacks) + 1
                definition = {"stack": self.stacks[key], "caller": number, **frame}
                self.entries.append({"ph": "M", "cat": "kerntime.stack", "kerntime": definition})
            number = self.stacks[key]
        return number

    def add(self, kind, name, start, length, frames=(), tid=1, link=0):
        own = {"stack": self.stack(frames), "link": link}
        entry = {"ph": "X", "cat": f"kerntime.{kind}", "name": name, "ts": start, "dur": length, "kerntime": own}
        self.entries.append({**entry, "pid": 1, "tid": tid})

    def launch(self, frames, length=500, name="work", tid=1, device=0):
        self.device_count = max(self.device_count, device + 1)
        self.links += 1
        self.add("launch_call", "cudaLaunchKernel", self.now, 4, frames, tid, self.links)
        self.now += 4
        start = max(self.now + 1, self.free)
        self.add("kernel", name, start, length, tid=3 + device if device else 2, link=self.links)
        self.free = start + length

    def wait(self, frames):
        length = max(self.free - self.now, 0) + 2
        self.add("sync_call", "cudaStreamSynchronize", self.now, length, frames)
        self.now += length

    def run(self, length, frames=None, state="running"):
        """Host code, which is sampled if it has frames."""
        if frames:
            self.add("stack_sample", state, self.now, length * 0.9, frames)
        self.now += length

    def steps(self, count):
        for number in range(count):
            start = self.now
            yield number
            self.add("frame", "step", start, self.now - start)

    def write(self, kerntime, name="trace.json"):
        device = {"process": 0, "api": "cuda", "name": "GPU", "attributes": {"recorder": "cuda"}}
        tracks = [{"kind": "thread", "id": 1}, {"kind": "queue", "id": 7, "device": 0}, {"kind": "thread", "id": 3}]
        tracks += [{"kind": "queue", "id": 7, "device": number} for number in range(1, self.device_count)]
        own = {
            "processes": [{"id": 9, "rank": self.rank}],
            "devices": [device, *({**device, "name": f"GPU {number}"} for number in range(1, self.device_count))],
            "tracks": [{**track, "process": 0} for track in tracks],
        }
        (kerntime.folder / name).write_text(json.dumps({"kerntime": own, "traceEvents": self.entries}))
        return name
