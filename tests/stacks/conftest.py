"""Builds programs, and records them on the fake CUDA driver."""

import subprocess
from pathlib import Path

import pytest
from listing import Listing
from places import SOURCES


@pytest.fixture
def record(kerntime, build, need, tmp_path):
    fakes = need(build / "tests" / "fake_cuda" / "13").parent

    def run(*command, options=(), refusing="nothing", **variables):
        env = {"LD_LIBRARY_PATH": fakes / "driver", "KERNTIME_CUPTI": fakes / "13" / "libcupti.so.13", **variables}
        confined = type(kerntime)(build / "tests" / "refusing", tmp_path)
        arguments = refusing, kerntime.program, "record", *options, "--", *command
        return Listing(build, tmp_path / "kerntime.ktrace", confined(*arguments, env={"HOME": "/nowhere", **env}))

    return run


@pytest.fixture
def compiled(build, need, tmp_path):
    driver = need(build / "tests" / "fake_cuda" / "driver")

    def make(source, *options, library="cuda"):
        compiler = {".c": "cc", ".cpp": "c++", ".rs": "rustc"}[Path(source).suffix]
        command = [need(compiler), *options, SOURCES / source, "-o", "program", "-L", driver, f"-l{library}"]
        subprocess.run(command, cwd=tmp_path, check=True)
        return tmp_path / "program"

    return make
