"""Temporary files are private, and nothing is loaded or run from the current folder."""

import os
import re
import stat
import subprocess
import time
from pathlib import Path

import pytest
from endurance import workload

SOURCES = Path(__file__).resolve().parents[2] / "src"
DECOY = """
#include <stdlib.h>
#include <sys/stat.h>
__attribute__((constructor)) static void tell(void) { mkdir(getenv("DECOY_MARK"), 0700); }
"""
PATH_LISTS = ["LD_LIBRARY_PATH", "LD_PRELOAD", "LD_AUDIT", "VK_LAYER_PATH", "VK_ADD_LAYER_PATH", "OPENCL_LAYERS"]


def modes(folder, pattern="*"):
    return {path.name: stat.S_IMODE(path.lstat().st_mode) for path in folder.glob(pattern)}


def wait_for_files(process, folder, pattern):
    while not any(path.is_file() for path in folder.glob(pattern)):
        assert process.poll() is None
        time.sleep(0.01)


@pytest.mark.parametrize("output", ["run.ktrace", "/dev/null"])
def test_a_recording_is_private_until_it_is_saved(kerntime, build, output):
    folder = kerntime.folder
    command = [kerntime.program, "record", "-o", output, "--", *workload(build, "steady", 30_000)]
    environment = {**os.environ, "TMPDIR": str(folder)}
    process = subprocess.Popen(command, cwd=folder, env=environment, umask=0, stdout=subprocess.DEVNULL)
    try:
        wait_for_files(process, folder, "*/*.ktrace")
        assert all(mode & 0o077 == 0 for mode in modes(folder).values())
    finally:
        process.terminate()
        process.wait()
    assert modes(folder) == ({output: 0o666} if output == "run.ktrace" else {})


@pytest.mark.parametrize(("old_mode", "new_mode"), [(None, 0o644), (0o640, 0o640), (0o664, 0o664)])
def test_an_output_has_no_name_until_it_is_whole(kerntime, old_mode, new_mode):
    folder = kerntime.folder
    os.mkfifo(folder / "input")
    if old_mode:
        (folder / "out.sqlite").touch()
        (folder / "out.sqlite").chmod(old_mode)
    process = subprocess.Popen([kerntime.program, "export", "input", "-o", "out.sqlite"], cwd=folder, umask=0o022)
    with open(folder / "input", "w") as pipe:
        assert set(modes(folder)) == ({"input", "out.sqlite"} if old_mode else {"input"})
        pipe.write('[{"ph": "X", "name": "work", "ts": 1, "dur": 1, "pid": 1, "tid": 1}]')
    assert process.wait() == 0 and modes(folder, "out*") == {"out.sqlite": new_mode} and not modes(folder, ".*")


@pytest.fixture
def decoys(kerntime, build, tmp_path_factory):
    """Fills the current folder with libraries that leave a mark, under each name that kerntime has or mentions."""
    folder, mark = kerntime.folder, tmp_path_factory.mktemp("marks") / "loaded"
    subprocess.run(["cc", "-shared", "-fPIC", "-xc", "-", "-o", folder / "decoy"], input=DECOY, text=True, check=True)
    text = "".join(source.read_text() for source in SOURCES.rglob("*.[ch]"))
    names = {*re.findall(r"lib[\w-]+\.so(?:\.\d+)*", text), *(path.name for path in (build / "lib").rglob("*.so*"))}
    for name in names - {"libc.so.6"} | {"libcupti.so.12", "libcupti.so.13", "libzstd.so.1", "libz.so.1"}:
        for place in (folder, folder / "lib", folder / "lib64", folder / "lib/kerntime"):
            place.mkdir(exist_ok=True)
            (place / name).symlink_to(folder / "decoy")
    for name in ("kerntime", "true", "sh"):
        (folder / name).write_text('#!/bin/sh\nmkdir "$DECOY_MARK"\n')
        (folder / name).chmod(0o755)
    relative = dict.fromkeys(["VIRTUAL_ENV", "CONDA_PREFIX", "CUDA_HOME", "CUDA_PATH"], ".")
    return mark, {"DECOY_MARK": str(mark), **dict.fromkeys(PATH_LISTS, ""), **relative}


def test_the_decoys_do_leave_a_mark(kerntime, decoys):
    mark, environment = decoys
    kerntime("record", "--", "env", "LD_LIBRARY_PATH=:", "LD_PRELOAD=libcuda.so.1", "true", env=environment, status=3)
    assert mark.exists()


def test_no_command_takes_a_decoy(kerntime, decoys):
    """The doctor opens each API's driver and runs work under each recorder."""
    mark, environment = decoys
    assert "WebGPU" in kerntime("doctor", env=environment).stdout
    kerntime("record", "--", "true", env=environment, status=3)
    assert not mark.exists()


def test_the_search_for_cupti_takes_no_decoy(kerntime, build, need, decoys):
    mark, environment = decoys
    driver = need(build / "tests/fake_cuda/driver/libcuda.so.1")
    alone = mark.parent / "driver"
    alone.mkdir()
    (alone / driver.name).symlink_to(driver)
    environment |= {"LD_LIBRARY_PATH": str(alone), "PATH": "./bin:" + os.environ["PATH"]}
    assert "cupti" in kerntime("probe", "cuda", env=environment).stdout.lower()
    assert not mark.exists()


@pytest.mark.parametrize("given", ["", "/absent"])
def test_record_adds_only_absolute_paths(kerntime, given):
    lists = dict.fromkeys(PATH_LISTS, given)
    lines = kerntime("record", "--allow-empty", "-o", "run.ktrace", "--", "env", "-0", env=lists).stdout.split("\0")
    variables = dict(line.split("=", 1) for line in lines if line)
    changed = {name: value for name, value in variables.items() if value != (os.environ | lists).get(name)}
    paths = [value for name, value in changed.items() if name not in ("VK_INSTANCE_LAYERS", "KERNTIME_REDIRECT")]
    assert len(paths) > 1 and all(entry.startswith("/") for value in paths for entry in re.split("[:;]", value))


def test_no_binary_searches_a_relative_path(build, need):
    files = [path for part in ("bin", "lib", "examples") for path in (build / part).rglob("*") if path.is_file()]
    binaries = [path for path in files if os.access(path, os.X_OK) and "CMakeFiles" not in path.parts]
    dynamic = subprocess.run([need("readelf"), "--dynamic", *binaries], capture_output=True, text=True, check=False)
    needed = re.findall(r"\(NEEDED\).*\[(.*)\]", dynamic.stdout)
    assert needed and all("/" not in name or name.startswith("/") for name in needed)
    for folders in re.findall(r"\(R(?:UN)?PATH\).*\[(.*)\]", dynamic.stdout):
        assert all(folder.startswith(("/", "$ORIGIN")) for folder in folders.split(":")), folders
