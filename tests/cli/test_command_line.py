import os
import re
import shlex
import subprocess

import pytest


def test_every_command_has_help_that_fits_and_examples_that_use_real_options(kerntime):
    overview = kerntime("--help").stdout
    commands = re.findall(r"^  (\w+)  ", overview.split("Commands")[1].split("Options")[0], re.M)
    assert {"record", "doctor", "top"} <= set(commands)
    for command in commands:
        text = kerntime(command, "--help").stdout
        assert text == kerntime("help", command).stdout
        assert "\033" not in text
        reference, examples = text.split("\nExamples\n")
        assert max(map(len, reference.splitlines())) <= 100
        for example in re.findall(rf"^  \S*.*?kerntime {command} (.*)", examples, re.M):
            for word in shlex.split(example.split("-- ")[0].split("|")[0].replace("'", "")):
                assert not word.startswith("--") or word in reference


def test_version(kerntime):
    assert re.fullmatch(r"kerntime \d+\.\d+\.\d+\n", kerntime("--version").stdout)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("recrod", "did you mean 'record'?"),
        ("--verison", "did you mean '--version'?"),
        ("banana", "there is no command 'banana' (see 'kerntime --help')"),
        ("/bin/sh", "put 'report' before a trace, or 'record --' before a program"),
        ("record", "name the program"),
        ("record --durration=1s -- true", "no option --durration; did you mean --duration?"),
        ("record -ring 1M -- true", "did you mean --ring?"),
        ("record --detail drw -- true", "submit|pass|draw; did you mean draw?"),
        ("record --delay 5 -- true", "--delay: '5' is not a time with its unit"),
        ("record --delay -- true", "--delay: its value is missing"),
        ("record --duration 0 -- true", "more than 0"),
        ("record --counters=yes -- true", "takes no value"),
        ("record --ring 10 -- true", "at least 16K"),
        ("record --sample 2s/1s -- true", "longer than the period"),
        (f"record --trigger {'x' * 300} -- true", "longer than the limit"),
        ("record -o - -- true", "cannot go to stdout"),
        ("top true", "a program after --"),
        ("top missing.ktrace", "missing.ktrace"),
        ("doctor now", "takes no arguments"),
    ],
    ids=lambda text: text[:30],
)
def test_wrong_usage_gets_one_line_and_leaves_nothing(kerntime, tmp_path, line, message):
    result = kerntime(*line.split(), status=2)
    assert message in result.stderr
    assert (result.stdout, result.stderr.count("\n")) == ("", 1)
    assert not list(tmp_path.iterdir())


def test_messages_cannot_drive_the_terminal(kerntime):
    assert "\\x1b[2J" in kerntime("\033[2J", status=2).stderr


@pytest.mark.parametrize(("variables", "coloured"), [({}, True), ({"NO_COLOR": "1"}, False), ({"TERM": "dumb"}, False)])
def test_colour_on_a_terminal(kerntime, variables, coloured):
    ours, theirs = os.openpty()
    subprocess.run([kerntime.program, "--help"], stdout=theirs, env={"TERM": "xterm", **variables}, check=True)
    assert (b"\033[" in os.read(ours, 4096)) == coloured
    os.close(ours)
    os.close(theirs)


def test_a_closed_pipe_ends_quietly_even_where_sigpipe_is_ignored(kerntime):
    reader, writer = os.pipe()
    os.close(reader)
    command = [kerntime.program, "report", "--help"]
    result = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE, restore_signals=False, check=False)
    os.close(writer)
    assert result.stderr == b""
