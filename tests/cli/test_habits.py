"""What users of samply, hyperfine and py-spy expect."""

import json
import shlex
import signal
from pathlib import Path

import pytest
from cli_support import names_in, pretend, running, wait_for

TRACE = Path(__file__).parent.parent / "data" / "planted" / "small_grid.slow.json.gz"


def line(kerntime, script):
    return shlex.join(pretend(kerntime, script))


def test_v_gives_the_version(kerntime):
    assert kerntime("-V").stdout == kerntime("--version").stdout != ""


def test_record_says_that_it_has_started(kerntime):
    assert kerntime("record", "--allow-empty", "true").stderr.startswith(
        "kerntime: recording true to kerntime.ktrace\n"
    )


@pytest.mark.parametrize("command", [["report"], ["export"], ["compare", TRACE]])
def test_an_output_makes_its_folders(kerntime, tmp_path, command):
    kerntime(*command, TRACE, "-o", "a/b/out.json")
    assert json.loads((tmp_path / "a" / "b" / "out.json").read_text())


@pytest.mark.parametrize("command", [["report"], ["compare", TRACE]])
def test_an_unknown_extension_needs_a_format(kerntime, tmp_path, command):
    for name in ("new/r.pdf", "r.pdf.gz"):
        assert "ends in .pdf; choose one with --format" in kerntime(*command, TRACE, "-o", name, status=2).stderr
    assert names_in(tmp_path) == []
    text = kerntime(*command, TRACE).stdout
    for arguments in (["r.pdf", "--format", "text"], ["r.txt"], ["r.LOG"], ["v1.2/plain"], [".hidden"]):
        kerntime(*command, TRACE, "-o", *arguments)
        assert (tmp_path / arguments[0]).read_text() == text


def test_a_filter_that_matches_nothing_says_so(kerntime):
    assert "--filter 'gemm' matches no operation" in kerntime("report", TRACE, "--filter", "gemm").stderr
    assert kerntime("report", TRACE, "--filter", "cuda*").stderr == ""


def test_open_hands_the_page_to_the_browser(kerntime, tmp_path):
    (tmp_path / "browser").write_text('#!/bin/sh\ncp "$1" seen.html\n')
    (tmp_path / "browser").chmod(0o755)
    env = {"BROWSER": "./browser", "TMPDIR": str(tmp_path)}
    assert kerntime("report", TRACE, "--open", env=env).stdout == ""
    assert (tmp_path / "seen.html").read_text() == kerntime("report", TRACE, "--format", "html").stdout

    kerntime("report", TRACE, "--open", env=env | {"BROWSER": "absent:cp -- %s copied.html"})
    assert wait_for((tmp_path / "copied.html").exists)

    stderr = kerntime("report", TRACE, "--open", "-o", "kept.html", env={"BROWSER": "false"}).stderr
    assert "wrote kept.html" in stderr
    assert "no browser was opened" in stderr
    assert "must name a .html file" in kerntime("report", TRACE, "--open", "-o", "r.json", status=2).stderr


def test_record_refuses_the_name_of_another_format_before_it_runs(kerntime, tmp_path):
    assert "is a .ktrace" in kerntime("record", "-o", "run.json", "--", "touch", "ran", status=2).stderr
    assert not list(tmp_path.iterdir())


def test_a_filter_that_matches_nothing_says_so_under_a_gate_on_counts(kerntime):
    assert "filter matches no" in kerntime("compare", TRACE, TRACE, "--gate", "launches", "--filter", "absent").stderr


def test_two_commands_are_recorded_in_turns_and_compared(kerntime, tmp_path):
    (tmp_path / "scratch").mkdir()
    base = f"echo base | tee -a order; {line(kerntime, 'frames 20')}"
    new = f"echo new >> order; {line(kerntime, 'frames 20')}"
    options = ["--command", base, "--command", new, "--runs", "4", "--gate", "launches", "--format", "json"]
    result = json.loads(kerntime("compare", *options, env={"TMPDIR": str(tmp_path / "scratch")}).stdout)
    assert (result["base_runs"], result["new_runs"]) == (4, 4)
    assert (tmp_path / "order").read_text().split() == ["base", "new", "new", "base"] * 2
    assert names_in(tmp_path / "scratch") == []


@pytest.mark.parametrize(("second", "status"), [("echo broken >&2; exit 7", 2), ("echo broken", 3)])
def test_a_command_that_fails_ends_the_comparison_and_is_heard(kerntime, tmp_path, second, status):
    options = ["--command", line(kerntime, "frames 2"), "--command", second, "-o", "out.md"]
    stderr = kerntime("compare", *options, status=status).stderr
    assert "\nbroken\n" in stderr
    assert "run 2" not in stderr
    assert names_in(tmp_path) == []


def test_a_comparison_that_is_stopped_leaves_nothing(kerntime, tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    with running(kerntime, "compare", "--command", "touch begun; exec sleep 60", "--command", "true") as process:
        wait_for((tmp_path / "begun").exists)
        process.terminate()
        assert process.wait(30) in (128 + signal.SIGTERM, -signal.SIGTERM)
    assert names_in(tmp_path) == ["begun", "log"]


@pytest.mark.parametrize(
    ("arguments", "problem"),
    [
        (["--command", "a"], "give --command twice"),
        (["--command", "a", "--command", "b", "c"], "in quotes"),
        (["--command", "a"] * 3, "only twice"),
        (["a", "b", "--runs", "2"], "it needs --command"),
        (["--command", "a", "--command", "b", "--runs", "0"], "more than 0"),
    ],
)
def test_wrong_use_of_commands_is_explained(kerntime, arguments, problem):
    assert problem in kerntime("compare", *arguments, status=2).stderr
