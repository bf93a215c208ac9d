"""The files and folders that users hand to the command."""

import gzip
import json
import os
import random
import shutil
from pathlib import Path

import pytest
from support.pytorch_traces import CASES

PLANTED = Path(__file__).resolve().parent.parent / "data" / "planted"
PACKED = (PLANTED / "pageable_copy.slow.json.gz").read_bytes()
TEXT = gzip.decompress(PACKED).decode().replace("aten::", "é😀::")


def figures(report):
    return {key: report[key] for key in ("devices", "operations", "scopes", "frames", "trust")}


def notes(report):
    return "\n".join(report["trust"]["notes"])


def of_rank(rank):
    return json.dumps({**json.loads(TEXT), "distributedInfo": {"rank": rank, "world_size": 2}})


def test_reference_figures_match_exactly(kerntime, reference_traces):
    expected = json.loads((reference_traces / "expected.json").read_text())
    keys = ("operations", "span_ns", "busy_ns", "exposed_communication_ns")
    for name, devices in expected.items():
        report = kerntime.report(reference_traces / name)
        assert [{key: device[key] for key in keys} for device in report["devices"]] == devices, name
        assert report["trust"]["complete"] and report["trust"]["invalid"] == 0, name


def test_reference_figures_of_other_formats_match_exactly(kerntime, reference_traces):
    for name, devices in json.loads((reference_traces / "more_expected.json").read_text()).items():
        if "other_formats" in name:
            report = kerntime.report(reference_traces / name)
            assert [{key: device[key] for key in devices[0]} for device in report["devices"]] == devices, name
            assert report["trust"]["complete"] and report["trust"]["invalid"] == 0, name


VARIANTS = {
    "gzip under another name": lambda: gzip.compress(TEXT.encode()),
    "gzip in two members": lambda: gzip.compress(TEXT[:999].encode()) + gzip.compress(TEXT[999:].encode()) + bytes(9),
    "byte-order mark": lambda: TEXT.encode("utf-8-sig"),
    "UTF-16": lambda: TEXT.encode("utf-16"),
    "UTF-16, big-endian": lambda: ("\ufeff" + TEXT).encode("utf-16-be"),
    "UTF-16 in gzip": lambda: gzip.compress(TEXT.encode("utf-16")),
    "CRLF": lambda: TEXT.replace("\n", "\r\n").encode(),
    "tabs and sorted keys": lambda: json.dumps(json.loads(TEXT), indent="\t", sort_keys=True).encode(),
    "no spaces, header last": lambda: json.dumps(
        dict(reversed(json.loads(TEXT).items())), separators=(",", ":")
    ).encode(),
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_another_spelling_reads_like_the_clean_file(kerntime, tmp_path, variant):
    (tmp_path / "clean.json").write_text(TEXT, encoding="utf-8")
    (tmp_path / "variant.txt").write_bytes(VARIANTS[variant]())
    assert figures(kerntime.report("variant.txt")) == figures(kerntime.report("clean.json"))


@pytest.mark.parametrize("seed", range(4))
def test_a_long_damaged_file_reads_the_same_on_one_core_as_on_two(kerntime, tmp_path, seed):
    rng = random.Random(seed)
    text = gzip.decompress((PLANTED / "sync_per_op.slow.json.gz").read_bytes())
    for damage in rng.sample([b'"', b"}", b"\0", b'"dur": inf, ', b" " * 300_000, b"x" * 300_000], seed):
        place = text.index(b'"ts"', rng.randrange(1 << 20, len(text) - 9999))
        text = text[:place] + damage + text[place:]
    text = text[: -rng.randrange(9999)] if seed else text
    (tmp_path / "long.json").write_bytes(gzip.compress(text, 1) if seed % 2 else text)
    core = {min(os.sched_getaffinity(0))}
    arguments = ("report", "--format", "json", "long.json")
    alone = kerntime(*arguments, preexec_fn=lambda: os.sched_setaffinity(0, core))
    assert json.loads(alone.stdout)["trust"]["valid"] > 3000
    assert alone.stdout == kerntime(*arguments).stdout


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_utf_16_needs_its_byte_order_mark(kerntime, tmp_path, encoding):
    (tmp_path / "trace.json").write_bytes(TEXT.encode(encoding))
    assert "it is not a trace" in kerntime("report", "trace.json", status=2).stderr


def test_scopes_are_the_host_s_unless_a_flag_says_otherwise(kerntime, tmp_path):
    scopes = [("child", 2, 3), ("parent", 1, 9)]
    events = [{"pid": 70, "tid": 1, "ts": ts, "dur": dur, "ph": "X", "name": name} for name, ts, dur in scopes]
    (tmp_path / "host.json").write_text(json.dumps({"traceEvents": events[1:]}))
    report = kerntime.report("host.json")
    assert not report["devices"]
    assert "--scopes-on gpu" in notes(report)

    (tmp_path / "gpu.json").write_text(json.dumps({"traceEvents": events}))
    report = kerntime.report("gpu.json", "--scopes-on", "gpu")
    assert report["devices"][0]["busy_ns"] == 9000
    assert report["scopes"][0]["children"][0]["name"] == "child"

    (tmp_path / "wgpu.json").write_text(
        '{"traceEvents": [{ "pid":70, "tid":1, "ts":1, "dur":9, "ph":"X", "name":"a" }]}'
    )
    assert "--scopes-on host" in notes(kerntime.report("wgpu.json"))
    assert not kerntime.report("wgpu.json", "--scopes-on", "host")["devices"]


@pytest.mark.parametrize("source", [PLANTED / "sync_per_op.slow.json.gz", CASES / "gpu_clock_early.json.gz"])
@pytest.mark.parametrize(
    "names",
    [
        ("a.json.gz", "b.ktrace"),
        ("a.ktrace", "b.json.gz"),
        ("a.ktrace", "b.json"),
        ("a.ktrace", "b.ktrace.gz", "c.json"),
    ],
)
def test_a_trace_and_its_conversions_count_once(kerntime, tmp_path, source, names):
    (tmp_path / "all").mkdir()
    for name in names:
        if name.endswith(".json.gz"):
            (tmp_path / "all" / name).write_bytes(source.read_bytes())
        else:
            kerntime("export", source, "-o", f"all/{name}")
    kerntime("export", source, "--from", "10ms", "--to", "30ms", "-o", "all/part.ktrace")
    expected = kerntime.report(source)["devices"]
    for inputs in (["all"], [f"all/{name}" for name in reversed(names)]):
        report = kerntime.report(*inputs)
        assert report["devices"] == expected
        assert " repeats all/" in notes(report)


def test_a_conversion_is_no_second_run_to_compare(kerntime, tmp_path):
    (tmp_path / "runs").mkdir()
    (tmp_path / "runs" / "a.json").write_text(TEXT, encoding="utf-8")
    kerntime("export", "runs/a.json", "-o", "runs/b.ktrace")
    both = kerntime("compare", "runs", "runs/a.json")
    assert "b.ktrace repeats an earlier run" in both.stderr
    assert both.stdout == kerntime("compare", "runs/a.json", "runs/a.json").stdout


def test_a_job_and_its_conversion_count_once(kerntime, tmp_path):
    (tmp_path / "job").mkdir()
    for rank in range(2):
        (tmp_path / "job" / f"{rank}.json").write_text(of_rank(rank))
    expected = kerntime.report("job")["devices"]
    kerntime("export", "job/0.json", "job/1.json", "-o", "job/all.ktrace")
    assert kerntime.report("job")["devices"] == expected


def test_parts_of_a_trace_that_lie_apart_both_count(kerntime):
    source = PLANTED / "sync_per_op.slow.json.gz"
    kerntime("export", source, "--to", "10ms", "-o", "a.ktrace")
    kerntime("export", source, "--from", "20ms", "--to", "40ms", "-o", "b.ktrace")
    counts = [kerntime.report(*paths)["devices"][0]["operations"] for paths in (["a.ktrace"], ["b.ktrace"], ["."])]
    assert counts[0] + counts[1] == counts[2]


def test_a_pipe_is_read(kerntime):
    report = json.loads(kerntime("report", "--format", "json", "/dev/stdin", input=TEXT).stdout)
    assert report["devices"] == kerntime.report(PLANTED / "pageable_copy.slow.json.gz")["devices"]


@pytest.mark.parametrize("damaged", [PACKED[: len(PACKED) * 2 // 3], PACKED[:-8] + bytes(8)], ids=["cut", "checksum"])
def test_damaged_gzip_gives_what_it_has(kerntime, tmp_path, damaged):
    (tmp_path / "trace.gz").write_bytes(damaged)
    report = kerntime.report("trace.gz")
    assert not report["trust"]["complete"]
    assert report["devices"][0]["operations"] > 0
    assert "trace.gz is cut short or damaged" in notes(report)


@pytest.mark.parametrize(
    ("name", "content", "advice"),
    [
        ("run.nsys-rep", b"NVIDIA Tegra Profiler Report 2025", "nsys export"),
        ("host.xplane.pb", b"\n{\x08\x01", "XPlane"),
        ("renamed", b"SQLite format 3\0", "SQLite"),
        ("traces.zip", b"PK\x03\x04", "unzip"),
        ("package.json", b'{"name": "x"}', "not a trace"),
        ("study.json", b'{"measurement_kind": "gpu_timestamps", "entries": []}', "`kerntime compare`"),
        ("empty.json", b"", "empty"),
    ],
)
def test_other_formats_are_named(kerntime, tmp_path, name, content, advice):
    (tmp_path / name).write_bytes(content)
    message = kerntime("report", name, status=2).stderr
    assert name in message and advice in message


def test_a_folder_is_read_past_its_strays(kerntime, tmp_path):
    job = tmp_path / "job"
    (job / "checkpoints").mkdir(parents=True)
    (job / "0.json").write_text(of_rank(0))
    (job / "1.json").write_text(of_rank(1))
    (job / "1.json.gz").write_bytes(gzip.compress(of_rank(1).encode()))
    (job / "config.json").write_text('{"rate": 0.1}')
    (job / "log.txt").write_text("[rank 0] done")
    os.mkfifo(job / "pipe")
    report = kerntime.report("job")
    assert [device["rank"] for device in report["devices"]] == [0, 1]
    assert report["devices"][0]["operations"] == report["devices"][1]["operations"]
    assert report["trust"]["complete"]
    assert all(name in notes(report) for name in ("checkpoints", "1.json.gz", "config.json", "log.txt", "pipe"))

    (job / "2.json").touch()
    report = kerntime.report("job")
    assert not report["trust"]["complete"] and "2.json: it is empty" in notes(report)


def test_a_folder_with_no_trace_is_refused(kerntime, tmp_path):
    (tmp_path / "job").mkdir()
    assert "is empty" in kerntime("report", "job", status=2).stderr
    (tmp_path / "job" / "run.nsys-rep").write_text("?")
    assert "Nsight Systems" in kerntime("report", "job", status=2).stderr


def test_the_time_between_two_recordings_of_a_process_is_not_idle(kerntime, tmp_path):
    shutil.copy(PLANTED / "healthy.json.gz", tmp_path / "first.gz")
    later = json.loads(gzip.decompress((tmp_path / "first.gz").read_bytes()))
    later["baseTimeNanoseconds"] += 3600 * 10**9
    (tmp_path / "second.json").write_text(json.dumps(later))
    (one,) = kerntime.report("first.gz")["devices"]
    (both,) = kerntime.report("first.gz", "second.json")["devices"]
    assert both["busy_ns"] == 2 * one["busy_ns"]
    assert both["span_ns"] < 3 * one["span_ns"]


@pytest.mark.parametrize(
    "events",
    [
        [],
        [{"ph": "X", "cat": "cpu_op", "name": "aten::mm", "pid": 1, "tid": 1, "ts": 1, "dur": 5}],
        [{"ph": "X", "cat": "kernel", "name": "lone", "pid": 0, "tid": 7, "ts": 1, "dur": 5}],
    ],
    ids=["empty", "host only", "no rank, launch or step"],
)
def test_a_sparse_trace_gives_a_report(kerntime, tmp_path, events):
    (tmp_path / "trace.json").write_text(json.dumps({"traceEvents": events}))
    report = kerntime.report("trace.json")
    assert report["trust"]["complete"]
    assert [device["busy_ns"] for device in report["devices"]] == [5000 for e in events if e["cat"] == "kernel"]
    assert [scope["cpu_ns"] for scope in report["scopes"]] == [5000 for e in events if e["cat"] == "cpu_op"]
    assert "nan" not in kerntime("report", "trace.json").stdout.lower().split()


def test_a_name_that_demangles_to_gigabytes_stays_mangled(kerntime, tmp_path):
    places = ["", *"13579BDFHJLNPRTVXZ", *(f"1{digit}" for digit in "13579BDFHJLNPRTVXZ")]
    huge = "_Z1f1A" + "".join(f"1BIS{place}_S{place}_E" for place in places)
    events = [{"ph": "X", "cat": "kernel", "name": name, "ts": 1, "dur": 1} for name in (huge, "_Z4blurPf.kd")]
    (tmp_path / "trace.json").write_text(json.dumps(events))
    assert {row["name"] for row in kerntime.report("trace.json")["operations"]} == {huge, "blur(float*)"}


def test_json_too_long_for_memory_reads_whole_and_leaves_no_file(kerntime, tmp_path):
    count = 1_700_000
    head = '{"ph":"X","cat":"kernel","name":"k","pid":0,"tid":7,"dur":1,"ts":'
    entries = head + f"}},{head}".join(map(str, range(2, 2 * count + 2, 2)))
    (tmp_path / "temporary").mkdir()
    result = kerntime("report", "--format", "json", "/dev/stdin", input=f"[{entries}}}]", env={"TMPDIR": "temporary"})
    (device,) = json.loads(result.stdout)["devices"]
    assert (device["operations"], device["busy_ns"]) == (count, count * 1000)
    assert not any((tmp_path / "temporary").iterdir())
