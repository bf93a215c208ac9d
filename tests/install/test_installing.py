"""Each way to install, from a copy of the working tree. Its source and build folders are gone before it is used."""

import json
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from recording import tree

pytestmark = pytest.mark.install

ROOT = Path(__file__).resolve().parents[2]
CONSUMER = Path(__file__).with_name("consumer")
RECORDERS = {f"libkerntime_{name}.so" for name in ("vulkan", "cuda", "opencl", "audit", "opengl")}
MANUALS = ["man/man1/kerntime.1*", "bash-completion/completions/kerntime", "zsh/*/_kerntime"]

# As deep in the source as the tree of `make package`, so that the compiler is given the same relative paths.
TREE = "build/tree"


def run(*command, cwd=None, status=0, **variables):
    """Runs a command with none of the settings of the make that started the tests. Returns its stdout."""
    env = {name: value for name, value in os.environ.items() if not re.match("MAKE|MFLAGS|KERNTIME|GIT|CCACHE", name)}
    result = subprocess.run(command, cwd=cwd, env={**env, **variables}, capture_output=True, text=True, check=False)
    assert result.returncode == status, result.stdout[-4000:] + result.stderr[-4000:]
    return result.stdout


@pytest.fixture
def source(tmp_path):
    """A repository of the working tree, with its uncommitted changes and none of its history.

    It is never shallow, even if the checkout is: git 2.39 recurses without end when pip clones a shallow one.
    """
    folder = tmp_path / "source"
    for name in run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT).split("\0"):
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    run("git", "init", "--initial-branch=main", cwd=folder)
    for name, value in [("user.name", "Test"), ("user.email", "test@example.org"), ("commit.gpgsign", "false")]:
        run("git", "config", name, value, cwd=folder)
    run("git", "add", "--all", cwd=folder)
    run("git", "commit", "--no-verify", "--message=Copy", cwd=folder)
    return folder


@pytest.fixture(scope="session")
def shared_objects(need, tmp_path_factory):
    """Variables under which the routes that use the system's compiler compile each file once between them.

    All take Debian's flags, without the optimiser and the debugging information, which are most of a build's time.
    """
    folder = tmp_path_factory.mktemp("objects")
    debian = {"DEB_BUILD_MAINT_OPTIONS": "hardening=+all", "DEB_CFLAGS_APPEND": "-O0 -g0"}
    flags = [run(need("dpkg-buildflags"), "--get", name, **debian).strip() for name in ("CFLAGS", "CPPFLAGS")]
    return {
        "DEB_CFLAGS_APPEND": debian["DEB_CFLAGS_APPEND"],
        "CC": "cc",
        "CFLAGS": " ".join(flags),
        "CMAKE_BUILD_TYPE": "None",
        "SKBUILD_CMAKE_BUILD_TYPE": "None",
        "SKBUILD_BUILD_DIR": TREE,
        "CMAKE_C_COMPILER_LAUNCHER": str(need("ccache")),
        "CCACHE_DIR": str(folder),
        "CCACHE_BASEDIR": str(folder.parent),
        "CCACHE_DEPEND": "true",
        "CCACHE_NOCOMPRESS": "true",
        "CCACHE_SLOPPINESS": "include_file_ctime,include_file_mtime",
        "TMPDIR": str(tmp_path_factory.mktemp("pip")),
    }


@pytest.fixture
def make_once(source):
    def make(*arguments, **variables):
        run("make", "SETUP=true", *arguments, cwd=source, **variables)
        shutil.rmtree(source)

    return make


@pytest.fixture
def check_command(need, tmp_path):
    def check(command, prefix):
        assert {path.name for path in prefix.glob("lib*/kerntime/*.so")} >= RECORDERS
        assert all(any(prefix.glob(f"share/{pattern}")) for pattern in MANUALS)
        programs = {
            "vulkan": [need("xvfb-run"), "--auto-servernum", need("vkcube"), "--c", "5"],
            "opengl": [need("xvfb-run"), "--auto-servernum", need("glmark2"), "-s", "64x64", "-b", "build:duration=.1"],
        }
        for api, program in programs.items():
            run(command, "record", "--", *program, cwd=tmp_path)
            (device,) = json.loads(run(command, "report", "--format", "json", cwd=tmp_path))["devices"]
            assert device["api"] == api
            assert device["busy_ns"] > 0

    return check


def check_consumer(program, **variables):
    assert tree(json.loads(run(program, cwd=program.parent, **variables))["scopes"]) == {"physics": (3, {})}


def needs_kerntime(program):
    return re.findall(r"NEEDED.*\[(libkerntime.*)\]", run("readelf", "--dynamic", program, LC_ALL="C"))


def build_consumer(folder, *flags, **variables):
    run("cmake", "-GNinja", "-S", CONSUMER, "-B", folder, "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON", *flags, **variables)
    run("cmake", "--build", folder, **variables)


def check_find_package(folder, *flags):
    build_consumer(folder, *flags)
    needed = {
        "kerntime": ["libkerntime.so.1"],
        "import": ["libkerntime-import.so.1"],
        "static": [],
        "import_static": [],
    }
    for name, libraries in needed.items():
        check_consumer(folder / f"with_{name}")
        assert needs_kerntime(folder / f"with_{name}") == libraries


def check_pkg_config(libraries, program):
    for name, defines in [("kerntime", []), ("kerntime-import", ["-DIMPORTS"])]:
        for static in ([], ["--static"]):
            flags = run("pkg-config", *static, "--cflags", "--libs", name, PKG_CONFIG_PATH=f"{libraries}/pkgconfig")
            run("cc", *static, *defines, CONSUMER / "consumer.c", "-o", program, *shlex.split(flags))
            check_consumer(program, LD_LIBRARY_PATH="" if static else str(libraries))
            assert needs_kerntime(program) == ([] if static else [f"lib{name}.so.1"])


def test_an_installation_can_be_moved(make_once, shared_objects, check_command, tmp_path):
    settings = [f"BUILD={TREE}", "CMAKE_FLAGS=-DKERNTIME_WERROR=OFF -DCMAKE_INSTALL_LIBDIR=lib64"]
    make_once("demo", "install", *settings, "PREFIX=/opt/first place", f"DESTDIR={tmp_path}/stage", **shared_objects)
    prefix = (tmp_path / "stage" / "opt" / "first place").rename(tmp_path / "second place")
    link = tmp_path / "link"
    link.symlink_to(prefix / "bin" / "kerntime")

    check_command(link, prefix)
    check_find_package(tmp_path / "consumer", f"-Dkerntime_DIR={prefix}/lib64/cmake/kerntime")
    check_pkg_config(prefix / "lib64", tmp_path / "program")

    # As in a project whose only language is CUDA.
    (tmp_path / "CMakeLists.txt").write_text("project(other NONE)\nfind_package(kerntime REQUIRED)\n")
    run("cmake", "-S", tmp_path, "-B", tmp_path / "other", f"-Dkerntime_DIR={prefix}/lib64/cmake/kerntime")
    assert run("diff", "--recursive", ROOT / "include", prefix / "include") == ""


def test_fetch_content_builds_the_library_alone(source, shared_objects, tmp_path):
    """CMake can find nothing but zstd: no GPU headers, zlib, SQLite, Python, glslang or C++ compiler."""
    folder = source / TREE
    zstd = {"INCLUDE_DIR": run("pkg-config", "--variable=includedir", "libzstd").strip()}
    zstd["LIBRARY"] = run("cc", "-print-file-name=libzstd.so").strip()
    build_consumer(
        folder,
        f"-DSOURCE={source}",
        f"-DCMAKE_FIND_ROOT_PATH={tmp_path}/nothing",
        *(f"-DCMAKE_FIND_ROOT_PATH_MODE_{kind}=ONLY" for kind in ("INCLUDE", "LIBRARY", "PACKAGE")),
        *(f"-DKT_zstd_{name}={value}" for name, value in zstd.items()),
        "-DCMAKE_CXX_COMPILER=absent",
        **shared_objects,
    )
    assert {path.name for path in folder.glob("with_*")} == {"with_kerntime", "with_static"}
    check_consumer(folder / "with_kerntime")

    commands = {entry["file"]: entry["command"] for entry in json.loads((folder / "compile_commands.json").read_text())}
    added = commands[str(CONSUMER / "consumer.c")].replace(shared_objects["CFLAGS"], "")
    assert not re.search(r" -[DWfgO]| -std", added)
    compiled = {name.removeprefix(f"{source}/") for name in commands}
    assert "src/base/hash.c" in compiled
    assert not [name for name in compiled if re.match("(src/(cli|inject|import)|tests|python)/", name)]

    run("cmake", "--install", folder, "--prefix", tmp_path / "prefix")
    assert [path.name for path in (tmp_path / "prefix").rglob("*") if path.is_file()] == ["with_static"]
    shutil.rmtree(source)
    check_consumer(tmp_path / "prefix" / "bin" / "with_static")


def test_the_deb(make_once, shared_objects, check_command, need, tmp_path):
    need("dpkg-shlibdeps")
    make_once("package", f"DIST={tmp_path}", **shared_objects)
    (deb,) = tmp_path.glob("kerntime_*.deb")
    depends = run("dpkg-deb", "--field", deb, "Depends")
    needed = {item.split()[0].removesuffix("t64") for item in depends.split(",")}
    assert needed == {"libc6", "libdw1", "libelf1", "libsqlite3-0", "libzstd1", "zlib1g"}

    run("dpkg-deb", "--extract", deb, tmp_path / "root")
    usr = tmp_path / "root" / "usr"
    check_command(usr / "bin" / "kerntime", usr)
    check_find_package(tmp_path / "consumer", f"-DCMAKE_PREFIX_PATH={usr}")
    check_pkg_config(usr / "lib" / run("cc", "-print-multiarch").strip(), tmp_path / "program")


@pytest.fixture
def check_python(check_command, tmp_path):
    def check(prefix, python, **variables):
        command = prefix / "bin" / "kerntime"
        assert command.read_bytes().startswith(b"\x7fELF")
        check_command(command, prefix)

        text = "import kerntime, os\nwith kerntime.scope('step'): kerntime.flush()\nkerntime.flush()\nos.abort()"
        run(command, "record", "--", python, "-c", text, cwd=tmp_path, status=128 + signal.SIGABRT, **variables)
        text = "import json, kerntime\nprint(json.dumps(kerntime.report('kerntime.ktrace')))"
        assert tree(json.loads(run(python, "-c", text, cwd=tmp_path, **variables))["scopes"]) == {"step": (1, {})}

    return check


def test_the_wheel(make_once, shared_objects, check_python, tmp_path):
    make_once("wheel", f"DIST={tmp_path}", **shared_objects)
    (wheel,) = tmp_path.glob("kerntime-*-cp39-abi3-*.whl")
    target = tmp_path / "target"
    run(sys.executable, "-m", "pip", "install", "--no-index", "--target", target, wheel)
    check_python(target, sys.executable, PYTHONPATH=str(target))
    assert all((target / "kerntime" / name).exists() for name in ("py.typed", "_native.pyi"))


def test_pip_installs_from_git(source, shared_objects, check_python, tmp_path):
    venv = tmp_path / "my venv"
    run(sys.executable, "-m", "venv", venv)
    run(venv / "bin" / "python", "-m", "pip", "install", f"git+{source.as_uri()}", **shared_objects)
    shutil.rmtree(source)
    check_python(venv, venv / "bin" / "python")
