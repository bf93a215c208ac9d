"""The WebGPU example, alone and under `kerntime record`; and the header in C++ and compiled out."""

import os
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
TREE = {"life": (10, {"simulate": (10, {"generation": (20, {})}), "draw": (10, {}), "snapshot": (10, {})})}


@pytest.fixture
def example(build, need):
    return need(build / "examples" / "scopes_webgpu")


def counts(scopes):
    return {scope["name"]: (scope["count"], counts(scope["children"])) for scope in scopes}


def test_it_writes_its_scopes_to_a_trace(example, kerntime, tmp_path):
    trace = tmp_path / "life.ktrace"
    output = subprocess.check_output([example], env={**os.environ, "KERNTIME_OUTPUT": str(trace)}, text=True)
    assert output.startswith("frame 9\n")
    report = kerntime.report(trace)
    assert counts(report["scopes"]) == TREE
    assert report["trust"]["dropped"] == report["trust"]["invalid"] == 0
    (device,) = report["devices"]
    assert device["api"] == "webgpu"
    assert device["software"] == ("llvmpipe" in device["name"])


def test_under_record_each_scope_appears_once(example, kerntime, build, need):
    need(build / "lib" / "kerntime" / "libkerntime_vulkan.so")
    kerntime("record", "--", example)
    assert counts(kerntime.report("kerntime.ktrace")["scopes"])["life"] == TREE["life"]


@pytest.mark.parametrize("source", ["installed", "wheel"])
@pytest.mark.parametrize("language", ["c11", "c++17"])
def test_the_header_compiles_strictly_and_compiles_out(source, language, build, need, tmp_path):
    cache = dict(line.split("=", 1) for line in (build / "CMakeCache.txt").read_text().splitlines() if "=" in line)
    library = need(Path(cache[f"KT_WGPU_{source}_LIBRARY:FILEPATH"]))
    compiler = [need("cc" if language == "c11" else "c++"), f"-std={language}", "-x", language[:-2]]
    compiler += [
        "-Wall",
        "-Wextra",
        "-Wpedantic",
        "-Werror",
        f"-I{ROOT}/include",
        Path(__file__).parent / "every_call.c",
    ]
    compiler += ["-isystem", cache[f"KT_WGPU_{source}_INCLUDE_DIR:PATH"], "-o", tmp_path / "out"]
    subprocess.run([*compiler, "-c"], check=True)
    subprocess.run([*compiler, "-DKT_DISABLE", "-x", "none", library], check=True)
    symbols = subprocess.check_output([need("nm"), "--undefined-only", tmp_path / "out"], text=True)
    assert "wgpuQueueSubmit" in symbols
    assert "kt_" not in symbols
    assert "Timestamp" not in symbols
