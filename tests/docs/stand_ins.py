"""What the manual's examples take for granted: the reader's programs, traces and installation."""

import gzip
import json
import os
import re
import shutil
import signal
import subprocess
import sys

from manual import ROOT

PLANTED = ROOT / "tests" / "data" / "planted"

# Shell scripts. Those in bin/ are on the PATH.
PROGRAMS = {
    "game": 'exec "$KERNTIME_BUILD/examples/scopes_opengl"',
    "solver": 'exec "$KERNTIME_BUILD/tests/opencl_steps" 5 1000',
    "server": 'exec "$KERNTIME_BUILD/tests/pretend" touch started await on chunks 1 touch served until stop',
    "build-main/app": 'exec "$KERNTIME_BUILD/tests/opencl_steps" 5 20000',
    "build/app": 'exec "$KERNTIME_BUILD/tests/opencl_steps" 5 1000',
    "bin/python": f'exec "{sys.executable}" "$@"',
    "bin/vkcube": f'exec xvfb-run --auto-servernum "{shutil.which("vkcube")}" "$@" --width 64 --height 64',
    "bin/srun": 'for rank in 0 1; do SLURM_PROCID=$rank SLURM_NTASKS=2 "$@" || exit; done',
    "bin/torchrun": 'for rank in 0 1; do RANK=$rank WORLD_SIZE=2 python "$3" || exit; done',
    "bin/flamegraph.pl": "! grep -Ev '^[^;]+(;[^;]+)+ [0-9]+$'",
}

# A reader signals a server some time after starting it, and stops it some time after that.
SHELL_FUNCTIONS = """
await() { until [[ -e $1 ]]; do builtin kill -0 $!; sleep 0.05; done; }
kill() { await started; builtin kill "$@"; await served; touch stop; wait $!; }
"""

VARIABLES = {
    "GITHUB_STEP_SUMMARY": "summary.md",
    "TEXTFILE_DIRECTORY": ".",
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
}


class Reader:
    """A home folder, with kerntime installed in its .local."""

    def __init__(self, build, home):
        self.home = home
        prefix = home / ".local"
        self.variables = {
            **os.environ,
            **VARIABLES,
            "HOME": str(home),
            "KERNTIME_BUILD": str(build),
            "PATH": f"{home}/bin:{prefix}/bin:{os.environ['PATH']}",
            "PKG_CONFIG_PATH": f"{prefix}/lib/pkgconfig:{prefix}/lib64/pkgconfig",
            "PYTHONPATH": str(build / "python"),
            "POCL_CACHE_DIR": str(home.parent / "pocl"),
            "XDG_CACHE_HOME": str(home / ".cache"),
        }

    def write(self, name, text):
        path = self.home / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    def run(self, *command, **variables):
        """Returns stdout. Whatever a command that hangs has started ends with it."""
        options = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        env = {**self.variables, **variables}
        with subprocess.Popen(command, cwd=self.home, env=env, start_new_session=True, **options) as process:
            try:
                output, errors = process.communicate(timeout=240)
            except BaseException:
                os.killpg(process.pid, signal.SIGKILL)
                raise
        assert process.returncode == 0, output + errors
        return output

    def report(self, *arguments):
        return json.loads(self.run("kerntime", "report", "--format", "json", *arguments))


def programs_in(build):
    """The built programs that the scripts start."""
    return {build / name for script in PROGRAMS.values() for name in re.findall(r"KERNTIME_BUILD/([\w/]+)", script)}


def write_programs(reader, build):
    for name, script in PROGRAMS.items():
        reader.write(name, f"#!/bin/sh\n{script}\n").chmod(0o755)
    (reader.home / "build" / "examples").symlink_to(build / "examples")
    (reader.home / "tests").symlink_to(ROOT / "tests")
    reader.write("train.py", "import os\nos.execl('solver', 'solver')\n")
    shutil.copy(ROOT / "tests" / "install" / "consumer" / "consumer.c", reader.home / "game.c")


def write_traces(reader):
    """A PyTorch trace, as a job of two ranks too, and a run of three seconds under each name that the manual uses."""
    for name in ("trace", "h100", "mi300"):
        shutil.copy(PLANTED / "pageable_copy.slow.json.gz", reader.home / f"{name}.json.gz")
    trace = json.loads(gzip.decompress((reader.home / "trace.json.gz").read_bytes()))
    for rank in range(2):
        text = json.dumps({**trace, "host_name": f"node{rank}", "distributedInfo": {"rank": rank, "world_size": 2}})
        for folder in (reader.home, reader.home / "job"):
            folder.mkdir(exist_ok=True)
            (folder / f"rank{rank}.json.gz").write_bytes(gzip.compress(text.encode()))
    kernel = {"ph": "X", "cat": "kernel", "name": "step", "pid": 0, "tid": 7, "dur": 9000}
    reader.write("long.json", json.dumps([{**kernel, "ts": 10_000 * i} for i in range(1, 300)]))
    for name in ("kerntime", "run", "server", "before", "after"):
        reader.run("kerntime", "export", "long.json", "-o", f"{name}.ktrace")
