"""The man page in man, and the completions at the prompts of bash and zsh."""

import os
import pty
import re
import select
import subprocess
from pathlib import Path

import pytest

# Each shell shows the line that it has completed when it gets Ctrl-T.
BASH = r"""
source {share}/kerntime
bind -x '"\C-t": printf "<%s>\n" "$READLINE_LINE"; READLINE_LINE='
"""
ZSH = r"""
fpath=({share} $fpath); autoload compinit; compinit -u -D; unsetopt auto_list
show() {{ printf '<%s>\n' "$BUFFER"; BUFFER= }}; zle -N show; bindkey -e; bindkey '^T' show
"""
SHELLS = {
    "bash": (["bash", "--norc"], BASH),
    "bash-completion": (["bash", "--norc"], "source /usr/share/bash-completion/bash_completion" + BASH),
    "zsh": (["zsh", "-f"], ZSH),
}

COMPLETIONS = {
    "reco": "record",
    "--vers": "--version",
    "help expo": "help export",
    "pro": "pro",
    "record --allo": "record --allow-empty",
    "record --detail dr": "record --detail draw",
    "record --detail=dr": "record --detail=draw",
    "record -o sav": "record -o saved\\ run.ktrace",
    "record --delay sav": "record --delay sav",
    "record --counters -- only-progr": "record --counters -- only-program",
    "record --delay=1s only-progr": "record --delay=1s only-program",
    "record -- only-program --allo": "record -- only-program --allo",
    "record only-program --allo": "record only-program --allo",
    "record -- only-program sav": "record -- only-program saved\\ run.ktrace",
    "report sav": "report saved\\ run.ktrace",
    "report a.ktrace --format ma": "report a.ktrace --format markdown",
    "export --format perf": "export --format perfetto",
    "top sav": "top saved\\ run.ktrace",
    "top -- only-progr": "top -- only-program",
    "doctor sav": "doctor sav",
}


def read_until(terminal, pattern):
    seen = ""
    while not (match := re.search(pattern, seen)):
        assert select.select([terminal], [], [], 60)[0], seen
        seen += os.read(terminal, 4096).decode(errors="replace")
    return match


@pytest.fixture
def helps(kerntime):
    commands = re.findall(r"^  (\w+)  ", kerntime("--help").stdout, re.M)
    assert "record" in commands
    return {command: kerntime(command, "--help").stdout for command in commands}


@pytest.fixture(params=SHELLS)
def complete(request, build, need, tmp_path):
    (shell, *flags), setup = SHELLS[request.param]
    if request.param == "bash-completion":
        need(Path("/usr/share/bash-completion/bash_completion"))
    (tmp_path / "saved run.ktrace").touch()
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin" / "only-program").touch(0o755)
    (tmp_path / ".setup").write_text(setup.format(share=f"'{build}/share'"))
    env = {"PATH": f"{tmp_path}/bin:/usr/bin:/bin", "HOME": str(tmp_path), "TERM": "vt100"}
    ours, theirs = pty.openpty()
    command = ["setsid", "--ctty", need(shell), *flags]
    with subprocess.Popen(command, stdin=theirs, stdout=theirs, stderr=theirs, cwd=tmp_path, env=env) as process:

        def press_tab(line):
            os.write(ours, f"kerntime {line}\t\x14".encode())
            return read_until(ours, r"<kerntime (.*?)[ =]?>")[1]

        try:
            os.write(ours, b"source .setup; PS1=$((6 * 7))ready\n")
            read_until(ours, "42ready")
            yield press_tab
        finally:
            process.kill()
            os.close(ours)
            os.close(theirs)


def test_completion(complete, helps):
    assert {line: complete(line) for line in COMPLETIONS} == COMPLETIONS
    for command, text in helps.items():
        for option in re.findall(r"^  (?:-\w, )?(--[\w-]{4,})", text, re.M):
            assert complete(f"{command} {option[:-1]}") == f"{command} {option}"


def test_the_man_page_says_all_that_the_help_does(build, need, helps):
    command = [need("man"), "--warnings=w", "--local-file", build / "share" / "kerntime.1"]
    result = subprocess.run(command, env={**os.environ, "MANWIDTH": "80"}, capture_output=True, text=True, check=True)
    assert result.stderr == ""
    page = "".join(result.stdout.split())
    for text in helps.values():
        for piece in re.split(r"\n|  +", text.removeprefix("Usage:")):
            assert "".join(piece.split()) in page or piece in ("Options", "Examples", "-h, --help", "Show this help")
