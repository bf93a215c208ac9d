"""One process that uses several APIs, and library scopes as well."""

import csv

import pytest
from recording import TRACE, assert_whole, call_counts, folded, tree


def exported(kerntime, tmp_path):
    kerntime("export", "--format", "csv", "-o", "events.csv", TRACE)
    with open(tmp_path / "events.csv", encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def spans(events, kind):
    starts = [(int(event["start_ns"]), event) for event in events if event["kind"] == kind]
    return sorted((start, start + int(event["duration_ns"]), event["name"]) for start, event in starts)


def test_several_apis_and_scopes_give_one_trace_on_one_clock(kerntime, build, need, tmp_path):
    has_vulkan = kerntime("record", "--", need(build / "tests" / "mixed_apis")).stdout == "used Vulkan\n"
    assert has_vulkan == (build / "lib" / "kerntime" / "libkerntime_vulkan.so").exists()
    report = kerntime.report(TRACE)
    assert_whole(report)
    operations = {device["api"]: device["operations"] for device in report["devices"]}
    # llvmpipe and lavapipe have one UUID, as a GPU's drivers do. Vulkan adds a fill and its command buffer.
    assert operations == {"opencl": 5} | ({"opengl+vulkan": 7} if has_vulkan else {"opengl": 5})
    assert tree(report["scopes"]) == {"computing": (5, {"simulate": (5, {})}), "drawing": (5, {"render": (5, {})})}
    assert not [name for _, name in call_counts(report) if name == "glFlush" or "Query" in name]

    events = exported(kerntime, tmp_path)
    error = report["trust"]["clock_error_ns"]
    work = sorted(spans(events, "kernel") + spans(events, "pass"))[:10]
    assert [name for _, _, name in work] == ["spin", "framebuffer 1"] * 5
    for (start, end, _), (host_start, host_end, _) in zip(work, spans(events, "host_scope"), strict=True):
        assert host_start - error <= start < end <= host_end + error
    simulated = [end - start for start, end, name in spans(events, "gpu_scope") if name == "simulate"]
    for (start, end, _), scope_ns in zip(spans(events, "kernel"), simulated, strict=True):
        assert abs(end - start - scope_ns) <= scope_ns / 1000  # the library allows for the clock's drift


def dispatch_count(report):
    return sum(row["count"] for row in report["operations"] if row["kind"] == "dispatch")


def test_a_wgpu_native_program_is_recorded_through_vulkan_with_its_labels(kerntime, build, need):
    kerntime("record", "--", need(build / "tests" / "plain_webgpu"))
    report = kerntime.report(TRACE)
    assert [device["api"] for device in report["devices"]] == ["vulkan"]
    assert tree(report["scopes"])["physics"] == (4, {"integrate": (4, {})})
    assert dispatch_count(report) == 8
    assert_whole(report)


def test_webgpu_scopes_and_the_vulkan_work_under_them_are_on_one_device(kerntime, build, need):
    kerntime("record", "--", need(build / "examples" / "scopes_webgpu"))
    report = kerntime.report(TRACE)
    assert [device["api"] for device in report["devices"]] == ["vulkan"]
    frames = report["frames"]["count"]
    assert tree(report["scopes"])["life"][0] == frames
    assert dispatch_count(report) == 2 * frames


@pytest.mark.parametrize(
    ("api", "path", "kind"),
    [
        ("opengl", "blur;horizontal", "pass"),
        ("opencl", "measure;average rows", "kernel"),
        ("webgpu", "life;simulate;generation", "dispatch"),
    ],
)
def test_a_library_scope_holds_the_work_that_a_recorder_timed(kerntime, build, need, api, path, kind):
    kerntime("record", "--no-stacks", "--", need(build / "examples" / f"scopes_{api}"))
    scopes = kerntime.report(TRACE)["scopes"]
    for name in path.split(";"):
        scope = next(scope for scope in scopes if scope["name"] == name)
        scopes = scope["children"]
    (row,) = [row for row in kerntime.report("--within", name, TRACE)["operations"] if row["kind"] == kind]
    assert row["count"] == scope["count"]
    assert folded(kerntime)[f"{path};{row['name']}"] == row["total_ns"]
