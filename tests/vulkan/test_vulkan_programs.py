"""The layer on programs that others wrote, and the diagnosis of the example's planted faults."""

import collections
import os
import re
import subprocess

import pytest
from recording import TRACE, assert_whole, counts, tree
from vulkan.vulkan_drivers import driver

BLUR = ["-v", "error", "-init_hw_device", "vulkan", "-f", "lavfi", "-i", "testsrc=d=1"]
BLUR += ["-vf", "format=rgba,hwupload,gblur_vulkan,hwdownload,format=rgba", "-f", "framemd5", "-y", "sums"]


def count_of(report, kind):
    return sum(row["count"] for row in report["operations"] if row["kind"] == kind)


def complaints(result):
    return collections.Counter(re.findall(r"Validation \w+(?: \w+)?: \[ (\S+)", result.stdout + result.stderr))


def test_vkcube_gives_every_frame_and_pass_and_no_validation_message(kerntime, build, need):
    environment = driver("validated lavapipe", build, need)
    result = kerntime("record", "--", need("xvfb-run"), "-a", need("vkcube"), "--c", "200", env=environment)
    assert not complaints(result)
    report = kerntime.report(TRACE)
    assert_whole(report)
    assert report["frames"]["count"] == count_of(report, "pass") == 200
    assert [row["name"] for row in report["operations"] if row["kind"] == "pass"] == ["500x500 bgra8+d16"]
    assert [(row["vertices"], row["primitives"]) for row in report["passes"]] == [(36, 12)]


def test_ffmpeg_gives_the_same_pictures_and_validation_messages(kerntime, build, need, tmp_path):
    environment = driver("validated lavapipe", build, need)
    command = [need("ffmpeg"), *BLUR]
    alone = subprocess.run(
        command, env=os.environ | environment, cwd=tmp_path, capture_output=True, text=True, check=True
    )
    sums = (tmp_path / "sums").read_text()
    (tmp_path / "sums").unlink()
    recorded = kerntime("record", "--shaders", "--", *command, env=environment)
    assert (tmp_path / "sums").read_text() == sums
    assert len([line for line in sums.splitlines() if not line.startswith("#")]) == 25
    assert complaints(recorded) == complaints(alone)
    report = kerntime.report(TRACE)
    assert_whole(report)
    assert count_of(report, "dispatch") == 50
    assert all(row["min_ns"] > 0 for row in report["operations"] if row["kind"] in ("dispatch", "copy"))
    assert count_of(report, "copy") >= 50

    kerntime("export", "--format", "shaders", "-o", "shaders", TRACE)
    top = max(report["operations"], key=lambda row: row["self_ns"])
    for name in [member["name"] for member in top.get("members", [top])]:
        assert re.fullmatch("gblur:main#[0-9a-f]{8}", name)
        code = (tmp_path / "shaders" / f"{name}.comp.spv").read_bytes()
        assert code.startswith(b"\x03\x02\x23\x07") and b"gblur(" in code


@pytest.mark.gpu
@pytest.mark.parametrize(
    ("fault", "finding"),
    [("wait", "sync_stall"), ("pipeline", "compilation"), ("allocation", "allocation"), ("host", "host_bound")],
)
def test_a_planted_fault_is_found_with_its_saving(kerntime, build, need, fault, finding):
    def report_of(*arguments):
        kerntime("record", "--", need(build / "examples" / "faults_vulkan"), fault, *arguments)
        return kerntime.report(TRACE)

    fixed = report_of("fixed")
    if fixed["devices"][0]["software"]:
        pytest.skip("Vulkan has only a software device here")
    slow = report_of()
    first = slow["findings"][0]
    saving = slow["devices"][0]["span_ns"] - fixed["devices"][0]["span_ns"]
    print(
        fault, first["id"], "predicted", first["recoverable_ns"], "saved", saving, "of", slow["devices"][0]["span_ns"]
    )
    assert first["id"] == finding
    assert first["recoverable_ns"] == pytest.approx(saving, rel=0.25)
    assert sum(row["recoverable_ns"] for row in fixed["findings"] if row["id"] == finding) < first["recoverable_ns"] / 4


def test_a_wgpu_program_keeps_its_labels(kerntime, build, need):
    kerntime("record", "--", need(build / "tests" / "wgpu_labels"), env=driver("lavapipe", build, need))
    report = kerntime.report(TRACE)
    assert_whole(report)
    assert tree(report["scopes"]) == {"frame": (1, {"cull": (1, {}), "shade": (1, {})})}
    assert counts(report)["pass", "shade"] == counts(report)["fill", "fill counts"] == count_of(report, "dispatch") == 1
