"""From a Vulkan pass to its statistics, its barriers, its shaders and its memory."""

import pytest
import report_schema
from recording import TRACE, assert_whole, folded
from vulkan.vulkan_drivers import GPU, driver

on_real_drivers = pytest.mark.parametrize("where", ["validated lavapipe", GPU])
PIXELS = 64 * 32
MIB = 1 << 20


@pytest.fixture
def record(kerntime, build, need):
    """Each habit fails if the validation layer complains."""

    def run(where, habit, *options):
        program = need(build / "tests" / "vulkan_habits")
        printed = kerntime("record", *options, "--", program, habit, env=driver(where, build, need)).stdout
        report = kerntime.report(TRACE)
        if where == "gpu" and report["devices"][0]["software"]:
            pytest.skip("Vulkan has only a software device here")
        assert_whole(report)
        return report | {"printed": printed}

    return run


@on_real_drivers
@pytest.mark.parametrize("options", [(), ("--counters",)])
def test_a_pass_has_its_target_shaders_and_statistics(record, kerntime, where, options):
    passes = {row["name"]: row for row in record(where, "overdraw", *options)["passes"]}
    for name, layers in (("layers", 3), ("reused", 1)):
        row = passes[name]
        assert (row["count"], row["target"], row["shaders"]) == (40, "64x32 rgba8", ["paint"])
        assert (row["vertices"], row["primitives"]) == (3 * layers, layers)
        assert layers <= row["overdraw"] == row["fragments"] / PIXELS <= 1.15 * layers  # edges may be shaded twice
    assert passes["layers"]["sampled_count"] == 40 if options else 2 <= passes["layers"]["sampled_count"] <= 10
    assert "layers shades each pixel 3." in kerntime("report", "--within", "layers", "--full").stdout
    report_schema.validate(kerntime.report(TRACE))


@on_real_drivers
def test_the_programs_own_statistics_come_first(record, where):
    report = record(where, "own_statistics")
    assert report["printed"] == "3\n"
    assert [(row["count"], row["fragments"]) for row in report["passes"]] == [(1, None)]
    assert any("its own queries of pipeline statistics" in note for note in report["trust"]["notes"])


@pytest.mark.parametrize("where", ["fake", "validated lavapipe", GPU])
def test_barriers_that_drain_are_listed_with_their_cost(record, where):
    report = record(where, "drains")
    rows = {row["operation"]: row for row in report["barriers"]}
    assert {name: (row["effect"], row["count"]) for name, row in rows.items()} == {
        "grind": ("drain", 40),
        "command buffer": ("drain", 40),
    }
    assert all(2 <= row["sampled_count"] <= 10 and row["total_ns"] >= 0 for row in rows.values())
    if where == "fake":
        assert (rows["grind"]["mean_ns"], rows["command buffer"]["mean_ns"]) == pytest.approx((100, 200), abs=2)
        assert rows["grind"]["total_ns"] == pytest.approx(40 * 100, abs=80)
        grind = next(row for row in report["operations"] if row["name"] == "grind")
        assert (grind["min_ns"], grind["max_ns"]) == pytest.approx((10_100, 10_100), abs=2)  # whether sampled or not


@pytest.mark.parametrize("where", ["fake", "validated lavapipe", GPU])
def test_memory_has_heaps_and_names_and_counts_once(record, where):
    report = record(where, "named_memory")
    (memory,) = [row for row in report["memory"] if row["kind"] == "device"]
    assert 61 * MIB <= memory["peak_bytes"] < 62 * MIB and memory["allocations"] == 4
    assert [(row["tag"], row["bytes"]) for row in memory["resources"][:3]] == [
        ("terrain", 48 * MIB),
        ("storage buffer", 12 * MIB),
        ("values", MIB),
    ]
    assert [(row["tag"], row["bytes"]) for row in memory["tracked"]] == [("level 1", 48 * MIB)]
    (heap,) = memory["heaps"]
    assert (heap["peak_bytes"], heap["current_bytes"]) == (memory["peak_bytes"], 0)
    if where == "fake":
        assert (heap["budget_bytes"], heap["size_bytes"]) == (64 * MIB, 1024 * MIB)
        (finding,) = [row for row in report["findings"] if row["id"] == "memory_pressure"]
        assert "of its budget of 64.0 MiB" in finding["summary"]
    else:
        assert memory["resources"][3]["tag"] == "image 64x32 rgba8" and memory["resources"][3]["bytes"] >= 4 * PIXELS
    if where == "gpu":
        assert heap["peak_bytes"] < heap["budget_bytes"] <= heap["size_bytes"]


def test_shaders_are_kept_only_on_request(record, kerntime):
    record("fake", "drains")
    refusal = kerntime("export", "--format", "shaders", "-o", "out", status=2)
    assert "record a Vulkan or OpenGL program with --shaders" in refusal.stderr
    assert not (kerntime.folder / "out").exists()
    assert "leave out --ring" in kerntime("record", "--shaders", "--ring", "1M", "--", "true", status=None).stderr


def test_any_name_gives_a_file_inside_the_folder_and_edits_are_spared(record, kerntime):
    record("fake", "awkward_names", "--shaders")
    kerntime("export", "--format", "shaders", "-o", "a/out")
    folder = kerntime.folder / "a" / "out"
    computes = ["_._up_out", "_rf", "a_b_", "a_b_.2", "twin", "grind"]
    expected = {f"{name}.comp.spv" for name in computes} | {"twin.vert.spv", "twin.frag.spv"}
    assert {path.name for path in folder.iterdir()} == expected
    kerntime("export", "--format", "shaders", "-o", "a/out")
    (folder / "twin.frag.spv").write_text("edited")
    assert "is there already" in kerntime("export", "--format", "shaders", "-o", "a/out", status=2).stderr
    assert (folder / "twin.frag.spv").read_text() == "edited"


def test_folded_stacks_keep_the_librarys_scopes_and_add_up_with_draws(kerntime, build, need):
    program = need(build / "examples" / "scopes_vulkan")
    kerntime("record", "--no-stacks", "--detail", "draw", "--", program, env=driver("fake", build, need))
    stacks = folded(kerntime)
    assert sum(stacks.values()) == kerntime.report(TRACE)["devices"][0]["busy_ns"]
    assert {"frame;glow;blur across;blur", "frame;glow;blur down;blur", "frame;gravity;gravity"} <= set(stacks)
    assert {"frame;sky;1920x1080 canvas;nebula;nebula", "frame;sky;1920x1080 canvas;stars;star"} <= set(stacks)
