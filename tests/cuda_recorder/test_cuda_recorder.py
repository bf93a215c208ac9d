"""The CUDA recorder under `kerntime record`, on a fake driver and a fake CUPTI."""

import os
import shutil
import signal
import subprocess

import pytest
from listing import Listing

PLACES = ["KERNTIME_CUPTI", "VIRTUAL_ENV", "CONDA_PREFIX", "CUDA_HOME", "CUDA_PATH"]


@pytest.fixture
def program(build, need):
    return need(build / "tests" / "fake_cuda_program")


@pytest.fixture
def fakes(build):
    return build / "tests" / "fake_cuda"


@pytest.fixture
def record(kerntime, program, build, fakes, tmp_path):
    def run(actions, *options, status=0, **variables):
        variables = variables or {"KERNTIME_CUPTI": fakes / "13" / "libcupti.so.13"}
        env = {**dict.fromkeys(PLACES, ""), "LD_LIBRARY_PATH": fakes / "driver", **variables}
        result = kerntime("record", *options, "--", program, *actions.split(), status=status, env=env)
        return Listing(build, tmp_path / "kerntime.ktrace", result)

    return run


def pick(events, *keys):
    return [tuple(event.get(key) for key in keys) for event in events]


def test_kernels_have_their_shape_occupancy_device_and_launch(record):
    trace = record("start kernels")
    shaped = trace.of("kernel", "shaped")
    keys = [f"{what}_{axis}" for what in ("groups", "group_size") for axis in "xyz"]
    assert pick(shaped[:1], *keys, "track", "launch") == [(4, 5, 6, 32, 4, 2, "compute", "cuLaunchKernel")]
    assert pick(shaped, "registers", "shared_bytes", "occupancy") == [
        (32, 0, 1),
        (168, 0, 0.125),
        (32, 100000, 0.125),
        (16, 0, 0.5),
    ]
    assert {kernel["end"] - kernel["start"] for kernel in shaped} == {1234}
    assert all(0 <= kernel["start"] - kernel["launch_start"] < 1e9 for kernel in shaped)
    assert pick(trace.devices, "name", "identity", "multiprocessors", "memory_bytes", "driver") == [
        ("Fake GPU 0", "GPU-a0a1a2a3-a4a5-a6a7-a8a9-aaabacadaeaf", 132, 80 << 30, "CUDA 13.0, CUPTI 13.0"),
        ("Fake GPU 1", "GPU-b0b1b2b3-b4b5-b6b7-b8b9-babbbcbdbebf", 132, 79 << 30, "CUDA 13.0, CUPTI 13.0"),
    ]
    assert trace.is_lossless()


def test_volta_hands_out_shared_memory_in_larger_grains(record):
    """29 blocks of 3,328 bytes fit in 96 KiB, and not 30 of 3,200."""
    assert pick(record("volta start shared-memory").of("kernel"), "occupancy") == [(pytest.approx(29 / 64, abs=1e-4),)]


def test_nccl_kernels_are_communication(record, kerntime):
    record("start kernels")
    kinds = {row["name"].split("_")[0]: row["kind"] for row in kerntime.report("kerntime.ktrace")["operations"]}
    assert kinds == {
        "shaped": "kernel",
        "before": "kernel",
        "ncclDevKernel": "communication",
        "ncclKernel": "communication",
    }


def test_a_collective_has_its_communicator_and_nccls_ranges_end(record):
    trace = record("start collectives")
    if "absent" in trace.stdout:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("these NVTX headers have no payloads")
    assert pick(trace.of("kernel"), "name", "communicator", "ranks", "bytes") == [
        ("alone", "000000000000000a", 8, 100),
        ("gathered", "000000000000000b", 2, 200),
        ("unrelated", None, None, None),
        ("grouped", "000000000000000a", 8, None),
        ("mixed", None, None, None),
    ]
    assert pick(trace.of("host_scope", "ncclCommInitRank"), "partial") == [(False,)] * 2


def edges(trace):
    """Each call that has edges, by its place after the start-up, with "signal 11 a" for a signal on stream 11."""
    calls = [event for event in trace.events if event["kind"].endswith("_call")][1:]
    letters, found = {}, {}
    for mark in sorted(trace.of("signal") + trace.of("wait"), key=lambda mark: mark["value"]):
        letter = letters.setdefault(mark["value"], chr(ord("a") + len(letters)))
        is_on_stream = mark["track"].startswith("stream ")
        place = [call["start" if is_on_stream else "end"] for call in calls].index(mark["start"])
        found.setdefault(place, []).append(f"{mark['kind']} {mark['track'][7:] if is_on_stream else 'host'} {letter}")
    return found


def test_events_and_syncs_say_what_they_wait_for(record):
    assert edges(record("start events", "--allow-empty")) == {
        2: ["signal 11 a"],
        3: ["wait 12 a"],
        4: ["signal 11 b"],
        5: ["wait 12 b"],
        7: ["wait host b"],
        8: ["signal 7 c", "wait host c"],
        9: ["signal 8 d", "wait host d"],
    }


def test_the_legacy_stream_and_blocking_streams_wait_for_each_other(record):
    assert edges(record("start blocking", "--allow-empty")) == {
        2: ["signal 7 a", "wait 11 a"],
        5: ["signal 11 b", "wait 7 b"],
        7: ["signal 7 c", "wait 11 c"],
        8: ["signal 11 d", "wait 7 d"],
    }


def test_captured_events_are_no_edges(record):
    assert edges(record("start captured-events", "--allow-empty")) == {7: ["signal 12 a"]}


def test_a_loop_of_polls_is_a_few_calls_and_the_first_success_waits(record, is_emulated):
    trace = record("start polls", "--allow-empty")
    polls = trace.of("other_call")[1:]
    assert sum(poll.get("polls", 1) for poll in polls) == 200004
    assert len(polls) < (20000 if is_emulated else 2000)
    assert pick(polls[-4:], "name", "polls") == [("cuStreamQuery", None)] * 4
    waits = trace.of("wait")
    assert [wait["name"] for wait in waits] == ["cuEventQuery", "cuStreamQuery", "cuStreamQuery"]
    assert [wait["value"] for wait in waits] == [signal["value"] for signal in trace.of("signal")]
    assert sum(poll.get("polls", 1) for poll in polls if poll["end"] <= waits[0]["start"]) == 50001


def test_a_graphs_kernels_share_its_launch_and_captured_launches_owe_none(record):
    trace = record("start graph")
    assert pick(trace.of("kernel"), "name", "launch", "graph") == [("graphed", "cuGraphLaunch", 1)] * 3
    assert trace.is_lossless()


def test_copies_fills_and_memory(record):
    trace = record("start memory")
    assert pick(trace.of("copy") + trace.of("fill"), "direction", "bytes", "pageable", "launch") == [
        ("host_to_device", 100, 1, "cudaMemcpy"),
        ("device_to_host", 200, 0, "cuMemcpyAsync"),
        ("peer", 300, None, "cuMemcpyPeer"),
        (None, 400, None, "cuMemsetD8Async"),
    ]
    allocation, free = trace.of("memory")
    assert pick([allocation, free], "value", "memory") == [(4096, "device"), (-4096, "device")]
    assert allocation["link"] == free["link"] != 0


def test_an_address_that_two_threads_reuse_leaves_nothing_held(record, kerntime):
    record("start late-frees work")
    (memory,) = kerntime.report("kerntime.ktrace")["memory"]
    assert pick([memory], "allocations", "frees", "peak_bytes", "current_bytes") == [(3, 3, 3000, 0)]


def test_only_needed_calls_are_kept_and_each_once(record):
    trace = record("start calls memory work")
    calls = {kind: trace.counts(kind) for kind in {event["kind"] for event in trace.events} if kind.endswith("_call")}
    assert calls == {
        "startup_call": {"cuDevicePrimaryCtxRetain": 1},
        "module_load_call": {"cuModuleLoadData": 1},
        "other_call": {"cuEventQuery": 1},
        "compile_call": {"PTX compilation": 1},
        "sync_call": {"cudaDeviceSynchronize": 1, "cuCtxSynchronize": 1},
        "allocation_call": {"cudaMalloc": 1, "cuMemFree": 1},
        "copy_call": {"cudaMemcpy": 1, "cuMemcpyAsync": 1, "cuMemcpyPeer": 1},
        "launch_call": {"cuLaunchKernel": 100, "cuMemsetD8Async": 1},
    }
    assert trace.of("compile_call")[0]["track"] == trace.of("module_load_call")[0]["track"]


def test_threads_lose_nothing(record):
    trace = record("start threads")
    assert trace.counts() == {"work": 10000}
    assert len({kernel["launch_start"] for kernel in trace.of("kernel")}) > 9900
    assert sorted(pick(trace.of("host_scope"), "name", "track", "partial")) == (
        [("handed over", "fake_cuda_progr", False)] * 4 + [("share", "worker", False)] * 4
    )
    assert trace.is_lossless()


def test_nvtx_of_two_libraries_before_any_cuda_call(record):
    trace = record("ranges start work")
    assert trace.stdout.startswith("0 1 1 -1\n")
    assert pick(trace.of("host_scope"), "name", "domain", "partial", "track") == [
        ("never ended", None, True, "main"),
        ("outer", None, False, "main"),
        ("in the library", "library", False, "main"),
        ("unnamed", None, False, "main"),
    ]
    assert trace.of("host_scope", "outer")[0]["end"] <= trace.of("host_scope", "in the library")[0]["end"]
    assert pick(trace.of("operator"), "name", "shapes") == [("aten::mm", "[[2, 3], [3, 4]]")]
    assert trace.counts("instant") == {"wide é": 1}
    assert trace.counts() == {"work": 100}


@pytest.mark.parametrize("trigger", ["api", "request"])
def test_twenty_captures_each_hold_their_kernels_and_leave_nothing_on(record, trigger):
    trace = record("start sessions", "--trigger", trigger)
    assert trace.counts() == {"inside": 1000, "graphed": 60}
    assert (
        sorted(pick(trace.of("host_scope"), "name", "partial")) == [("request", False)] * 20 + [("server", True)] * 20
    )
    assert trace.is_lossless() and "0 enabled" in trace.stdout
    assert len({kernel["launch_start"] for kernel in trace.of("kernel", "inside")}) == 1000


def test_an_id_that_cupti_repeats_links_nothing(record):
    trace = record("start graph calls repeat-ids work")
    assert pick(trace.of("kernel"), "launch") == [("cuGraphLaunch",)] * 3 + [(None,)] * 100
    assert "stopped telling a thread's launches apart" in trace.notes()


def test_profiler_calls_do_nothing_without_the_trigger(record):
    assert record("start sessions").counts() == {"outside": 100, "inside": 1000, "graphed": 60}


def test_nothing_is_recorded_before_the_delay(record):
    trace = record("start work sleep=1000 graph", "--delay", "800ms")
    assert trace.counts() == {"graphed": 3}


def test_flushes_lose_no_long_kernel_and_incomplete_records_are_counted(record):
    trace = record("start slow")
    assert [(kernel["name"], kernel["end"] - kernel["start"]) for kernel in trace.of("kernel")] == [("long", 600e6)]
    assert trace.total("invalid") == 2 and not trace.of("dropped")


@pytest.mark.parametrize("options", [(), ("--trigger", "api")], ids=["whole", "in a later window"])
def test_migrations_are_traced_once_the_program_has_unified_memory(record, options):
    trace = record("start migrations managed managed profile migrations work", *options)
    assert sorted(pick(trace.of("copy"), "bytes", "name", "track", "migration")) == [
        (4096, "Page migration HtoD", "unified memory in", "fault"),
        (61440, "Page migration HtoD", "unified memory in", "fault"),
        (1 << 20, "Page migration HtoD", "unified memory in", "prefetch"),
        (2 << 20, "Page migration DtoH", "unified memory out", "eviction"),
    ]
    assert len(trace.devices) == 2 and trace.is_lossless()


def test_the_end_of_a_window_loses_no_migration_and_stops_their_tracing(record):
    window = "profile migrations work stop-profiling migrations "
    assert len(record("start managed " + 2 * window, "--trigger", "api").of("copy")) == 2 * 4


def test_migrations_are_fetched_before_the_drivers_queue_is_full_or_their_loss_is_told(record):
    trace = record("start managed steady-migrations work")
    assert len(trace.of("copy")) == 20_000 and trace.is_lossless()
    trace = record("start managed migration-flood work")
    assert len(trace.of("copy")) == 8191 and "faster than the driver could queue" in trace.of("dropped")[0]["name"]


def test_migrations_that_cupti_refuses_are_named_only_to_a_program_that_may_have_them(record):
    assert "Migrations" not in record("hide-migrations start work").notes()
    trace = record("hide-migrations start managed migrations work")
    assert "Migrations of unified memory are not recorded" in trace.notes() and trace.counts() == {"work": 100}


def test_graphs_that_cupti_does_not_report_in_full_are_noted(record):
    assert "graph" not in record("start host-graphs work").notes()
    assert "a graph that kernels may launch" in record("start device-graph profile work", "--trigger", "api").notes()


def test_a_fault_is_named(record):
    trace = record("start work fault")
    assert trace.counts() == {"work": 100}
    assert trace.total("invalid") == 1 and not trace.of("dropped")
    assert "cuCtxSynchronize failed with CUDA_ERROR_ILLEGAL_ADDRESS" in trace.notes()


def test_recorded_and_dropped_add_up(record):
    trace = record("start work run-out threads")
    assert 0 < trace.total("dropped") == 10100 - trace.counts()["work"]
    assert "another tool" not in trace.notes()


def test_a_drop_count_that_fails_is_unknown(record):
    trace = record("hide-drops start work")
    assert pick(trace.of("dropped"), "value") == [(-1,)]


def test_another_subscriber_is_named(record):
    trace = record("other-subscriber start work", "--allow-empty")
    assert "finished" in trace.stdout and not trace.of("kernel")
    assert "torch.profiler" in trace.stderr and "another tool in this process took CUPTI first" in trace.notes()


@pytest.mark.parametrize(
    ("options", "answer"), [("--trigger slow", "no"), ("--allow-empty --delay 1h", "no"), ("--allow-empty", "a")]
)
def test_a_launch_has_no_callback_before_the_first_window(kerntime, program, fakes, options, answer):
    env = {"LD_LIBRARY_PATH": fakes / "driver", "KERNTIME_CUPTI": fakes / "13" / "libcupti.so.13"}
    said = kerntime("record", *options.split(), "--", program, "start", "callback", env=env, status=None).stdout
    glibc, found = said.split()[:2]
    counts_by_callback = "slow" in options and tuple(map(int, glibc.split("."))) < (2, 35)
    assert found == ("a" if counts_by_callback else answer)


@pytest.mark.parametrize(
    ("runtime", "variable", "is_used"),
    [
        ("libcudart-d0da41ae.so.11.0", "CUDA_HOME", True),
        ("libstatic.so", "CUDA_HOME", False),
        ("libstatic.so", "KERNTIME_CUPTI", True),
        ("libcudart.so.12", "KERNTIME_CUPTI", False),
    ],
)
def test_the_cupti_of_11_8_is_kept_from_programs_that_it_may_crash(record, fakes, tmp_path, runtime, variable, is_used):
    (tmp_path / "lib64").mkdir()
    cupti = shutil.copy(fakes / "11" / "libcupti.so.11.8", tmp_path / "lib64")
    library = shutil.copy(fakes / "driver" / "libversion_only.so.1", tmp_path / runtime)
    place = {variable: cupti if variable == "KERNTIME_CUPTI" else tmp_path}
    trace = record(f"driver-12 {library} start work", "--allow-empty", **place)
    assert ("CUPTI 11.8" in str(trace.devices)) == is_used


def test_the_newest_of_the_loaded_cuptis_is_used(record, fakes):
    trace = record(f"{fakes}/11/libcupti.so.11.8 {fakes}/13/libcupti.so.13 start work", KERNTIME_CUPTI="")
    assert "CUPTI 13.0" in trace.devices[0]["driver"]


def test_an_old_cupti_is_never_refused_a_buffer_and_must_give_them_back(record, fakes):
    trace = record("start work hoard", KERNTIME_CUPTI=fakes / "12" / "libcupti.so.12")
    assert int(trace.stdout.split()[0]) < 4096
    assert (trace.counts(), trace.total("invalid"), trace.total("dropped")) == ({"work": 100}, 5000, 0)


def test_a_cupti_that_gives_up_is_named_and_left_alone(record):
    trace = record("start sessions give-up sessions", "--trigger", "request")
    assert trace.counts() == {"inside": 1000, "graphed": 60} and not trace.is_lossless()
    assert "gave up with CUPTI_ERROR_FAKE (no room for a buffer)" in trace.notes()


def test_a_tool_that_takes_the_buffers_is_named(record):
    trace = record("start work sleep=600 take-buffers work")
    assert (trace.counts(), trace.total("dropped")) == ({"work": 100}, 100)
    assert "nothing for 100 of 200 kernels" in trace.notes() and "has CUPTI linked in" in trace.stderr


def test_captures_that_fail_leave_the_count_of_missing_kernels_right(record):
    trace = record("start failed-captures work sleep=600 take-buffers work")
    assert "nothing for 100 of 200 kernels" in trace.notes()


def test_a_launch_in_a_capture_whose_start_was_not_seen_is_not_missed(record):
    assert record("start captured-launch work").is_lossless()


def test_records_on_another_clock_are_invalid(record):
    trace = record("start work take-clock work")
    assert (trace.counts(), trace.total("invalid")) == ({"work": 100}, 100)


def test_forked_children_add_nothing(record):
    trace = record("start work forks work")
    assert trace.counts() == {"work": 200}
    assert trace.is_lossless() and not trace.of("host_scope")


def test_a_forked_child_may_start_cuda_after_its_parent_used_nvtx(record):
    trace = record("ranges child start threads")
    assert trace.counts() == {"work": 10000}
    assert trace.counts("host_scope")["outer"] == 1 and trace.counts("host_scope")["share"] == 4


@pytest.mark.parametrize(
    ("ending", "status"),
    [("_exit", 0), ("exec", 0), *((f"signal={int(kill)}", 128 + kill) for kill in (signal.SIGTERM, signal.SIGKILL))],
)
def test_a_sudden_end_keeps_all_but_the_last_second(record, ending, status):
    assert record(f"start work sleep=1000 {ending}", status=status).counts() == {"work": 100}


def test_nvml_counters(record):
    trace = record("start work sleep=400 throttle sleep=400")
    assert set(pick(trace.of("counter"), "name", "value", "reason")) == {
        ("multiprocessor_clock_hz", 1980e6, None),
        ("memory_clock_hz", 2619e6, None),
        ("power_watts", 350.5, None),
        ("memory_used_bytes", 3000, None),
        ("process_memory_bytes", 900, None),
        ("throttled", 0, None),
        ("throttled", 1, "power cap"),
    }


def test_a_mig_instance_has_its_own_memory_and_its_cards_clocks(record):
    assert set(pick(record("mig start work nvml").of("counter"), "name", "value")) == {
        ("multiprocessor_clock_hz", 1980e6),
        ("memory_clock_hz", 2619e6),
        ("power_watts", 350.5),
        ("memory_used_bytes", 3000),
        ("process_memory_bytes", 900),
        ("throttled", 0),
    }


def test_windows_do_not_start_cupti_while_a_kernel_may_wait(record):
    assert record("start waiting-kernel sessions", "--trigger", "api").counts()["inside"] == 1000


def test_sampled_counters_cover_the_run_and_then_stop(record):
    trace = record("start work sleep=100 work", "--counters")
    for name, level in [("dram_bytes_per_second", 2**41), ("multiprocessor_activity", 0.5), ("tensor_activity", 0.25)]:
        *samples, last = trace.of("counter", name)
        assert {sample["value"] for sample in samples} == {level} and last["value"] is None
        assert last["start"] - samples[0]["start"] == len(samples) * 100_000 >= 100e6
        assert samples[0]["start"] < trace.of("kernel")[0]["start"]


def test_without_permission_for_counters_the_rest_is_recorded(record):
    trace = record("forbid-counters start work", "--counters")
    assert trace.counts() == {"work": 100} and not trace.of("counter", "tensor_activity")
    assert "NVreg_RestrictProfilingToAdminUsers=0" in trace.notes()


def install(fakes, major, folder):
    folder.mkdir(parents=True, exist_ok=True)
    return shutil.copy(next((fakes / str(major)).glob("libcupti.so.*")), folder)


def test_the_cupti_that_is_loaded_comes_first_and_may_be_too_old_for_counters(record, fakes):
    trace = record(f"{fakes}/12/libcupti.so.12 start work", "--counters", LD_LIBRARY_PATH=fakes / "13")
    assert trace.devices[0]["driver"] == "CUDA 13.0, CUPTI 12 (version 22)"
    assert trace.counts() == {"work": 100} and "12.6 or later" in trace.notes()


def test_the_wheel_beside_the_programs_packages_comes_before_the_toolkit(record, fakes, tmp_path):
    packages = tmp_path / "env[1]" / "site-packages"
    install(fakes, 12, packages / "nvidia" / "cuda_cupti" / "lib")
    install(fakes, 13, tmp_path / "toolkit" / "lib64")
    module = shutil.copy(fakes / "driver" / "libannotated.so.1", packages / "module.so")
    trace = record(f"{module} start work", CUDA_HOME=tmp_path / "toolkit")
    assert "CUPTI 12" in trace.devices[0]["driver"]


@pytest.mark.parametrize(
    ("driver", "chosen"), [("", "CUPTI 13.0"), ("driver-12", "CUPTI 12"), ("driver-11", "CUPTI 11.8")]
)
def test_the_newest_cupti_that_the_driver_runs_is_chosen(record, fakes, tmp_path, driver, chosen):
    for major in (11, 12, 13):
        install(fakes, major, tmp_path / "toolkit" / "extras" / "CUPTI" / "lib64")
    trace = record(f"{driver} start work", CUDA_HOME=tmp_path / "toolkit")
    assert chosen in trace.devices[0]["driver"] and trace.counts() == {"work": 100}


@pytest.mark.parametrize(("suffix", "name"), [("11.8", "CUPTI 11.8"), ("12", "CUPTI 12 (version 18)")])
def test_the_two_cuptis_of_version_18_are_told_apart_and_record_the_same(record, fakes, tmp_path, suffix, name):
    cupti = shutil.copy(fakes / "11" / "libcupti.so.11.8", tmp_path / f"libcupti.so.{suffix}")
    trace = record("start work graph", KERNTIME_CUPTI=cupti)
    assert trace.devices[0]["driver"] == f"CUDA 13.0, {name}"
    assert trace.counts() == {"work": 100, "graphed": 3} and trace.is_lossless()


def test_with_no_cupti_it_says_what_to_install(record):
    trace = record("driver-12 start work", "--allow-empty", CUDA_HOME="")
    if "no CUPTI" not in trace.notes() and not os.environ.get("CI"):
        pytest.skip("this machine has a CUPTI for CUDA 12")
    assert "pip install nvidia-cuda-cupti-cu12" in trace.notes() and "finished" in trace.stdout


@pytest.mark.parametrize(
    "variables",
    [{"CUDA_HOME": "."}, {"PATH": f":.:./bin:{os.environ['PATH']}"}, {"KERNTIME_CUPTI": "./libcupti.so.12"}],
    ids=["toolkit", "path", "chosen"],
)
def test_no_cupti_is_loaded_from_the_current_folder(record, fakes, tmp_path, variables):
    for folder in (tmp_path, tmp_path / "lib64"):
        install(fakes, 12, folder)
    trace = record("driver-12 start work", "--allow-empty", **variables)
    assert not trace.of("kernel") and "finished" in trace.stdout


def test_a_chosen_cupti_that_is_too_new_is_refused(record):
    assert "is newer than the NVIDIA driver" in record("driver-12 start work", "--allow-empty").notes()


def test_outside_record_it_does_nothing(program, build, fakes, tmp_path):
    recorder = build / "lib" / "kerntime" / "libkerntime_cuda.so"
    env = {**os.environ, "CUDA_INJECTION64_PATH": recorder, "NVTX_INJECTION64_PATH": recorder}
    env["LD_LIBRARY_PATH"] = fakes / "driver"
    result = subprocess.run([program, "start", "threads"], env=env, cwd=tmp_path, capture_output=True, check=True)
    assert (result.stdout, result.stderr, list(tmp_path.iterdir())) == (b"finished\n", b"", [])
