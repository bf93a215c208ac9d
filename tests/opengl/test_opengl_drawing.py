"""From an OpenGL pass to its target, its programs, their source and its memory."""

import csv
from pathlib import Path

import pytest
from recording import TRACE, assert_whole, call_counts, counts, folded, output_of, record_unchanged
from vulkan.vulkan_drivers import driver

PIXELS = 64 * 32


@pytest.fixture
def scene(build, need):
    return need(build / "tests" / "opengl_scene")


@pytest.fixture
def objects(build, need):
    return need(build / "tests" / "opengl_objects")


@pytest.mark.parametrize("options", [(), ("--counters",)])
def test_a_pass_has_its_target_programs_and_statistics(kerntime, scene, options):
    report = record_unchanged(kerntime, scene, options=options)
    assert_whole(report)
    (row,) = report["passes"]
    assert (row["name"], row["count"], row["target"], row["shaders"]) == ("scene", 40, "64x32 rgba16f+d24s8", ["noise"])
    assert (row["vertices"], row["primitives"]) == (9, 3)
    assert 3 <= row["overdraw"] == row["fragments"] / PIXELS <= 3.5  # edges may be shaded twice
    assert row["sampled_count"] >= 38 if options else 2 <= row["sampled_count"] <= 10
    (barrier,) = report["barriers"]
    assert (barrier["effect"], barrier["operation"], barrier["count"]) == ("drain", "idle", 40)
    assert barrier["sampled_count"] > 0
    assert call_counts(report)["launch", "glDrawArrays"] == 120


def test_a_loop_that_never_presents_has_a_step_for_each_round(kerntime, scene):
    frames = record_unchanged(kerntime, scene)["frames"]
    assert 39 <= frames["count"] <= 40
    assert {frame["operations"] for frame in frames["records"][1:]} == {3}
    assert {frame["launches"] for frame in frames["records"][1:]} == {5}  # three draws and two dispatches


def test_the_programs_own_statistics_come_first(kerntime, scene):
    assert kerntime("record", "--", scene, "own-statistics").stdout == "3 vertices, error 0\n"
    assert [row["sampled_count"] for row in kerntime.report(TRACE)["passes"]] == [0]


def test_textures_renderbuffers_and_buffers_have_their_bytes(kerntime, scene):
    (memory,) = record_unchanged(kerntime, scene)["memory"]
    expected = {
        "bricks": 4 * sum(4**level for level in range(9)),
        "texture 128x64 rgba16f": 8 * (128 * 64 + 64 * 32),
        "texture 32x32 rg16f": 6 * 4 * 32 * 32,
        "texture 64x64x5 bc": 5 * (64 * 64 + 32 * 32) // 2,
        "renderbuffer 64x32 d24s8": 4 * PIXELS,
        "vertex buffer": 5000,
        "renderbuffer 16x16 rgba8": 2 * 4 * 16 * 16,
    }
    assert {row["tag"]: row["bytes"] for row in memory["holders"]} == expected
    assert (memory["peak_bytes"], memory["current_bytes"]) == (sum(expected.values()), 0)
    assert memory["allocations"] == memory["frees"] == 9  # giving a buffer the same size again is none


def test_programs_lead_to_their_source_only_on_request(kerntime, scene):
    kerntime("record", "--", scene)
    assert "local_size" not in kerntime("export", "--format", "csv", "-o", "-", TRACE).stdout
    assert b"local_size".hex() not in kerntime("export", "--format", "csv", "-o", "-", TRACE).stdout
    kerntime("record", "--shaders", "--", scene)
    files = {name: code.decode() for name, code in shader_files(kerntime).items()}
    assert set(files) == {"noise.vert", "noise.frag", "idle.comp"}
    assert files["idle.comp"] == "#version 430\nlayout(local_size_x = 8) in; void main() {}\n"
    assert files["noise.frag"].startswith("#version 330\nprecision highp float;")


def shader_files(kerntime):
    kerntime("export", "--format", "shaders", "-o", "shaders", TRACE)
    return {path.name: path.read_bytes() for path in (kerntime.folder / "shaders").iterdir()}


@pytest.mark.parametrize("options", [(), ("--shaders",)])
def test_a_program_pipeline_leads_to_the_program_of_each_stage(kerntime, objects, options):
    assert kerntime("record", *options, "--", objects, "pipelines").stdout == "error 0\n"
    report = kerntime.report(TRACE)
    shaders = {row["name"]: row["shaders"] for row in report["passes"]}
    assert shaders == {"program first": ["noise"], "stages": ["cover", "red", "blue"]}
    (dispatch,) = (row for row in report["operations"] if row["kind"] == "dispatch")
    assert (dispatch["name"], dispatch["attributes"]["group_size_x"]) == ("sum", 16)
    if options:
        files = shader_files(kerntime)
        assert set(files) == {"noise.vert", "noise.frag", "cover.vert", "red.frag", "blue.frag", "sum.comp"}
        assert b"vec4(0, 0, 1, 1)" in files["blue.frag"]


def test_a_program_of_minus_one_is_the_drivers_to_refuse(kerntime, objects):
    assert kerntime("record", "--", objects, "absent").stdout == "error 0x501\n"
    assert [row["shaders"] for row in kerntime.report(TRACE)["passes"]] == [["noise"]]


def test_a_program_of_spirv_leads_to_that(kerntime, objects, need, tmp_path):
    source, code = tmp_path / "idle.comp", tmp_path / "idle.spv"
    source.write_text("#version 450\nlayout(local_size_x = 8) in; void main() {}\n")
    output_of(need("glslangValidator"), "-G", source, "-o", code)
    assert kerntime("record", "--shaders", "--", objects, "spirv", code).stdout == "error 0\n"
    assert shader_files(kerntime) == {"binary.comp.spv": code.read_bytes()}


def test_an_allocation_that_finds_no_memory_holds_none(kerntime, objects):
    software = {
        "LIBGL_ALWAYS_SOFTWARE": "1",
        "__EGL_VENDOR_LIBRARY_FILENAMES": "/usr/share/glvnd/egl_vendor.d/50_mesa.json",
    }
    printed = kerntime("record", "--", objects, "starved", env=software).stdout
    assert printed == "error 0x505, error 0, error 0x505, error 0x505\n"
    (memory,) = kerntime.report(TRACE)["memory"]
    expected = {"texture 1024x1024 rgba8": 4 << 20, "vertex buffer": 2 << 20, "renderbuffer 16x16 rgba8": 2048}
    assert {row["tag"]: row["bytes"] for row in memory["holders"]} == expected
    assert memory["peak_bytes"] == sum(expected.values())


def test_work_on_zink_counts_once(kerntime, build, need, scene):
    zink = driver("lavapipe", build, need) | {"LIBGL_ALWAYS_SOFTWARE": "1", "GALLIUM_DRIVER": "zink"}
    kerntime("record", "--", scene, env=zink)
    report = kerntime.report(TRACE)
    (device,) = report["devices"]
    assert (device["api"], device["name"][:4]) == ("opengl", "zink")
    assert counts(report)["pass", "scene"] == 40
    kerntime("record", "--api", "vulkan", "--", scene, env=zink)
    assert [device["api"] for device in kerntime.report(TRACE)["devices"]] == ["vulkan"]


def test_folded_stacks_add_up_with_draws(kerntime, scene):
    kerntime("record", "--no-stacks", "--detail", "draw", "--", scene)
    stacks = folded(kerntime)
    assert "scene;glDrawArrays" in stacks
    assert sum(stacks.values()) == kerntime.report(TRACE)["devices"][0]["busy_ns"]


@pytest.mark.parametrize("options", [(), ("--counters",)])
def test_work_has_the_line_that_asked_for_it_and_not_that_of_the_flush(kerntime, scene, options):
    kerntime("record", *options, "--", scene)
    rows = csv.DictReader(kerntime("export", TRACE, "--format=csv", "-o", "-").stdout.splitlines())
    places = {(row["kind"], row["file"], int(row["line"])) for row in rows if row["kind"] in ("pass", "dispatch")}
    source = Path(__file__).with_name
    calls = {
        (kind, source(Path(file).name).read_text().splitlines()[line - 1].split("(")[0].strip())
        for kind, file, line in places
    }
    draws = {("pass", "glDrawArrays"), ("pass", "shade")}  # which may end with a jump to the other
    assert calls & draws
    assert calls - draws == {("dispatch", "glDispatchCompute")}
