"""The public headers, compiled as a user would."""

import subprocess
from pathlib import Path

import pytest

INCLUDE = Path(__file__).resolve().parents[2] / "include"
HEADERS = sorted(path.name for path in (INCLUDE / "kerntime").glob("*.h"))
WARNINGS = ["-Wall", "-Wextra", "-Wpedantic", "-Wshadow", "-Werror"]
COMPILERS = {"c": ["cc", "-xc", "-std=c11"], "c++": ["c++", "-xc++", "-std=c++17"]}

GUARDS = {
    "vulkan": "void f(kt_vk *gpu, VkCommandBuffer at) { kerntime::scope s(gpu, at, std::string()); }",
    "webgpu": 'void f(kt_wgpu *gpu, WGPURenderPassEncoder at) { kerntime::scope s(gpu, at, "a"); }',
    "cuda": 'void f(kt_cuda *gpu) { kerntime::scope s(gpu, nullptr, "a"); }',
    "opencl": 'void f(kt_cl *gpu, cl_command_queue at) { kerntime::scope s(gpu, at, "a"); }',
    "opengl": 'void f(kt_gl *gpu) { kerntime::scope s(gpu, "a"); }',
}

WITH_SCOPES = """
#include <kerntime/metrics.h>
int step(kt_profiler *profiler, int x)
{
    KT_SCOPE(profiler, "outer") {
        kt_scope inner = kt_begin(profiler, "inner");
        kt_scope_set_type(inner, KT_TYPE_KERNEL);
        x = x * x + 1;
        kt_end(inner);
    }
    kt_set_counter(profiler, "x", x);
    kt_end_frame(profiler);
    for (const kt_frame *frame; kt_poll_frame(profiler, &frame) == KT_OK;)
        kt_frame_print(frame, stdout);
    return x;
}
"""
WITHOUT_SCOPES = """
int step(void *profiler, int x);
int step(void *profiler, int x) { (void)profiler; return x * x + 1; }
"""


@pytest.fixture
def compile_source(build, need):
    def run(language, source, *flags):
        folders = [f"-I{INCLUDE}", "-DCL_TARGET_OPENCL_VERSION=300"]
        if "webgpu" in source:
            cache = (build / "CMakeCache.txt").read_text().splitlines()
            found = [line.split("=", 1)[1] for line in cache if line.startswith("KT_WGPU_installed_INCLUDE_DIR:")]
            folders += ["-isystem", str(need(Path(found[0] if found else "webgpu.h")))]
        command = [*COMPILERS[language], *WARNINGS, *folders, *flags, "-"]
        result = subprocess.run(command, input=source, capture_output=True, text=True, check=False)
        assert result.returncode == 0, result.stderr
        return result.stdout

    return run


@pytest.mark.parametrize("language", COMPILERS)
@pytest.mark.parametrize("header", HEADERS)
def test_each_header_compiles_alone(compile_source, header, language):
    compile_source(language, f"#include <kerntime/{header}>\n", "-fsyntax-only")


@pytest.mark.parametrize("switch", ["-UKT_DISABLE", "-DKT_DISABLE"])
@pytest.mark.parametrize("api", GUARDS)
def test_guards_take_each_api(compile_source, api, switch):
    source = f"#include <kerntime/{api}.h>\n#include <kerntime/kerntime.hpp>\n{GUARDS[api]}"
    assembly = compile_source("c++", source, switch, "-O2", "-S", "-o-")
    calls = [line for line in assembly.splitlines() if line.split()[:1] in (["call"], ["jmp"], ["bl"], ["b"])]
    assert any("kt_" in call for call in calls) == (switch == "-UKT_DISABLE")


def test_compiled_out_scopes_leave_no_code(compile_source):
    def instructions(source, *flags):
        assembly = compile_source("c", source, "-O2", "-S", "-o-", *flags)
        return [line for line in assembly.splitlines() if not line.strip().startswith(".")]

    assert instructions(WITH_SCOPES, "-DKT_DISABLE") == instructions(WITHOUT_SCOPES)
    assert instructions(WITH_SCOPES) != instructions(WITHOUT_SCOPES)
