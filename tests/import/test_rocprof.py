"""rocprofv3's JSON and its rocpd database, on the run that support/foreign_files.py makes up."""

import json

import pytest
from support.foreign_files import SECRET, edit, events_of, every_output, notes, rocprof_json, write_rocpd

FORMS = {
    "json": lambda path: path.write_text(json.dumps(rocprof_json())),
    "json as an editor saves it": lambda path: path.write_text(
        json.dumps(rocprof_json(), indent="\t", sort_keys=True), encoding="utf-16", newline="\r\n"
    ),
    "rocpd 3": lambda path: write_rocpd(path, 3),
    "rocpd 4": lambda path: write_rocpd(path, 4),
}


@pytest.fixture(params=FORMS)
def run(request, tmp_path):
    FORMS[request.param](tmp_path / "results")
    return tmp_path / "results"


def test_work_calls_ranges_and_memory(kerntime, run):
    report = kerntime.report(run)
    [device] = report["devices"]
    assert (device["name"], device["api"], device["busy_ns"]) == ("AMD Instinct MI300X", "rocm", 8 * 940_000)
    assert {row["name"]: (row["count"], row["total_ns"]) for row in report["operations"]} == {
        "produce(float*)": (8, 8 * 600_000),
        "consume": (8, 8 * 300_000),
        "Memcpy HtoD": (8, 8 * 40_000),
    }
    assert (report["frames"]["count"], report["trust"]["unlinked"], report["trust"]["complete"]) == (8, 0, True)
    assert [(row["peak_bytes"], row["current_bytes"]) for row in report["memory"]] == [(4096, 0)]
    assert "8 workgroups of 256 threads on 304 multiprocessors" in report["findings"][0]["summary"]


def test_streams_are_known_by_their_launches(kerntime, run):
    marks = events_of(kerntime, run, "signal", "wait")
    assert [(mark["kind"], mark["name"], mark["track"]) for mark in marks] == 8 * [
        ("signal", "hipEventRecord", "stream 1"),
        ("wait", "hipStreamWaitEvent", "stream 2"),
        ("signal", "hipStreamSynchronize", "stream 2"),
        ("wait", "hipStreamSynchronize", ""),
    ]
    assert marks[0]["value"] == marks[1]["value"] != marks[2]["value"] == marks[3]["value"]


def test_the_default_streams_copies_stay_in_order_with_its_kernels(kerntime, tmp_path):
    text = json.dumps(rocprof_json()).replace('"stream_id": {"handle": 1}', '"stream_id": {"handle": 0}')
    (tmp_path / "results").write_text(text)
    tracks = {event["name"]: event["track"] for event in events_of(kerntime, "results", "kernel", "copy")}
    assert tracks["Memcpy HtoD"] == tracks["produce(float*)"] != tracks["consume"]


def test_arguments_and_the_environment_reach_no_output(kerntime, run):
    text = every_output(kerntime, run)
    assert SECRET not in text and "alice" not in text


def test_both_forms_in_a_folder_count_once(kerntime, tmp_path):
    (tmp_path / "out").mkdir()
    FORMS["json"](tmp_path / "out" / "7_results.json")
    write_rocpd(tmp_path / "out" / "7_results.db", 3)
    report = kerntime.report("out")
    assert report["trust"]["valid"] == 24 and "repeats" in notes(report)


def test_the_output_folder_is_read_through_the_hosts_folder(kerntime, tmp_path):
    (tmp_path / "out" / "host").mkdir(parents=True)
    (tmp_path / "out" / "host" / "7_kernel_trace.csv").write_text('"Kind","Agent_Id"\n')
    assert "--output-format json" in kerntime("report", "out/host", status=2).stderr
    write_rocpd(tmp_path / "out" / "host" / "7_results.db", 3)
    assert kerntime.report("out")["trust"]["valid"] == 24
    (tmp_path / "out" / "another run").mkdir()
    assert "name it to have it read" in kerntime("report", "out", status=2).stderr


@pytest.mark.parametrize(("later_ns", "runs"), [(1000, "1 run against 1"), (10**12, "2 runs against 2")])
def test_processes_that_ran_at_one_time_are_compared_as_one_run(kerntime, tmp_path, later_ns, runs):
    (tmp_path / "host").mkdir()
    for pid, shift_ns in ((7, 0), (8, later_ns)):
        results = rocprof_json()
        process = results["rocprofiler-sdk-tool"][0]
        process["metadata"]["pid"] = pid
        for records in process["buffer_records"].values():
            for record in records:
                record["start_timestamp"] += shift_ns
                record["end_timestamp"] += shift_ns + pid
        (tmp_path / "host" / f"{pid}_results.json").write_text(json.dumps(results))
    assert runs in kerntime("compare", "host", "host").stdout


def test_a_database_for_each_rank_is_a_job(kerntime, tmp_path):
    paths = [write_rocpd(tmp_path / f"{rank}.db", 3, RANK=str(rank)) for rank in range(2)]
    assert [row["rank"] for row in kerntime.report(*paths)["job"]["ranks"]] == [0, 1]


def test_cut_json_gives_its_whole_records(kerntime, tmp_path):
    text = json.dumps(rocprof_json())
    (tmp_path / "cut").write_text(text[: text.index('"hip_api"') - 50])
    trust = kerntime.report("cut")["trust"]
    assert (trust["valid"], trust["complete"]) == (15, False)
    (tmp_path / "cut").write_text(text[:300])
    assert "before its first record" in kerntime("report", "cut", status=2).stderr


def test_another_schema_is_refused(kerntime, tmp_path):
    path = edit(
        write_rocpd(tmp_path / "run.db", 3), "ALTER TABLE rocpd_kernel_dispatch_0a1b RENAME kernel_id TO symbol"
    )
    assert "newer than this kerntime" in kerntime("report", path, status=2).stderr
    edit(path, "DROP TABLE rocpd_info_process_0a1b")
    assert "--output-format json" in kerntime("report", path, status=2).stderr
