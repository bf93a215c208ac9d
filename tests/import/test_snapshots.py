"""PyTorch's memory snapshots, beside what PyTorch itself counted while tests/data/foreign/snapshots.py ran."""

import gzip
import json
import os
import pickle

import pytest
import report_schema
from support.foreign_files import FOREIGN, every_output, notes, unpack

MIB = 1 << 20
PEAKS = json.loads((FOREIGN / "peaks.json").read_text())


def report_on(kerntime, snapshot, protocol=4):
    (kerntime.folder / "snapshot").write_bytes(pickle.dumps(snapshot, protocol))
    return kerntime.report("snapshot")


def load(name):
    return pickle.loads(unpack(f"{name}.pickle"))


@pytest.mark.parametrize("name", sorted(PEAKS.keys() - {"no_history"}))
def test_the_peak_is_max_memory_allocated(kerntime, name):
    report = kerntime.report(FOREIGN / f"{name}.pickle.gz")
    [memory] = report["memory"]
    assert (memory["peak_bytes"], memory["current_bytes"]) == (PEAKS[name]["allocated"], PEAKS[name]["current"])
    assert sum(holder["bytes"] for holder in memory["holders"]) == memory["peak_bytes"]
    assert [row["max"] for row in report["counters"] if row["name"] == "memory_used_bytes"] == [PEAKS[name]["reserved"]]
    assert report["trust"]["complete"]


def test_the_screen_shows_what_holds_the_peak(kerntime):
    text = kerntime("report", FOREIGN / "native_stacks.pickle.gz").stdout
    assert text.startswith("Tensors held 301 MiB at their peak")
    assert "24.0 MiB      4  snapshots.py:17" in text and "the backward pass at snapshots.py:21" in text


def test_a_snapshot_has_the_time_of_its_history_and_no_calls(kerntime):
    times = [entry["time_us"] for entry in load("training")["device_traces"][0]]
    report = kerntime.report(FOREIGN / "training.pickle.gz")
    assert report["range"] == {"start_ns": 0, "end_ns": 1000 * (max(times) - min(times))}
    assert (report["calls"], report["trust"]["valid"], report["frames"]["count"]) == ([], 0, 2)


def test_two_snapshots_are_two_devices(kerntime):
    report = kerntime.report(FOREIGN / "expandable.pickle.gz", FOREIGN / "training.pickle.gz")
    assert {row["device"]: row["peak_bytes"] for row in report["memory"]} == {
        0: PEAKS["expandable"]["allocated"],
        1: PEAKS["training"]["allocated"],
    }
    assert "on GPU 1 (training.pickle.gz)" in report["verdict"]


def test_a_snapshot_its_copy_and_its_conversions_count_once(kerntime, tmp_path):
    for name in ("a.ktrace", "b.json"):
        kerntime("export", FOREIGN / "training.pickle.gz", "-o", f"all/{name}")
    (tmp_path / "all" / "copy.pickle").write_bytes(unpack("training.pickle"))
    report = kerntime.report("all", FOREIGN / "training.pickle.gz")
    assert [row["peak_bytes"] for row in report["memory"]] == [PEAKS["training"]["allocated"]]
    assert notes(report).count(" repeats ") == 3


def test_segments_alone_give_what_is_held(kerntime):
    report = report_on(kerntime, load("no_history")["segments"])
    assert report["memory"][0]["peak_bytes"] == PEAKS["no_history"]["current"]
    assert "_record_memory_history" in notes(report)


def test_a_failed_allocation_is_told_from_fragmentation(kerntime):
    snapshot = load("fragmented")
    report = report_on(kerntime, snapshot)
    report_schema.validate(report)
    [finding] = report["findings"]
    assert (finding["id"], finding["severity"], finding["source"]["line"]) == ("fragmentation", "high", 32)
    assert "200 MiB failed while 450 MiB lay free" in finding["summary"]
    snapshot["device_traces"][0][-1]["size"] = 451 * MIB
    assert [finding["id"] for finding in report_on(kerntime, snapshot)["findings"]] == ["out_of_memory"]


def test_the_advice_on_fragmentation_cures_it(kerntime):
    [finding] = kerntime.report(FOREIGN / "training.pickle.gz")["findings"]
    assert finding["id"] == "fragmentation" and "expandable_segments" in finding["advice"]
    assert kerntime.report(FOREIGN / "expandable.pickle.gz")["findings"] == []


@pytest.mark.parametrize("protocol", [2, 3, 5])
def test_every_protocol_reads_alike(kerntime, protocol):
    snapshot = load("training") | {"later": [1.5, None, b"x", 1 << 80, -1, (1, 2, 3, 4), ()] if protocol > 2 else 0}
    assert report_on(kerntime, snapshot, protocol)["memory"] == report_on(kerntime, snapshot)["memory"]


def test_a_history_that_lacks_an_entry_is_incomplete(kerntime):
    snapshot = load("fragmented")
    del snapshot["device_traces"][0][-3:-1]
    assert not report_on(kerntime, snapshot)["trust"]["complete"]


def test_two_snapshots_are_compared_by_their_peaks(kerntime):
    small, large = FOREIGN / "expandable.pickle.gz", FOREIGN / "rounded.pickle.gz"
    result = kerntime("compare", small, large, "--gate", "memory", "--threshold", "1%", status=1)
    assert f"from {PEAKS['expandable']['allocated'] / MIB:.0f} MiB to" in result.stdout
    assert "peak memory" in kerntime("compare", large, large).stdout


class MakesFolder:
    def __reduce__(self):
        return os.mkdir, ("made",)


def test_nothing_in_a_pickle_runs(kerntime, tmp_path):
    for protocol in (2, 4):
        (tmp_path / "snapshot").write_bytes(pickle.dumps({"segments": [MakesFolder()]}, protocol))
        assert "never loads" in kerntime("report", "snapshot", status=2).stderr
    assert not (tmp_path / "made").exists()


def test_cut_and_other_pickles_are_refused(kerntime, tmp_path):
    for content, message in ((unpack("training.pickle")[:9000], "cut short"), (pickle.dumps([1]), "not a snapshot")):
        (tmp_path / "snapshot").write_bytes(content)
        assert message in kerntime("report", "snapshot", status=2).stderr


def test_a_change_that_only_gzips_checksum_shows_is_refused(kerntime, tmp_path):
    packed = gzip.compress(unpack("training.pickle"), compresslevel=0)
    (tmp_path / "snapshot").write_bytes(packed.replace(b"device_traces", b"device_tracer"))
    assert "gzip data is cut or damaged" in kerntime("report", "snapshot", status=2).stderr


def test_lists_that_are_shared_are_read_once(kerntime):
    snapshot = load("fragmented")
    snapshot["device_traces"] *= 200
    snapshot["device_traces"][0].append(snapshot)
    assert [row["peak_bytes"] for row in report_on(kerntime, snapshot)["memory"]] == [900 * MIB]


def test_the_users_name_reaches_no_output(kerntime, tmp_path):
    content = pickle.dumps(json.loads(json.dumps(load("training")).replace("/tmp/w/", "/mnt/home/alice/w/")))
    (tmp_path / "snapshot").write_bytes(content)
    text = every_output(kerntime, "snapshot")
    assert "~/w/snapshots.py" in text and "alice" not in text
