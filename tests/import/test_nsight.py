"""Nsight Systems' exports. tests/data/foreign/features.cu says what the two of it must hold."""

import collections
import gzip
import os
import signal
import subprocess
import sys

import pytest
from cli.cli_support import wait_for
from support.foreign_files import FOREIGN, SECRET, edit, events_of, every_output, export, notes, unpack


def counts(report):
    return {row["name"]: row["count"] for row in report["operations"]}


def test_work_and_the_device(kerntime):
    report = kerntime.report(FOREIGN / "features_in_full.sqlite.gz")
    assert counts(report) == {
        "Memcpy HtoD (pageable)": 6,
        "spin(long long)": 6,
        "scale(float*, float)": 19,
        "Memset": 6,
        "Memcpy DtoH": 6,
        "Page migration HtoD": 31,
        "Page migration DtoH": 2,
    }
    assert report["devices"][0]["name"] == "NVIDIA H200"
    assert {row["kind"]: (row["peak_bytes"], row["current_bytes"]) for row in report["memory"]} == {
        "device": (16 << 20, 0),
        "pinned": (4096, 4096),
        "unified": (1 << 20, 1 << 20),
    }
    upload, grid = report["findings"][:2]
    assert (upload["id"], upload["source"]["function"]) == (
        "pageable_copy",
        "upload(float*, float const*, CUstream_st*)",
    )
    assert grid["id"] == "small_grid" and "8 workgroups of 64 threads on 132 multiprocessors" in grid["summary"]


@pytest.mark.parametrize("name", ["features", "features_in_full"])
def test_a_kernel_that_waits_for_unified_memory(kerntime, tmp_path, name):
    """The program's last kernel adds up 1 MiB that the host has written. Nothing else is left in the file."""
    last = "(SELECT max(start) - 1000000 FROM CUPTI_ACTIVITY_KIND_KERNEL)"
    script = "DELETE FROM NVTX_EVENTS; DELETE FROM CUPTI_ACTIVITY_KIND_MEMSET;"
    script += "DROP TABLE IF EXISTS CUPTI_ACTIVITY_KIND_GRAPH_TRACE;"
    for table in ("RUNTIME", "MEMCPY", "SYNCHRONIZATION", "KERNEL"):
        script += f"DELETE FROM CUPTI_ACTIVITY_KIND_{table} WHERE start < {last};"
    report = kerntime.report(export(name, tmp_path / "run.sqlite", script))
    first = report["findings"][0]
    assert first["id"] == "page_faults" and "scale waits for 1.00 MiB of unified memory" in first["summary"]
    kernel = next(row for row in report["operations"] if row["name"].startswith("scale"))
    tracing_ns = first["evidence"]["tracing_ns"]
    assert 1000 < tracing_ns / first["evidence"]["migrations"] < 4000
    assert first["recoverable_ns"] == pytest.approx(kernel["total_ns"] - tracing_ns - (1 << 20) / 25, rel=0.1)
    assert "exposed_copy" not in {finding["id"] for finding in report["findings"]}


def test_a_graph_that_was_timed_whole(kerntime):
    report = kerntime.report(FOREIGN / "features.sqlite.gz")
    assert counts(report)["CUDA graph 1"] == 6 and "--cuda-graph-trace=node" in notes(report)


def test_ranges_and_marks(kerntime):
    events = events_of(kerntime, FOREIGN / "features.sqlite.gz", "host_scope", "instant")
    assert collections.Counter(event["name"] for event in events) == {
        "run": 1,
        "step": 6,
        "upload": 6,
        "solve": 6,
        "unified": 1,
    }


def test_pytorchs_operators_and_a_range_that_never_ended(kerntime, tmp_path):
    script = """UPDATE NVTX_EVENTS SET text = 'aten::mm, seq = 4, sizes = [[2, 3], [3, 4]]' WHERE text = 'upload';
                UPDATE NVTX_EVENTS SET text = 'MmBackward0, seq = 4, op_id = 9' WHERE textId;
                UPDATE NVTX_EVENTS SET end = NULL WHERE text = 'run'"""
    events = events_of(kerntime, export("features", tmp_path / "run.sqlite", script), "operator", "host_scope", "wait")
    assert {event["shapes"] for event in events if event["name"] == "aten::mm"} == {"[[2, 3], [3, 4]]"}
    assert sum(event["name"] == "backward" for event in events) == 6
    assert [event["name"] for event in events if event["partial"]] == ["run"]


def test_each_wait_is_for_the_last_signal_before_it(kerntime):
    marks = events_of(kerntime, FOREIGN / "features.sqlite.gz", "signal", "wait")
    signalled, waits = {}, []
    for mark in marks:
        if mark["kind"] == "signal":
            signalled[mark["value"]] = mark["track"]
        else:
            waits.append((mark["name"], mark["track"], signalled[mark["value"]]))
    assert collections.Counter(waits) == {
        ("cudaStreamWaitEvent", "stream 14", "stream 13"): 6,
        ("cudaStreamSynchronize", "features", "stream 14"): 3,
        ("cudaEventSynchronize", "features", "stream 14"): 3,
    }


def test_without_the_records_of_events_the_order_is_inferred(kerntime, tmp_path):
    path = export("features", tmp_path / "run.sqlite", "DROP TABLE CUPTI_ACTIVITY_KIND_CUDA_EVENT")
    assert events_of(kerntime, path, "signal", "wait") == []
    assert "--cuda-event-trace=true" in notes(kerntime.report(path))


def test_pytorch_has_the_first_finding_of_its_recording(kerntime):
    path = FOREIGN / "gradient_norms.sqlite.gz"
    whole = kerntime.report(path)
    assert whole["findings"][0]["id"] == "launch_bound"
    in_shards = kerntime("report", "--format", "json", path, env={"KERNTIME_SHARD_EVENTS": "4000"}).stdout
    assert f'"busy_ns":{whole["devices"][0]["busy_ns"]},' in in_shards.replace(" ", "")


def test_every_row_of_a_long_table_is_read_once(kerntime, tmp_path):
    ids = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 70000) "
    script = f"""
        CREATE TABLE CUPTI_ACTIVITY_KIND_KERNEL (start, end, globalPid, deviceId, streamId, demangledName);
        {ids} INSERT INTO CUPTI_ACTIVITY_KIND_KERNEL (rowid, start, end, globalPid, deviceId, streamId, demangledName)
            SELECT i - 9 + i / 40000 * 1000000000000, 100000 * i, 100001 * i, 0, 5, 1, 0 FROM n"""
    devices = kerntime.report(export("python_samples", tmp_path / "run.sqlite", script))["devices"]
    assert [(device["operations"], device["busy_ns"]) for device in devices] == [(70000, 70000 * 70001 // 2)]


def test_pythons_samples(kerntime, tmp_path):
    samples = events_of(kerntime, FOREIGN / "python_samples.sqlite.gz", "stack_sample")
    stack = [("slow", "/tmp/w/sleeper.py", 4), ("<module>", "/tmp/w/sleeper.py", 5)]
    for sample in samples:
        assert [(frame["function"], frame["file"], frame["line"]) for frame in sample["stack"]] == stack
    assert [sample["end"] - sample["start"] for sample in samples] == [1_000_000] * 2
    bare = export("python_samples", tmp_path / "bare.sqlite", "UPDATE NVTX_EVENTS SET binaryData = NULL")
    assert "--include-blobs=true" in notes(kerntime.report(bare))


def test_a_python_stack_belongs_to_the_call_that_it_was_taken_in(kerntime, tmp_path):
    other = export("python_samples", tmp_path / "other.sqlite")
    script = f"""ATTACH '{other}' AS other;
        INSERT OR REPLACE INTO StringIds SELECT * FROM other.StringIds WHERE id IN (290, 397, 398);
        INSERT INTO NVTX_EVENTS (start, eventType, globalTid, domainId, text)
            SELECT 0, 75, globalTid, 9, 'Python Backtrace on CUDA' FROM NVTX_EVENTS LIMIT 1;
        INSERT INTO NVTX_EVENTS (start, eventType, globalTid, domainId, binaryData)
            SELECT start + 1, 34, globalTid, 9, (SELECT max(binaryData) FROM other.NVTX_EVENTS)
            FROM CUPTI_ACTIVITY_KIND_RUNTIME JOIN StringIds ON id = nameId WHERE value LIKE 'cudaMemcpyAsync%'"""
    first = kerntime.report(export("features", tmp_path / "run.sqlite", script))["findings"][0]
    assert (first["id"], first["source"]["function"], first["source"]["line"]) == ("pageable_copy", "slow", 4)


def test_an_old_schema(kerntime, tmp_path):
    tables = (
        "TARGET_INFO_CUDA_DEVICE",
        "TARGET_INFO_CUDA_STREAM",
        "META_DATA_CAPTURE",
        "META_DATA_EXPORT",
        "PROCESSES",
    )
    script = "".join(f"DROP TABLE {table};" for table in tables)
    for column in ("mangledName", "graphNodeId"):
        script += f"ALTER TABLE CUPTI_ACTIVITY_KIND_KERNEL RENAME {column} TO no_{column};"
    script += """ALTER TABLE NVTX_EVENTS RENAME textId TO no_textId; DROP TABLE TARGET_INFO_GPU;
        CREATE TABLE TARGET_INFO_CUDA_GPU AS SELECT 0 AS deviceId, 'Tesla V100' AS name, 80 AS numMultiprocessors"""
    report = kerntime.report(export("features", tmp_path / "old.sqlite", script))
    assert (report["devices"][0]["name"], report["devices"][0]["operations"]) == ("Tesla V100", 55)
    assert "on 80 multiprocessors" in report["findings"][1]["summary"]


def with_environment(**variables):
    rows = ", ".join(f"('PROCESS_0:ENVIRONMENT_VARIABLE', '{key}=\"{value}\"')" for key, value in variables.items())
    return f"INSERT INTO META_DATA_CAPTURE VALUES {rows};"


def test_a_file_for_each_rank_is_a_job(kerntime, tmp_path):
    (tmp_path / "job").mkdir()
    for rank in range(8):
        export("features", tmp_path / "job" / f"{rank}.sqlite", with_environment(SLURM_PROCID=0, RANK=rank))
    report = kerntime.report("job")
    assert [row["rank"] for row in report["job"]["ranks"]] == list(range(8))
    [finding] = [finding for finding in report["findings"] if finding["id"] == "pageable_copy"]
    assert finding["summary"].endswith("Ranks 0 to 7 have this.")
    for rank in (3, 6):
        edit(tmp_path / "job" / f"{rank}.sqlite", "UPDATE CUPTI_ACTIVITY_KIND_MEMCPY SET srcKind = 1 WHERE srcKind = 0")
    assert "Ranks 0 to 2, 4, 5, 7 have this." in str(kerntime.report("job")["findings"])


def test_the_environment_and_the_user_reach_no_output(kerntime, tmp_path):
    script = with_environment(TOKEN=SECRET, USER="alice")
    script += f"""INSERT INTO StringIds VALUES (99999, 'the program printed {SECRET}');
        INSERT INTO TARGET_INFO_SYSTEM_ENV VALUES (0, '', 'DeviceEnvironment', 610, 'TOKEN={SECRET}');
        UPDATE StringIds SET value = '/scratch/alice/features' WHERE value = '/tmp/w/features';
        UPDATE PROCESSES SET name = '/home/alice/features --key {SECRET}'"""
    text = every_output(kerntime, export("features_in_full", tmp_path / "run.sqlite", script))
    assert "~/features" in text and SECRET not in text and "alice" not in text


def test_nothing_is_written_to_a_database_or_beside_it(kerntime, tmp_path):
    folder = tmp_path / "a?b #1%20é"
    folder.mkdir()
    path = export("features", folder / "run.sqlite", "PRAGMA journal_mode = WAL")
    before = (path.read_bytes(), folder.stat().st_mtime_ns)
    assert kerntime.report(path)["trust"]["complete"]
    assert (path.read_bytes(), folder.stat().st_mtime_ns) == before
    (folder / "run.sqlite-wal").write_bytes(b"more")
    assert not kerntime.report(path)["trust"]["complete"]


ENDLESS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT i AS utcEpochNs FROM n WHERE i < 0"


def test_a_view_is_not_run(kerntime, tmp_path):
    script = f"DROP TABLE TARGET_INFO_SESSION_START_TIME; CREATE VIEW TARGET_INFO_SESSION_START_TIME AS {ENDLESS}"
    assert kerntime.report(export("features", tmp_path / "run.sqlite", script))["trust"]["valid"] == 55


@pytest.mark.parametrize(
    ("script", "message"),
    [
        (
            "ALTER TABLE CUPTI_ACTIVITY_KIND_KERNEL RENAME streamId TO queueId",
            "newer than this kerntime (no such column",
        ),
        ("DROP TABLE StringIds", "not of Nsight Systems or rocprofv3"),
    ],
)
def test_other_tables_are_refused(kerntime, tmp_path, script, message):
    assert message in kerntime("report", export("features", tmp_path / "run.sqlite", script), status=2).stderr


def test_cut_files_are_refused_and_leave_nothing(kerntime, tmp_path):
    (tmp_path / "temporary").mkdir()
    for content in (unpack("features.sqlite"), (FOREIGN / "features.sqlite.gz").read_bytes()):
        (tmp_path / "cut").write_bytes(content[: len(content) * 2 // 3])
        assert "cut or damaged" in kerntime("report", "cut", status=2, env={"TMPDIR": "temporary"}).stderr
    assert not list((tmp_path / "temporary").iterdir())


def test_impossible_times_and_lost_events_are_counted(kerntime, tmp_path):
    path = export("features", tmp_path / "run.sqlite", "UPDATE CUPTI_ACTIVITY_KIND_MEMSET SET end = start - 1")
    assert kerntime.report(path)["trust"]["invalid"] == 6
    edit(path, "CREATE TABLE DIAGNOSTIC_EVENT AS SELECT 2 AS severity, 'CUPTI dropped 9 records' AS text")
    assert not kerntime.report(path)["trust"]["complete"]


def test_a_report_is_exported_by_the_users_nsys(kerntime, tmp_path):
    for folder in ("bin", "temporary"):
        (tmp_path / folder).mkdir()
    (tmp_path / "-run").write_bytes(b"NVIDIA Tegra Profiler Report 1.")
    environment = {"PATH": str(tmp_path / "bin"), "TMPDIR": "temporary"}
    assert "`nsys export --type=sqlite ./-run`" in kerntime("report", "./-run", status=2, env=environment).stderr

    nsys = tmp_path / "bin" / "nsys"
    nsys.write_text(f"""#!{sys.executable}
import os, shutil, sys
if "--include-blobs=true" in sys.argv or not open(sys.argv[-1]).read().endswith(" 1."):
    sys.exit("cannot do that")
shutil.copy("{export("features", tmp_path / "made.sqlite")}", sys.argv[sys.argv.index("--output") + 1])
""")
    nsys.chmod(0o755)
    assert "55 valid" in kerntime("report", "./-run", env=environment).stdout
    (tmp_path / "-run").write_bytes(b"NVIDIA Tegra Profiler Report 2.")
    assert "cannot do that" in kerntime("report", "./-run", status=2, env=environment).stderr
    assert os.listdir(tmp_path / "temporary") == []


@pytest.mark.parametrize("stage", ["gunzip", "export"])
def test_a_kill_leaves_no_temporary_file(kerntime, tmp_path, stage):
    """The input, or nsys, holds the command up while its whole process group is killed."""
    temporary, nsys = tmp_path / "temporary", tmp_path / "nsys"
    temporary.mkdir()
    nsys.write_text('#!/bin/sh\necho part > "$4"; exec sleep 1000\n')
    nsys.chmod(0o755)
    (tmp_path / "report").write_bytes(b"NVIDIA Tegra Profiler Report 1.")
    environment = os.environ | {"PATH": f"{tmp_path}:{os.environ['PATH']}", "TMPDIR": str(temporary)}
    command = [kerntime.program, "report", "/dev/stdin" if stage == "gunzip" else tmp_path / "report"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, env=environment, start_new_session=True) as process:
        if stage == "gunzip":
            process.stdin.write(gzip.compress(unpack("features.sqlite") + bytes(4 << 20), 0)[: 2 << 20])
            process.stdin.flush()
        wait_for(
            lambda: any(
                path.is_file() and path.stat().st_size for path in temporary.rglob("*") if not path.is_symlink()
            )
        )
        os.killpg(process.pid, signal.SIGKILL)
    wait_for(lambda: not os.listdir(temporary))


def test_an_export_beside_its_copy_is_one_whole_recording(kerntime, tmp_path):
    (tmp_path / "copy.sqlite").write_bytes(unpack("features.sqlite"))
    trust = kerntime.report(FOREIGN / "features.sqlite.gz", "copy.sqlite")["trust"]
    assert (trust["windows"], trust["recorded_share"]) == (0, 1)


@pytest.mark.parametrize(("version", "is_complete"), [("3.99.0", True), ("4.0.0", False)])
def test_a_newer_major_schema_is_read_as_incomplete(kerntime, tmp_path, version, is_complete):
    script = f"UPDATE META_DATA_EXPORT SET value = '{version}' WHERE name = 'EXPORT_SCHEMA_VERSION'"
    report = kerntime.report(export("features", tmp_path / "run.sqlite", script))
    assert (report["trust"]["complete"], "schema 4 is newer" not in notes(report)) == (is_complete, is_complete)


def test_a_device_with_no_name_is_not_called_none(kerntime, tmp_path):
    unnamed = export("features", tmp_path / "run.sqlite", "DROP TABLE TARGET_INFO_GPU")
    assert "H200, and unnamed GPU" in kerntime("compare", FOREIGN / "features.sqlite.gz", unnamed, status=3).stdout
