"""`kerntime record` on unchanged OpenGL programs, and on programs that have no GL."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from recording import TRACE, assert_whole, attributes, call_counts, counts, edges, output_of, record_unchanged, tree

KNOWN = {
    ("pass", "shadow map"): 3,
    ("pass", "default framebuffer"): 3,
    ("dispatch", "simulate"): 3,
    ("copy", "glCopyBufferSubData"): 3,
}
ROUTES = ["linked", "dlsym", "egl", "es", "glx"]


@pytest.fixture(scope="module")
def display(need):
    read_end, write_end = os.pipe()
    command = [need("Xvfb"), "-displayfd", str(write_end), "-nolisten", "tcp", "-screen", "0", "320x240x24"]
    with subprocess.Popen(command, pass_fds=[write_end], stderr=subprocess.DEVNULL) as server:
        os.close(write_end)
        with open(read_end) as pipe:
            yield {"DISPLAY": f":{pipe.readline().strip()}"}
        server.terminate()


@pytest.fixture
def known(build, need, request):
    """known(route) gives the command and the environment of the program with known counts."""

    def find(route):
        program = need(build / "tests" / ("opengl_known_linked" if route == "linked" else "opengl_known"))
        return [program, route], request.getfixturevalue("display") if route == "glx" else {}

    return find


@pytest.mark.parametrize("route", ROUTES)
def test_known_counts_however_gl_is_found(kerntime, known, route):
    command, env = known(route)
    report = record_unchanged(kerntime, *command, env=env)
    assert counts(report) == KNOWN
    assert_whole(report)
    assert report["frames"]["count"] == 3
    assert tree(report["scopes"]) == {"scene": (3, {"shadows": (3, {})})}
    assert [attributes(report, "simulate")[key] for key in ("groups_x", "groups_y", "group_size_x")] == [5, 2, 8]
    assert attributes(report, "glCopyBufferSubData")["bytes"] == 512
    calls = call_counts(report)
    assert [calls["compile", "glCompileShader"], calls["sync", "glReadPixels"], calls["sync", "glFinish"]] == [3, 1, 1]


def test_a_plugin_whose_gl_is_outside_the_global_scope(kerntime, build, need):
    plugin = need(build / "tests" / "libopengl_known_plugin.so")
    script = f"import ctypes, sys; sys.exit(ctypes.CDLL('{plugin}').run(b'linked'))"
    assert counts(record_unchanged(kerntime, sys.executable, "-c", script)) == KNOWN


def test_detail_levels(kerntime, known):
    command, _ = known("egl")
    report = record_unchanged(kerntime, *command, options=["--detail", "draw"])
    assert counts(report) == {**KNOWN, ("draw", "glClear"): 6, ("draw", "glDrawArrays"): 12}
    assert_whole(report)
    assert counts(record_unchanged(kerntime, *command, options=["--detail", "submit"])) == {("batch", "commands"): 3}


def test_a_debug_group_is_a_trigger(kerntime, known):
    report = record_unchanged(kerntime, *known("egl")[0], options=["--trigger", "shadows"])
    assert counts(report) == {("pass", "shadow map"): 3}


@pytest.mark.parametrize("route", ROUTES)
def test_another_preload_keeps_working(kerntime, build, known, route):
    command, env = known(route)
    result = kerntime("record", "--", *command, env=env | {"LD_PRELOAD": str(build / "tests" / "libother_preload.so")})
    assert "the other tool saw 3 swaps" in result.stderr
    assert counts(kerntime.report(TRACE)) == KNOWN


def test_a_preload_that_passes_no_dlsym_on_keeps_working(kerntime, build, known):
    env = {"LD_PRELOAD": str(build / "tests" / "libother_preload.so"), "OTHER_IGNORES_TOOLS": "1"}
    assert "the other tool saw 3 swaps" in kerntime("record", "--", *known("dlsym")[0], env=env).stderr
    assert counts(kerntime.report(TRACE)) == KNOWN


def test_immediate_mode_lists_and_query_names_of_the_programs_own(kerntime, build, need):
    command = [need(build / "tests" / "opengl_awkward"), "legacy"]
    assert output_of(*command) == "3 samples, timed 1, error 0\n"
    report = record_unchanged(kerntime, *command, options=["--detail", "draw"])
    assert counts(report) == {("pass", "framebuffer 1"): 2, ("draw", "glBegin"): 2, ("draw", "glCallList"): 1}
    assert_whole(report)


@pytest.mark.parametrize(("reading", "spoiled"), [(2, 1), (3, 0)], ids=["by the recorder", "by the program"])
def test_disjoint_time_reaches_the_program_whoever_reads_it(kerntime, build, need, tmp_path, reading, spoiled):
    driver = shutil.copy(build / "tests" / "libother_preload.so", tmp_path / "libEGL-disjoint.so")
    env = {"LD_PRELOAD": str(driver), "OTHER_DISJOINT": str(reading)}
    result = kerntime("record", "--", need(build / "tests" / "opengl_awkward"), "disjoint", env=env)
    assert result.stdout == "disjoint 1 time, error 0\n"
    report = kerntime.report(TRACE)
    assert (report["trust"]["invalid"], report["devices"][0]["operations"]) == (spoiled, 3 - spoiled)


@pytest.mark.parametrize(("case", "passes"), [("contexts", 7), ("unflushed", 5000)])
def test_programs_with_no_window(kerntime, build, need, case, passes):
    report = record_unchanged(kerntime, need(build / "tests" / "opengl_awkward"), case)
    assert [device["operations"] for device in report["devices"]] == [passes]
    assert_whole(report)


def test_a_read_back_into_a_buffer_is_a_copy_and_no_wait(kerntime, build, need):
    command = [need(build / "tests" / "opengl_awkward"), "read-backs"]
    assert output_of(*command) == "same 1, error 0\n"
    report = record_unchanged(kerntime, *command)
    assert counts(report) == {("pass", "framebuffer 1"): 1, ("copy", "glReadPixels"): 1}
    calls = call_counts(report)
    waits = {name: count for (kind, name), count in calls.items() if kind == "sync"}
    assert waits == {"glGetBufferSubData": 1, "glReadPixels": 1, "glFinish": 1}
    assert calls["other", "glFenceSync"] == 1


@pytest.mark.parametrize(
    "way",
    ["return", "release", "release-then-destroy", "destroy-first-release", "release-terminate", "terminate", "thread"],
)
def test_work_that_is_still_running_at_the_end_is_kept(kerntime, build, need, way):
    env = {"ASAN_OPTIONS": os.environ.get("ASAN_OPTIONS", "") + ":detect_leaks=0"}  # it frees nothing
    report = record_unchanged(kerntime, need(build / "tests" / "opengl_ending"), way, env=env)
    assert counts(report) == {("pass", "framebuffer 1"): 1}
    assert_whole(report)


def test_fences_are_edges(kerntime, build, need):
    report = record_unchanged(kerntime, need(build / "tests" / "opengl_awkward"), "fences")
    assert edges(kerntime) == [
        ("signal", "context", 0, "glFlush"),
        ("wait", "context", 0, "glWaitSync"),
        ("wait", "thread", 0, "glClientWaitSync"),
        ("signal", "context", 1, "glFlush"),
        ("wait", "thread", 1, "glGetSynciv"),
        ("signal", "context", 2, "eglClientWaitSync"),
        ("wait", "thread", 2, "eglClientWaitSync"),
    ]
    assert call_counts(report)["other", "glGetSynciv"] < 5000


def test_an_upload_from_a_buffer_is_a_copy_and_a_map_of_finished_work_is_no_wait(kerntime, build, need):
    report = record_unchanged(kerntime, need(build / "tests" / "opengl_awkward"), "uploads")
    assert counts(report) == {("copy", "glTexSubImage2D"): 1}
    assert [call_counts(report)["copy", name] for name in ("glTexSubImage2D", "glMapBufferRange")] == [1, 1]


@pytest.fixture
def compiled(need, tmp_path):
    def compile_program(name, *libraries):
        output_of(need("cc"), Path(__file__).with_name("programs") / f"{name}.c", *libraries, "-o", tmp_path / name)
        return tmp_path / name

    return compile_program


def test_a_map_that_blocks_is_a_wait_and_ends_its_pass(kerntime, compiled):
    assert kerntime("record", "--", compiled("gl_blocking_map", "-lEGL", "-lOpenGL")).stdout == "err 0\n"
    report = kerntime.report(TRACE)
    calls = call_counts(report)
    waits = calls["sync", "glMapBufferRange"]
    assert 78 < waits <= 156 and waits + calls["copy", "glMapBufferRange"] == 160  # a round's first finds no work
    assert counts(report) == {("pass", "framebuffer 1"): waits + 4}
    assert calls["launch", "glDrawArrays"] == 160


def test_two_windows_make_one_frame(kerntime, compiled, display):
    kerntime("record", "--", compiled("gl_two_windows", "-lGL", "-lX11"), env=display)
    report = kerntime.report(TRACE)
    assert (report["frames"]["count"], call_counts(report)["present", "glXSwapBuffers"]) == (50, 100)


def test_the_last_work_of_a_glx_context_is_kept(kerntime, compiled, display):
    report = record_unchanged(kerntime, compiled("glx_ending", "-lGL", "-lX11"), env=display)
    assert counts(report) == {("pass", "default framebuffer"): 2}
    assert_whole(report)


def test_every_draw_of_a_pass_is_counted(kerntime, build, need):
    report = record_unchanged(kerntime, need(build / "tests" / "opengl_awkward"), "long-pass")
    assert (counts(report), call_counts(report)["launch", "glDrawArrays"]) == ({("pass", "framebuffer 1"): 1}, 17)
    assert_whole(report)
    report = record_unchanged(kerntime, need(build / "tests" / "opengl_awkward"), "small-draws")
    assert call_counts(report)["launch", "glDrawArrays"] == 20_000
    assert len(kerntime("export", "--format", "csv", "-o", "-", TRACE).stdout.splitlines()) < 2000


def test_the_program_gets_its_egl_errors(kerntime, build, need):
    command = [need(build / "tests" / "opengl_awkward"), "egl-errors"]
    assert output_of(*command) == "binding 0x3008, swap 0x300d, wait 0x300c\n"
    assert counts(record_unchanged(kerntime, *command)) == {("pass", "framebuffer 1"): 3}


def test_host_time_after_the_last_draw_is_no_part_of_a_pass(kerntime, build, need):
    (operation,) = record_unchanged(kerntime, need(build / "tests" / "opengl_awkward"), "slow-host")["operations"]
    assert operation["count"] == 10
    assert operation["min_ns"] < 15_000_000


@pytest.mark.parametrize(("detail", "may_hold_host_time"), [("pass", True), ("draw", False)])
def test_a_long_pass_on_a_software_renderer_is_noted(kerntime, build, need, detail, may_hold_host_time):
    kerntime("record", "--detail", detail, "--", need(build / "tests" / "opengl_awkward"), "long-pass")
    is_software = kerntime.report(TRACE)["devices"][0]["software"]
    assert ("over 16 draws" in kerntime("report", TRACE).stdout) == (may_hold_host_time and is_software)


@pytest.mark.gpu
def test_a_gpu_that_waits_for_a_flush_waits_for_the_host(kerntime, build, need):
    report = record_unchanged(kerntime, need(build / "tests" / "opengl_awkward"), "late-flush")
    device = report["devices"][0]
    if device["software"]:
        pytest.skip("a software renderer is flushed at each timestamp")
    assert device["idle_by_cause"]["host"] > 0.8 * device["idle_ns"]
    assert report["findings"][0]["id"] == "host_bound"


@pytest.mark.parametrize("program", ["glmark2", "glmark2-es2"])
def test_glmark2(kerntime, need, display, program):
    command = [need(program), "--validate", "-b", "build:use-vbo=true", "-b", "effect2d", "-b", "desktop"]
    report = record_unchanged(kerntime, *command, env=display)
    assert "Validation: Success" in output_of(*command, env=display)
    assert counts(report)["pass", "default framebuffer"] >= 3

    timed = [need(program), "--size", "64x64", "-b", "build:nframes=40"]
    assert re.search(r"glmark2 Score: \d+", kerntime("record", "--", *timed, env=display).stdout)
    report = kerntime.report(TRACE)
    assert report["frames"]["count"] == 40
    assert 40 <= counts(report)["pass", "default framebuffer"] <= 44  # it clears the window as it starts, too
    assert_whole(report)


def test_the_example_traces_itself(kerntime, build, need, tmp_path):
    printed = output_of(need(build / "examples" / "scopes_opengl"), env={"KERNTIME_OUTPUT": str(tmp_path / TRACE)})
    assert re.search(r"frame 19\n +fractal .* ms\n +blur .*\n +horizontal", printed)
    report = kerntime.report(TRACE)
    assert tree(report["scopes"]) == {"fractal": (20, {}), "blur": (20, {"horizontal": (20, {}), "vertical": (20, {})})}
