"""A program's own profiler beside the CUDA recorder, on the fake CUPTI."""

import os
import subprocess

import pytest
from listing import Listing


@pytest.fixture(params=["now", "lazy"])
def program(build, need, request):
    return need(build / "tests" / f"profiling_program_{request.param}")


@pytest.fixture
def env(build, tmp_path):
    (tmp_path / "visit").mkdir()
    return {
        "LD_LIBRARY_PATH": str(build / "tests" / "fake_cuda" / "driver"),
        "RECORDER": str(build / "lib" / "kerntime" / "libkerntime_cuda.so"),
        "FOLDER": str(tmp_path / "visit"),
    }


@pytest.fixture
def record(kerntime, program, build, env, tmp_path):
    def run(actions, *options):
        result = kerntime("record", *options, "--", program, *actions.split(), env=env)
        return Listing(build, tmp_path / "kerntime.ktrace", result)

    return run


def thousands(names):
    return dict.fromkeys(names.split(), 1000)


@pytest.mark.parametrize(
    "actions",
    [
        "a begin b stop c collect begin d stop collect e",
        "a plain b finalize c plain d finalize e",
        "a plain b finalize c begin d stop e collect",
    ],
)
def test_it_sees_what_it_sees_alone_and_the_recorder_sees_everything(record, program, env, actions):
    alone = subprocess.check_output([program, *actions.split()], env={**os.environ, **env}, text=True)
    assert [line.split(", ")[1] for line in alone.splitlines()] == ["1000 of b", "1000 of d"]
    trace = record(actions)
    assert trace.stdout == alone
    assert trace.counts() == thousands("a b c d e") and trace.is_lossless()
    assert all(0 <= kernel["start"] - kernel["launch_start"] < 1e9 for kernel in trace.of("kernel"))


def test_kernels_run_one_at_a_time_while_it_asks_for_that(record):
    trace = record("a serial begin b stop concurrent c collect")
    assert trace.stdout == "0 calls, 1000 of b\n"
    assert trace.counts() == thousands("a b c") and trace.is_lossless()
    assert "run one at a time" in trace.notes()


def test_it_may_use_the_functions_that_take_a_subscriber(record):
    trace = record("a scoped b finalize c")
    assert trace.stdout == "1000 calls, 1000 of b\n"
    assert trace.counts() == thousands("a b c") and trace.is_lossless()


@pytest.mark.parametrize(
    ("actions", "recorded", "profiled"),
    [
        ("a begin b open b close b stop collect c", {"b": 1000}, 3000),
        ("a open c begin b close b stop collect d", {"c": 1000, "b": 1000}, 2000),
        ("a begin b open b stop c collect close d", {"b": 1000, "c": 1000}, 2000),
        ("open a begin b stop c resume b stop collect close", {"a": 1000, "b": 2000, "c": 1000}, 2000),
    ],
)
def test_each_has_only_the_work_of_its_own_time(record, actions, recorded, profiled):
    trace = record(actions, "--trigger", "api")
    assert trace.stdout == f"0 calls, {profiled} of b\n"
    assert trace.counts() == recorded and trace.is_lossless()


def test_a_record_with_no_call_goes_by_its_time(record):
    actions = "begin overhead compile open compile compile close compile stop overhead open compile close collect"
    trace = record(actions, "--trigger", "api", "--allow-empty")
    assert trace.stdout == "0 calls, 4 of overhead\n"
    assert trace.counts("compile_call") == {"PTX compilation": 3}


def test_it_may_go_on_and_off_for_each_launch(record):
    trace = record("begin toggle stop collect")
    assert trace.stdout == "0 calls, 1000 of on\n"
    assert trace.counts() == thousands("on off") and trace.is_lossless()


def test_its_flush_waits_a_moment_for_running_work(record):
    trace = record("begin long stop collect")
    assert trace.counts() == {"long": 1} and trace.is_lossless()


def test_it_does_not_take_the_count_of_what_was_dropped(record):
    trace = record("begin lose b stop collect")
    assert [(loss["name"], loss["value"]) for loss in trace.of("dropped")] == [("CUPTI had no room for them", 50)]


def test_one_that_is_still_on_at_exit_costs_nothing(record):
    trace = record("a begin b")
    assert trace.counts() == thousands("a b") and trace.is_lossless()


def test_it_works_during_and_after_a_visit(kerntime, program, env):
    actions = "a visit c begin b leave b stop collect begin d stop collect"
    said = subprocess.check_output([program, *actions.split()], env={**os.environ, **env}, text=True)
    assert said == "0 calls, 2000 of b\n0 calls, 1000 of d\n"
    report = kerntime.report("visit")
    assert {row["name"]: row["count"] for row in report["operations"]} == thousands("b c")
    assert report["trust"]["complete"]


@pytest.fixture(params=["12/libcupti.so.12", "13/libcupti.so.13"], ids=["another copy", "the same copy"])
def own_cupti(request, build, env):
    env["OWN_CUPTI"] = str(build / "tests" / "fake_cuda" / request.param)


@pytest.mark.parametrize("beginning", ["start a load", "load start a", "load seal start a"])
def test_it_may_load_a_cupti_and_keep_its_functions(record, own_cupti, env, beginning):
    env["STARTS_LATER"] = "1"
    trace = record(f"{beginning} own b disown c own d disown")
    assert trace.stdout == "1000 calls, 1000 of b\n1000 calls, 1000 of d\n"
    assert trace.counts() == thousands("a b c d") and trace.is_lossless()


@pytest.mark.parametrize("beginning", ["load own a disown visit", "visit load own a disown"])
def test_such_a_one_works_before_and_after_a_visit_begins(kerntime, program, own_cupti, env, beginning):
    actions = f"{beginning} own b disown leave own c disown"
    said = subprocess.check_output([program, *actions.split()], env={**os.environ, **env}, text=True)
    assert said == "".join(f"1000 calls, 1000 of {name}\n" for name in "abc")
    assert {row["name"]: row["count"] for row in kerntime.report("visit")["operations"]}["b"] == 1000


def test_one_that_traces_from_before_cuda_starts_keeps_cupti(kerntime, program, env, is_emulated):
    if is_emulated:
        pytest.skip("qemu has no get_robust_list, by which CUPTI's thread is found")
    actions = ["resume", "start", "a", "stop", "collect"]
    result = kerntime("record", "--", program, *actions, env={**env, "STARTS_LATER": "1"}, status=3)
    assert result.stdout == "0 calls, 1000 of a\n"
    assert "took CUPTI first" in result.stderr


def test_a_forked_child_never_waits_for_the_loader(record):
    """The sampler of stacks would have the fork wait until the lock is free."""
    assert record("a fork b", "--no-stacks").counts() == thousands("a b")
