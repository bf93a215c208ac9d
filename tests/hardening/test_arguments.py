"""No argument but the script's name reaches a trace, a report or an export, unless it is asked for."""

import ctypes
import json
import os
import struct
import subprocess
import sys
from pathlib import Path

import pytest

RELEASED = Path(__file__).parent / "arguments-v1.ktrace"  # of: ./serve --hf-token=hunter2 --password hunter2
SECRETS = ["--hf-token=hunter2", "--password", "hunter2", "KEY=hunter2", "https://me:hunter2@host/", "hunter2.py"]


def everything_made_of(kerntime, trace):
    commands = [["report", trace, "--full", "--format", form] for form in ("text", "json", "markdown", "html")]
    commands += [["export", trace, "--format", form] for form in ("perfetto", "chrome", "csv", "folded", "openmetrics")]
    results = [kerntime(*command, "-o", "-") for command in commands]
    results += [kerntime("compare", trace, trace, "--format", "json", status=None)]
    kerntime("export", trace, "-o", "out.sqlite")
    kerntime("export", trace, "-o", "out.ktrace")
    files = (kerntime.folder / "out.sqlite").read_bytes() + unpacked(kerntime.folder / "out.ktrace")
    return "".join(result.stdout + result.stderr for result in results) + files.decode("latin-1")


def unpacked(trace):
    """The chunks' payloads, as another reader of the format would see them."""
    zstd, data, payloads = ctypes.CDLL("libzstd.so.1"), trace.read_bytes(), b""
    while data:
        packed, size = struct.unpack_from("<II", data, 48)
        payload = ctypes.create_string_buffer(size)
        assert zstd.ZSTD_decompress(payload, ctypes.c_size_t(size), data[64:], ctypes.c_size_t(packed)) == size
        payloads, data = payloads + payload.raw, data[64 + packed :]
    return payloads


def command_in(kerntime, trace="kerntime.ktrace"):
    exported = json.loads(kerntime("export", trace, "--format", "chrome", "-o", "-").stdout)
    return exported["kerntime"]["processes"][0]["attributes"]["command"]


@pytest.fixture
def script(build, need, tmp_path):
    need(build / "python" / "kerntime" / "_native.abi3.so")
    (tmp_path / "my train.py").write_text("import kerntime\nwith kerntime.scope('step'): pass\n")
    (tmp_path / "train.py").symlink_to("my train.py")
    return {"PYTHONPATH": f"{build / 'python'}:{tmp_path}"}


@pytest.mark.parametrize("writer", ["library", "record"])
def test_secrets_stay_out(kerntime, script, tmp_path, writer):
    command = [sys.executable, tmp_path / "train.py", *SECRETS]
    if writer == "record":
        assert "hunter2" not in kerntime("record", "--allow-empty", "--", *command, env=script).stderr
    else:
        subprocess.run(
            command, cwd=tmp_path, env=os.environ | script | {"KERNTIME_OUTPUT": "kerntime.ktrace"}, check=True
        )
    assert b"hunter2" not in unpacked(tmp_path / "kerntime.ktrace")
    made = everything_made_of(kerntime, "kerntime.ktrace")
    assert "train.py" in made and "hunter2" not in made


@pytest.mark.parametrize(
    ("arguments", "kept"),
    [
        (["my train.py", "x"], " my train.py"),
        (["-uB", "-W", "ignore", "-Xkey=x", "./train.py", "x"], " train.py"),
        (["-um", "train", "x"], " -m train"),
        (["-c", "import train", "x.py"], ""),
    ],
)
def test_the_script_is_found_as_python_finds_it(kerntime, script, arguments, kept):
    kerntime("record", "--allow-empty", "--", sys.executable, *arguments, env=script)
    assert command_in(kerntime) == Path(sys.executable).name + kept


def test_arguments_that_are_asked_for_are_kept_through_conversions(kerntime, script):
    command = [sys.executable, "train.py", *SECRETS]
    kerntime("record", "--allow-empty", "--keep-arguments", "--", *command, env=script)
    kerntime("export", "-o", "out.json")
    kerntime("export", "out.json", "-o", "out.ktrace")
    assert command_in(kerntime, "out.ktrace") == " ".join(command)


def test_a_trace_of_the_first_release_shows_no_more(kerntime):
    assert b"hunter2" in unpacked(RELEASED)
    assert "hunter2" not in everything_made_of(kerntime, RELEASED) and command_in(kerntime, RELEASED) == "serve"


@pytest.mark.parametrize(
    ("name", "kept"),
    [
        ("/usr/bin/python3 -u a/train.py hunter2", "python3 train.py"),
        ("serve hunter2", "serve"),
        ("sh -c hunter2", "sh"),
    ],
)
def test_an_imported_process_name_is_a_command_too(kerntime, tmp_path, name, kept):
    events = [
        {"ph": "M", "name": "process_name", "pid": 7, "args": {"name": name}},
        {"ph": "X", "name": "work", "ts": 1, "dur": 1, "pid": 7, "tid": 2},
    ]
    (tmp_path / "in.json").write_text(json.dumps(events))
    assert "hunter2" not in everything_made_of(kerntime, "in.json") and command_in(kerntime, "in.json") == kept
