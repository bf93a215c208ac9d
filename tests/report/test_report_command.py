"""`kerntime report` as text, JSON and Markdown."""

import html
import json
import os
import pty
import re
import resource
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from report_inputs import AWKWARD_NAMES, PLANTED, SYNC_TRACE, kernel, long_run, span, write_sample, write_trace
from report_schema import validate


def assert_fits_a_screen(text):
    lines = text.splitlines()
    assert len(lines) <= 50
    assert max(map(len, lines)) <= 100
    assert [line for line in lines if line != line.rstrip()] == []


@pytest.mark.parametrize("trace", sorted(PLANTED.glob("*.slow.json.gz")), ids=lambda path: path.name)
def test_text_leads_with_the_verdict_and_json_fits_the_schema(kerntime, trace):
    report = kerntime.report(trace)
    validate(report)
    result = kerntime("report", trace)
    assert_fits_a_screen(result.stdout)
    assert " ".join(result.stdout.split("\n\n")[0].split()) == report["verdict"]
    assert f"1. {report['findings'][0]['id']}" in result.stdout
    assert result.stderr == ""


def test_traces_of_other_programs_fit_the_screen_and_the_schema(kerntime, reference_traces):
    for trace in sorted((reference_traces / "public").glob("*.json.gz")):
        validate(kerntime.report(trace))
        assert_fits_a_screen(kerntime("report", trace).stdout)
        assert max(map(len, kerntime("report", "--full", trace).stdout.splitlines())) <= 100


def test_json_holds_the_samples_values(build, tmp_path):
    write_sample(build, tmp_path)
    report = json.loads((tmp_path / "report.json").read_text())
    validate(report)
    device, frames, blur = report["devices"][0], report["frames"], report["operations"][1]
    assert (device["start_ns"], device["busy_ns"], device["operations"]) == (4_800_000, 306_000_000, 240)
    assert (device["api"], device["software"], device["rank"]) == ("vulkan", False, None)
    assert device["queues"] == [{"id": 1, "name": "physics", "operations": 240, "busy_ns": 306_000_000}]
    assert (frames["count"], frames["p50_ns"], frames["p99_ns"]) == (60, 10_000_000, 35_000_000)
    assert [frame["index"] for frame in frames["records"] if frame["slow"]] == [40]
    assert (blur["name"], blur["kind"], blur["total_ns"], blur["stddev_ns"]) == ("blur", "dispatch", 180_000_000, 0)
    assert (blur["efficiency"]["operations_per_byte"], blur["efficiency"]["bound"]) == (0.5, "memory")
    assert sum(blur["histogram"]["counts"]) == 60
    frame = next(scope for scope in report["scopes"] if scope["name"] == "frame")
    assert [(scope["name"], scope["gpu_ns"]) for scope in frame["children"]] == [("post", 18e7), ("lighting", 12e7)]
    assert [scope["metadata"] for scope in frame["children"]] == [{"scene": "cave", "last": 59}, {}]
    assert report["memory"][0]["peak_bytes"] == 60 << 20
    assert report["counters"][0]["timeline"][1] == [10_000_000, 1100.5]
    assert report["metadata"] == {"physics": "physics"}


def test_full_text_has_every_section(build, tmp_path):
    write_sample(build, tmp_path)
    text = re.sub(r"[ █▏▎▍▌▋▊▉]+", " ", (tmp_path / "full.txt").read_text())
    for part in (
        "busy: compute 306 ms",
        "interval 10.4 ms 10.0 ms 10.0 ms 10.0 ms 35.0 ms 35.0 ms",
        "59% 180 ms 180 ms 60 3.00 ms 3.00 ms 3.00 ms dispatch blur",
        "500 GB/s 50% 250 GFLOP/s 5% memory blur",
        "0 ns 25.0 ms call vkCreateComputePipelines",
        "the primary bottleneck is kernel",
        "device 60.0 MiB",
        "Complete trace: 420 valid, 0 dropped, 0 invalid, 0 unsupported",
    ):
        assert part in text


def test_text_ranks_a_command_buffer_by_the_time_that_is_its_own(build, tmp_path):
    write_sample(build, tmp_path)
    rows = (tmp_path / "full.txt").read_text().split("GPU operations")[1].splitlines()[2:6]
    assert [row.split("  ")[-1].strip() for row in rows] == ["blur", "shade", "physics", "command buffer"]


def test_few_rows_of_scopes_skip_a_sleeping_thread_and_the_middle_of_a_stack(kerntime, tmp_path):
    names = ["main", "a", "b", "c", "train"]
    stack = [span("user_annotation", name, depth, 1000 - 2 * depth) for depth, name in enumerate(names)]
    parts = [span("user_annotation", "forward", 10, 400), span("user_annotation", "backward", 500, 400)]
    work = kernel("f", 20, 470, 1) + kernel("b", 510, 470, 2)
    trace = write_trace(tmp_path / "run.json", [span("user_annotation", "sleep", 0, 5000, 2), *stack, *parts, *work])
    rows = kerntime("report", trace, "--top", "4").stdout.split("Scopes (4 of 8)")[1].splitlines()[2:6]
    assert [row.rpartition(" 1  ")[2] for row in rows] == ["main", "  … train", "    forward", "    backward"]


def test_a_kernel_with_bfloat_arguments_is_demangled(kerntime, tmp_path):
    trace = write_trace(tmp_path / "run.json", kernel("_Z5scaleIDF16bEvPT_DF16bS1_", 10, 5, 1))
    name = kerntime.report(trace)["operations"][0]["name"]
    assert name == "void scale<__bf16>(__bf16*, __bf16, __bf16*)"


def test_options_reach_the_analysis(kerntime, tmp_path):
    events = long_run(steps=20, kernels=10, slow_step=5) + [span("user_annotation", "early", 10, 200)]
    trace = write_trace(tmp_path / "run.json", events)
    assert kerntime.report(trace, "--budget", "1ms")["frames"]["over_budget_count"] == 1
    assert kerntime.report(trace, "--from", "100us", "--to", "400us")["devices"][0]["operations"] == 30
    assert kerntime.report(trace, "--within", "ear*")["devices"][0]["operations"] == 20
    assert [row["name"] for row in kerntime.report(trace, "--filter", "*_3")["operations"]] == ["kernel_3"]
    device = kerntime.report(trace, "--peak-bandwidth", "3.35TB/s", "--peak-flops", "67T")["devices"][0]
    assert (device["peak_bytes_per_second"], device["peak_operations_per_second"]) == (3.35e12, 67e12)
    assert "GPU operations (2 of 5)" in kerntime("report", trace, "--top", "2").stdout
    assert len(kerntime.report(trace, "--top", "2")["operations"]) == 5


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--format", "xml"], "xml"),
        (["--top", "0"], "--top"),
        (["--budget", "0"], "--budget"),
        (["--from", "2s", "--to", "1s"], "later than --from"),
        (["--peak-bandwidth", "3350"], "such as 900GB/s"),
        (["--peak-flops", "-1T"], "no rate"),
        (["--peak-bandwidth", "3GiB/s"], "no rate"),
        (["--html-size", "1K"], "at least 256K"),
        (["--within", "nowhere"], "nowhere"),
        (["-o", "/dev/null/report.html"], "/dev/null/report.html"),
        (["absent.ktrace"], "absent.ktrace"),
    ],
)
def test_wrong_usage_names_its_cause(kerntime, arguments, cause):
    result = kerntime("report", SYNC_TRACE, *arguments, status=2)
    assert cause in result.stderr
    assert result.stdout == ""


def test_the_default_trace_is_the_one_that_record_writes(kerntime):
    assert "kerntime.ktrace" in kerntime("report", status=2).stderr


@pytest.mark.parametrize(
    ("name", "start"), [("a.html", "<!doctype"), ("a.JSON", "{"), ("a.md", "# sync_per_op"), ("a", "The GPU")]
)
def test_the_outputs_name_chooses_the_format(kerntime, tmp_path, name, start):
    assert kerntime("report", SYNC_TRACE, "-o", name).stdout == ""
    assert (tmp_path / name).read_text().startswith(start)


def test_an_output_that_is_an_input_is_refused(kerntime, tmp_path):
    trace = Path(shutil.copy(SYNC_TRACE, tmp_path))
    (tmp_path / "link.html").symlink_to(trace)
    kerntime("report", trace, "-o", "link.html", status=2)
    assert trace.read_bytes() == SYNC_TRACE.read_bytes()


def test_a_failed_report_spares_the_old_file(kerntime, tmp_path):
    def limit_files():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, 10_000))

    old = tmp_path / "report.html"
    old.write_text("old")
    assert "report.html" in kerntime("report", SYNC_TRACE, "-o", old, status=2, preexec_fn=limit_files).stderr
    kerntime("report", "absent.ktrace", "-o", old, status=2)
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("report.html", "old")]


def test_a_closed_pipe_ends_quietly(kerntime):
    reader, writer = os.pipe()
    os.close(reader)
    result = subprocess.run(
        [kerntime.program, "report", SYNC_TRACE], stdout=writer, stderr=subprocess.PIPE, check=False
    )
    os.close(writer)
    assert (result.returncode, result.stderr) == (-signal.SIGPIPE, b"")


@pytest.mark.parametrize(("no_colour", "is_coloured"), [("", True), ("1", False)])
def test_colour_appears_on_a_terminal_unless_refused(kerntime, no_colour, is_coloured):
    ours, theirs = pty.openpty()
    environment = {**os.environ, "TERM": "xterm", "NO_COLOR": no_colour}
    with subprocess.Popen([kerntime.program, "report", SYNC_TRACE, "--top", "1"], stdout=theirs, env=environment):
        shown = b""
        while b"Complete trace" not in shown:
            shown += os.read(ours, 65536)
    os.close(ours)
    os.close(theirs)
    assert (b"\033[" in shown) == is_coloured


@pytest.mark.parametrize(
    "events", [[], [span("cpu_op", "aten::add", 5, 10)], kernel("instant", 5, 0, 1)], ids=["empty", "host", "no time"]
)
def test_traces_with_next_to_nothing_give_every_format(kerntime, tmp_path, events):
    trace = write_trace(tmp_path / "bare.json", events)
    report = kerntime.report(trace)
    validate(report)
    for arguments in (["--full"], ["--format", "markdown"]):
        text = kerntime("report", trace, *arguments).stdout
        assert report["verdict"][:15] in text
        assert not re.search(r"\b(nan|inf|null)\b", text)


@pytest.mark.parametrize("name", AWKWARD_NAMES.values(), ids=AWKWARD_NAMES)
def test_awkward_names_stay_text(build, tmp_path, need, name):
    write_sample(build, tmp_path, name)
    outputs = {path.name: path.read_bytes().decode("utf-8") for path in tmp_path.iterdir()}
    whole = json.loads(outputs["report.json"])["operations"][3]["name"]
    assert whole == name.decode("utf-8", "replace")
    assert_fits_a_screen(outputs["brief.txt"])
    for output in ("brief.txt", "full.txt", "report.md"):
        assert not re.search("[\0-\t\v-\x1f\x7f-\x9f\u202e]", outputs[output])

    extensions = [word for extension in ("table", "autolink", "strikethrough") for word in ("-e", extension)]
    page = subprocess.check_output([need("cmark-gfm"), "--unsafe", *extensions, tmp_path / "report.md"], text=True)
    ours = {"h1", "h2", "p", "strong", "ul", "li", "table", "thead", "tbody", "tr", "th", "td"}
    assert set(re.findall(r"</?([^\s>]+)", page)) == ours
    if whole.isprintable():
        assert [html.unescape(cell) for cell in re.findall(r"<td>(.*)</td>", page)[-2:]] == [whole, whole]


def test_every_format_is_the_same_in_a_locale_with_a_decimal_comma(build, tmp_path, need):
    need(Path("/usr/share/i18n/locales/de_DE"))
    subprocess.run([need("localedef"), "-i", "de_DE", "-f", "ISO-8859-1", tmp_path / "de_DE"], check=True)
    outputs = {}
    for locale, point in (("C", "."), ("de_DE", ",")):
        folder = tmp_path / f"in_{locale}"
        folder.mkdir()
        assert write_sample(build, folder, LC_ALL=locale, LOCPATH=str(tmp_path)) == point
        outputs[locale] = {path.name: path.read_bytes() for path in folder.iterdir()}
    assert len(outputs["C"]) == 5
    assert outputs["C"] == outputs["de_DE"]
