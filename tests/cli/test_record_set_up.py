"""The environment that `record` gives a program, and what it says when nothing comes of it."""

import os
import shutil

import pytest
from cli_support import compile_c, names_in, pretend

AUDIT = "libkerntime_audit.so"
LAYER = "VK_LAYER_KERNTIME_profiler"
MAIN = "int main(void) { return 0; }"


def install(kerntime, folder):
    """A copy of the command, with a library that does nothing for each recorder."""
    recorders = folder / "lib" / "kerntime"
    recorders.mkdir(parents=True)
    (folder / "bin").mkdir()
    empty = compile_c(recorders, "empty.so", "int nothing;", "-shared")
    for api in ["vulkan", "cuda", "opencl", "opengl"]:
        shutil.copy(empty, recorders / f"libkerntime_{api}.so")
    shutil.copy(compile_c(folder, "audit.so", "int la_version(int v) { return v; }", "-shared"), recorders / AUDIT)
    return type(kerntime)(shutil.copy(kerntime.program, folder / "bin"), kerntime.folder), recorders


def environment(kerntime, loader_patch, *inner, **variables):
    source = f"int vkEnumerateInstanceVersion(unsigned *v) {{ *v = 1 << 22 | 3 << 12 | {loader_patch}; return 0; }}"
    compile_c(kerntime.folder, "libvulkan.so.1", source, "-shared")
    variables["LD_LIBRARY_PATH"] = str(kerntime.folder)
    result = kerntime("record", "--allow-empty", *inner, "env", "-0", env=variables)
    return dict(item.split("=", 1) for item in result.stdout.split("\0") if item), result.stderr


def test_recorders_go_beside_what_the_user_has(kerntime, tmp_path):
    copy, ours = install(kerntime, tmp_path / "moved")
    theirs = {"VK_LAYER_PATH": "/a", "VK_INSTANCE_LAYERS": "b", "OPENCL_LAYERS": "c.so", "LD_PRELOAD": "libm.so.6"}
    theirs["ASAN_OPTIONS"] = "verify_asan_link_order=0"  # for a sanitized kerntime, behind that preload
    inner_record = [copy.program, "record", "--allow-empty", "-o", "inner.ktrace"]
    seen, _ = environment(copy, 290, *inner_record, **theirs)
    assert seen["VK_LAYER_PATH"] == f"{ours}:/a"
    assert seen["VK_INSTANCE_LAYERS"] == f"{LAYER}:b"
    assert seen["OPENCL_LAYERS"] == f"{ours}/libkerntime_opencl.so:c.so"
    assert seen["LD_PRELOAD"] == "libm.so.6"
    assert (seen["LD_AUDIT"], seen["KERNTIME_REDIRECT"]) == (f"{ours}/libkerntime_audit.so", "opencl,opengl")
    assert seen["CUDA_INJECTION64_PATH"] == seen["NVTX_INJECTION64_PATH"] == f"{ours}/libkerntime_cuda.so"


def test_the_systems_vulkan_layers_stay_in_reach_of_new_and_old_loaders(kerntime, tmp_path):
    copy, ours = install(kerntime, tmp_path / "moved")
    layers = tmp_path / "share" / "vulkan" / "explicit_layer.d"
    layers.mkdir(parents=True)
    new, _ = environment(copy, 290)
    assert (new["VK_ADD_LAYER_PATH"], "VK_LAYER_PATH" in new) == (str(ours), False)
    old, _ = environment(copy, 204, XDG_DATA_DIRS=f"/no/such:{tmp_path}/share")
    folders = old["VK_LAYER_PATH"].split(":")
    assert (folders[0], folders[-1]) == (str(ours), str(layers))


def test_a_space_in_the_installations_path_and_another_cuda_tool(kerntime, tmp_path):
    copy, _ = install(kerntime, tmp_path / "my tools")
    assert "my tools/lib/kerntime/libkerntime_audit.so" in copy("record", "cat", "/proc/self/maps", status=3).stdout
    seen, messages = environment(copy, 290, CUDA_INJECTION64_PATH="/opt/other.so")
    assert seen["CUDA_INJECTION64_PATH"] == "/opt/other.so"
    assert "/opt/other.so, and only one tool can have it" in messages


def test_no_gpu_work_is_status_3_and_spares_the_last_trace(kerntime, tmp_path):
    kerntime("record", "--", *pretend(kerntime, "frames 1"))
    earlier = (tmp_path / "kerntime.ktrace").read_bytes()
    assert "did not use Vulkan, CUDA, OpenCL or OpenGL" in kerntime("record", "true", status=3).stderr
    assert names_in(tmp_path) == ["kerntime.ktrace"]
    assert (tmp_path / "kerntime.ktrace").read_bytes() == earlier


def test_allow_empty_writes_a_trace_that_can_be_read(kerntime):
    kerntime("record", "--allow-empty", "true")
    assert kerntime.report("kerntime.ktrace")["devices"] == []


def test_host_scopes_alone_are_kept(kerntime):
    kerntime("record", *pretend(kerntime, "begin load end load"), status=3)
    assert [scope["name"] for scope in kerntime.report("kerntime.ktrace")["scopes"]] == ["load"]


@pytest.mark.parametrize(
    ("options", "script", "reason"),
    [
        ("", "frames 0", "opened Pretend GPU through cuda"),
        ("", "note CUPTI-is-absent note CUPTI-is-absent", "CUPTI-is-absent"),
        ("--delay 1h", "frames 1", "before --delay had passed"),
        ("--trigger signal", "frames 1", "is sent SIGUSR2"),
        ("--trigger api", "frames 1", "cudaProfilerStart"),
        ("--trigger serve", "frames 1", "named 'serve'"),
    ],
)
def test_the_likely_reason_is_given(kerntime, options, script, reason):
    assert kerntime("record", *options.split(), *pretend(kerntime, script), status=3).stderr.count(reason) == 1


def test_another_cuda_tool_in_the_command(kerntime, tmp_path):
    assert "nsys takes CUDA's one place" in kerntime("record", compile_c(tmp_path, "nsys", MAIN), status=3).stderr


def test_a_static_program(kerntime, tmp_path):
    program = compile_c(tmp_path, "static", MAIN, "-static")
    assert "statically linked" in kerntime("record", program, status=3).stderr


def test_a_32_bit_program(kerntime, tmp_path):
    # Not every kernel runs 32-bit code, so a header stands in for it, which the shell then takes as a script.
    program = tmp_path / "old"
    program.write_bytes(b"\x7fELF\x01".ljust(64, b"\0"))
    program.chmod(0o755)
    assert "is a 32-bit program" in kerntime("record", program, status=None).stderr


def test_a_setgid_program(kerntime, tmp_path):
    groups = [65534] if os.getuid() == 0 else [group for group in os.getgroups() if group != os.getgid()]
    if not groups:
        pytest.skip("this user has no second group to give a file")
    program = compile_c(tmp_path, "privileged", MAIN)
    os.chown(program, -1, groups[0])
    program.chmod(0o2755)
    assert "setuid or setgid" in kerntime("record", program, status=3).stderr
