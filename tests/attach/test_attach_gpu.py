"""`record --pid` and `record --trigger slow` on a real GPU."""

import contextlib
import importlib.util
import os
import random
import subprocess
import sys
import time
from pathlib import Path

import pytest
from listing import Listing

pytestmark = [pytest.mark.gpu, pytest.mark.usefixtures("cuda_gpu")]

PROGRAMS = Path(__file__).with_name("gpu")


@pytest.fixture(scope="module")
def jobs(cuda_gpu, need, tmp_path_factory):
    program = tmp_path_factory.mktemp("cuda") / "jobs"
    flags = ["-O2", "-g", "-arch=native", "-lcuda"]
    subprocess.run([need("nvcc"), *flags, "-o", program, PROGRAMS / "jobs.cu"], check=True)
    return program


@contextlib.contextmanager
def started(*command):
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as job:
        try:
            yield job
        finally:
            job.kill()


def python(module, script, *arguments):
    if not importlib.util.find_spec(module):
        pytest.skip(f"{module} is not installed")
    return [sys.executable, PROGRAMS / script, *arguments]


def wait_until_ready(job):
    assert job.stdout.readline() == "ready\n"


def attach_often(kerntime, build, job, times, duration="50ms"):
    """Returns the last trace."""
    moments = random.Random(0)
    for _ in range(times):
        time.sleep(moments.random() * 0.05)
        result = kerntime("record", "--pid", job.pid, "--duration", duration, timeout=60)
        print(
            *(line for line in result.stderr.splitlines() if "all its threads" in line or "pauses" in line), flush=True
        )
    return Listing(build, kerntime.folder / "kerntime.ktrace", result)


def end_together(*jobs):
    """Has each train up to the step of the one that is furthest, and returns their hashes."""
    for job in jobs:
        print(file=job.stdin, flush=True)
    last = max(int(job.stdout.readline()) for job in jobs)
    return [job.communicate(f"{last}\n", timeout=60)[0] for job in jobs]


def files_of_lines(kerntime):
    return {Path(line["file"]).name for line in kerntime.report("kerntime.ktrace")["lines"]}


@pytest.mark.parametrize(("framework", "times"), [("torch", 100), ("jax", 20)])
def test_training_ends_with_the_same_weights(kerntime, build, framework, times):
    command = python(framework, "training.py", framework)
    with started(*command) as job, started(*command) as alone:
        wait_until_ready(job)
        wait_until_ready(alone)
        trace = attach_often(kerntime, build, job, times)
        ends = end_together(job, alone)
    print(ends)
    assert ends[0] == ends[1] and job.returncode == 0
    assert trace.of("kernel") and trace.is_lossless()
    assert "training.py" in files_of_lines(kerntime)


@pytest.mark.parametrize(
    "threads", ["launch launch launch launch", "replay", "wait", "own-context", "green", "green-capture"]
)
def test_a_c_program_computes_the_same(kerntime, build, jobs, threads):
    """CUPTI starts only at the first time, so there are several processes."""
    for times in (1, 1, 10):
        with started(jobs, *threads.split()) as job:
            wait_until_ready(job)
            trace = attach_often(kerntime, build, job, times, "400ms")
            assert job.communicate(timeout=30)[0] == "sound\n" and job.returncode == 0
        print(trace.counts(), trace.notes())
        assert trace.of("kernel") and trace.is_lossless()
        assert "jobs.cu" in files_of_lines(kerntime)


@pytest.mark.parametrize(("threads", "processes", "usual"), [("depend", 2, 2), ("sometimes", 10, 0)])
def test_a_job_whose_kernel_waits_for_a_later_launch_is_refused_or_unharmed(kerntime, jobs, threads, processes, usual):
    seen = set()
    for _ in range(processes):
        with started(jobs, threads) as job:
            wait_until_ready(job)
            result = kerntime("record", "--pid", job.pid, "--duration", "200ms", status=None, timeout=60)
            print(result.stderr.partition("\n")[0], flush=True)
            assert job.communicate(timeout=30)[0] == "sound\n"
        assert result.returncode == 0 or "stayed busy" in result.stderr
        seen.add(result.returncode)
    assert usual in seen


@pytest.mark.parametrize(
    ("threads", "reason"),
    [
        ("value", "stayed busy"),
        ("graph-and-value", "stayed busy"),
        ("own-context-value", "stayed busy"),
        ("green-value", "stayed busy"),
        ("capture", "capturing a CUDA graph"),
        ("own-context-capture", "capturing a CUDA graph"),
    ],
)
def test_a_job_that_waits_for_a_value_or_captures_is_refused_and_unharmed(kerntime, jobs, threads, reason):
    with started(jobs, *threads.split()) as job:
        wait_until_ready(job)
        time.sleep(0.05)
        assert reason in kerntime("record", "--pid", job.pid, "--duration", "200ms", status=2, timeout=60).stderr
        assert job.communicate(timeout=30)[0] == "sound\n"


def test_a_job_that_captures_now_and_then_is_unharmed(kerntime, jobs):
    seen = set()
    for _ in range(10):
        with started(jobs, "recapture") as job:
            wait_until_ready(job)
            seen.add(kerntime("record", "--pid", job.pid, "--duration", "100ms", status=None, timeout=60).returncode)
            assert job.communicate(timeout=30)[0] == "sound\n"
    assert 0 in seen


@pytest.mark.parametrize("options", ["--delay 2s", "--delay 2s --sample 130ms/370ms"])
def test_a_window_opens_while_a_kernel_waits_for_a_later_launch(kerntime, build, jobs, options):
    """--trigger opens its windows in the same way."""
    result = kerntime("record", *options.split(), "--", "sh", "-c", 'sleep 5 | "$0" depend', jobs, timeout=60)
    assert "sound\n" in result.stdout
    assert Listing(build, kerntime.folder / "kerntime.ktrace", result).of("kernel")


def test_a_job_that_copies_bears_hundreds_of_windows(kerntime, jobs):
    spoils_what_is_freed = {"GLIBC_TUNABLES": "glibc.malloc.tcache_count=0", "MALLOC_PERTURB_": "165"}
    command = ["sh", "-c", 'sleep 8 | "$0" copy copy copy', jobs]
    assert "sound\n" in kerntime("record", "--sample", "20ms/40ms", "--", *command, env=spoils_what_is_freed).stdout


def test_a_program_that_records_itself_is_refused_while_its_kernel_runs(build):
    script = """if True:
        import kerntime, torch
        torch.cuda._sleep(16_000_000_000)
        try:
            with kerntime.record():
                pass
        except RuntimeError as error:
            print(error)
        torch.cuda.synchronize()
        with kerntime.record() as report:
            torch.ones(8, device="cuda").sum().item()
        print(len(report["operations"]) > 0)"""
    env = {**os.environ, "PYTHONPATH": str(build / "python")}
    command = [python("torch", "")[0], "-c", script]
    said = subprocess.run(command, env=env, stdout=subprocess.PIPE, text=True, check=True, timeout=60).stdout
    assert "stayed busy" in said and said.endswith("True\n")


def test_a_program_that_records_itself_never_breaks_another_threads_capture(build):
    script = """if True:
        import kerntime, threading, time, torch
        values, replays = torch.zeros(8, device="cuda"), 0
        values.add_(0)
        def capture():
            global replays
            while replays < 300:
                graph = torch.cuda.CUDAGraph()
                with torch.cuda.stream(torch.cuda.Stream()):
                    graph.capture_begin()
                    values.add_(1)
                    time.sleep(0.003)
                    graph.capture_end()
                graph.replay()
                replays += 1
                time.sleep(0.002)
        (thread := threading.Thread(target=capture)).start()
        while thread.is_alive():
            try:
                with kerntime.record():
                    thread.join()
            except RuntimeError as error:
                assert "capturing" in str(error)
        print(values[0].item())"""
    env = {**os.environ, "PYTHONPATH": str(build / "python")}
    assert subprocess.check_output([python("torch", "")[0], "-c", script], env=env, text=True, timeout=60) == "300.0\n"


def test_pytorchs_operators_are_recorded_each_time_that_they_are_asked_for(kerntime, build):
    with started(*python("torch", "training.py", "torch")) as job:
        wait_until_ready(job)
        for options in (["--operators"], [], ["--operators"]):
            result = kerntime("record", "--pid", job.pid, "--duration", "300ms", *options)
            trace = Listing(build, kerntime.folder / "kerntime.ktrace", result)
            assert bool(trace.of("operator", "aten::addmm")) == bool(options)
            assert trace.is_lossless() and trace.of("counter", "power_watts")
        print(result.stderr)
        assert end_together(job) and job.returncode == 0


def watch(kerntime, *arguments):
    """The lines of kerntime and of the job, each with its time."""
    command = [kerntime.program, "record", "--trigger", "slow", "--", *python("torch", "slowing.py", *arguments)]
    lines = []
    with subprocess.Popen(command, cwd=kerntime.folder, stderr=subprocess.PIPE, text=True) as recording:
        for line in recording.stderr:
            lines.append((time.monotonic(), line))
            print(f"{lines[-1][0] - lines[0][0]:6.1f} {line}", end="", flush=True)
    assert recording.returncode == 0
    return lines


def test_a_job_that_begins_to_call_item_is_caught_within_five_seconds_with_its_line(kerntime):
    lines = watch(kerntime, "78", "66")
    (began,) = [moment for moment, line in lines if line == "logging\n"]
    (caught,) = [moment for moment, line in lines if "longer than they did" in line]
    assert 0 < caught - began < 5
    findings = kerntime.report("kerntime.slow-1.ktrace")["findings"]
    source = next(finding["source"] for finding in findings if finding["id"] == "sync_stall")
    assert "# the fault" in (PROGRAMS / "slowing.py").read_text().splitlines()[source["line"] - 1]


def test_three_minutes_of_a_healthy_job_never_fire(kerntime):
    assert "never became slower" in watch(kerntime, "180")[-1][1]
