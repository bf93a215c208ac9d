"""Other profilers' files: real ones to change, and rocprofv3's two forms of one made-up run."""

import contextlib
import gzip
import json
import sqlite3
import subprocess
from pathlib import Path

FOREIGN = Path(__file__).resolve().parent.parent / "data" / "foreign"


def unpack(name):
    return gzip.decompress((FOREIGN / f"{name}.gz").read_bytes())


def edit(path, script):
    with contextlib.closing(sqlite3.connect(path)) as database:
        database.executescript(script)
    return path


def export(name, path, script=""):
    path.write_bytes(unpack(f"{name}.sqlite"))
    return edit(path, script)


def events_of(kerntime, path, *kinds):
    kerntime("export", path, "-o", "listed.ktrace")
    lister = kerntime.program.parent.parent / "tests" / "list_events"
    listed = json.loads(subprocess.check_output([lister, kerntime.folder / "listed.ktrace"]))
    (kerntime.folder / "listed.ktrace").unlink()
    return [event for event in listed["events"] if event["kind"] in kinds]


def notes(report):
    return "\n".join(report["trust"]["notes"])


def every_output(kerntime, path):
    texts = [kerntime("report", "--format", name, path).stdout for name in ("json", "html", "markdown")]
    texts += [kerntime("export", "--format", name, "-o", "-", path).stdout for name in ("chrome", "perfetto", "csv")]
    return "".join(texts)


SECRET = "hunter2"
CPU, GPU = 100, 101
AGENTS = [
    {"id": {"handle": CPU}, "type": 1},
    {
        "id": {"handle": GPU},
        "type": 2,
        "product_name": "AMD Instinct MI300X",
        "logical_node_type_id": 0,
        "gfx_target_version": 90402,
        "cu_count": 304,
        "simd_per_cu": 4,
        "wave_front_size": 64,
        "max_waves_per_cu": 32,
        "lds_size_in_kb": 64,
        "mem_banks": [{"size_in_bytes": 192 << 30}],
    },
]
SYMBOLS = {1: "_Z7producePf.kd", 2: "consume.kd"}
HIP, MARKER = "HIP_RUNTIME_API_EXT", "MARKER_CORE_RANGE_API"


class Run:
    """Eight steps of 1 ms. Each uploads, runs a kernel on one stream and then one on another, and waits."""

    def __init__(self):
        self.calls, self.dispatches, self.copies = [], [], []
        for step in range(8):
            self.start = 1_000_000_000 + step * 1_000_000
            self.call(MARKER, "step", 0, 990)
            self.copies.append((*self.span(20, 60), self.call(HIP, "hipMemcpyAsync", 10, 15, stream="0xa0"), 1))
            self.dispatches.append((*self.span(60, 660), self.call(HIP, "hipLaunchKernel", 20, 25, stream="0xa0"), 1))
            self.call(HIP, "hipEventRecord", 30, 32, stream="0xa0", event="0xe0")
            self.call(HIP, "hipStreamWaitEvent", 40, 42, stream="0xb0", event="0xe0")
            self.dispatches.append((*self.span(665, 965), self.call(HIP, "hipLaunchKernel", 50, 55, stream="0xb0"), 2))
            self.call(HIP, "hipStreamSynchronize", 60, 970, stream="0xb0")
        self.allocations = [(self.start - 9_000_000, "ALLOC", 4096), (self.start + 990_000, "FREE", 0)]

    def span(self, start_us, end_us):
        return self.start + start_us * 1000, self.start + end_us * 1000

    def call(self, kind, name, start_us, end_us, **arguments):
        self.calls.append((*self.span(start_us, end_us), len(self.calls) + 1, kind, name, arguments))
        return len(self.calls)


def rocprof_json():
    run = Run()
    names = sorted({name for *_, kind, name, _ in run.calls if kind == HIP})

    def record(start, end, correlation=0, **more):
        times = {"start_timestamp": start, "end_timestamp": end}
        return {"thread_id": 7, "correlation_id": {"internal": correlation, "external": 0}, **times, **more}

    def calls(wanted):
        return [
            record(
                *times,
                kind=1 if kind == HIP else 2,
                operation=names.index(name) if kind == HIP else 0,
                args=[{"type": "", "name": key, "value": value} for key, value in arguments.items()],
            )
            for *times, kind, name, arguments in run.calls
            if kind == wanted
        ]

    def dispatch(stream):
        sizes = {"grid_size": {"x": 2048, "y": 1, "z": 1}, "workgroup_size": {"x": 256, "y": 1, "z": 1}}
        places = {"agent_id": {"handle": GPU}, "queue_id": {"handle": 1}}
        info = {"kernel_id": stream, "group_segment_size": 512, **places, **sizes}
        return {"dispatch_info": info, "stream_id": {"handle": stream}}

    agents = {"src_agent_id": {"handle": CPU}, "dst_agent_id": {"handle": GPU}}
    process = {
        "metadata": {"node": {"hostname": "host"}, "pid": 7, "command": ["/home/alice/app", f"--key={SECRET}"]},
        "agents": AGENTS,
        "strings": {
            "buffer_records": [
                {"kind": "NONE", "operations": []},
                {"kind": HIP, "operations": names},
                {"kind": MARKER, "operations": ["roctxThreadRangeA"]},
                {"kind": "MEMORY_ALLOCATION", "operations": ["MEMORY_ALLOCATION_ALLOCATE", "MEMORY_ALLOCATION_FREE"]},
            ],
            "marker_api": [{"key": key, "value": name} for _, _, key, kind, name, _ in run.calls if kind == MARKER],
        },
        "kernel_symbols": [
            {"kernel_id": key, "kernel_name": name, "arch_vgpr_count": 100, "accum_vgpr_count": 28}
            for key, name in SYMBOLS.items()
        ],
        "buffer_records": {
            "kernel_dispatch": [record(*times, **dispatch(stream)) for *times, stream in run.dispatches],
            "hip_api": calls(HIP),
            "marker_api": calls(MARKER),
            "memory_copy": [record(*row[:3], bytes=1 << 20, stream_id={"handle": 1}, **agents) for row in run.copies],
            "memory_allocation": [
                record(time, time, kind=3, operation=int(not size), address="0x1000", allocation_size=size)
                | {"agent_id": {"handle": GPU if size else 0}}
                for time, _, size in run.allocations
            ],
        },
    }
    return {"rocprofiler-sdk-tool": [process]}


class Rocpd:
    """Tables get the columns of their first row."""

    def __init__(self, path, schema):
        self.database, self.schema = sqlite3.connect(path), schema
        self.database.execute("PRAGMA page_size = 512")

    def add(self, table, **row):
        name, columns = f"rocpd_{table}_0a1b", ", ".join(f'"{key}"' for key in row if key != "id")
        self.database.execute(f"CREATE TABLE IF NOT EXISTS {name} (id INTEGER PRIMARY KEY, {columns})")
        keys = ", ".join(f'"{key}"' for key in row)
        statement = f"INSERT INTO {name} ({keys}) VALUES ({', '.join('?' * len(row))})"
        return self.database.execute(statement, list(row.values())).lastrowid

    def record(self, table, times, kind, place, message=None, **row):
        start, end, correlation = times
        category = self.add("string", string=kind) if self.schema == 3 else self.add("info_category", name=kind)
        data = json.dumps({"message": message} if message else {})
        event = self.add("event", category_id=category, stack_id=correlation, extdata=data)
        place = {"tid": 1, "agent_id": None, "queue_id": None, "stream_id": None, **place}
        if self.schema == 3:
            self.add(table, start=start, end=end, event_id=event, **place, **row)
        else:
            ends = {"start_id": self.add("timestamp", value=start), "end_id": self.add("timestamp", value=end)}
            self.add(table, track_id=self.add("track", **place), event_id=event, **ends, **row)
        return event


def write_rocpd(path, schema, **environment):
    run, rocpd = Run(), Rocpd(path, schema)
    rocpd.add("metadata", tag="schema_version", value=schema)
    variables = json.dumps({"TOKEN": SECRET, "USER": "alice", **environment})
    node = rocpd.add("info_node", hostname="host")
    rocpd.add("info_process", nid=node, pid=7, command=f"/home/alice/app --key={SECRET}", environment=variables)
    rocpd.add("info_thread", tid=7)
    for agent in AGENTS:
        rocpd.add("info_agent", id=agent["id"]["handle"], extdata=json.dumps(agent))
    for key, name in SYMBOLS.items():
        rocpd.add("info_kernel_symbol", id=key, kernel_name=name, arch_vgpr_count=100, accum_vgpr_count=28)
    for *times, kind, name, arguments in run.calls:
        function = rocpd.add("string", string=name if kind == HIP else "roctxThreadRangeA")
        event = rocpd.record("region", times, kind, {}, name if kind == MARKER else None, name_id=function)
        for key, value in arguments.items():
            rocpd.add("arg", event_id=event, name=key, value=value)
    sizes = {f"{what}_size_{axis}": 1 for what in ("grid", "workgroup") for axis in "xyz"}
    sizes |= {"grid_size_x": 2048, "workgroup_size_x": 256, "group_segment_size": 512}
    for *times, stream in run.dispatches:
        place = {"agent_id": GPU, "queue_id": 1, "stream_id": stream}
        rocpd.record("kernel_dispatch", times, "KERNEL_DISPATCH", place, kernel_id=stream, **sizes)
    for *times, stream in run.copies:
        copy = {"src_agent_id": CPU, "dst_agent_id": GPU, "size": 1 << 20}
        rocpd.record("memory_copy", times, "MEMORY_COPY", {"stream_id": stream}, **copy)
    for time, action, size in run.allocations:
        change = {"type": action, "level": "REAL", "address": 0x1000, "size": size}
        rocpd.record("memory_allocate", (time, time, 0), "", {"agent_id": GPU if size else None}, **change)
    rocpd.database.commit()
    rocpd.database.close()
    return path
