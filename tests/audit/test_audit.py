"""What the audit library does to a program's bindings, and what it leaves alone."""

import os
import sys
from pathlib import Path

import pytest
from recording import TRACE, counts, output_of

HERE = Path(__file__).parent
DRAWS = """
#include <EGL/egl.h>
#include <GL/gl.h>
#include <dlfcn.h>
#include <stdio.h>
static void (*volatile in_data)(GLbitfield) = glClear;
int main(void) {
    EGLDisplay display = eglGetPlatformDisplay(0x31dd, 0, 0);
    eglInitialize(display, 0, 0);
    eglBindAPI(EGL_OPENGL_API);
    eglMakeCurrent(display, 0, 0, eglCreateContext(display, 0, 0, 0));
    void (*volatile taken)(GLbitfield) = glClear;
    void (*looked_up)(GLbitfield) = dlsym(RTLD_DEFAULT, "glClear");
    glClear(0), in_data(0), taken(0), looked_up(0);
    glFinish();
    printf("one address: %d\\n", in_data == taken && taken == looked_up);
}"""


@pytest.fixture
def compile_c(need, tmp_path):
    def compile_to(name, source, *flags):
        if isinstance(source, str):
            (tmp_path / f"{name}.c").write_text(source)
            source = tmp_path / f"{name}.c"
        output_of(need("gcc"), "-D_GNU_SOURCE", "-fPIC", source, *flags, "-o", tmp_path / name)
        return tmp_path / name

    return compile_to


def printed(kerntime, *command, env=None):
    """By a program that uses no GPU, which must be what it prints without kerntime."""
    text = kerntime("record", "--", *command, env=env, status=3).stdout
    assert text == output_of(*command, env=env)
    return text


def test_a_librarys_own_variable_with_a_gl_name(kerntime, compile_c):
    library = compile_c("libown.so", HERE / "own_gl_names.c", "-shared")
    program = compile_c("program", "void init(void); int main(void) { init(); }", library)
    assert printed(kerntime, program) == "clear 1\n"


def test_a_weak_reference_stays_null(kerntime, compile_c):
    assert printed(kerntime, compile_c("program", HERE / "weak_gl.c")) == "absent\n"


@pytest.mark.parametrize("sanitizer", ["all", "address", "undefined", "leak"])
def test_a_program_without_gl_finds_none_and_has_its_usual_dlsym(kerntime, compile_c, sanitizer):
    flag = "-fno-sanitize=all" if sanitizer == "all" else f"-fsanitize={sanitizer}"
    text = printed(kerntime, compile_c("program", HERE / "no_gl.c", flag))
    assert "glClear by default: absent, with an error" in text
    assert "dlsym is in libc.so.6" in text


def test_a_program_without_gl_gets_no_thread_and_one_library(kerntime, tmp_path):
    script = "awk '/\\.so/ { print $6 }' /proc/$$/maps | sort -u; ls /proc/$$/task | wc -l; echo $ASAN_OPTIONS"
    added = set(kerntime("record", "--", "sh", "-c", script, status=3).stdout.split())
    added -= set(output_of("sh", "-c", script).split())
    assert [os.path.basename(path) for path in added] == ["libkerntime_audit.so"]
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    "flags",
    ["-Wl,-z,lazy", "-Wl,-z,now", "-fno-plt -Wl,-z,now,-z,relro", "-fno-pic -no-pie", "-fsanitize=address"],
)
def test_every_kind_of_binding_is_recorded(kerntime, compile_c, flags):
    program = compile_c("program", DRAWS, *flags.split(), "-lEGL", "-lOpenGL")
    env = {"ASAN_OPTIONS": os.environ.get("ASAN_OPTIONS", "") + ":detect_leaks=0"}  # it frees nothing
    assert kerntime("record", "--detail", "draw", "--", program, env=env).stdout == "one address: 1\n"
    assert counts(kerntime.report(TRACE))["draw", "glClear"] == 4


@pytest.mark.parametrize("hash_style", ["gnu", "sysv"])
def test_plugins_each_reach_their_own_gl_however_often_they_are_loaded(kerntime, compile_c, hash_style):
    plugin = """#include <dlfcn.h>
        #include <string.h>
        unsigned eglWaitGL(void);
        int ask(void) { Dl_info in; dladdr(eglWaitGL, &in); return 10 * !!strstr(in.dli_fname, "audit") + eglWaitGL(); }
    """
    for number in range(8):
        source = f"unsigned eglWaitGL(void) {{ return {number}; }} char padding[{(number + 1) << 21}];"
        library = compile_c(f"libEGL-{number}.so", source, "-shared", f"-Wl,--hash-style={hash_style}")
        compile_c(f"{number}.so", plugin, "-shared", library)
    script = """if True:
        import _ctypes, ctypes
        first = ctypes.CDLL("./0.so")
        for number in range(1, 8):
            other = ctypes.CDLL(f"./{number}.so")
            print(first.ask(), other.ask())
            _ctypes.dlclose(other._handle)"""
    env = {"LD_PRELOAD": ""}  # a sanitized run's preload keeps libraries loaded
    text = kerntime("record", "--", sys.executable, "-c", script, env=env, status=3).stdout
    assert text == "".join(f"10 {10 + number}\n" for number in range(1, 8))


@pytest.mark.parametrize("start", ["directly", "by the dynamic linker", "by a script"])
def test_libraries_with_much_static_tls(kerntime, compile_c, tmp_path, start):
    own = 'static __thread char own[3000] __attribute__((tls_model("initial-exec"))); char *get(void) { return own; }'
    libraries = [
        compile_c("libown.so", own, "-shared"),
        compile_c("libshared.so", "__thread char shared[900000];", "-shared"),
    ]
    source = """#include <stdio.h>
        #include <stdlib.h>
        extern __thread char shared[] __attribute__((tls_model("initial-exec")));
        char *get(void);
        int main(int count, char **words) {
            printf("%d %d [%s] [%s]\\n", *shared, *get(), words[count - 2], words[count - 1]);
            return fflush(stdout) || system("env | grep TUNABLES");
        }"""
    command = [compile_c("program", source, *libraries)]
    if start == "by the dynamic linker":
        command.insert(0, next(line.split()[0] for line in output_of("ldd", *command).splitlines() if "/ld-" in line))
    elif start == "by a script":
        (tmp_path / "script").write_text(f"#!{command.pop()}\n")
        (tmp_path / "script").chmod(0o755)
        command = [tmp_path / "script"]
    env = {"GLIBC_TUNABLES": "glibc.malloc.perturb=0"}
    assert printed(kerntime, *command, "a b", "", env=env) == "0 0 [a b] []\nGLIBC_TUNABLES=glibc.malloc.perturb=0\n"


def test_api_chooses_the_recorders(kerntime, compile_c):
    program = compile_c("program", DRAWS, "-lEGL", "-lOpenGL")
    kerntime("record", "--api", "vulkan,OpenGL", "--", program)
    assert "--api left out all but opencl" in kerntime("record", "--api", "opencl", "--", program, status=3).stderr
    variables = kerntime("record", "--api", "vulkan", "--", "env", status=3).stdout
    assert "VK_INSTANCE_LAYERS" in variables and "LD_AUDIT" not in variables and "INJECTION" not in variables
    for command in ("record", "top"):
        refusal = kerntime(command, "--api", "opengl,metal", "--", "true", status=2).stderr
        assert "'metal' is not one of vulkan, cuda, opencl and opengl" in refusal
