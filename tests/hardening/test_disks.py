"""A disk that is full, and one that is slower than the program."""

import contextlib
import fcntl
import os
import select
import subprocess
import tempfile
from pathlib import Path

import pytest
from endurance import IS_LONG, scope_count, workload

SIZE = 256 << 10
MOUNT = ["unshare", "--map-root-user", "--mount", "sh", "-c", f'mount -t tmpfs -o size={SIZE} small "$0" && eval "$1"']


class Disk:
    def run(self, *command):
        return subprocess.run([*self.enter, *command], capture_output=True, errors="replace", timeout=120, check=False)

    def names(self):
        return sorted(path.name for path in self.folder.iterdir() if path.name != "filler")


class SmallDisk(Disk):
    """A file system which only the commands that it runs can see."""

    complaint = "No space left on device"

    def __init__(self, keeper, folder):
        self.enter = ["nsenter", "--target", str(keeper), "--user", "--mount", "--wd", "--preserve-credentials"]
        self.folder = Path(f"/proc/{keeper}/root{folder}")

    def fill(self):
        assert self.complaint in self.run("env", "LC_ALL=C", "cp", "/dev/zero", "filler").stderr


class LimitedFiles(Disk):
    """A limit on each file's size, which needs no right to mount."""

    complaint = "File too large"

    def __init__(self, folder):
        self.folder = folder
        self.enter = ["env", "--ignore-signal=XFSZ", f"--chdir={folder}", "prlimit", f"--fsize={SIZE}"]

    def fill(self):
        self.enter[-1] = "--fsize=0"


def can_mount():
    return subprocess.run([*MOUNT, tempfile.gettempdir(), "true"], capture_output=True, check=False).returncode == 0


@pytest.fixture(params=[SmallDisk, LimitedFiles] if can_mount() else [LimitedFiles])
def disk(request, tmp_path):
    folder = tmp_path / "disk"
    folder.mkdir()
    if request.param is LimitedFiles:
        yield LimitedFiles(folder)
        return
    command = [*MOUNT, folder, 'cd "$0" && echo && read -r end']
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as keeper:
        assert keeper.stdout.readline()
        yield SmallDisk(keeper.pid, folder)


def assert_cut_but_readable(kerntime, trace):
    report = kerntime.report(trace)
    assert not report["trust"]["complete"] and scope_count(report, "step") > 0


def test_the_program_outlives_a_disk_that_fills(kerntime, build, disk):
    result = disk.run("env", "KERNTIME_OUTPUT=own.ktrace", *workload(build, "flat-out", 200))
    assert result.returncode == 0 and result.stderr.count(disk.complaint) == 1
    assert_cut_but_readable(kerntime, disk.folder / "own.ktrace")


def test_record_keeps_what_fitted(kerntime, build, disk):
    result = disk.run(kerntime.program, "record", "--", *workload(build, "flat-out", 200))
    (kept,) = disk.names()
    assert kept in result.stderr
    if isinstance(disk, SmallDisk):  # there is no room to join the parts
        assert result.returncode == 2 and "is the disk full?" in result.stderr
    else:
        assert result.returncode == 0 and "INCOMPLETE" in result.stderr
    assert_cut_but_readable(kerntime, disk.folder / kept)


def test_nothing_starts_on_a_full_disk(kerntime, build, disk):
    disk.fill()
    for result in (
        disk.run(kerntime.program, "record", "--", *workload(build, "steady", 1)),
        disk.run("env", "KERNTIME_OUTPUT=own.ktrace", *workload(build, "steady", 1)),
    ):
        assert result.returncode and disk.complaint in result.stderr and not result.stdout
    assert disk.names() == []


def test_a_failed_output_leaves_the_old_one(kerntime, build, disk):
    kerntime("record", "--", *workload(build, "steady", 5))
    trace = kerntime.folder / "kerntime.ktrace"
    (disk.folder / "old").touch()
    old = (disk.folder / "old").stat().st_ino
    disk.fill()
    commands = [["report", trace, "--format", form] for form in ("text", "json", "markdown", "html")]
    commands += [["compare", trace, trace]]
    for form in ("perfetto", "chrome", "csv", "sqlite", "folded", "openmetrics", "ktrace"):
        commands += [["export", trace, "--format", form]]
    commands = [[*command, "-o", "old"] for command in commands] + [["export", trace, "-o", "new.json.gz"]]
    for command in commands:
        result = disk.run(kerntime.program, *command)
        assert result.returncode == 2 and (disk.complaint in result.stderr or "disk is full" in result.stderr), command
        assert disk.names() == ["old"] and (disk.folder / "old").stat().st_ino == old


def read_steps(log, count):
    for _ in range(count):
        assert select.select([log], [], [], 60)[0], "the program is waiting for the disk"
        assert len(log.read(8)) == 8


def take_what_is_offered(pipe):
    taken = b""
    with contextlib.suppress(BlockingIOError):
        while select.select([pipe], [], [], 0.001)[0] and (block := os.read(pipe, 1 << 16)):
            taken += block
    return taken


def test_a_slow_disk_costs_counted_scopes_and_no_waiting(kerntime, build):
    """The disk is a pipe that stands still until the program has run 150 more frames, so waiting for it would hang."""
    stalls = 40 if IS_LONG else 4
    os.mkfifo(kerntime.folder / "pipe")
    pipe = os.open(kerntime.folder / "pipe", os.O_RDONLY | os.O_NONBLOCK)
    fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, 4096)
    environment = {**os.environ, "KERNTIME_OUTPUT": str(kerntime.folder / "pipe")}
    program = subprocess.Popen(
        workload(build, "flat-out", 150 * stalls), env=environment, stdout=subprocess.PIPE, bufsize=0
    )
    try:
        with open(kerntime.folder / "kerntime.ktrace", "wb") as trace, open(pipe, "rb") as rest:
            for _ in range(stalls):
                read_steps(program.stdout, 150)
                trace.write(take_what_is_offered(pipe))
            os.set_blocking(pipe, True)
            trace.write(rest.read())
        assert program.wait(60) == 0
    finally:
        program.kill()
    report = kerntime.report()
    made, dropped = stalls * 150 * (2000 + 2), report["trust"]["dropped"]
    calls_and_frames = sum(call["count"] for call in report["calls"]) + report["frames"]["count"]
    kept = scope_count(report, "step") + report["trust"]["valid"] + calls_and_frames
    print(f"\nof {made} scopes, submits and frames, {kept} were kept and {dropped} counted as dropped")
    assert dropped > 0 and kept + dropped == made
