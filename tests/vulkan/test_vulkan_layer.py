"""The layer on programs of our own. Times on the fake driver are exact: see fake/fake.h."""

import itertools
import json
import os
import re
import statistics
import subprocess

import pytest
from listing import Listing
from vulkan.vulkan_drivers import GPU, driver, require_hardware

everywhere = pytest.mark.parametrize("where", ["fake", "validated lavapipe", GPU])
on_real_drivers = pytest.mark.parametrize("where", ["validated lavapipe", GPU])
BARRIER_NS = 100
AS_NVIDIA = {"FAKE_IS_NVIDIA": "1"}


@pytest.fixture
def record(kerntime, build, need):
    def run(where, *command, options=(), env=None):
        program = build / ("examples" if command[0].endswith("_vulkan") else "tests") / command[0]
        environment = driver(where, build, need) | (env or {})
        result = kerntime("record", *options, "--", need(program), *command[1:], env=environment, status=None)
        if result.returncode == 77:
            pytest.skip(f"the device lacks what {command} needs")
        assert result.returncode == 0, result.stdout + result.stderr
        listing = Listing(build, kerntime.folder / "kerntime.ktrace", result)
        require_hardware(where, listing)
        return listing

    return run


@pytest.fixture
def habit(record):
    return lambda where, name, *options: record(where, "vulkan_habits", name, options=options)


def durations(events):
    return [event["end"] - event["start"] for event in events]


def exactly(*values):
    return pytest.approx(list(values), abs=2)


def assert_whole(trace):
    assert trace.is_lossless() and not trace.of("unsupported"), [e for e in trace.events if "value" in e]


def lies_in(inner, outer):
    return outer["start"] - 2 <= inner["start"] and inner["end"] <= outer["end"] + 2


@on_real_drivers
def test_the_demo_is_named_sized_and_linked(record, where):
    trace = record(where, "demo_vulkan", "3")
    assert_whole(trace)
    assert trace.counts("dispatch") == {"gravity": 3, "blur": 6}
    assert trace.counts("pass") == {"sky": 3}
    assert trace.counts("batch") == {"command buffer": 3}
    assert trace.counts("gpu_scope") == dict.fromkeys(["simulate", "sky", "nebula", "stars", "glow", "read back"], 3)
    assert not trace.of("draw")
    blur = trace.of("dispatch", "blur")[0]
    assert [blur[f"group_size_{axis}"] for axis in "xyz"] == [8, 8, 1]
    assert blur["parent"] == "glow"
    for name in ("copy canvas to pixels", "copy pixels to picture"):
        assert [copy["bytes"] for copy in trace.of("copy", name)] == [blur["groups_x"] * blur["groups_y"] * 64 * 4] * 3
    for event in trace.of("dispatch") + trace.of("pass") + trace.of("copy"):
        assert event["launch"] == "vkQueueSubmit"
        assert event["launch_start"] < event["start"] < event["end"]
    assert trace.counts("compile_call") == {"vkCreateComputePipelines": 2, "vkCreateGraphicsPipelines": 2}
    assert trace.counts("sync_call") == {"vkWaitForFences": 3, "vkDeviceWaitIdle": 1}
    assert trace.counts("allocation_call") == {"vkAllocateMemory": 6, "vkFreeMemory": 6}
    assert len(trace.of("memory", "vkAllocateMemory")) == 12
    assert trace.total("memory") == 0


@pytest.mark.parametrize(("detail", "kinds"), [("submit", ["batch"]), ("draw", ["batch", "dispatch", "draw"])])
def test_detail_chooses_the_operations(record, detail, kinds):
    trace = record("validated lavapipe", "demo_vulkan", "2", options=["--detail", detail])
    assert_whole(trace)
    assert [kind for kind in ("batch", "dispatch", "draw") if trace.of(kind)] == kinds
    assert trace.counts("draw") == ({"nebula": 2, "star": 2} if detail == "draw" else {})


@everywhere
def test_a_label_spans_command_buffers_recorded_out_of_order(habit, where):
    trace = habit(where, "split_label")
    assert_whole(trace)
    (split,), (outer,) = trace.of("gpu_scope", "split"), trace.of("gpu_scope", "on the queue")
    assert [lies_in(dispatch, split) for dispatch in trace.of("dispatch")] == [True, True]
    assert lies_in(split, outer)
    assert split["parent"] == "on the queue"


@everywhere
def test_each_execution_of_a_reused_command_buffer_is_a_sample_or_a_counted_loss(habit, where):
    trace = habit(where, "reuse")
    for label, count, groups in (("overlapping", 3, 10), ("in turn", 5, 20), ("secondary", 1, 30)):
        timed = [event for event in trace.of("dispatch") if event["parent"] == label and "reason" not in event]
        assert len(timed) == count
        assert all(a["end"] <= b["start"] + 2 for a, b in itertools.pairwise(timed))
        if where == "fake":
            assert durations(timed) == exactly(*[1000 * groups + BARRIER_NS] * count)
    assert trace.total("dropped") == 2  # the label and the dispatch of the secondary's first run
    assert not trace.of("invalid")


@everywhere
def test_multiview_timestamps_take_a_query_for_each_view(habit, where):
    trace = habit(where, "multiview", "--detail", "draw")
    assert_whole(trace)
    assert trace.counts("draw") == {"paint": 101}
    assert trace.counts("gpu_scope") == {"inline": 100, "secondary": 1}
    assert trace.counts("pass") == {"64x32 rgba8": 2}
    if where == "fake":
        assert durations(trace.of("draw")) == exactly(*[7000] * 101)


def test_a_software_dispatch_after_a_pass_keeps_its_own_time(habit):
    trace = habit("validated lavapipe", "compute_after_pass")
    assert durations(trace.of("dispatch"))[0] > 1_000_000  # 80 million dependent multiplications


def test_a_pass_is_timed_from_outside_on_a_tiler(habit):
    trace = habit("fake", "tiler", "--detail", "draw")
    assert set(durations(trace.of("draw"))) == {0}
    assert durations(trace.of("pass")) == exactly(700_000, 7000)


@everywhere
def test_a_suspended_pass_is_one_pass_in_one_batch(habit, where):
    trace = habit(where, "suspend")
    assert_whole(trace)
    assert trace.counts("gpu_scope") == {"inside": 2, "around": 1}
    (whole,), (batch,) = trace.of("pass"), trace.of("batch")
    assert lies_in(whole, batch)
    assert whole["launch"] == "vkQueueSubmit2"
    assert all(lies_in(scope, batch) and "reason" not in scope for scope in trace.of("gpu_scope"))
    if where == "fake":
        assert durations([whole, *trace.of("gpu_scope", "around")]) == exactly(14_000, 7000)


@pytest.mark.parametrize("where", ["fake", "validated lavapipe"])
def test_nothing_comes_between_the_parts_of_a_pass_when_one_is_given_twice(habit, where):
    trace = habit(where, "repeated_parts")
    timed = [event for event in trace.of("pass") if "reason" not in event]
    assert len(timed) == 3 and not trace.is_lossless()  # of two with the same end, the first is dropped
    if where == "fake":
        assert durations(timed) == exactly(28_000, 14_000, 14_000)


@on_real_drivers
def test_waiting_for_a_semaphore_is_idle_time(habit, where):
    trace = habit(where, "late_semaphore")
    assert_whole(trace)
    late = trace.of("batch")[1]
    assert late["start"] - late["launch_start"] >= 49_000_000
    assert all(lies_in(event, late) for event in (trace.of("dispatch")[1], *trace.of("gpu_scope", "late")))


@everywhere
def test_every_queue_is_timed_or_counted(habit, where):
    trace = habit(where, "families")
    bits = dict(line.split() for line in trace.stdout.splitlines())
    timed = [event["track"].split()[-1] for event in trace.of("batch") if "reason" not in event]
    assert sorted(timed) == sorted([queue for queue in bits if bits[queue] != "0"] * 3)
    assert trace.is_lossless()
    if where == "fake":
        copies = [copy for copy in trace.of("copy", "copy staging to values") if "reason" not in copy]
        assert {copy["track"] for copy in copies} == {"graphics 0.0", "graphics 0.1", "compute 1.0", "transfer 2.0"}
        assert durations(copies) == exactly(*[2 * 65536 + BARRIER_NS] * 12)
        assert {(copy["bytes"], copy["direction"]) for copy in copies} == {(65536, "host_to_device")}
        assert trace.total("unsupported") == 6


@pytest.mark.parametrize("where", ["fake", GPU])
def test_a_ray_tracing_launch_is_a_dispatch(habit, where):
    trace = habit(where, "rays")
    assert_whole(trace)
    (launch,) = trace.of("dispatch")
    assert re.fullmatch("Values:main#[0-9a-f]{8}", launch["name"])
    assert (launch["groups_x"], launch["groups_y"]) == (320, 200)
    assert trace.counts("compile_call")["vkCreateRayTracingPipelinesKHR"] == 1
    assert durations([launch]) == exactly(320_000) if where == "fake" else durations([launch])[0] > 0
    assert habit(where, "rays").of("dispatch")[0]["name"] == launch["name"]


@pytest.mark.parametrize("where", ["fake", GPU])
def test_work_is_named_after_its_shader_objects(habit, where):
    trace = habit(where, "shader_objects", "--detail", "draw", "--isolate")
    assert_whole(trace)
    before, named, unnamed, after = trace.of("dispatch")
    assert [event["name"] for event in (before, named, after)] == ["grind", "named", "grind"]
    assert re.fullmatch("Values:main#[0-9a-f]{8}", unnamed["name"])
    assert [event["group_size_x"] for event in (before, named, unnamed, after)] == [64, 16, 16, 64]
    if where == "fake":
        assert [draw["name"] for draw in trace.of("draw")] == ["paint", "shade", "place"]
        assert trace.counts("compile_call")["vkCreateShadersEXT"] == 4


def test_pipelines_made_from_identifiers_are_told_apart(habit):
    names = habit("fake", "pipelines_without_code", "--isolate").counts("dispatch")
    assert [name.split("#")[0] for name in names] == ["cached:main"] * 2


def test_a_render_pass_outlives_a_twin_with_the_same_handle(habit):
    assert durations(habit("fake", "twin_passes", "--detail", "draw").of("draw")) == exactly(7000)


def test_a_copy_from_layers_to_slices_counts_them_once(habit):
    assert [copy["bytes"] for copy in habit("fake", "copy_to_volume").of("copy")] == [64 * 32 * 4 * 4]


def test_windows_presented_one_by_one_share_their_frames(habit):
    trace = habit("fake", "two_windows")
    assert trace.counts("present_call") == {"vkQueuePresentKHR": 25}
    ends = [call["end"] for call in trace.of("present_call")]
    last_presents = [sum(end <= frame["end"] for end in ends) for frame in trace.of("frame")]
    assert last_presents == [1, *range(2, 21, 2), 22, 23, 24, 25]


@everywhere
def test_a_simultaneous_secondary_resets_no_query_inside_its_own_pass(habit, where):
    trace = habit(where, "pass_in_secondary")
    assert ["reason" in event for event in trace.of("pass") + trace.of("gpu_scope")] == [False, True]
    assert trace.total("unsupported") == 1


def test_a_pass_with_newer_contents_and_a_newer_end_is_timed(habit):
    trace = habit("fake", "newer_pass", "--detail", "draw")
    assert durations(trace.of("pass") + trace.of("draw")) == exactly(7000, 7000)


def test_neighbours_share_a_timestamp(habit):
    trace = habit("fake", "neighbours")
    assert int(trace.stdout) == 11
    assert durations(trace.of("dispatch")) == exactly(*[50_000 + BARRIER_NS] * 10)


def members(event):
    return {key.removeprefix("member."): count for key, count in event.items() if key.startswith("member.")}


def operations(trace):
    return sorted(trace.of("dispatch") + trace.of("copy") + trace.of("fill"), key=lambda event: event["start"])


@pytest.mark.parametrize(
    ("where", "env"),
    [("fake", {}), ("fake", AS_NVIDIA), ("lavapipe", {}), pytest.param("gpu", {}, marks=pytest.mark.gpu)],
)
def test_work_with_no_barrier_between_is_timed_together(record, where, env):
    trace = record(where, "vulkan_habits", "groups", env=env)
    assert_whole(trace)
    timed = operations(trace)
    assert [(event["kind"], event["name"], event.get("member_count"), members(event)) for event in timed] == [
        ("dispatch", "grind", 10, {"grind": 10}),
        ("dispatch", "grind", None, {}),
        ("copy", "copy staging to target", 3, {"copy staging to target": 3}),
        ("dispatch", "fill target + grind", 3, {"fill target": 1, "grind": 2}),
    ]
    alike, alone, copies, mixed = timed
    assert alone["groups_x"] == 20 and "groups_x" not in alike
    assert copies["bytes"] == 3000 and "bytes" not in mixed
    assert not trace.notes()
    if where == "fake":
        assert trace.stdout.split() == ["5", "3"]  # a timestamp at each end and each barrier; the program's barriers
        barriers = [1, 1, 0, 1] if env else [0, 1, 1, 1]
        work = [100_000, 20_000, 6000, 63_000]
        assert durations(timed) == exactly(*[ns + n * BARRIER_NS for ns, n in zip(work, barriers, strict=True)])


def test_reports_and_exports_count_and_list_the_members(habit, kerntime):
    habit("fake", "groups")
    for export in ("chrome", "csv"):
        kerntime("export", "--format", export, "-o", f"groups.{export}", "kerntime.ktrace")
        assert "member.fill target" in (kerntime.folder / f"groups.{export}").read_text()
    for trace in ("kerntime.ktrace", "groups.chrome"):
        report = kerntime.report(trace)
        rows = {row["name"]: row for row in report["operations"]}
        counts = {name: (row["count"], row.get("group_count")) for name, row in rows.items()}
        assert counts == {
            "grind": (11, 1),
            "fill target + grind": (3, 1),
            "copy staging to target": (3, 1),
            "command buffer": (1, None),
        }
        assert [rows["grind"]["min_ns"], rows["grind"]["max_ns"]] == exactly(20_000 + BARRIER_NS, 100_000)
        members = rows["fill target + grind"]["members"]
        assert members == [{"name": "grind", "count": 2}, {"name": "fill target", "count": 1}]
        assert report["devices"][0]["operations"] == sum(row["count"] for row in report["families"]) == 18
    assert "2 × grind, 1 × fill target in 1 group" in kerntime("report").stdout  # noqa: RUF001


def test_the_gate_on_launches_counts_members(habit, kerntime):
    for name, file, *options in (("groups", "few"), ("groups", "alone", "--isolate"), ("many_names", "many")):
        habit("fake", name, *options)
        (kerntime.folder / "kerntime.ktrace").rename(kerntime.folder / f"{file}.ktrace")

    def launches(file):
        compared = kerntime("compare", "--gate", "launches", "--format", "json", "few.ktrace", file, status=None)
        gate = json.loads(compared.stdout)["gate"]
        return gate["base"], gate["new"], gate["verdict"]

    assert launches("alone.ktrace") == (17, 17, "same")
    assert launches("many.ktrace") == (17, 200, "slower")


@everywhere
def test_isolating_times_each_alone_and_says_so(habit, where):
    trace = habit(where, "groups", "--isolate")
    assert_whole(trace)
    assert (trace.counts("dispatch"), trace.counts("fill")) == ({"grind": 13}, {"fill target": 1})
    assert [copy["bytes"] for copy in trace.of("copy")] == [1000] * 3
    assert "With --isolate" in trace.notes()
    if where == "fake":
        assert durations(trace.of("dispatch"))[1:11] == exactly(*[10_000 + BARRIER_NS] * 9, 20_000 + BARRIER_NS)


def test_a_label_splits_no_group_and_has_the_time_of_its_own_work(habit):
    trace = habit("fake", "labels_in_groups")
    assert_whole(trace)
    assert trace.stdout.split() == ["5", "3"]
    parents = [(event.get("parent"), event.get("member_count")) for event in trace.of("dispatch")]
    assert parents == [("all", 3), ("left", None), (None, 2), ("right", None)]
    assert ["--isolate" in scope["reason"] for scope in trace.of("gpu_scope", "each")] == [True] * 3
    times = [durations(trace.of("gpu_scope", name))[0] for name in ("all", "left", "right")]
    assert times == exactly(30_000, 20_000 + BARRIER_NS, 40_000 + BARRIER_NS)
    alone = habit("fake", "labels_in_groups", "--isolate").of("gpu_scope", "each")
    assert durations(alone) == exactly(10_000, 10_000 + BARRIER_NS, 10_000 + BARRIER_NS)


def test_a_group_of_many_names_counts_them_all(habit):
    (group,) = habit("fake", "many_names").of("dispatch")
    assert group["name"] == "part 0 + part 1 + part 2 + others"
    assert group["member_count"] == sum(members(group).values()) == 200
    assert members(group)["part 50"] == 1


@pytest.mark.parametrize("where", ["fake", GPU])
def test_dispatches_timed_by_their_launches_keep_their_own_times(record, where):
    def times_with(*options):
        trace = record(where, "vulkan_habits", "uneven_dispatches", options=options, env=AS_NVIDIA)
        assert_whole(trace)
        assert all(a["end"] <= b["start"] + 2 for a, b in itertools.pairwise(operations(trace)))
        print(*options, durations(trace.of("dispatch")))
        return durations(trace.of("dispatch"))

    dependent, alone = times_with()[:5], times_with("--isolate")
    if where == "fake":
        barriers = [2, 1, 1, 1, 1]
        assert dependent == exactly(*[100_000 * (1 + i % 3) + BARRIER_NS * more for i, more in enumerate(barriers)])
        assert alone == pytest.approx([100_000 * n for n in [1, 2, 3] * 4 + [1] * 4], abs=2 * BARRIER_NS + 2)
    else:
        assert all(alone[i] < alone[i + 1] < alone[i + 2] for i in range(0, 12, 3))
        assert alone[3:12:3] == pytest.approx([statistics.median(alone[12:])] * 3, rel=0.1)
        assert dependent[1:] == pytest.approx(alone[1:5], rel=0.1)


def test_a_dispatch_timed_by_its_launch_ends_inside_the_librarys_scope(record):
    trace = record("fake", "scopes_vulkan", env=AS_NVIDIA)
    ends = [scope["end"] for scope in trace.of("gpu_scope") if scope["name"].startswith("blur")]
    assert [dispatch["end"] for dispatch in trace.of("dispatch", "blur")] == pytest.approx(ends, abs=4)


@pytest.mark.parametrize(("name", "env"), [("novelty", {}), ("novelty", AS_NVIDIA), ("novelty_first", {})])
def test_an_unknown_command_runs_in_its_batch_and_is_charged_to_no_operation(record, name, env):
    trace = record("fake", "vulkan_habits", name, env=env)
    assert durations(trace.of("dispatch")) == exactly(*[50_000] * 10)
    assert durations(trace.of("batch")) == exactly(10 * (550_000 + BARRIER_NS))


def test_no_timestamp_goes_where_an_extension_forbids_it(habit):
    trace = habit("fake", "performance_counters")
    assert (int(trace.stdout), trace.total("unsupported")) == (0, 1)
    assert [event["parent"] for event in trace.of("dispatch")] == ["after"]
    trace = habit("fake", "tile_shading")
    assert int(trace.stdout) == 2 and len(trace.of("batch")) == 1
    assert "tile shading" in trace.notes()


def edges(trace):
    """Each wait as (who waits, the label of the work that it waits for), by the rules of the event model."""
    scopes = trace.of("gpu_scope")

    def work_before(signal):
        given = [
            scope for scope in scopes if scope["track"] == signal["track"] and scope["launch_start"] <= signal["start"]
        ]
        return max(given, key=lambda scope: scope["launch_start"])["name"]

    def waiter(wait):
        calls = trace.of("sync_call") + trace.of("other_call")
        around = [
            call for call in calls if call["track"] == wait["track"] and call["start"] <= wait["start"] <= call["end"]
        ]
        held = [scope for scope in scopes if scope["track"] == wait["track"] and scope["launch_start"] >= wait["start"]]
        return (around or held)[0]["name"]

    signals = {signal["value"]: signal for signal in trace.of("signal")}
    assert len(signals) == len(trace.of("signal"))
    return [(waiter(wait), work_before(signals[wait["value"]])) for wait in trace.of("wait")]


@pytest.mark.parametrize("where", ["fake", GPU])
def test_a_queue_waits_for_the_signal_that_satisfies_it(habit, where):
    found = edges(habit(where, "waits_of_queues"))
    assert found[:5] == [
        ("after binary", "binary"),
        ("after 7", "ten"),
        ("after 11", "twenty"),
        ("after 25", "thirty"),
        ("vkWaitSemaphores", "thirty"),
    ]
    assert set(found[5:]) == {("vkDeviceWaitIdle", "fifty"), ("vkDeviceWaitIdle", "after the host")}


@everywhere
def test_the_host_waits_for_fences_values_and_idle_queues(habit, where):
    trace = habit(where, "waits_of_the_host")
    assert edges(trace) == [
        ("vkWaitForFences", "waited"),
        ("vkGetFenceStatus", "polled"),
        ("vkWaitSemaphores", "counted"),
        ("vkQueueWaitIdle", "idle"),
        ("vkGetSemaphoreCounterValue", "later"),
        ("vkDeviceWaitIdle", "idle"),
    ]
    assert trace.counts("other_call") == {"vkGetFenceStatus": 1, "vkGetSemaphoreCounterValue": 1}


@pytest.mark.parametrize("where", ["fake", "lavapipe", GPU])
def test_work_that_is_running_at_exit_is_kept(record, where):
    trace = record(where, "vulkan_habits", "exit_under_work", env={"ASAN_OPTIONS": "detect_leaks=0"})
    assert_whole(trace)
    assert trace.counts("dispatch") == {"grind": 1}


def test_a_lost_device_stops_the_recording_and_not_the_program(habit):
    trace = habit("fake", "lose_device")
    assert trace.stdout.split() == ["-4", "-4"]
    assert [event["parent"] for event in trace.of("dispatch") if "reason" not in event] == ["before"]
    assert trace.total("dropped") == 3


def test_a_command_buffer_from_before_a_window_is_timed_in_it(habit):
    trace = habit("fake", "keep_going", "--delay", "300ms", "--duration", "300ms")
    counts = trace.counts("gpu_scope")
    assert 0 < counts["old"] < 40
    assert abs(counts["old"] - counts["fresh"]) <= 1
    assert trace.is_lossless()
    assert durations(trace.of("gpu_scope", "old")) == exactly(*[10_000 + BARRIER_NS] * counts["old"])


def test_a_label_triggers_the_recording(habit):
    trace = habit("fake", "phases", "--trigger", "wanted")
    assert trace.counts("gpu_scope") == {"wanted": 3}
    assert durations(trace.of("dispatch")) == exactly(*[20_000 + BARRIER_NS] * 3)
    windows = trace.of("window")  # a write in the midst of one leaves it in two pieces
    assert len({window["start"] for window in windows} - {window["end"] for window in windows}) == 3


@pytest.mark.parametrize("program", ["scopes_vulkan", "scopes_vulkan_static", "scopes_vulkan_plain"])
def test_library_scopes_appear_once(record, program):
    trace = record("validated lavapipe", program)
    assert_whole(trace)
    assert "Validation" not in trace.stdout + trace.stderr
    labels = ["frame", "gravity", "sky", "nebula", "stars", "glow", "blur across", "blur down", "read back"]
    frames = len(trace.of("pass"))
    assert trace.counts("gpu_scope") == dict.fromkeys(labels, frames)
    assert len(trace.of("batch")) == len(trace.of("host_scope", "record")) == frames > 0
    assert trace.counts("allocation_call") == {"vkAllocateMemory": 6, "vkFreeMemory": 6}
    assert not trace.of("fill") and not trace.of("other_call")
    assert len(trace.of("wait")) > frames / 2  # for the program's own fences
    assert len(trace.devices) == 1


def test_scopes_in_plain_submits_are_valid_vulkan_without_the_layer(build, need):
    environment = os.environ | driver("validated lavapipe", build, need)
    command = [need(build / "tests" / "scopes_vulkan_plain")]
    result = subprocess.run(command, env=environment, capture_output=True, text=True, check=True)
    assert "Validation" not in result.stdout + result.stderr
    assert result.stderr.count("call kt_vk_submit in place of vkQueueSubmit") == 1


def test_the_library_adds_nothing_to_a_plain_submit_of_another_family(record):
    """The fake driver would abort."""
    assert len(record("fake", "vulkan_other_family").of("dispatch")) == 1


def test_a_library_scope_holds_its_own_work(record, kerntime):
    frames = len(record("lavapipe", "scopes_vulkan").of("pass"))
    rows = kerntime.report("--within", "blur across", "kerntime.ktrace")["operations"]
    assert [(row["name"], row["count"]) for row in rows] == [("blur", frames)]


def test_it_joins_an_existing_layer_path(record):
    environment = {"VK_LAYER_PATH": "/usr/share/vulkan/explicit_layer.d", "VK_LOADER_DEBUG": "layer"}
    trace = record("validated lavapipe", "vulkan_habits", "split_label", env=environment)
    assert len(trace.of("dispatch")) == 2
    chain = trace.stderr[trace.stderr.rindex("<Application>") :]
    assert chain.index("VK_LAYER_KERNTIME_profiler") < chain.index("VK_LAYER_KHRONOS_validation")


def test_the_layer_does_nothing_outside_record(build, need, tmp_path):
    environment = {"VK_LAYER_PATH": str(build / "lib" / "kerntime"), "VK_INSTANCE_LAYERS": "VK_LAYER_KERNTIME_profiler"}
    environment |= {**driver("fake", build, need), "VK_LOADER_DEBUG": "layer"}
    command = [build / "tests" / "vulkan_habits", "neighbours"]
    result = subprocess.run(
        command, env=os.environ | environment, cwd=tmp_path, capture_output=True, text=True, check=True
    )
    assert "libkerntime_vulkan.so" in result.stderr
    assert result.stdout == "0\n"
    assert not list(tmp_path.iterdir())


@pytest.mark.gpu
def test_a_long_dispatch_agrees_with_its_fence(habit):
    habit("gpu", "split_label")  # skips a software device, which would take hours
    trace = habit("gpu", "long_dispatch")
    ratios = [ns / int(fence) for ns, fence in zip(durations(trace.of("dispatch")), trace.stdout.split(), strict=True)]
    print("dispatch over fence:", ratios, durations(trace.of("dispatch")))
    assert statistics.median(ratios) == pytest.approx(1, abs=0.02)


def test_a_device_that_outlives_its_instance_is_let_go(habit):
    assert habit("fake", "leak_device").counts("dispatch") == {"grind": 1}
