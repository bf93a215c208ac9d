"""What the tests of the command share."""

import contextlib
import os
import signal
import subprocess
import time


def wait_for(condition, seconds=30):
    """Returns the condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.01)
    return value


def pretend(kerntime, script):
    """The command that plays a script; tests/cli/pretend.c has the verbs."""
    return [str(kerntime.program.parent.parent / "tests" / "pretend"), *script.split()]


def counts(kerntime, trace="kerntime.ktrace"):
    totals = {}
    for operation in kerntime.report(trace)["operations"]:
        totals[operation["name"]] = totals.get(operation["name"], 0) + operation["count"]
    return totals


def names_in(folder):
    return sorted(path.name for path in folder.iterdir())


@contextlib.contextmanager
def running(kerntime, *arguments):
    """The command in the background, with stdout and stderr in the file `log`. It ends with the block."""
    with open(kerntime.folder / "log", "a") as log:
        # Under nohup or in the background, we ignore signals that the tests send, and children would too.
        command = ["env", "--default-signal", kerntime.program, *arguments]
        process = subprocess.Popen(command, cwd=kerntime.folder, stdout=log, stderr=log, start_new_session=True)
    try:
        yield process
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def compile_c(folder, name, source, *flags):
    subprocess.run(["cc", "-x", "c", "-", "-o", folder / name, *flags], input=source, text=True, check=True)
    return folder / name
