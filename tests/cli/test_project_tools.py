import os
import shutil
import subprocess
from pathlib import Path

import layering
import pytest

ROOT = Path(__file__).resolve().parents[2]


@pytest.mark.parametrize(
    ("source", "header", "allowed"),
    [
        ("core/frames.c", "trace/stream.h", True),
        ("trace/stream.c", "core/frames.h", False),
        ("core/frames.c", "../cli/os/child.h", False),
        ("inject/vulkan/layer.c", "backend/vulkan/device.h", True),
        ("backend/webgpu/device.c", "backend/vulkan/device.h", False),
        ("kerntime/opencl.h", "CL/cl.h", True),
        ("cli/doctor.c", "vulkan/vulkan.h", False),
        ("kerntime/kerntime.h", "base/status.h", False),
    ],
)
def test_layering(tmp_path, source, header, allowed):
    path = tmp_path / ("include" if source.startswith("kerntime") else "src") / source
    path.parent.mkdir(parents=True)
    path.write_text(f'#include <stdio.h>\n#include "{header}"\n')
    assert len(list(layering.problems(tmp_path))) == (not allowed)


def test_where_there_is_no_apt_setup_lists_what_is_needed(tmp_path):
    for tool in ["bash", "awk", "grep", "touch", "mkdir", "dirname"]:
        (tmp_path / tool).symlink_to(shutil.which(tool))
    variables = {**os.environ, "PATH": str(tmp_path), "KERNTIME_BUILD": str(tmp_path / "build")}
    result = subprocess.run([ROOT / "tools/setup", "build", "demo"], env=variables, capture_output=True, check=True)
    assert b"libzstd-dev" in result.stderr
    assert b"ffmpeg" not in result.stderr
