"""What report, compare and export share: compressed outputs, and the progress bar."""

import gzip
import os
import pty
import select
import subprocess
from pathlib import Path

import pytest

TRACE = Path(__file__).parent.parent / "data" / "planted" / "small_grid.slow.json.gz"


@pytest.mark.parametrize(
    ("command", "name"),
    [(["export"], "out.json"), (["export"], "out.CSV"), (["report"], "out.json"), (["compare", TRACE], "out.md")],
)
def test_a_name_that_ends_in_gz_is_compressed(kerntime, tmp_path, command, name):
    kerntime(*command, TRACE, "-o", name)
    kerntime(*command, TRACE, "-o", f"{name}.gz")
    assert gzip.decompress((tmp_path / f"{name}.gz").read_bytes()) == (tmp_path / name).read_bytes()


def test_a_database_is_not_compressed(kerntime, tmp_path):
    assert "leave out the .gz" in kerntime("export", TRACE, "-o", "out.sqlite.gz", status=2).stderr
    assert not list(tmp_path.iterdir())


def test_a_report_does_not_overwrite_a_gzipped_trace(kerntime):
    kerntime("export", TRACE, "-o", "run.ktrace.gz")
    assert "is a trace" in kerntime("report", TRACE, "--format=text", "-o", "run.ktrace.gz", status=2).stderr
    assert kerntime.report("run.ktrace.gz")["devices"]


def write_regular_trace(path, name, count):
    event = '{"ph":"X","cat":"kernel","name":"%s","pid":0,"tid":7,"ts":%d,"dur":5},\n'
    with open(path, "w") as file:
        file.write("[")
        file.writelines(event % (name, 1000 + 10 * index) for index in range(count))


@pytest.mark.parametrize(
    ("output", "name", "count"),
    [("out.ktrace", "k", 3_200_000), ("out.json.gz", "k" * 60_000, 2500)],
    ids=["ktrace", "gzip"],
)
def test_a_very_regular_export_is_not_taken_for_a_bomb(kerntime, tmp_path, output, name, count):
    write_regular_trace(tmp_path / "in.json", name, count)
    kerntime("export", "in.json", "-o", output)
    (tmp_path / "in.json").unlink()
    if output == "out.ktrace":
        (tmp_path / output).write_bytes(gzip.compress((tmp_path / output).read_bytes()))
    assert kerntime.report(output)["devices"][0]["operations"] == count


@pytest.mark.parametrize("name", ["/dev/stdout", "/dev/fd/1"])
def test_a_name_for_stdout_adds_to_the_log_that_it_leads_to(kerntime, tmp_path, name):
    with open(tmp_path / "log", "wb", buffering=0) as log:
        log.write(b"before\n")
        subprocess.run([kerntime.program, "report", TRACE, "-o", name], stdout=log, check=True)
        log.write(b"after\n")
    assert (tmp_path / "log").read_text() == f"before\n{kerntime('report', TRACE).stdout}after\n"


def read_until(terminal, text):
    shown = b""
    while text not in shown:
        assert select.select([terminal], [], [], 30)[0], shown
        shown += os.read(terminal, 4096)


def test_the_bar_goes_on_after_reading(kerntime, tmp_path):
    """The output is a pipe that is not read until the bar has been seen."""
    os.mkfifo(tmp_path / "page.html")
    ours, theirs = pty.openpty()
    command = [kerntime.program, "report", TRACE, "-o", "page.html"]
    process = subprocess.Popen(command, cwd=tmp_path, stderr=theirs, env={**os.environ, "TERM": "xterm"})
    with open(tmp_path / "page.html", "rb") as page:
        read_until(ours, b"Writing ")
        assert b"</html>" in page.read()
    assert process.wait() == 0
    read_until(ours, b"\r\033[K")
    os.close(ours)
    os.close(theirs)
