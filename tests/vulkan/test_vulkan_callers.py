"""What lies between a program and the layer: the driver of another API, and loaders of other ages."""

from pathlib import Path

import pytest
from recording import TRACE, assert_whole, counts, output_of
from vulkan.vulkan_drivers import driver

LAYERED = Path(__file__).with_name("programs") / "layered.c"
NEWEST_LOADER = Path("/usr/lib/chromium/libvulkan.so.1")


@pytest.mark.parametrize(
    ("library", "apis", "is_recorded"),
    [
        ("libGLESv2.so", "opengl,vulkan", False),
        ("libGLESv2.so", "opencl,vulkan", True),
        ("libOpenCL.so.1", "opencl,vulkan", False),
        ("libRusticlOpenCL.so.1", "opengl,vulkan", True),
        ("libengine.so", "opencl,opengl,vulkan", True),
    ],
)
def test_the_vulkan_under_a_recorded_api_is_left_out(kerntime, build, need, tmp_path, library, apis, is_recorded):
    output_of(need("cc"), "-shared", "-fPIC", LAYERED, "-lvulkan", "-o", tmp_path / library)
    output_of(need("cc"), tmp_path / library, "-o", tmp_path / "program")
    result = kerntime("record", "--api", apis, "--", "./program", env=driver("fake", build, need), status=3)
    assert "no GPU work was seen" in result.stderr
    assert ("through vulkan" in result.stderr) == is_recorded


def test_a_newer_loader_than_the_systems(kerntime, build, need):
    env = driver("lavapipe", build, need) | {"LD_LIBRARY_PATH": str(need(NEWEST_LOADER).parent)}
    kerntime("record", "--", need(build / "tests" / "vulkan_habits"), "overdraw", env=env)
    report = kerntime.report(TRACE)
    assert counts(report)["pass", "layers"] == 40
    assert_whole(report)
