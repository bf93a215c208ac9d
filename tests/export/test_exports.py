"""kerntime export: each format is opened by the tool that it is for, and its figures are the report's."""

import collections
import contextlib
import csv
import json
import os
import re
import resource
import signal
import sqlite3
import subprocess
from pathlib import Path

import perfetto_ui
import pytest
from browser import Browser, find_chromium, serve
from support.sampled_traces import Program, python

ROOT = Path(__file__).resolve().parents[2]
PLANTED = ROOT / "tests" / "data" / "planted"
TRACE = PLANTED / "pageable_copy.slow.json.gz"
FORMATS = ["perfetto", "chrome", "csv", "sqlite", "folded", "openmetrics", "ktrace"]
OPERATIONS = {"kernel", "dispatch", "pass", "draw", "copy", "fill", "communication", "batch"}
HOSTILE = [b"</script>", b'a"b,c;d\ne', b"\x1b[31m", b"=1+1", b"\xff", b"\xfe", b"f<" + b"T, " * 3400 + b">"]


def rows_of(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file, strict=True))


def select(path, sql):
    with contextlib.closing(sqlite3.connect(path)) as database:
        return database.execute(sql).fetchall()


def totals_of(report):
    return {(row["device"], row["name"]): (row["count"], row["total_ns"]) for row in report["operations"]}


@pytest.fixture
def hostile(tmp_path):
    """Kernels with awkward names, the last of which holds every byte."""
    names = [json.dumps(name.decode("latin-1"), ensure_ascii=False) for name in [*HOSTILE, bytes(range(1, 256))]]
    events = [
        f'{{"ph":"X","cat":"kernel","name":{name},"pid":0,"tid":7,"ts":{10 * i + 1},"dur":{i + 1}}}'
        for i, name in enumerate(names)
    ]
    (tmp_path / "hostile.json").write_bytes(f"[{','.join(events)}]".encode("latin-1"))
    return "hostile.json"


@pytest.fixture
def tangled(build, tmp_path):
    """Every kind of event, with spans that partly overlap."""
    subprocess.run([build / "tests" / "export_fixture", tmp_path / "tangled.json"], check=True, capture_output=True)
    return "tangled.json"


@pytest.mark.parametrize("window", [[], ["--from", "20ms", "--to", "111ms"]], ids=["whole", "range"])
def test_tables_add_up_to_the_report(kerntime, tmp_path, window):
    expected = totals_of(kerntime.report(TRACE, *window))
    kerntime("export", TRACE, *window, "-o", "out.csv")
    kerntime("export", TRACE, *window, "-o", "out.sqlite")
    durations = collections.defaultdict(list)
    for row in rows_of(tmp_path / "out.csv"):
        if row["kind"] in OPERATIONS:
            durations[int(row["device"]), row["name"]].append(int(row["duration_ns"]))
    assert {key: (len(values), sum(values)) for key, values in durations.items()} == expected
    rows = select(
        tmp_path / "out.sqlite", "SELECT device, name, count(*), sum(duration_ns) FROM operations GROUP BY 1, 2"
    )
    assert {row[:2]: row[2:] for row in rows} == expected


@pytest.mark.parametrize("name", ["out.json", "out.ktrace"])
def test_a_trace_reads_back_to_the_same_report(kerntime, name):
    kerntime("export", TRACE, "-o", name)
    original, copy = kerntime.report(TRACE), kerntime.report(name)
    for key in ("trust", "devices", "frames", "operations", "scopes", "bottleneck", "findings"):
        assert copy[key] == original[key]


STACK = [
    python("train.py", 50, "<module>"),
    python("net.py", 7, "forward", "Net"),
    python("site-packages/f.py", 3, "mm"),
]


def stacked_program(kerntime):
    program = Program()
    for _ in program.steps(3):
        program.add("host_scope", "forward", program.now, 20)
        program.add("operator", "aten::mm", program.now, 10)
        program.launch(STACK, 100, "gemm")
        program.run(30)
        program.launch(STACK[:1], 10, "fill")
        program.wait(STACK[:1])
    return program.write(kerntime, "stacked.json")


def test_rows_have_flat_columns(kerntime, tmp_path):
    columns = ["name", "step", "scope", "operator", "module", "file", "line"]
    expected = [
        row
        for step in range(3)
        for row in [
            ("gemm", step, "forward", "aten::mm", "Net", "net.py", 7),
            ("fill", step, None, None, None, "train.py", 50),
        ]
    ]
    for name in ("out.csv", "out.sqlite"):
        kerntime("export", stacked_program(kerntime), "-o", name)
    assert select(tmp_path / "out.sqlite", f"SELECT {', '.join(columns)} FROM operations ORDER BY id") == expected
    rows = [row for row in rows_of(tmp_path / "out.csv") if row["kind"] == "kernel"]
    assert [[row[key] for key in columns] for row in rows] == [
        ["" if x is None else str(x) for x in row] for row in expected
    ]
    assert rows[0]["stack"] == "Net.forward (net.py:7) < <module> (train.py:50)"
    callers = """WITH RECURSIVE up(id) AS (SELECT stack FROM operations WHERE name = 'gemm' AND step = 0
                 UNION ALL SELECT caller FROM stacks JOIN up USING (id))
                 SELECT file, line FROM up JOIN stacks USING (id)"""
    assert sorted(select(tmp_path / "out.sqlite", callers)) == sorted((frame["file"], frame["line"]) for frame in STACK)


def test_stacks_are_folded_and_read_back(kerntime):
    trace = stacked_program(kerntime)
    frames = "<module> (train.py:50);Net.forward (net.py:7);mm (site-packages/f.py:3)"
    folded = f"GPU 0: GPU (cuda);forward;{frames};aten::mm;gemm 300000"
    for name in ("copy.json", "copy.ktrace"):
        kerntime("export", trace, "-o", name)
        assert folded in kerntime("export", name, "--format", "folded", "-o", "-").stdout.splitlines()


@pytest.mark.parametrize("events", [None, 300])
def test_steps_are_those_of_the_report(kerntime, tmp_path, events):
    kerntime("export", PLANTED / "sync_per_op.slow.json.gz", "-o", "run.ktrace")
    kerntime("export", "run.ktrace", "-o", "out.db", env=events and {"KERNTIME_SHARD_EVENTS": str(events)})
    assert select(tmp_path / "out.db", "SELECT step, count(*) FROM operations WHERE step NOT NULL GROUP BY 1") == [
        (step["index"], step["operations"]) for step in kerntime.report("run.ktrace")["frames"]["records"]
    ]


def test_each_rank_has_its_own_steps_and_lines(kerntime, tmp_path):
    for rank in range(2):
        program = Program(rank)
        program.run(250 * rank)
        for _ in program.steps(4):
            program.launch([python("train.py", 10 + rank, "step")], 100 + 200 * rank)
            program.wait([])
        program.write(kerntime, f"rank{rank}.json")
    kerntime("export", "rank0.json", "rank1.json", "-o", "job.ktrace")
    kerntime("export", "job.ktrace", "-o", "job.db")
    assert select(tmp_path / "job.db", "SELECT rank, step, line FROM operations ORDER BY 1, 2") == [
        (rank, step, 10 + rank) for rank in range(2) for step in range(4)
    ]
    report = kerntime.report("job.ktrace")
    assert [row["line"] for row in report["lines"] if row["count"]] == [10 + report["job"]["detailed_rank"]]


def test_part_of_a_trace_keeps_the_memory_that_was_live(kerntime, tmp_path):
    events = [{"ph": "X", "cat": "kernel", "name": "k", "pid": 0, "tid": 7, "ts": t, "dur": 90} for t in (100, 900)]
    for time, address, size in [(110, 1, 4000), (120, 2, 300), (130, 2, -300), (910, 3, 20), (920, 1, -4000)]:
        arguments = {"Device Type": 1, "Device Id": 0, "Addr": address, "Bytes": size}
        events.append(
            {
                "ph": "i",
                "cat": "cpu_instant_event",
                "name": "[memory]",
                "pid": 1,
                "tid": 1,
                "ts": time,
                "args": arguments,
            }
        )
    (tmp_path / "whole.json").write_text(json.dumps(events))
    kerntime("export", "whole.json", "--from", "500us", "-o", "part.ktrace")
    (memory,) = kerntime.report("part.ktrace")["memory"]
    assert (memory["peak_bytes"], memory["current_bytes"], memory["allocations"]) == (4020, 20, 2)


def test_folded_stacks_add_up_and_name_the_operator(kerntime):
    lines = kerntime("export", TRACE, "--format", "folded", "-o", "-").stdout.splitlines()
    assert sum(int(line.rpartition(" ")[2]) for line in lines) == sum(
        total for _, total in totals_of(kerntime.report(TRACE)).values()
    )
    assert any(
        re.fullmatch(r"GPU 0: NVIDIA H100.*;aten::copy_;Memcpy HtoD \(Pageable -> Device\) \d+", x) for x in lines
    )


def test_folded_stacks_of_a_host_only_trace_are_self_times(kerntime, tmp_path):
    spans = [{"name": "outer", "ts": 0, "dur": 10}, {"name": "inner", "ts": 2, "dur": 3}]
    (tmp_path / "host.json").write_text(json.dumps([{"ph": "X", "tid": 4, **span} for span in spans]))
    assert kerntime("export", "host.json", "--format", "folded", "-o", "-").stdout.splitlines() == [
        "host time;thread 4;outer 7000",
        "host time;thread 4;outer;inner 3000",
    ]


def test_promtool_accepts_the_metrics(kerntime, tmp_path, need, hostile, tangled):
    (tmp_path / "empty.json").write_text("[]")
    for trace in (TRACE, hostile, tangled, "empty.json"):
        text = kerntime("export", trace, "--format", "openmetrics", "-o", "-").stdout
        subprocess.run([need("promtool"), "check", "metrics"], input=text.encode(), check=True)
        series = [line.rpartition(" ")[0] for line in text.splitlines() if not line.startswith("#")]
        assert len(series) == len(set(series)) and text.endswith("# EOF\n")


def test_metrics_are_bounded_and_lose_no_time(kerntime, tmp_path):
    events = [{"ph": "X", "cat": "kernel", "name": f"k{i}", "ts": 1000 * i + 1, "dur": i + 1} for i in range(500)]
    (tmp_path / "many.json").write_text(json.dumps(events))
    text = kerntime("export", "many.json", "--format", "openmetrics", "-o", "-").stdout
    sums = re.findall(r"^kerntime_operation_seconds_sum.* 0\.(\d{9})$", text, re.MULTILINE)
    assert len(sums) == 50 + 1
    assert sum(map(int, sums)) == sum(range(501)) * 1000
    assert 'kerntime_operation_seconds{device="0",kind="kernel",name="k499",quantile="0.5"} 0.000500000\n' in text


def test_names_stay_text(kerntime, tmp_path, hostile):
    for format_name in FORMATS:
        kerntime("export", hostile, "--format", format_name, "-o", format_name)
    expected = [name.decode(errors="replace") for name in [*HOSTILE, bytes(range(1, 256))]]
    events = json.loads((tmp_path / "chrome").read_bytes())["traceEvents"]
    assert [event["name"] for event in events if event["ph"] == "X"] == expected
    assert [name for (name,) in select(tmp_path / "sqlite", "SELECT name FROM operations ORDER BY id")] == expected
    assert [row["name"] for row in rows_of(tmp_path / "csv")][:-1] == [
        *expected[:2],
        "\\x1b[31m",
        "'=1+1",
        *expected[4:-1],
    ]
    assert [line.count(";") for line in (tmp_path / "folded").read_text().splitlines()] == [1] * len(expected)
    for format_name in ("chrome", "csv", "folded", "openmetrics"):
        assert "\x1b" not in (tmp_path / format_name).read_text(encoding="utf-8")


def test_csv_escapes_controls_beyond_ascii(kerntime, tmp_path):
    (tmp_path / "odd.json").write_text(json.dumps([{"ph": "X", "name": "\x9b31m µs", "ts": 1, "dur": 1}]))
    kerntime("export", "odd.json", "-o", "odd.csv")
    assert [row["name"] for row in rows_of(tmp_path / "odd.csv")] == ["\\x9b31m µs"]


def test_output_is_the_same_in_a_locale_with_decimal_commas(build, tmp_path, need, tangled):
    need(Path("/usr/share/i18n/locales/de_DE"))
    subprocess.run([need("localedef"), "-i", "de_DE", "-f", "ISO-8859-1", tmp_path / "de_DE"], check=True)
    german = {**os.environ, "LOCPATH": str(tmp_path), "LC_ALL": "de_DE"}
    for arguments in (["made.json"], ["reread.json", tangled]):
        command = [build / "tests" / "export_fixture", *arguments]
        assert subprocess.check_output(command, cwd=tmp_path, env=german).startswith(b"0,5")
        assert (tmp_path / arguments[0]).read_bytes() == (tmp_path / tangled).read_bytes()


@pytest.mark.parametrize("format_name", FORMATS)
def test_a_failed_export_spares_the_old_file(kerntime, tmp_path, format_name):
    def fill_the_disk():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

    kerntime("export", TRACE, "--to", "50ms", "--format", format_name, "-o", "out")
    old = (tmp_path / "out").read_bytes()
    result = kerntime("export", TRACE, "--format", format_name, "-o", "out", status=2, preexec_fn=fill_the_disk)
    assert "cannot write" in result.stderr
    kerntime("export", "absent.json", "--format", format_name, "-o", "out", status=2)
    assert [(path.name, path.read_bytes()) for path in tmp_path.iterdir()] == [("out", old)]


@pytest.mark.parametrize("format_name", FORMATS)
def test_an_empty_trace_exports(kerntime, tmp_path, format_name):
    (tmp_path / "empty.json").write_text("[]")
    kerntime("export", "empty.json", "--format", format_name, "-o", "out")
    assert bool((tmp_path / "out").stat().st_size) == (format_name != "folded")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-o", "./hostile.json"], "both an input and the output"),
        (["-o", "out.xyz"], "--format"),
        (["--format", "csv"], "-o"),
        (["--format", "sqlite", "-o", "-"], "name a file"),
        (["--from", "2s", "--to", "1s", "-o", "out.csv"], "later than --from"),
        (["--from", "2s", "-o", "out.csv"], "nothing after"),
    ],
)
def test_wrong_usage_is_explained(kerntime, tmp_path, hostile, arguments, message):
    before = (tmp_path / hostile).read_bytes()
    assert message in kerntime("export", hostile, *arguments, status=2).stderr
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [before]


def test_only_a_trace_replaces_a_trace(kerntime, tmp_path):
    for _ in range(2):
        kerntime("export", TRACE, "-o", "run.ktrace")
    before = (tmp_path / "run.ktrace").read_bytes()
    for command in (["report", "--format=text"], ["compare", "--format=text", TRACE], ["export", "--format=csv"]):
        assert "would overwrite" in kerntime(*command, TRACE, "-o", "run.ktrace", status=2).stderr
    assert (tmp_path / "run.ktrace").read_bytes() == before


def test_a_closed_pipe_ends_quietly(kerntime):
    command = [kerntime.program, "export", PLANTED / "tiny_kernels.slow.json.gz", "--format", "csv", "-o", "-"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout.read(3) == b"id,"
        process.stdout.close()
        assert process.stderr.read() == b""


def test_perfetto_loads_every_slice_without_error(kerntime, tmp_path, need, tangled):
    inputs = [PLANTED / "tiny_kernels.fixed.json.gz", tangled]
    files = {f"/{name}": tmp_path / name for name in ("out.pftrace", "out.json")}
    for name in ("out.pftrace", "out.json", "out.csv"):
        kerntime("export", *inputs, "-o", name)
    rows = rows_of(tmp_path / "out.csv")
    by_id = {row["id"]: row for row in rows}
    expected = collections.defaultdict(lambda: [0, 0])
    for row in rows:
        if row["kind"] not in ("counter", "memory"):
            expected[row["kind"]][0] += 1
            expected[row["kind"]][1] += int(row["duration_ns"] or 0)
    delays = [
        int(row["start_ns"]) - int(by_id[row["launch_id"]]["start_ns"])
        for row in rows
        if row["kind"] in OPERATIONS and row["launch_id"]
    ]

    with Browser(need(find_chromium())) as browser, serve(need(perfetto_ui.find_ui()), files) as url:
        for address in files:
            page = perfetto_ui.open_ui(browser, url)
            perfetto_ui.load(page, address)
            errors = "SELECT name, value FROM stats WHERE severity != 'info' AND value > 0"
            assert perfetto_ui.query(page, errors) == [], address
            slices = (
                "SELECT replace(category, 'kerntime.', '') AS kind, count(*) AS n, sum(dur) AS ns FROM slice GROUP BY 1"
            )
            found = {row["kind"]: [row["n"], row["ns"]] for row in perfetto_ui.query(page, slices)}
            assert {kind: found.get(kind) for kind in expected} == expected, address
            (counts,) = perfetto_ui.query(
                page, "SELECT (SELECT count(*) FROM flow) AS arrows, (SELECT count(*) FROM counter) AS levels"
            )
            assert sum(delay > 0 for delay in delays) <= counts["arrows"] <= sum(delay >= 0 for delay in delays)
            assert counts["levels"] >= sum(row["kind"] == "counter" and bool(row["value"]) for row in rows)
            assert not any("ERR_CONNECTION_REFUSED" in error for error in page.errors)
            page.close()


def test_perfetto_shows_stacks(kerntime, tmp_path, need):
    kerntime("export", stacked_program(kerntime), "-o", "out.pftrace")
    files = {"/trace": tmp_path / "out.pftrace"}
    notes = "extract_arg(arg_set_id, 'debug.source') AS source, extract_arg(arg_set_id, 'debug.stack') AS stack"
    with Browser(need(find_chromium())) as browser, serve(need(perfetto_ui.find_ui()), files) as url:
        page = perfetto_ui.open_ui(browser, url)
        perfetto_ui.load(page, "/trace")
        [row] = perfetto_ui.query(page, f"SELECT DISTINCT {notes} FROM slice WHERE name = 'gemm'")
    assert row["source"] == "Net.forward (net.py:7)"
    assert row["stack"].splitlines() == ["mm (site-packages/f.py:3)", row["source"], "<module> (train.py:50)"]
