import json
import re
import shlex
import subprocess
from pathlib import Path

import pytest
from cli_support import counts, names_in, pretend, running, wait_for

PLANTED = Path(__file__).parent.parent / "data" / "planted"


class Terminal:
    """A shell in a tmux server of the test's own."""

    def __init__(self, program, folder):
        self.command = [program, "-u", "-f", "/dev/null", "-S", "tmux.socket"]
        self.folder = folder

    def tmux(self, *arguments):
        options = {"cwd": self.folder, "capture_output": True, "encoding": "utf-8"}
        return subprocess.run([*self.command, *arguments], check=True, **options).stdout

    def type(self, line):
        self.tmux("send-keys", "-l", line + "\n")

    def shows(self, pattern):
        return wait_for(lambda: re.search(pattern, screen := self.tmux("capture-pane", "-p"), re.S) and screen)

    def is_taken(self):
        return self.tmux("display-message", "-p", "#{alternate_on}#{cursor_flag}#{wrap_flag}").strip() != "011"


@pytest.fixture
def terminal(need, tmp_path):
    terminal = Terminal(need("tmux"), tmp_path)
    terminal.tmux("new-session", "-d", "-x", "100", "-y", "30", "bash", "--norc", "--noprofile")
    yield terminal
    terminal.tmux("kill-server")


def test_a_program_is_shown_live_through_a_resize_and_keeps_its_output(kerntime, terminal, tmp_path):
    work = shlex.join(pretend(kerntime, "name blur until never"))
    (tmp_path / "program").write_text(f"echo first; seq 10; printf '\\033[31mred\\033[0m\\n' >&2; exec {work}")
    terminal.type(f"{kerntime.program} top --interval 200ms -o kept.ktrace -- sh program; echo status $?")
    screen = terminal.shows(r"2[4-6]% .*Pretend GPU.*frames a second.*[▁-█]{20}.*First finding.*blur.*  red")
    assert "first" not in screen
    assert terminal.is_taken()

    terminal.tmux("resize-window", "-x", "50", "-y", "22")
    terminal.shows(r"^kerntime top.*\n  [▁-█ ]{40,48}\n.*blur")
    terminal.tmux("resize-window", "-x", "4", "-y", "2")
    terminal.tmux("resize-window", "-x", "140", "-y", "60")
    terminal.shows(r"[▁-█ ]{130}")

    terminal.tmux("send-keys", "C-c")
    terminal.shows("first\n1\n2\n.*red\n.*status 130")
    assert not terminal.is_taken()
    assert counts(kerntime, "kept.ktrace")["blur"] > 100


def test_the_terminal_is_given_back_on_ctrl_z_and_on_q(kerntime, terminal):
    kerntime("record", *pretend(kerntime, "name blur frames 10"))
    terminal.type(f"before=$(stty -g); {kerntime.program} top kerntime.ktrace")
    terminal.shows("q quits.*blur")
    terminal.tmux("send-keys", "C-z")
    terminal.shows("Stopped")
    assert not terminal.is_taken()
    terminal.type('fg; [ "$before" = "$(stty -g)" ]; echo same $?')
    terminal.shows("q quits.*blur")
    terminal.tmux("send-keys", "q")
    terminal.shows("same 0")
    assert not terminal.is_taken()


def test_with_no_terminal_it_prints_lines_and_leaves_no_file(kerntime, tmp_path):
    program = pretend(kerntime, "name \033[2Jblur frames 500 control hello exit 5")
    result = kerntime("top", "--interval", "100ms", "--", *program, status=5, env={"TMPDIR": str(tmp_path)})
    assert re.search(r"s  GPU busy 2[4-6]%  frame p50 .* top 100% \\x1b\[2Jblur\n", result.stdout)
    assert "hello" in result.stdout
    assert "\033" not in result.stdout + result.stderr
    assert names_in(tmp_path) == []


def test_it_follows_a_recording_by_the_name_that_it_will_have(kerntime, tmp_path):
    script = "name early touch ready until next name late until stop"
    with running(kerntime, "record", "-o", "run.ktrace", *pretend(kerntime, script)):
        wait_for((tmp_path / "ready").exists)
        with running(kerntime, "top", "--interval", "50ms", "--window", "200ms", "run.ktrace") as top:
            for shown, file in [("top 100% early", "next"), ("top 100% late", "stop")]:
                wait_for(lambda shown=shown: shown in (tmp_path / "log").read_text())
                (tmp_path / file).touch()
            assert top.wait(30) == 0


def test_a_trace_that_cannot_grow_gives_one_line(kerntime):
    (line,) = kerntime("top", PLANTED / "sync_per_op.slow.json.gz").stdout.splitlines()
    assert "sync_stall" in line


def test_the_top_operation_is_not_the_command_buffer_around_it(kerntime, tmp_path):
    events = [
        {"ph": "X", "cat": f"kerntime.{kind}", "name": name, "pid": 1, "tid": 1, "ts": start, "dur": length}
        for kind, name, start, length in [("batch", "command buffer", 0, 100), ("dispatch", "blur", 5, 90)]
    ]
    (tmp_path / "nested.json").write_text(json.dumps(events))
    assert kerntime("top", "nested.json").stdout.endswith("top 90% blur\n")


def test_a_dash_among_the_arguments_of_a_program_is_left_alone(kerntime):
    assert "<->" in kerntime("top", "--", "printf", "<%s>", "-", status=3).stdout


def test_damage_is_pointed_out(kerntime, tmp_path):
    kerntime("record", *pretend(kerntime, "chunks 9"))
    trace = bytearray((tmp_path / "kerntime.ktrace").read_bytes())
    trace[len(trace) // 2] ^= 1
    (tmp_path / "kerntime.ktrace").write_bytes(trace)
    assert "(part of the trace is damaged)  GPU busy" in kerntime("top", "kerntime.ktrace").stdout
