"""Each way to install from source, from a copy of the working tree that is gone before the installation is used."""

import json
import re
import shlex
import shutil
import sys
from pathlib import Path

import pytest
from installing import ROOT, check_command, check_python, copy_source, make_once, run
from recording import tree

pytestmark = pytest.mark.install

CONSUMER = Path(__file__).with_name("consumer")

# As deep in the source as the tree of `make package`, so that the compiler is given the same relative paths.
TREE = "build/tree"


@pytest.fixture
def source(tmp_path):
    return copy_source(tmp_path / "source")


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


def test_an_installation_can_be_moved(source, shared_objects, need, tmp_path):
    settings = [f"BUILD={TREE}", "CMAKE_FLAGS=-DKERNTIME_WERROR=OFF -DCMAKE_INSTALL_LIBDIR=lib64"]
    places = ["PREFIX=/opt/first place", f"DESTDIR={tmp_path}/stage"]
    make_once(source, "demo", "install", *settings, *places, **shared_objects)
    prefix = (tmp_path / "stage" / "opt" / "first place").rename(tmp_path / "second place")
    link = tmp_path / "link"
    link.symlink_to(prefix / "bin" / "kerntime")

    check_command(link, prefix, need, tmp_path)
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


def test_the_deb(source, shared_objects, need, tmp_path):
    need("dpkg-shlibdeps")
    make_once(source, "package", f"DIST={tmp_path}", **shared_objects)
    (deb,) = tmp_path.glob("kerntime_*.deb")
    depends = run("dpkg-deb", "--field", deb, "Depends")
    needed = {item.split()[0].removesuffix("t64") for item in depends.split(",")}
    assert needed == {"libc6", "libdw1", "libelf1", "libsqlite3-0", "libzstd1", "zlib1g"}

    run("dpkg-deb", "--extract", deb, tmp_path / "root")
    usr = tmp_path / "root" / "usr"
    check_command(usr / "bin" / "kerntime", usr, need, tmp_path)
    check_find_package(tmp_path / "consumer", f"-DCMAKE_PREFIX_PATH={usr}")
    check_pkg_config(usr / "lib" / run("cc", "-print-multiarch").strip(), tmp_path / "program")


def test_pip_installs_from_git(source, shared_objects, need, tmp_path):
    venv = tmp_path / "my venv"
    run(sys.executable, "-m", "venv", "--without-pip", venv)
    run(sys.executable, "-m", "pip", "--python", venv, "install", f"git+{source.as_uri()}", **shared_objects)
    shutil.rmtree(source)
    check_python(venv, venv / "bin" / "python", need, tmp_path)
