"""Fixtures for the tests that drive built programs. KERNTIME_BUILD names the build folder."""

import json
import os
import platform
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent


def pytest_collection_modifyitems(items):
    """Once CUDA programs have faulted or been cut short, NVIDIA's driver 580 can hang every later Vulkan program."""
    items.sort(key=lambda item: item.get_closest_marker("last") is not None)


class Kerntime:
    """Runs the command in a test's own folder."""

    def __init__(self, program, folder):
        self.program = program
        self.folder = folder

    def __call__(self, *arguments, status=0, env=None, timeout=240, **options):
        result = subprocess.run(
            [self.program, *map(str, arguments)],
            cwd=self.folder,
            env={**os.environ, **(env or {})},
            capture_output=True,
            encoding="utf-8",
            errors="surrogateescape",
            timeout=timeout,
            check=False,
            **options,
        )
        assert status is None or result.returncode == status, result.stdout + result.stderr
        return result

    def report(self, *arguments):
        return json.loads(self("report", "--format", "json", *arguments).stdout)


@pytest.fixture(scope="session")
def build():
    return Path(os.environ.get("KERNTIME_BUILD", ROOT / "build")).resolve()


@pytest.fixture(scope="session")
def is_emulated():
    return os.environ.get("KERNTIME_ARCH", platform.machine()) != platform.machine()


@pytest.fixture
def kerntime(build, tmp_path):
    return Kerntime(build / "bin" / "kerntime", tmp_path)


@pytest.fixture(scope="session")
def need():
    """need("ffmpeg") or need(path) gives the path. What is absent is a visible skip for a user, and a failure in CI."""

    def find(tool):
        found = tool if isinstance(tool, Path) and tool.exists() else shutil.which(tool)
        if not found:
            (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{tool} is absent")
        return Path(found)

    return find


@pytest.fixture(scope="session")
def reference_traces():
    """Large and third-party traces that are kept outside the repository."""
    folder = Path(os.environ.get("KERNTIME_TRACES", ROOT.parent / "shared" / "traces"))
    if not folder.is_dir():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"no reference traces in {folder}; set KERNTIME_TRACES")
    return folder


@pytest.fixture(scope="session")
def cuda_gpu(build):
    if not (build / "lib" / "kerntime" / "libkerntime_cuda.so").exists():
        pytest.skip("this build has no CUDA recorder")
    if (
        not shutil.which("nvidia-smi")
        or subprocess.run(["nvidia-smi", "-L"], capture_output=True, check=False).returncode
    ):
        pytest.skip("there is no NVIDIA GPU")
