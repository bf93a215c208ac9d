import os
import pty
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


@pytest.mark.parametrize(
    ("typed", "variable", "sudo"),
    [
        (b"y\n", "", "env"),
        (b"\n", "", None),
        (b"no\n", "", None),
        (None, "", None),
        (None, "yes", "--non-interactive"),
        (b"y\n", "no", None),
    ],
)
def test_setup_asks_before_it_uses_sudo(tmp_path, need, typed, variable, sudo):
    log = tmp_path / "log"
    for tool, script in {"sudo": f'echo "$1" >> "{log}"', "apt-get": "", "apt-cache": "", "dpkg-query": ""}.items():
        (tmp_path / tool).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / tool).chmod(0o755)
    variables = {"PATH": f"{tmp_path}:{os.environ['PATH']}", "KERNTIME_BUILD": tmp_path, "KERNTIME_SUDO": variable}
    command = [*([need("unshare"), "--user"] if os.getuid() == 0 else []), ROOT / "tools/setup", "demo"]
    if typed is None:
        subprocess.run(command, env=variables, input=b"y\n", capture_output=True, check=True)
    else:
        keyboard, terminal = pty.openpty()
        os.write(keyboard, typed)
        subprocess.run(command, env=variables, stdin=terminal, stderr=terminal, check=True)
        os.write(terminal, b"$")
        shown = b""
        while not shown.endswith(b"$"):
            shown += os.read(keyboard, 4096)
        os.close(keyboard)
        os.close(terminal)
        assert (b"sudo apt-get? [y/N]" in shown) == (not variable)
    assert (set(log.read_text().split()) if log.exists() else None) == (sudo and {sudo})
