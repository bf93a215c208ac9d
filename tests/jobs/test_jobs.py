"""`kerntime report` on jobs. simulated_job.c describes the one that most of these use."""

import json
import os
import subprocess

import pytest
from browser import Browser, find_chromium
from report_schema import validate

MS = 1_000_000
STEPS = 20


@pytest.fixture
def simulate(build, tmp_path):
    def write(collective="allreduce", slow=2, place="gpu", ranks=4, steps=STEPS, name="job"):
        folder = tmp_path / name
        folder.mkdir()
        arguments = [build / "tests" / "simulated_job", folder, ranks, steps, collective, slow, place]
        subprocess.run([str(argument) for argument in arguments], check=True)
        return folder

    return write


def findings(report):
    return {finding["id"]: finding for finding in report["findings"]}


def rows(report):
    return {row["rank"]: row for row in report["job"]["ranks"]}


def join(folder):
    joined = folder.parent / "joined.ktrace"
    joined.write_bytes(b"".join(path.read_bytes() for path in sorted(folder.iterdir())))
    return joined


@pytest.mark.parametrize("place", ["gpu", "host"])
@pytest.mark.parametrize(("collective", "method"), [("allreduce", "collectives"), ("mpi", "pauses")])
def test_the_straggler_is_named_with_what_it_costs(kerntime, simulate, collective, method, place):
    report = kerntime.report(simulate(collective, place=place))
    straggler = report["findings"][0]
    assert (straggler["id"], straggler["device"]) == ("straggler", 2)
    assert [straggler["evidence"][key] for key in ("rank", "cause", "method")] == [2, place, method]
    assert straggler["recoverable_ns"] == pytest.approx(2 * MS * STEPS, rel=0.11)
    assert [row["rank"] for row in report["job"]["ranks"] if row["delay_ns"]] == [2]
    assert report["job"]["ranks"][0]["rank"] == report["job"]["detailed_rank"] == 2
    assert "Rank 2" in report["verdict"]
    # The 2 ms of delay, the host's 1 ms and the collective's 1 ms are all that a step can lose.
    assert sum(finding["recoverable_ns"] or 0 for finding in report["findings"]) <= 4 * MS * STEPS


@pytest.mark.parametrize("collective", ["allreduce", "mpi", "sendrecv"])
def test_equal_ranks_have_no_straggler(kerntime, simulate, collective):
    assert "straggler" not in findings(kerntime.report(simulate(collective, slow=-1)))


def test_one_slow_kernel_makes_an_outlier_but_no_straggler(kerntime, tmp_path):
    for rank in range(4):
        lengths = [200] * 19 + [4000 if rank == 3 else 200]
        events = [
            {"ph": "X", "cat": "kernel", "name": "k", "pid": 0, "tid": 7, "ts": 1000 + 25_000 * step, "dur": length}
            for step, length in enumerate(lengths)
        ]
        trace = {"schemaVersion": 1, "distributedInfo": {"rank": rank, "world_size": 4}, "traceEvents": events}
        (tmp_path / f"{rank}.json").write_text(json.dumps(trace))
    report = kerntime.report(".")
    assert report["job"]["ranks"][0]["rank"] == 3
    assert "straggler" not in findings(report)


def test_a_ranks_files_are_joined_in_their_order_and_not_in_that_of_their_reading(kerntime, tmp_path):
    for place, (rank, count) in enumerate([(0, 1), (0, 20_000), (0, 2), (1, 1)]):
        kernel = {"ph": "X", "cat": "kernel", "name": "work", "pid": place, "tid": 7, "dur": 1}
        events = [kernel | {"ts": 2 * i, "args": {"device": place, "stream": 7}} for i in range(count)]
        trace = {"schemaVersion": 1, "distributedInfo": {"rank": rank, "world_size": 2}, "traceEvents": events}
        (tmp_path / f"{place}.json").write_text(json.dumps(trace))
    assert [device["operations"] for device in kerntime.report(".")["devices"]] == [1, 20_000, 2, 1]


def test_every_key_covers_the_job(kerntime, simulate):
    report = kerntime.report(simulate())
    assert [(device["id"], device["rank"]) for device in report["devices"]] == [(rank, rank) for rank in range(4)]
    assert [device["compute_ns"] for device in report["devices"]] == [ms * MS * STEPS for ms in (4, 4, 6, 4)]
    assert [rows(report)[rank]["exposed_communication_ns"] for rank in (0, 2)] == [3 * MS * STEPS, MS * STEPS]
    assert report["trust"]["complete"]
    assert report["trust"]["valid"] == sum(row["count"] for row in report["operations"]) == 4 * 101 * STEPS
    assert sum(row["share"] for row in report["operations"]) == pytest.approx(1, abs=1e-3)
    assert report["totals"]["gpu_ns"] == 4 * 7 * MS * STEPS
    assert findings(report)["exposed_communication"]["evidence"]["ranks_affected"] == 4
    validate(report)


def test_collectives_correct_the_wall_clocks(kerntime, simulate):
    report = kerntime.report(simulate(ranks=6))
    assert (report["job"]["alignment"], report["job"]["clock_error_ns"]) == ("collectives", 0)
    assert [rows(report)[rank]["clock_shift_ns"] for rank in range(6)] == [ms * MS for ms in (0, 0, -7, -7, -14, -14)]
    assert {device["start_ns"] for device in report["devices"]} == {MS}


def test_sends_never_align_clocks(kerntime, simulate):
    report = kerntime.report(simulate("sendrecv"))
    assert (report["job"]["alignment"], report["job"]["clock_error_ns"]) == ("wall_clock", None)
    assert [device["start_ns"] for device in report["devices"]] == [MS, MS, 8 * MS, 8 * MS]
    assert findings(report)["straggler"]["evidence"]["rank"] == 2


@pytest.mark.parametrize("options", [(), ("--from", "40ms", "--to", "120ms")])
def test_a_folder_its_files_and_one_joined_file_agree(kerntime, simulate, options):
    folder = simulate()
    report = kerntime.report(folder, *options)
    assert kerntime.report(*sorted(folder.iterdir(), reverse=True), *options) == report
    assert kerntime.report(join(folder), *options) == report
    if options:
        assert {(device["start_ns"], device["end_ns"]) for device in report["devices"]} <= {
            (start * MS, 120 * MS) for start in (40, 41)
        }


def test_options_that_select_nothing_are_refused(kerntime, simulate):
    folder = simulate()
    assert "the job is only 160 ms long" in kerntime("report", folder, "--from", "1s", status=2).stderr
    assert "nowhere" in kerntime("report", folder, "--within", "nowhere", status=2).stderr
    assert "both an input" in kerntime("report", folder, "--format=text", "-o", folder / "1.ktrace", status=2).stderr


def test_a_copy_of_a_rank_counts_once(kerntime, simulate):
    folder = simulate()
    report = kerntime.report(folder)
    (folder / "copy.ktrace").write_bytes((folder / "1.ktrace").read_bytes())
    assert kerntime.report(folder) == report


def test_missing_ranks_and_stray_files_are_named(kerntime, simulate):
    folder = simulate(ranks=8)
    (folder / "notes.txt").write_text("not a trace")
    (folder / "logs").mkdir()
    os.mkfifo(folder / "pipe")
    assert kerntime.report(folder)["trust"]["complete"]
    (folder / "4.ktrace").write_bytes(b"")
    (folder / "5.ktrace").unlink()
    (folder / "7.ktrace").unlink()
    report = kerntime.report(folder)
    notes = "\n".join(report["trust"]["notes"])
    assert all(name in notes for name in ("notes.txt", "logs", "pipe", "4.ktrace", "Ranks 4-5, 7 of 8 are missing"))
    assert not report["trust"]["complete"]
    assert sorted(rows(report)) == [0, 1, 2, 3, 6]
    assert findings(report)["straggler"]["evidence"]["rank"] == 2
    assert "Only 5 of 8 ranks" in findings(report)["straggler"]["summary"]


def test_a_straggler_that_died_early_is_still_matched(kerntime, simulate):
    folder, short = simulate(), (simulate(steps=10, name="short") / "2.ktrace").read_bytes()
    (folder / "2.ktrace").write_bytes(short + short[:100])
    straggler = findings(kerntime.report(folder))["straggler"]
    assert [straggler["evidence"][key] for key in ("rank", "cause", "late_meetings")] == [2, "gpu", 10]
    assert straggler["recoverable_ns"] == 2 * MS * 10


def test_a_rank_that_was_killed_is_named(kerntime, build, tmp_path, need):
    steps = need(build / "tests" / "opencl_steps")
    for rank, script in enumerate([f"{steps} 5 10", f"timeout -s KILL 2 {steps} 100000 20000"]):
        launcher = {"RANK": str(rank), "WORLD_SIZE": "2"}
        kerntime("record", "-o", "job/%r.ktrace", "--", *script.split(), env=launcher, status=None)
    for report in (kerntime.report("job"), kerntime.report(join(tmp_path / "job"))):
        assert {rank: row["complete"] for rank, row in rows(report).items()} == {0: True, 1: False}
        assert any(note.startswith("Rank 1 died") for note in report["trust"]["notes"])


def test_text_markdown_and_the_page_have_the_rows(kerntime, simulate, tmp_path, need):
    folder = simulate()
    text = kerntime("report", folder).stdout.splitlines()
    assert len(text) <= 50
    assert text[text.index("Ranks, outliers first") + 2].split()[:2] == ["2", "node1"]
    markdown = kerntime("report", folder, "--format", "markdown").stdout
    assert markdown.count("| node") == 4
    assert "straggler (high) on rank 2" in markdown
    kerntime("report", folder, "-o", "report.html")
    with Browser(need(find_chromium())) as browser:
        page = browser.open((tmp_path / "report.html").as_uri())
        cells = "[...document.querySelectorAll('#ranks tbody td:first-child')].map(cell => cell.textContent)"
        assert page.evaluate(cells) == ["2", "0", "1", "3"]
        assert page.errors == []


def test_two_pytorch_ranks_of_128(kerntime, reference_traces):
    report = kerntime.report(*sorted((reference_traces / "public").glob("two_ranks.*")))
    assert findings(report)["exposed_communication"]["evidence"]["ranks_affected"] == 2
    assert findings(report)["straggler"]["recoverable_ns"] is None
    assert "Only 2 of 128 ranks" in findings(report)["straggler"]["summary"]
    assert (report["job"]["missing_ranks"], report["job"]["alignment"]) == ("2-127", "wall_clock")


@pytest.mark.parametrize(("slow", "place"), [(2, "gpu"), (1, "host"), (-1, "host")])
def test_under_open_mpi(kerntime, build, tmp_path, need, slow, place):
    launcher = [need("mpirun"), "--allow-run-as-root", "--oversubscribe", "-n", "4"]
    # Shared memory alone, and ranks that yield while they wait, since there may be fewer cores than ranks.
    launcher += ["--mca", "pml", "ob1", "--mca", "btl", "self,vader", "--mca", "mpi_yield_when_idle", "1"]
    record = [kerntime.program, "record", "-o", "job/%h.%r.ktrace", "--"]
    program = [need(build / "tests" / "mpi_steps"), "20", str(slow), place]
    subprocess.run(launcher + record + program, cwd=tmp_path, check=True, timeout=120)
    report = kerntime.report("job")
    assert sorted(rows(report)) == [0, 1, 2, 3]
    evidence = findings(report).get("straggler", {}).get("evidence", {})
    assert (evidence.get("rank"), evidence.get("cause")) == ((slow, place) if slow >= 0 else (None, None))
