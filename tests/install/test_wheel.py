"""The manylinux wheel, on this system and in a root that holds only glibc 2.28 and Python 3.9."""

import json
import os
import platform
import re
import shutil
import sys
import zipfile
from pathlib import Path

import pytest
from installing import ROOT, check_files, check_python, copy_source, make_once, run

pytestmark = pytest.mark.install

ARCH = os.environ.get("KERNTIME_ARCH", platform.machine())
MANYLINUX = Path(os.environ.get("KERNTIME_MANYLINUX", ROOT / "build" / "manylinux" / ARCH))
SYSROOT = MANYLINUX / "glibc" / f"{ARCH}-conda-linux-gnu" / "sysroot"
BARE = Path(__file__).with_name("bare")
GLIBC = re.compile(r"lib(c|m|dl|pthread)\.so\.\d|ld-linux.*")
KERNTIME = "/home/user/.local/bin/kerntime"
PYTHON = "/python/bin/python3"

# An ordinary trace of each kind that needs a library: zstd, zlib, SQLite with the demangler, and nanopb.
TRACES = ["kernels/gpt2.ktrace", "kernels/mlp_odd.json.gz", "foreign/features.sqlite.gz"]
TRACES += ["foreign/jax_loader.xplane.pb.gz"]


@pytest.fixture(scope="module")
def wheel(need, tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    settings = [f"ARCH={ARCH}", f"MANYLINUX={need(MANYLINUX)}", f"DIST={folder}"]
    make_once(copy_source(folder / "source"), "wheel", *settings)
    (path,) = folder.glob(f"kerntime-*-cp39-abi3-manylinux_2_28_{ARCH}.whl")
    return path


def symbols(path, *options):
    return [line.split()[:2] for line in run(f"{ARCH}-linux-gnu-nm", "--portability", *options, path).splitlines()]


@pytest.fixture(scope="module")
def library_names():
    """Those that zstd, zlib and SQLite define, or call if the program does."""
    archives = [next(MANYLINUX.glob(f"debian/usr/lib/*/lib{name}.a")) for name in ("zstd", "z", "sqlite3")]
    names = {symbol[0] for path in archives for symbol in symbols(path) if symbol[1:] in (["T"], ["w"])}
    assert {"ZSTD_compressCCtx", "ZSTD_trace_compress_begin", "inflate", "sqlite3_step"} <= names
    return names


def compile_for_root(output, *arguments):
    folders = [SYSROOT / "usr" / "lib64", *MANYLINUX.glob("glibc/lib/gcc/*/*")]
    flags = [f"--sysroot={SYSROOT}", f"-isystem{SYSROOT}/usr/include", f"-B{folders[0]}", *(f"-L{f}" for f in folders)]
    run(f"{ARCH}-linux-gnu-gcc", *flags, "-static-libgcc", "-D_GNU_SOURCE", "-fPIC", *arguments, "-o", output)


def build_fake_cuda(folder, build):
    toolkit = Path(shutil.which("nvcc") or "/usr/local/cuda/bin/nvcc").resolve().parents[1]
    headers = [build / "deps/nvidia/cu13/include", toolkit / "include", toolkit / "extras/CUPTI/include"]
    (folder / "string").touch()  # cupti_profiler_host.h includes it, and uses nothing of it
    flags = ["-shared", "-pthread", "-DFAKE_VERSION=130001", *(f"-I{path}" for path in (*headers, folder))]
    fake = ROOT / "tests" / "cuda_recorder" / "fake"
    driver = [fake / "driver.c", BARE / "until_recorded.c"]
    compile_for_root(folder / "libcuda.so.1", *flags, "-Wl,-soname,libcuda.so.1", *driver, "-ldl")
    compile_for_root(folder / "libcupti.so.13", *flags, fake / "cupti.c", fake / "sampling.c", folder / "libcuda.so.1")
    compile_for_root(folder / "libnvidia-ml.so.1", *flags, fake / "nvml.c", folder / "libcuda.so.1")


class Root:
    """No shell, no compiler, no network and no root. The folder is its /home/user, and the user's home."""

    def __init__(self, bwrap, folder):
        self.folder = folder
        self.prefix = [bwrap, "--unshare-user", "--uid", "1000", "--unshare-net", "--clearenv"]
        self.prefix += ["--ro-bind", SYSROOT / "lib64", "/lib64", "--symlink", "lib64", "/lib"]
        self.prefix += ["--ro-bind", MANYLINUX / "python", "/python"]
        self.prefix += ["--bind", folder, "/home/user", "--chdir", "/home/user"]
        self.prefix += ["--bind", "/proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp"]
        self.prefix += ["--setenv", "HOME", "/home/user", "--setenv", "LD_LIBRARY_PATH", "/home/user"]
        self.prefix += ["--setenv", "KERNTIME_CUPTI", "/home/user/libcupti.so.13"]

    def __call__(self, *command, status=0):
        return run(*self.prefix, *command, status=status)

    def report(self, trace="kerntime.ktrace"):
        return json.loads(self(KERNTIME, "report", "--format", "json", trace))


@pytest.fixture(scope="module")
def root(wheel, library_names, build, need, tmp_path_factory):
    folder = tmp_path_factory.mktemp("root")
    for path in [wheel, *(ROOT / "tests" / "data" / name for name in TRACES), *BARE.glob("*.py")]:
        shutil.copy(path, folder)
    build_fake_cuda(folder, build)
    (folder / "own.c").write_text("".join(f"void {name}(void) {{ __builtin_abort(); }}\n" for name in library_names))
    compile_for_root(folder / "libown.so", "-shared", folder / "own.c")

    root = Root(need("bwrap"), folder)
    assert root(PYTHON, "-c", "import os; print(os.confstr('CS_GNU_LIBC_VERSION'))") == "glibc 2.28\n"
    root(PYTHON, "-m", "pip", "install", "--user", "--no-index", wheel.name)
    return root


def names(report):
    return [row["name"] for row in report["operations"]]


def test_auditwheel_accepts_it(wheel):
    verdict = " ".join(run(sys.executable, "-m", "auditwheel", "show", wheel).split())
    assert f'is consistent with the following platform tag: "manylinux_2_28_{ARCH}"' in verdict


def test_it_needs_only_glibc_and_shares_no_name_with_a_programs_libraries(root, library_names):
    prefix = root.folder / ".local"
    check_files(prefix)
    for binary in [prefix / "bin" / "kerntime", *prefix.rglob("*.so")]:
        dynamic = run("readelf", "--dynamic", binary, LC_ALL="C")
        assert all(GLIBC.fullmatch(name) for name in re.findall(r"NEEDED.*\[(.*)\]", dynamic))
        assert not re.search("RPATH|RUNPATH", dynamic)
        assert not library_names & {name.split("@")[0] for name, _ in symbols(binary, "--dynamic")}


def test_it_holds_the_notice_of_each_library_in_it(wheel):
    with zipfile.ZipFile(wheel) as archive:
        texts = {Path(name).name: archive.read(name).decode() for name in archive.namelist() if "/licenses/" in name}
    packages = re.findall(r"^    (\S+) \d\S*$", texts["NOTICE"], re.MULTILINE)
    for library in ["zstd", "zlib", "sqlite", "nanopb", "iberty", "libdw", "libelf", "lzma", "bz2"]:
        (package,) = (name for name in packages if library in name)
        assert "Copyright" in texts[package]
    assert {"LICENSE", "GPL-3", "LGPL-3"} <= texts.keys()


def test_every_recorder_loads_on_the_old_glibc(root):
    text = "import ctypes, glob; print(len([ctypes.CDLL(path) for path in glob.glob('.local/libexec/kerntime/*.so')]))"
    assert root(PYTHON, "-c", text) == "5\n"


def test_the_command_reports_in_the_bare_root(root):
    assert "unfused_attention" in root(KERNTIME, "report", "gpt2.ktrace")


def test_a_name_that_expands_without_end_needs_no_unwinder(root):
    name = "_Z1f1AIS_S_E" + "".join(f"S_IS{digit}_S{digit}_E" for digit in "0123456789ABCDEFGHIJKLMNOPQRSTUV")
    event = {"ph": "X", "cat": "kernel", "name": name, "pid": 0, "tid": 7, "ts": 1, "dur": 5, "args": {"device": 0}}
    (root.folder / "long.json").write_text(json.dumps({"traceEvents": [event]}))
    assert names(root.report("long.json")) == [name]


def test_the_command_records_a_program_that_has_its_own_libraries(root):
    root(KERNTIME, "record", "--", PYTHON, "job.py", "once")
    assert names(root.report()) == ["multiply"]


def test_the_module_records_and_reads_in_a_program_that_has_its_own_libraries(root):
    traces = [Path(name).name for name in TRACES]
    recorded, *read = json.loads(root(PYTHON, "job.py", "by itself", *traces))
    assert names(recorded) == ["multiply"]
    for trace, report in zip(traces, read, strict=True):
        assert names(report) == names(root.report(trace)) != []


def test_attaching_on_the_old_glibc(root):
    said = root(PYTHON, "attach.py", KERNTIME)
    if ARCH == "x86_64":
        assert names(root.report("attached.ktrace")) == ["multiply"], said
    else:
        assert "x86-64" in said


def test_the_audit_library_redirects_and_makes_room_on_the_old_glibc(root):
    sources = {
        "libEGL.so": "unsigned eglWaitGL(void) { return 7; }",
        "libtls.so": "__thread char much[100000]; int get(void) { return *much; }",
    }
    for name, source in sources.items():
        (root.folder / f"{name}.c").write_text(source)
        flags = ["-shared", "-ftls-model=initial-exec", f"-Wl,-soname,{name}"]
        compile_for_root(root.folder / name, *flags, root.folder / f"{name}.c")
    parts = [BARE / "hooked.c", *(root.folder / name for name in sources), "-ldl"]
    compile_for_root(root.folder / "hooked", *parts)
    assert root("./hooked") == "7 0 libEGL.so\n"
    assert root(KERNTIME, "record", "--", "./hooked", status=3) == "7 0 libkerntime_audit.so\n"

    # This glibc is Red Hat's, which has a later release's tunable for that room. Without it the program must still run.
    linker = (SYSROOT / "lib64" / "ld-2.28.so").read_bytes().replace(b"optional_static_tls", b"something_different")
    (root.folder / "ld.so").write_bytes(linker)
    (root.folder / "ld.so").chmod(0o755)
    compile_for_root(root.folder / "older", "-Wl,--dynamic-linker=/home/user/ld.so", *parts)
    assert root(KERNTIME, "record", "--", "./older", status=3) == "7 0 libEGL.so\n"


if platform.machine() == ARCH:  # these need this system's drivers

    def test_it_records_real_programs_on_this_system(wheel, need, tmp_path):
        target = tmp_path / "target"
        run(sys.executable, "-m", "pip", "install", "--no-index", "--target", target, wheel)
        check_python(target, sys.executable, need, tmp_path, PYTHONPATH=str(target))
        assert all((target / "kerntime" / name).exists() for name in ("py.typed", "_native.pyi"))

        program = [sys.executable, ROOT / "tests" / "opencl" / "pyopencl_sum.py"]
        run(target / "bin" / "kerntime", "record", "--", *program, cwd=tmp_path)
        (device,) = json.loads(run(target / "bin" / "kerntime", "report", "--format", "json", cwd=tmp_path))["devices"]
        assert device["api"] == "opencl"
