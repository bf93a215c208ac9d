"""Jobs of common kinds, and which ranks the others wait for."""

import pytest
from analysis.test_common_programs import PRODUCT, Program
from support.pytorch_traces import write


def report_on(kerntime, step, ranks=4, count=20):
    programs = [Program() for _ in range(ranks)]
    for number in range(count):
        step(programs, number)
        for program in programs:
            program.wait()
    for rank, program in enumerate(programs):
        name = write(kerntime, program.events, distributedInfo={"rank": rank, "world_size": ranks})
        (kerntime.folder / name).rename(kerntime.folder / f"{rank}.json")
    return kerntime.report(*(f"{rank}.json" for rank in range(ranks)))


def job(kerntime, step, ranks=4, count=20):
    return {found["id"]: found for found in report_on(kerntime, step, ranks, count)["findings"]}


def all_reduce(programs, group, stream=7, name="allreduce"):
    for program in programs:
        program.ends[stream] = max(program.ends.values(), default=0)
    starts = [max(program.now + 6, program.ends[stream] + 1) for program in programs]
    for program, start in zip(programs, starts, strict=True):
        program.launch(f"ncclDevKernel_{name}", max(starts) + 100 - start, stream=stream)
        program.events[-2]["args"] |= {"Collective name": name, "Process Group Name": group}


@pytest.mark.parametrize("ranks", [4, 8])
@pytest.mark.parametrize("slow", [None, 0, 3])
def test_a_straggler_is_found_through_the_ranks_that_wait_for_it(kerntime, ranks, slow):
    def step(programs, _):
        for _ in range(2):
            for rank, program in enumerate(programs):
                program.launch(PRODUCT, 1500 if rank == slow else 1000)
            for first in range(0, ranks, 2):
                all_reduce(programs[first : first + 2], f"tensor {first}")
        for first in range(2):
            all_reduce(programs[first::2], f"data {first}")

    found = job(kerntime, step, ranks).get("straggler")
    if slow is None:
        assert not found
    else:
        assert (found["evidence"]["rank"], found["evidence"].get("late_ranks")) == (slow, None)
        assert found["recoverable_ns"] == pytest.approx(20 * 1e6, rel=0.06)


def test_ranks_that_are_late_in_turn_are_counted_once(kerntime):
    def step(programs, number):
        programs[number % 4].now += 2000
        for program in programs:
            program.layers()
        all_reduce(programs, "0")

    found = job(kerntime, step)
    assert "take turns" in found["straggler"]["summary"]
    assert sum(each["recoverable_ns"] or 0 for each in found.values()) == pytest.approx(20 * 2.1e6, rel=0.1)


def test_batches_of_uneven_cost_are_not_a_matter_of_overlap(kerntime):
    def step(programs, number):
        for rank, program in enumerate(programs):
            program.launch(PRODUCT, 8000 + 1000 * ((rank + number) % 4))
        all_reduce(programs, "0")

    report = report_on(kerntime, step)
    assert "take turns" in report["verdict"]
    first = report["findings"][0]
    assert (first["id"], first["recoverable_ns"]) == ("straggler", pytest.approx(20 * 1.5e6, rel=0.02))
    assert "host" not in first["advice"]
    assert first["evidence"]["cause"] == "gpu"


@pytest.mark.parametrize("size", [8, 4], ids=["one group", "a group on each machine"])
def test_one_slow_machine_of_two_is_named(kerntime, size):
    def step(programs, _):
        for rank, program in enumerate(programs):
            program.launch(PRODUCT, 1500 if rank >= 4 else 1000)
        for first in range(0, 8, size):
            all_reduce(programs[first : first + size], f"inner {first}")
        for first in range(4):
            all_reduce(programs[first::4] if size == 4 else programs, f"outer {first}")

    found = job(kerntime, step, 8)["straggler"]
    assert (found["evidence"]["late_ranks"], found["evidence"]["cause"]) == ("4-7", "gpu")
    assert found["recoverable_ns"] == pytest.approx(20 * 500e3, rel=0.02)


def test_overlapped_buckets_do_not_each_count_a_delay(kerntime):
    def step(programs, _):
        programs[1].now += 3000
        for _ in range(6):
            for program in programs:
                program.launch(PRODUCT, 1000)
            all_reduce(programs, "0", stream=20)

    assert job(kerntime, step)["straggler"]["recoverable_ns"] == pytest.approx(20 * 3e6, rel=0.06)


def test_a_rank_that_saves_now_and_then_costs_each_save(kerntime):
    def step(programs, number):
        programs[0].now += 20_000 * (number % 6 == 5)
        for program in programs:
            program.layers()
        all_reduce(programs, "0")

    assert job(kerntime, step)["straggler"]["recoverable_ns"] == pytest.approx(3 * 20e6, rel=0.02)


def step_with_a_hitch(late, is_on_gpu):
    def step(programs, number):
        if number == 11 and is_on_gpu:
            programs[late].launch(PRODUCT, 60_000)
        elif number == 11:
            programs[late].now += 60_000
        for program in programs:
            program.layers()
        all_reduce(programs, "0")

    return step


@pytest.mark.parametrize("is_on_gpu", [False, True])
@pytest.mark.parametrize("late", [0, 2])
def test_one_ranks_slow_step_is_not_blamed_on_those_that_wait_for_it(kerntime, late, is_on_gpu):
    report = report_on(kerntime, step_with_a_hitch(late, is_on_gpu))
    found = {each["id"]: each for each in report["findings"]}
    assert (found["spikes"]["evidence"]["rank"], found["spikes"]["evidence"]["ranks_affected"]) == (late, 1)
    assert f"Other ranks wait for rank {late}" in found["spikes"]["summary"]
    assert f"the others wait for rank {late} in its slow steps" in report["verdict"]
    assert found.get("exposed_communication", {}).get("recoverable_ns", 0) <= 20 * 110e3


def test_a_rank_that_waited_is_told_to_look_at_the_others(kerntime):
    report_on(kerntime, step_with_a_hitch(2, is_on_gpu=False))
    for report in kerntime.report("1.json"), kerntime.report("0.json", "1.json", "3.json"):
        (spikes,) = (each for each in report["findings"] if each["id"] == "spikes")
        assert spikes["evidence"]["waited_ns"] == pytest.approx(60e6, rel=0.01)
        assert "another rank was probably late" in spikes["advice"]


def test_a_small_hitch_of_one_rank_does_not_explain_the_long_wait_of_others(kerntime):
    def step(programs, number):
        if number == 5:
            programs[3].launch(PRODUCT, 10_000)
        for program in programs:
            program.layers()
        all_reduce(programs[:3], "0")
        for program in programs[:3] * (number == 11):
            program.launch("ncclDevKernel_allreduce", 60_000)

    spikes = job(kerntime, step)["spikes"]
    assert spikes["evidence"]["ranks_affected"] == 4
    assert "wait for rank" not in spikes["summary"]


@pytest.mark.parametrize("slow", [None, 1])
def test_a_pipelines_last_stage_is_no_straggler(kerntime, slow):
    def step(programs, _):
        for _ in range(4):
            for stage, program in enumerate(programs):
                program.launch(PRODUCT, 2000 if stage == slow else 1000)
                if stage < 3:
                    all_reduce(programs[stage : stage + 2], "stages", name="sendrecv")
        all_reduce(programs, "stages")

    assert job(kerntime, step).get("straggler", {}).get("evidence", {}).get("rank") == slow


def test_a_jobs_start_up_is_not_its_idle_time(kerntime):
    def step(programs, number):
        for program in programs:
            if not number:
                program.launch("initialise", 10)
                program.now += 800_000
            program.layers()
        all_reduce(programs, "0")

    assert "busy 99% of their steady state (10% in all)" in report_on(kerntime, step)["verdict"]
