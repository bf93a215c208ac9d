"""A program's descriptors are its own, whatever it does with them."""

import os
import subprocess

import pytest
from recording import assert_whole, tree

# A preload that keeps printing what the program has open.
LISTER = """
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>
static void list(void) {
    for (int descriptor = 3; descriptor < 256; descriptor++) {
        char link[32], target[4096];
        snprintf(link, sizeof link, "/proc/self/fd/%d", descriptor);
        int size = readlink(link, target, sizeof target);
        if (size > 0) dprintf(2, "holds %.*s\\n", size, target);
    }
}
static void *watch(void *unused) { for (;; usleep(2000)) list(); }
__attribute__((constructor)) static void start(void) { pthread_create(&(pthread_t){0}, NULL, watch, NULL); }
"""


@pytest.mark.parametrize("habit", ["once", "racing", "once confined"])
@pytest.mark.parametrize("writer", ["library", "record"])
def test_closing_everything_harms_neither_the_program_nor_the_trace(kerntime, build, habit, writer):
    command = [build / "tests" / "closer", *habit.split()]
    if writer == "record":
        kerntime("record", "--allow-empty", "--", *command)
    else:
        subprocess.run(
            command, cwd=kerntime.folder, env=os.environ | {"KERNTIME_OUTPUT": "kerntime.ktrace"}, check=True
        )
    report = kerntime.report()
    assert_whole(report)
    assert tree(report["scopes"]) == {"work": (100, {})}
    assert [path.stat().st_size for path in kerntime.folder.glob("own*")] == [0] * 8


@pytest.fixture
def command_of(build, need):
    """A program that uses an API, with what it needs in its environment."""
    fakes = build / "tests" / "fake_cuda"
    cuda = {"KERNTIME_CUPTI": fakes / "13" / "libcupti.so.13", "LD_LIBRARY_PATH": fakes / "driver"}
    commands = {
        "vulkan": ("examples/demo_vulkan", [], {}),
        "opencl": ("tests/opencl_known", [], {}),
        "opengl": ("tests/opengl_known", ["egl"], {}),
        "cuda": ("tests/fake_cuda_program", ["start", "kernels", "sleep=300", "kernels"], cuda),
    }
    return lambda api: ([need(build / commands[api][0]), *commands[api][1]], commands[api][2])


@pytest.mark.parametrize("api", ["vulkan", "opencl", "opengl", "cuda"])
def test_no_recorder_has_a_descriptor_among_the_programs(kerntime, command_of, api):
    lister = kerntime.folder / "lister.so"
    subprocess.run(["cc", "-shared", "-fPIC", "-xc", "-", "-o", lister], input=LISTER, text=True, check=True)
    script = f'exec 9<"{lister}"; LD_PRELOAD="$LD_PRELOAD {lister}" exec "$0" "$@"'
    command, env = command_of(api)
    errors = kerntime("record", "--", "sh", "-c", script, *command, env=env).stderr
    held = {line.removeprefix("holds ") for line in errors.splitlines() if line.startswith("holds ")}
    assert {path for path in held if path.startswith(str(kerntime.folder))} == {str(lister)}
    assert kerntime.report()["operations"]


def test_a_file_that_gets_the_number_of_stderr_gets_no_diagnostic(build, tmp_path):
    subprocess.run([build / "tests" / "closer", "stderr"], cwd=tmp_path, stdin=subprocess.DEVNULL, check=True)
    assert (tmp_path / "own").read_text() == ""
