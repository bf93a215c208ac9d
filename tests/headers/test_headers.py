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
        KT_SCOPE_GUARD(profiler, "guard");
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


@pytest.mark.parametrize("language", COMPILERS)
def test_a_begin_call_is_still_a_function(compile_source, language):
    scope = "::" if language == "c++" else ""
    source = f"""#include <kerntime/opengl.h>
        kt_scope (*const host)(kt_profiler *, const char *) = kt_begin;
        kt_scope (*const gpu)(kt_gl *, kt_scope, const char *) = &kt_gl_begin_in;
        inline kt_scope f(kt_profiler *at) {{ return {scope}kt_begin_static(at, "a"); }}"""
    compile_source(language, source, "-fsyntax-only", "-Wno-unused")


def test_compiled_out_scopes_leave_no_code(compile_source):
    def instructions(source, *flags):
        assembly = compile_source("c", source, "-O2", "-S", "-o-", *flags)
        return [line for line in assembly.splitlines() if not line.strip().startswith(".")]

    assert instructions(WITH_SCOPES, "-DKT_DISABLE") == instructions(WITHOUT_SCOPES)
    assert instructions(WITH_SCOPES) != instructions(WITHOUT_SCOPES)


MACROS = {
    "kerntime": ("KT_SCOPE", "kt_profiler *at", "at"),
    "vulkan": ("KT_VK_SCOPE", "kt_vk *gpu, VkCommandBuffer at", "gpu, at"),
    "webgpu": ("KT_WGPU_SCOPE", "kt_wgpu *gpu, WGPUCommandEncoder at", "gpu, at"),
    "cuda": ("KT_CUDA_SCOPE", "kt_cuda *gpu", "gpu, NULL"),
    "opencl": ("KT_CL_SCOPE", "kt_cl *gpu, cl_command_queue at", "gpu, at"),
    "opengl": ("KT_GL_SCOPE", "kt_gl *gpu", "gpu"),
}

# Each `break` here belongs to a loop or a switch of the program's own.
OWN_BREAKS = """
    for (int i = 0; i < n; i++) {
        GUARD;
        if (i == 7)
            break;
        if (i)
            BLOCK {
                for (int j = 0; j < i; j++)
                    if (sum++ == 5)
                        break;
                switch (i) { case 2: sum += 100; break; default: break; }
                if (sum > 1000)
                    return -1;
            }
    }
"""
STRAY_BREAK = "for (int i = 0; i < n; i++) BLOCK { if (i == 1) break; sum++; }"


def function_with(body, api="kerntime"):
    macro, parameters, arguments = MACROS[api]
    body = body.replace("GUARD", f'{macro}_GUARD({arguments}, "a")').replace("BLOCK", f'{macro}({arguments}, "b")')
    return f"#include <kerntime/{api}.h>\nint f({parameters}, int n) {{ int sum = 0; {body} return sum; }}\n"


@pytest.mark.parametrize("flags", ["-O0", "-O2", "-DKT_DISABLE", "-isystem" + str(INCLUDE)])
@pytest.mark.parametrize("language", COMPILERS)
def test_only_a_break_of_the_block_itself_is_diagnosed(compile_source, language, flags):
    with pytest.raises(AssertionError, match="leaves only the scope's block"):
        compile_source(language, function_with(STRAY_BREAK), flags, "-S", "-o-")
    compile_source(language, function_with(OWN_BREAKS), flags, "-Wvla", "-S", "-o-")


@pytest.mark.parametrize("level", ["-Og", "-O1"])
def test_the_compiler_sees_that_a_block_always_runs(compile_source, level):
    compile_source("c", function_with("int set; BLOCK set = getchar() + n; sum = set;"), level, "-S", "-o-")


@pytest.mark.parametrize("api", GUARDS)
def test_each_api_has_both_macros(compile_source, api):
    compile_source("c", function_with(OWN_BREAKS, api), "-S", "-o-")
    compile_source("c++", function_with(OWN_BREAKS, api), "-DKT_DISABLE", "-S", "-o-")
    with pytest.raises(AssertionError, match="leaves only the scope's block"):
        compile_source("c", function_with(STRAY_BREAK, api), "-S", "-o-")


@pytest.mark.parametrize("language", COMPILERS)
def test_a_jump_past_a_guard_does_not_compile(compile_source, language):
    with pytest.raises(AssertionError, match="jump"):
        compile_source(language, function_with("if (n) goto out; GUARD; out: sum++;"), "-fsyntax-only")


@pytest.mark.parametrize(("body", "total", "complaints"), [(OWN_BREAKS, 121, 0), (STRAY_BREAK, 9, 1)])
def test_a_stray_break_is_diagnosed_as_it_runs_too(compile_source, build, tmp_path, body, total, complaints):
    main = "int main(void) { kt_profiler *p; kt_profiler_create(NULL, &p); return f(p, 10); }"
    library = ["-Wl,--no-as-needed", f"-L{build}/lib", "-lkerntime", f"-Wl,-rpath,{build}/lib"]
    compile_source("c", function_with(body) + main, "-w", *library, "-o", tmp_path / "program")
    result = subprocess.run([tmp_path / "program"], capture_output=True, text=True, check=False)
    assert result.returncode == total
    assert result.stderr.count("`break` left only the scope's block at <stdin>:2") == complaints
