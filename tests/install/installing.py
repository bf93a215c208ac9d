"""What the tests of each way to install have in common."""

import json
import os
import re
import shutil
import signal
import subprocess
from pathlib import Path

from recording import tree

ROOT = Path(__file__).resolve().parents[2]
RECORDERS = {f"libkerntime_{name}.so" for name in ("vulkan", "cuda", "opencl", "audit", "opengl")}
MANUALS = ["man/man1/kerntime.1*", "bash-completion/completions/kerntime", "zsh/*/_kerntime"]


def run(*command, cwd=None, status=0, **variables):
    """Runs a command with none of the settings of the make that started the tests. Returns its stdout."""
    env = {name: value for name, value in os.environ.items() if not re.match("MAKE|MFLAGS|KERNTIME_|GIT_", name)}
    result = subprocess.run(command, cwd=cwd, env={**env, **variables}, capture_output=True, text=True, check=False)
    assert result.returncode == status, result.stdout[-4000:] + result.stderr[-4000:]
    return result.stdout


def copy_source(folder):
    """A repository of the working tree, with its uncommitted changes and none of its history.

    It is never shallow, even if the checkout is: git 2.39 recurses without end when pip clones a shallow one.
    """
    for name in run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT).split("\0"):
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    run("git", "init", "--initial-branch=main", cwd=folder)
    for name, value in [("user.name", "Test"), ("user.email", "test@example.org"), ("commit.gpgsign", "false")]:
        run("git", "config", name, value, cwd=folder)
    run("git", "add", "--all", cwd=folder)
    run("git", "commit", "--no-verify", "--message=Copy", cwd=folder)
    return folder


def make_once(source, *arguments, **variables):
    run("make", "SETUP=true", *arguments, cwd=source, **variables)
    shutil.rmtree(source)


def check_files(prefix):
    assert {path.name for path in prefix.glob("lib*/kerntime/*.so")} >= RECORDERS
    assert all(any(prefix.glob(f"share/{pattern}")) for pattern in MANUALS)


def check_command(command, prefix, need, folder):
    check_files(prefix)
    programs = {
        "vulkan": [need("xvfb-run"), "--auto-servernum", need("vkcube"), "--c", "5"],
        "opengl": [need("xvfb-run"), "--auto-servernum", need("glmark2"), "-s", "64x64", "-b", "build:duration=.1"],
    }
    for api, program in programs.items():
        run(command, "record", "--", *program, cwd=folder)
        (device,) = json.loads(run(command, "report", "--format", "json", cwd=folder))["devices"]
        assert device["api"] == api
        assert device["busy_ns"] > 0


def check_python(prefix, python, need, folder, **variables):
    command = prefix / "bin" / "kerntime"
    assert command.read_bytes().startswith(b"\x7fELF")
    check_command(command, prefix, need, folder)

    text = "import kerntime, os\nwith kerntime.scope('step'): kerntime.flush()\nkerntime.flush()\nos.abort()"
    run(command, "record", "--", python, "-c", text, cwd=folder, status=128 + signal.SIGABRT, **variables)
    text = "import json, kerntime\nprint(json.dumps(kerntime.report('kerntime.ktrace')))"
    assert tree(json.loads(run(python, "-c", text, cwd=folder, **variables))["scopes"]) == {"step": (1, {})}
