"""What the steady state leaves out, whether or not the trace is analysed in shards."""

import pytest
from analysis.test_common_programs import ADAM, RELU, Program, record
from analysis.test_shards import report, shards_of
from support.pytorch_traces import span, write

pytestmark = pytest.mark.parametrize("events", [None, 300], ids=["whole", "sharded"])


def record_paused(kerntime, pauses_us, ends_with):
    def step(program, number):
        program.now += pauses_us.get(number, 0)
        program.layers()
        program.launch(ends_with, 500)
        program.read_back()

    return record(kerntime, step, 100)


def paused(kerntime, pauses_us, ends_with, events):
    return report(kerntime, record_paused(kerntime, pauses_us, ends_with), events=events)


@pytest.mark.parametrize(
    ("pauses_us", "ends_with", "reason"),
    [
        ({50: 2e6}, ADAM, "2.00 s in a one-off stall"),
        ({30: 2e6, 70: 2e6}, ADAM, None),
        (dict.fromkeys(range(20, 100, 20), 2e5), RELU, None),
        ({20: 3e4, 40: 6e4, 60: 4e5, 80: 1e4}, RELU, "500 ms with no work offered"),
    ],
    ids=["one checkpoint", "two checkpoints", "a solver's output", "a server's rests"],
)
def test_a_pause_is_judged_beside_all_the_others(kerntime, events, pauses_us, ends_with, reason):
    found = paused(kerntime, pauses_us, ends_with, events)
    assert found["devices"][0]["steady_reason"] == reason
    assert len(found["stalls"]) == (len(pauses_us) == 1)
    assert found["findings"][0]["id"] == ("gpu_bound" if reason else "spikes")


def test_a_pause_that_is_rare_only_in_its_shard_stays_in(kerntime, events):
    trace = record_paused(kerntime, {20: 5e4, 70: 2e6}, ADAM)
    assert report(kerntime, trace, events=events)["devices"][0]["steady_reason"] == "2.00 s in a one-off stall"
    kerntime("export", trace, "-o", "long.ktrace")
    page = kerntime("report", "long.ktrace", "--format", "html", "-o", "-", env=shards_of(events) if events else {})
    assert "2.00 s in a one-off stall" in page.stdout


def test_a_servers_first_rest_is_no_host_code(kerntime, events):
    found = paused(kerntime, {number: 30_000 + 37_000 * ((number + 2) * 5 % 7) for number in range(100)}, RELU, events)
    assert [each["id"] for each in found["findings"]] == ["gpu_bound"]


def run(program, count, host_us, name="ProfilerStep"):
    for number in range(count):
        start = program.now
        program.now += 1 + host_us
        program.layers()
        program.read_back()
        if name:
            program.events.append(span("user_annotation", f"{name}#{number}", start, program.now - start))


def test_a_loop_after_the_last_step_is_not_the_end(kerntime, events):
    program = Program()
    run(program, 40, 0)
    run(program, 30, 8000, name=None)
    first = report(kerntime, write(kerntime, program.events), events=events)["findings"][0]
    assert (first["id"], first["recoverable_ns"]) == ("host_bound", pytest.approx(30 * 8e6, rel=0.05))


@pytest.mark.parametrize("host_us", [(0, 8000), (8000, 0), (8000, 8000)])
@pytest.mark.parametrize("counts", [(40, 30), (30, 40)])
def test_processes_that_follow_one_another_all_count(kerntime, events, counts, host_us):
    for pid, (count, own_us) in enumerate(zip(counts, host_us, strict=True), 100):
        program = Program()
        program.now = (pid - 100) * 3e6
        program.launch("initialise", 10)
        program.now += 500_000
        run(program, count, own_us)
        for event in program.events:
            if event["pid"]:
                event["pid"] = event["tid"] = pid
        (kerntime.folder / write(kerntime, program.events)).rename(kerntime.folder / f"{pid}.json")
    kerntime("export", "100.json", "101.json", "-o", "both.ktrace")
    found = report(kerntime, "both.ktrace", events=events)
    assert "between processes" in found["devices"][0]["steady_reason"]
    assert "requests" not in found["verdict"]
    assert len(found["stalls"]) == 1  # in the first one's start-up
    first = found["findings"][0]
    lost_ns = sum(1000 * count * own_us for count, own_us in zip(counts, host_us, strict=True))
    assert (first["id"], first["recoverable_ns"]) == ("host_bound", pytest.approx(lost_ns, rel=0.05))
