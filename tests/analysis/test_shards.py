"""A trace that is cut into shards gives what it gives whole. KERNTIME_SHARD_EVENTS makes real traces long."""

import contextlib
import csv
import gzip
import json
import os
import random
import sqlite3
from pathlib import Path

import pytest
from analysis.simulator import Machine, Thread
from analysis.test_predictions import FAULTS, run, write_program

PLANTED = Path(__file__).resolve().parents[1] / "data" / "planted"
PERCENTILE_ERROR = 1 / 256
BREAKDOWN = ["span_ns", "busy_ns", "idle_ns", "compute_ns", "exposed_copy_ns", "exposed_communication_ns"]

# Any other part of a report, such as a new table, must be the same.
CHECKED_APART = {
    *("devices", "operations", "calls", "families", "operators", "scopes", "lines", "bottleneck", "totals", "trust"),
    *("frames", "verdict", "findings", "plan", "critical_path", "stalls", "job"),
}


def shards_of(events):
    return {"KERNTIME_SHARD_EVENTS": str(events)}


def report(kerntime, *arguments, events=None):
    env = shards_of(events) if events else None
    text = kerntime("report", "--format", "json", *arguments, env=env).stdout
    return json.loads(text, parse_float=lambda number: float(f"{float(number):.9g}"))  # sums differ in their order


def as_ktrace(kerntime, path):
    if path.suffix == ".ktrace":
        return path
    kerntime("export", path, "-o", f"{path.name}.ktrace")
    return f"{path.name}.ktrace"


def pick(row, *keys):
    return {key: row[key] for key in keys}


def assert_same_times(sharded, whole):
    exact = [key for key in ("count", "total_ns", "min_ns", "max_ns", "mean_ns") if key in whole]
    assert pick(sharded, *exact) == pick(whole, *exact)
    assert sharded["stddev_ns"] == pytest.approx(whole["stddev_ns"], abs=1)
    for key in ("p50_ns", "p95_ns", "p99_ns"):
        assert sharded[key] == pytest.approx(whole[key], rel=PERCENTILE_ERROR)


def paths_of(scopes, above=()):
    for scope in scopes:
        path = (*above, scope["kind"], scope["name"])
        yield path, pick(scope, "count", "cpu_ns", "self_cpu_ns", "gpu_ns", "self_gpu_ns")
        yield from paths_of(scope["children"], path)


def assert_same_measurements(sharded, whole):
    for ours, theirs in zip(sharded["devices"], whole["devices"], strict=True):
        assert pick(ours, "operations", "queues", *BREAKDOWN) == pick(theirs, "operations", "queues", *BREAKDOWN)
        assert sum(ours["idle_by_cause"].values()) == ours["idle_ns"]
        assert_same_times(ours["launch_delay"], theirs["launch_delay"])
    for table in ("operations", "calls"):
        for ours, theirs in zip(sharded[table], whole[table], strict=True):
            assert pick(ours, "name", "short_name", "self_ns") == pick(theirs, "name", "short_name", "self_ns")
            assert_same_times(ours, theirs)
    for table in ("families", "operators"):
        assert [pick(row, "name", "count", "gpu_ns") for row in sharded[table]] == [
            pick(row, "name", "count", "gpu_ns") for row in whole[table]
        ]
    assert dict(paths_of(sharded["scopes"])) == dict(paths_of(whole["scopes"]))
    assert {(row["file"], row["line"]): row["gpu_ns"] for row in sharded["lines"] if row["count"]} == {
        (row["file"], row["line"]): row["gpu_ns"] for row in whole["lines"] if row["count"]
    }
    for ours, theirs in zip(sharded["operators"], whole["operators"], strict=True):
        assert pick(ours, "calls", "sizes", "precision") == pick(theirs, "calls", "sizes", "precision")
        assert ours["operations_per_second"] == pytest.approx(theirs["operations_per_second"])
    for key in whole.keys() - CHECKED_APART:
        assert sharded[key] == whole[key], key
    assert sharded["bottleneck"]["time_distribution"] == whole["bottleneck"]["time_distribution"]
    assert pick(sharded["totals"], "gpu_ns", "host_ns") == pick(whole["totals"], "gpu_ns", "host_ns")
    counts = ("complete", "valid", "dropped", "invalid", "unlinked")
    assert pick(sharded["trust"], *counts) == pick(whole["trust"], *counts)


def assert_same_steps(sharded, whole):
    counts = ("start_ns", "end_ns", "operations", "launches", "syncs", "gpu_busy_ns", "host_ns", "partial")
    assert pick(sharded["frames"], "series", "count", "interval") == pick(
        whole["frames"], "series", "count", "interval"
    )
    assert [pick(row, *counts) for row in sharded["frames"]["records"]] == [
        pick(row, *counts) for row in whole["frames"]["records"]
    ]


def assert_same_diagnosis(sharded, whole):
    ours, theirs = sharded["findings"][0], whole["findings"][0]
    assert pick(ours, "id", "source") == pick(theirs, "id", "source")
    assert ours["share"] == pytest.approx(theirs["share"], abs=0.03)


@pytest.mark.parametrize("name", ["sync_per_op.slow", "tiny_kernels.slow", "alloc_churn.slow", "pageable_copy.slow"])
@pytest.mark.parametrize("events", [100, 700])
def test_shards_add_up(kerntime, name, events):
    trace = as_ktrace(kerntime, PLANTED / f"{name}.json.gz")
    sharded, whole = report(kerntime, trace, events=events), report(kerntime, trace)
    assert_same_measurements(sharded, whole)
    assert_same_steps(sharded, whole)


@pytest.mark.parametrize(
    ("name", "events"),
    [
        ("programs/gpt2_healthy.ktrace", 8000),
        ("programs/bert_logging.ktrace", 12000),
        ("programs/image_loader.ktrace", 8000),
        ("public/resnet_ddp_mi300.json.gz", 5000),
    ],
)
def test_real_programs_get_the_same_steps_and_first_finding(kerntime, reference_traces, name, events):
    trace = as_ktrace(kerntime, reference_traces / name)
    sharded, whole = report(kerntime, trace, events=events), report(kerntime, trace)
    assert_same_measurements(sharded, whole)
    assert_same_steps(sharded, whole)
    assert_same_diagnosis(sharded, whole)


def simulated(kerntime, machine):
    path = kerntime.folder / "simulated.json"
    path.write_text(json.dumps(machine.trace()))
    return as_ktrace(kerntime, path)


@pytest.mark.parametrize("seed", range(18))
def test_random_programs_get_the_same_figures_and_savings(kerntime, seed):
    machine = run(write_program(seed, [sorted(FAULTS)[seed % len(FAULTS)]]), ())
    trace = simulated(kerntime, machine)
    events = len(machine.events) // random.Random(seed).randint(3, 6)
    sharded, whole = report(kerntime, trace, events=events), report(kerntime, trace)
    assert_same_measurements(sharded, whole)
    assert_same_steps(sharded, whole)
    assert abs(sharded["trust"]["replay_error"]) < 0.001
    ours, theirs = ({found["id"]: found["share"] or 0 for found in side["findings"]} for side in (sharded, whole))
    for name in ours | theirs:
        assert ours.get(name, 0) == pytest.approx(theirs.get(name, 0), abs=0.03), name


def tune_and_train(thread, is_marked):
    for trial in range(600):
        thread.call("cuModuleLoadData", 2000)
        thread.launch(7, f"candidate_{trial}", 10)
    for number in range(200):
        start = thread.now
        thread.host(20_000 if number < 2 else 10)
        for layer in range(10):
            thread.launch(7, f"layer_{layer}", 100)
        yield from thread.wait_for_device()
        if is_marked:
            thread.span("user_annotation", f"ProfilerStep#{number}", start)


@pytest.mark.parametrize("is_marked", [True, False])
def test_start_up_may_fill_many_shards(kerntime, is_marked):
    machine = Machine(1)
    machine.run([tune_and_train(Thread(machine, 0), is_marked)])
    trace = simulated(kerntime, machine)
    sharded, whole = report(kerntime, trace, events=300), report(kerntime, trace)
    for side in (sharded, whole):
        steady = side["devices"][0]["steady"]
        assert steady["busy_ns"] == 198 * 10 * 100_000
        assert steady["idle_ns"] < 7_000_000
    assert [found["id"] for found in sharded["findings"]] == [found["id"] for found in whole["findings"]]


@pytest.mark.parametrize(
    "selection",
    [["--from", "20ms"], ["--from", "30ms", "--to", "90ms"], ["--within", "aten::item"], ["--filter", "*reduce*"]],
    ids=" ".join,
)
def test_a_selection_means_the_same(kerntime, selection):
    trace = as_ktrace(kerntime, PLANTED / "sync_per_op.slow.json.gz")
    assert_same_measurements(report(kerntime, trace, *selection, events=500), report(kerntime, trace, *selection))


def test_a_long_json_file_is_read_in_shards_as_its_conversion_is(kerntime):
    path = PLANTED / "sync_per_op.slow.json.gz"
    sharded = report(kerntime, path, events=500)
    assert sharded["operations"] == report(kerntime, as_ktrace(kerntime, path), events=500)["operations"]
    assert sharded["operations"] != report(kerntime, path)["operations"]  # by its percentiles
    assert_same_measurements(sharded, report(kerntime, path))


@pytest.mark.parametrize("option", ["--within", "--step"])
def test_a_name_that_no_shard_has_is_refused(kerntime, option):
    trace = as_ktrace(kerntime, PLANTED / "sync_per_op.slow.json.gz")
    assert 'named "absent"' in kerntime("report", trace, option, "absent", status=2, env=shards_of(500)).stderr


def test_the_number_of_cores_changes_nothing(kerntime):
    trace = as_ktrace(kerntime, PLANTED / "tiny_kernels.slow.json.gz")
    core = {min(os.sched_getaffinity(0))}
    arguments = ("report", "--format", "json", trace)
    alone = kerntime(*arguments, env=shards_of(500), preexec_fn=lambda: os.sched_setaffinity(0, core))
    assert alone.stdout == kerntime(*arguments, env=shards_of(500)).stdout


def test_a_job_has_the_same_ranks_in_many_files_and_in_one(kerntime, tmp_path):
    (tmp_path / "job").mkdir()
    for rank in range(3):
        document = json.loads(gzip.decompress((PLANTED / "sync_per_op.slow.json.gz").read_bytes()))
        (tmp_path / "rank.json").write_text(json.dumps({**document, "distributedInfo": {"rank": rank}}))
        kerntime("export", "rank.json", "-o", f"job/{rank}.ktrace")
    kerntime("export", "job", "-o", "job.ktrace")
    whole = report(kerntime, "job")
    assert [device["rank"] for device in whole["devices"]] == [0, 1, 2]
    for trace in ("job", "job.ktrace"):
        assert_same_measurements(report(kerntime, trace, events=2000), whole)
    part = ("job.ktrace", "--from", "30ms", "--to", "90ms")
    assert_same_measurements(report(kerntime, *part, events=2000), report(kerntime, *part))


def test_compare_gives_the_same_figures(kerntime):
    sides = [as_ktrace(kerntime, PLANTED / f"sync_per_op.{side}.json.gz") for side in ("fixed", "slow")]
    arguments = ("compare", "--format", "json", *sides)
    sharded, whole = (json.loads(kerntime(*arguments, status=1, env=env).stdout) for env in (shards_of(500), None))
    for key in ("gate", "metrics", "operations"):
        assert sharded[key] == whole[key]


def events_in_csv(path):
    """Ids differ between the two, so a launch is named by its start."""
    with path.open(newline="") as file:
        rows = list(csv.DictReader(file))
    starts = {row.pop("id"): row["start_ns"] for row in rows}
    assert len(starts) == len(rows)
    return sorted(tuple({**row, "launch_id": row["launch_id"] and starts[row["launch_id"]]}.values()) for row in rows)


@pytest.mark.parametrize("selection", [[], ["--from", "30ms", "--to", "90ms"]], ids=["whole", "range"])
def test_exports_hold_the_same_events(kerntime, tmp_path, selection):
    trace = as_ktrace(kerntime, PLANTED / "sync_per_op.slow.json.gz")
    for name, env in (("sharded", shards_of(300)), ("whole", None)):
        for ending in ("csv", "folded", "json", "ktrace", "sqlite"):
            kerntime("export", trace, *selection, "-o", f"{name}.{ending}", env=env)
    assert events_in_csv(tmp_path / "sharded.csv") == events_in_csv(tmp_path / "whole.csv")
    sharded, whole = (sorted((tmp_path / f"{name}.folded").read_text().splitlines()) for name in ("sharded", "whole"))
    assert sharded == whole
    for ending in ("json", "ktrace"):
        assert report(kerntime, f"sharded.{ending}") == report(kerntime, f"whole.{ending}")
    query = "SELECT count(*), sum(w.start_ns - l.start_ns) FROM operations w JOIN events l ON l.id = w.launch_id"
    sums = []
    for name in ("sharded", "whole"):
        with contextlib.closing(sqlite3.connect(tmp_path / f"{name}.sqlite")) as database:
            sums.append(database.execute(query).fetchone())
    assert sums[0] == sums[1]
    assert sums[0][0] > 1000
