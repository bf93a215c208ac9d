"""Nothing is replaced silently, and nothing by a file of another kind."""

import gzip
import json
import os
import shlex
import signal
import subprocess

import pytest
from cli_support import counts, names_in, pretend, wait_for

EXPORTS = ["perfetto", "chrome", "csv", "sqlite", "folded", "openmetrics", "ktrace"]
FOREIGN_TRACE = '{"traceEvents": [{"ph": "X", "name": "work", "ts": 1, "dur": 1, "pid": 1, "tid": 2}]}'


def record(kerntime, script, output="run.ktrace", **options):
    return kerntime("record", "-o", output, "--", *pretend(kerntime, script), **options)


def kernels_by_file(kerntime, folder="."):
    names = [name for name in names_in(kerntime.folder / folder) if ".ktrace" in name]
    return {name: sorted(counts(kerntime, f"{folder}/{name}")) for name in names}


def test_the_last_trace_is_kept_and_a_folder_is_read_without_it(kerntime):
    for name in ("first", "second"):
        record(kerntime, f"name {name} frames 2")
    assert "kept the earlier trace as run.ktrace.old" in record(kerntime, "name third frames 2").stderr
    assert kernels_by_file(kerntime) == {"run.ktrace": ["third"], "run.ktrace.old": ["second"]}
    assert counts(kerntime, ".") == {"third": 2}
    assert not any("old" in note for note in kerntime.report(".")["trust"]["notes"])


@pytest.mark.parametrize("output", ["run.ktrace", "run.ktrace.gz"])
def test_no_number_of_bad_runs_pushes_the_last_good_trace_out(kerntime, output):
    record(kerntime, "name good frames 2", output)
    record(kerntime, "name failed frames 2 exit 1", output, status=1)
    kerntime("record", "--allow-empty", "-o", output, "true")
    record(kerntime, "begin host end host", output, status=3)
    record(kerntime, "name crashed frames 2 die 9", output, status=137)
    record(kerntime, "name last frames 2 exit 1", output, status=1)
    assert f"{output} is still the earlier run's" in kerntime("record", "-o", output, "false", status=1).stderr
    expected = {output: ["last"], f"{output}.failed.old": ["crashed"], f"{output}.old": ["good"]}
    assert kernels_by_file(kerntime) == expected


def test_a_recording_that_saves_twice_keeps_the_one_before_it(kerntime):
    record(kerntime, "name first frames 2")
    script = pretend(kerntime, "name second frames 2 await off until run.ktrace.old")
    assert "so far" in kerntime("record", "-o", "run.ktrace", "--duration", "500ms", "--", *script).stderr
    assert sorted(counts(kerntime, "run.ktrace.old")) == ["first"]


def test_record_gzips_a_name_that_asks_for_it(kerntime, tmp_path):
    record(kerntime, "frames 2", "run.ktrace.gz")
    (tmp_path / "plain").write_bytes(gzip.decompress((tmp_path / "run.ktrace.gz").read_bytes()))
    assert counts(kerntime, "plain") == counts(kerntime, "run.ktrace.gz") == {"kernel": 2}


def test_a_dangling_link_is_written_through(kerntime, tmp_path):
    (tmp_path / "store").mkdir()
    for name in ("run.ktrace", "run.json", "own.ktrace"):
        (tmp_path / name).symlink_to(f"store/{name}")
    record(kerntime, "frames 1")
    record(kerntime, "frames 2", env={"PRETEND_OUTPUT": "own.ktrace"})
    kerntime("report", "run.ktrace", "-o", "run.json")
    assert all(path.is_symlink() for path in tmp_path.glob("*.*"))
    assert names_in(tmp_path / "store") == ["own.ktrace", "run.json", "run.ktrace", "run.ktrace.old"]


def test_each_output_replaces_its_own_kind_and_no_other(kerntime, tmp_path):
    record(kerntime, "frames 3")
    writers = {f"export-{form}": ["export", "run.ktrace", "--format", form] for form in EXPORTS}
    for form in ("text", "json", "markdown", "html"):
        writers[f"report-{form}"] = ["report", "run.ktrace", "--format", form]
    writers["report-full"] = ["report", "run.ktrace", "--full"]
    for form in ("text", "json", "markdown"):
        writers[f"compare-{form}"] = ["compare", "run.ktrace", "run.ktrace", "--format", form]
    for name, command in [*writers.items()] * 2:
        assert kerntime(*command, "-o", name, status=None).returncode != 2, name
    quoted = "```\n" + (tmp_path / "report-text").read_text() + "```\n"
    foreign = {"train.py": "print()\n", "rank0.json": FOREIGN_TRACE, "notes.md": quoted, "data.csv": "id,kind\n1,2\n"}
    for name, text in foreign.items():
        (tmp_path / name).write_text(text)

    kinds = {name: name if "export" in name else name.split("-")[0] for name in [*writers, *foreign]}
    before = {path.name: path.read_bytes() for path in tmp_path.iterdir()}
    commands = [(kind, writers[name]) for name, kind in kinds.items() if "export" in name or name.endswith("-json")]
    for kind, command in [*commands, ("export-ktrace", ["record"])]:
        for name in (name for name in kinds if kinds[name] != kind):
            program = ["--", "touch", "ran"] if command == ["record"] else []
            assert "name another file" in kerntime(*command, "-o", name, *program, status=2).stderr
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == before


@pytest.mark.parametrize("ending", ["ktrace", "json"])
def test_an_export_keeps_the_trace_that_it_replaces(kerntime, ending):
    for rank in range(2):
        record(kerntime, f"name rank{rank} frames 2")
        kerntime("export", "run.ktrace", "-o", f"rank{rank}.{ending}")
    kerntime("export", "-o", f"rank0.{ending}", f"rank1.{ending}")
    assert counts(kerntime, f"rank0.{ending}.old") == {"rank0": 2}


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGQUIT, signal.SIGINT])
@pytest.mark.parametrize("output", ["out.sqlite", "out.json.gz"])
def test_an_export_that_is_ended_leaves_nothing(kerntime, tmp_path, output, number):
    os.mkfifo(tmp_path / "input")
    command = ["env", "--default-signal", "prlimit", "--core=0", kerntime.program, "export", "input", "-o", output]
    with subprocess.Popen(command, cwd=tmp_path) as process, open(tmp_path / "input", "w"):
        process.send_signal(number)
        assert process.wait() == -number
    assert names_in(tmp_path) == ["input"]


def test_a_database_that_is_killed_as_it_fills_leaves_nothing(kerntime, tmp_path):
    record(kerntime, "chunks 500")

    def is_filling():
        try:
            paths = [os.readlink(entry.path) for entry in os.scandir(f"/proc/{process.pid}/fd")]
        except FileNotFoundError:
            return False
        return sum("out.sqlite" in path and path.endswith("(deleted)") for path in paths) or process.poll() is not None

    with subprocess.Popen([kerntime.program, "export", "run.ktrace", "-o", "out.sqlite"], cwd=tmp_path) as process:
        wait_for(is_filling)
        process.kill()
    assert set(names_in(tmp_path)) <= {"run.ktrace", "out.sqlite"}


@pytest.mark.parametrize(
    ("pattern", "size_variable"),
    [
        *((pattern, "WORLD_SIZE") for pattern in ["%r.ktrace", "%h.%r.ktrace.gz", "run.ktrace", "%h.%p.ktrace.gz"]),
        *((pattern, "UNKNOWN") for pattern in ["%r.ktrace", "run.ktrace", "%r.%p.ktrace"]),
    ],
)
def test_a_smaller_job_is_not_mixed_with_the_one_before(kerntime, pattern, size_variable):
    for size, name in ((4, "earlier"), (2, "later")):
        for rank in reversed(range(size)):
            job = {"RANK": str(rank), size_variable: str(size)}
            record(kerntime, f"name {name} frames 2", f"job/{pattern}", env=job)
    assert len(kerntime.report("job")["job"]["ranks"]) == 2 and counts(kerntime, "job") == {"later": 4}
    assert [*kernels_by_file(kerntime, "job").values()].count(["earlier"]) == 4


def test_a_larger_job_keeps_its_ranks_that_ended_early(kerntime):
    for size, name in ((2, "earlier"), (3, "later")):
        for rank in reversed(range(size)):
            record(kerntime, f"name {name} frames 2", "job/%p.ktrace", env={"RANK": str(rank), "WORLD_SIZE": str(size)})
    assert counts(kerntime, "job") == {"later": 6}


@pytest.mark.parametrize("batch", [{}, {"SLURM_PROCID": "0"}, {"SLURM_PROCID": "0", "SLURM_NTASKS": "4"}])
def test_repeated_runs_with_names_of_their_own_all_stay(kerntime, tmp_path, batch):
    for _ in range(2):
        record(kerntime, "frames 2", "runs/%p.ktrace", env=batch)
    assert [path.suffix for path in (tmp_path / "runs").iterdir()] == [".ktrace"] * 2


def test_a_rank_that_moved_or_recorded_nothing_leaves_no_stale_trace(kerntime, tmp_path):
    ranks = [{"RANK": str(rank), "WORLD_SIZE": "3"} for rank in range(3)]
    for rank, host in enumerate(["%h", "elsewhere", "%h"]):
        record(kerntime, "name earlier frames 2", f"job/{host}.%r.ktrace", env=ranks[rank])
    for rank in range(2):
        record(kerntime, "name later frames 2", "job/%h.%r.ktrace", env=ranks[rank])
    kerntime("record", "-o", "job/%h.%r.ktrace", "false", env=ranks[2], status=1)
    assert counts(kerntime, "job") == {"later": 4} and kerntime.report("job")["job"]["missing_ranks"] == "2"


def run_with_output(kerntime, command, **variables):
    variables = {"KERNTIME_OUTPUT": "run.ktrace", "PRETEND_OUTPUT": "run.ktrace", **variables}
    options = {"cwd": kerntime.folder, "env": os.environ | variables, "capture_output": True, "text": True}
    return subprocess.run(command, check=False, **options)


def test_the_programs_of_one_command_add_to_its_trace_and_the_next_run_keeps_it(kerntime):
    scripts = [shlex.join(pretend(kerntime, f"name {name} frames 1")) for name in ("a", "b", "c")]
    run_with_output(kerntime, ["sh", "-c", "{}; {}; exec {}".format(*scripts)])
    assert kernels_by_file(kerntime) == {"run.ktrace": ["a", "b", "c"]}
    run_with_output(kerntime, pretend(kerntime, "name next frames 1"))
    assert kernels_by_file(kerntime) == {"run.ktrace": ["next"], "run.ktrace.old": ["a", "b", "c"]}


def test_what_was_written_beside_a_trace_is_not_part_of_the_next_run(kerntime):
    for name in ("first", "second"):
        assert "another profiler" in run_with_output(kerntime, pretend(kerntime, f"begin {name} end {name}")).stderr
    assert [scope["name"] for scope in kerntime.report(".")["scopes"]] == ["second"]


@pytest.mark.parametrize("ranks", [("", ""), ("RANK=0", "RANK=1")])
def test_a_trace_is_read_with_what_its_run_wrote_beside_it(kerntime, tmp_path, ranks):
    first, second = (shlex.join(pretend(kerntime, script)) for script in ["name a frames 1", "name b frames 2"])
    holder = shlex.join(pretend(kerntime, "name held touch ready until done"))
    wait = "until test -e ready; do sleep 0.01; done"
    script = f"{ranks[0]} {first}; {ranks[0]} {holder} & {wait}; {ranks[1]} {second}; touch done; wait"
    run_with_output(kerntime, ["sh", "-c", script])
    assert len(list(tmp_path.glob("run.*.ktrace"))) == 1
    assert counts(kerntime, "run.ktrace") == counts(kerntime, ".")
    assert counts(kerntime, "run.ktrace")["b"] == 2
    record(kerntime, "name other frames 1", "other.ktrace")
    for inputs in (["run.ktrace", "other.ktrace"], sorted(tmp_path.glob("*.ktrace"))):
        report = kerntime.report(*inputs)
        assert [row["count"] for row in report["operations"] if row["name"] == "b"] == [2]
        assert not any("repeats" in note for note in report["trust"]["notes"])


def test_a_profiler_replaces_no_script(kerntime, tmp_path):
    (tmp_path / "run.ktrace").write_text("print()\n")
    assert run_with_output(kerntime, pretend(kerntime, "frames 1")).returncode
    assert (tmp_path / "run.ktrace").read_text() == "print()\n"


def test_a_job_with_profilers_of_its_own_is_not_mixed_either(kerntime, tmp_path):
    (tmp_path / "job").mkdir()
    for size, name in ((3, "earlier"), (2, "later")):
        for rank in range(size):
            job = {"RANK": str(rank), "WORLD_SIZE": str(size), "PRETEND_OUTPUT": "job/%r.ktrace"}
            run_with_output(kerntime, pretend(kerntime, f"name {name} frames 2"), **job)
    assert counts(kerntime, "job") == {"later": 4}


def test_record_and_the_programs_profiler_may_be_given_one_name(kerntime):
    for name in ("first", "second"):
        record(kerntime, f"name {name} begin host frames 2 end host", env={"KERNTIME_OUTPUT": "run.ktrace"})
    assert kernels_by_file(kerntime) == {"run.ktrace": ["second"], "run.ktrace.old": ["first"]}


def run_rank(kerntime, rank, script):
    """A rank of two, whose programs name their own traces."""
    job = {"RANK": str(rank), "WORLD_SIZE": "2", "PRETEND_OUTPUT": "job/%p.ktrace", "KERNTIME_OUTPUT": ""}
    assert run_with_output(kerntime, ["sh", "-c", script], **job).returncode == 0


def test_a_job_whose_processes_name_their_traces_keeps_them_all_and_not_the_job_before(kerntime, tmp_path):
    (tmp_path / "job").mkdir()
    for name in ("earlier", "later"):
        child = shlex.join(pretend(kerntime, f"name {name} frames 1"))
        for rank in (1, 0):
            run_rank(kerntime, rank, f"{child}; {child}; true")
        assert counts(kerntime, "job") == {name: 4}
    assert len(list(tmp_path.glob("job/*.old"))) == 4


@pytest.mark.parametrize("name", ["run", "%p"])
def test_compare_takes_what_a_run_wrote_at_once_for_one_run_and_repeats_for_several(kerntime, tmp_path, name):
    holder = shlex.join(pretend(kerntime, "frames 1 touch ready until done frames 1"))
    other = shlex.join(pretend(kerntime, "frames 2"))
    script = f"{holder} & until test -e ready; do sleep 0.01; done; {other}; touch done; wait"
    for side, line, output in [("base", script, name), ("new", f"{other}; {other}; {other}; true", "%p")]:
        (tmp_path / side).mkdir()
        run_with_output(kerntime, ["sh", "-c", line], PRETEND_OUTPUT=f"{side}/{output}.ktrace")
    assert len(names_in(tmp_path / "base")) == 2
    result = json.loads(
        kerntime("compare", "base", "new", "--format", "json", "--gate", "launches", status=None).stdout
    )
    assert (result["base_runs"], result["new_runs"]) == (1, 3)


@pytest.mark.parametrize("options", [None, [], ["--duration", "1h"]])
def test_the_time_between_the_runs_in_a_folder_is_not_idle(kerntime, tmp_path, options):
    (tmp_path / "runs").mkdir()
    for _ in range(2):
        if options is None:
            run_with_output(kerntime, pretend(kerntime, "frames 3"), PRETEND_OUTPUT="runs/%p.ktrace")
        else:
            kerntime("record", *options, "-o", "runs/%p.ktrace", "--", *pretend(kerntime, "frames 3"))
    alone = [kerntime.report(path) for path in (tmp_path / "runs").iterdir()]
    both = kerntime.report("runs")
    assert both["trust"]["windows"] == 2
    assert both["devices"][0]["span_ns"] == sum(report["devices"][0]["span_ns"] for report in alone)


@pytest.mark.parametrize("extension", ["ktrace", "json"])
@pytest.mark.parametrize("ranks", [("", ""), ("RANK=0", "RANK=1")])
def test_nor_is_the_time_between_conversions_of_several_processes(kerntime, ranks, extension):
    def span_ns(trace):
        return sum(device["span_ns"] for device in kerntime.report(trace)["devices"])

    script = ";".join(f"{rank} {shlex.join(pretend(kerntime, 'frames 3'))}" for rank in ranks)
    for run in "ab":
        kerntime("record", "--", "sh", "-c", script)
        kerntime("export", "-o", f"runs/{run}.{extension}")
    assert span_ns("runs") == span_ns(f"runs/a.{extension}") + span_ns(f"runs/b.{extension}")
