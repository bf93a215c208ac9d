"""`record --pid`, `top --pid` and `record --trigger slow`, on jobs that these tests start on a fake driver."""

import contextlib
import os
import random
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from listing import Listing

NOBODY = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]
SOURCE = Path(__file__).with_name("running_job.c")


class Job:
    def __init__(self, command, env, folder):
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        self.process = subprocess.Popen(
            command, env={**os.environ, **env}, cwd=folder, text=True, start_new_session=True, **pipes
        )
        self.pid = self.process.pid
        assert self.process.stdout.readline() == "ready\n"

    def read(self, name):
        return Path(f"/proc/{self.pid}/{name}").read_text()

    def threads(self):
        names = []
        for thread in os.listdir(f"/proc/{self.pid}/task"):
            with contextlib.suppress(OSError):  # it has just ended
                names.append(self.read(f"task/{thread}/comm").strip())
        return names

    def kill(self):
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.communicate()

    def end(self):
        os.kill(self.pid, signal.SIGTERM)
        assert self.process.communicate(timeout=60) == ("sound\n", "")
        assert self.process.returncode == 0


@pytest.fixture
def start(build, need, tmp_path):
    jobs = []
    tests = build / "tests"

    def run(*activities, strict=False, under=(), folder=tests, **variables):
        env = {
            "LD_LIBRARY_PATH": folder / "fake_cuda" / "driver",
            "KERNTIME_CUPTI": folder / "fake_cuda" / "13" / "libcupti.so.13",
            "PLUGIN": tests / "libslow_plugin.so",
            **({"LD_PRELOAD": tests / "libstrict_allocator.so"} if strict else {}),
            **variables,
        }
        need(tests / "running_job")
        jobs.append(Job([*under, folder / "running_job", *activities], env, tmp_path))
        return jobs[-1]

    yield run
    for job in jobs:
        job.kill()


@pytest.fixture
def attach(kerntime, build, tmp_path):
    def run(job, *options, duration="100ms"):
        result = kerntime("record", "--pid", job.pid, "--duration", duration, *options)
        return Listing(build, tmp_path / "kerntime.ktrace", result)

    return run


def has_recorder(job):
    return "libkerntime_cuda" in job.read("maps")


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def begin_recording(kerntime, job, *options):
    command = [kerntime.program, "record", "--pid", str(job.pid), *options]
    process = subprocess.Popen(command, cwd=kerntime.folder, stderr=subprocess.PIPE, text=True)
    assert any("attached to process" in line for line in process.stderr)
    return process


def line_of(comment):
    return next(number for number, line in enumerate(SOURCE.read_text().splitlines(), 1) if f"/* {comment} */" in line)


def test_a_running_job_is_recorded_with_its_lines_and_goes_on(start, attach, kerntime, tmp_path):
    job = start("compute", "poll")
    trace = attach(job, duration="300ms")
    assert set(trace.counts()) == {"compute", "poll"}
    assert {kernel["launch"] for kernel in trace.of("kernel")} <= {"cuLaunchKernel", None}
    assert trace.is_lossless()
    assert trace.devices[0]["name"] == "Fake GPU 0"
    assert f"process {job.pid} goes on. CUPTI stays in it" in trace.stderr
    report = kerntime.report("kerntime.ktrace")
    assert report["trust"]["complete"]
    assert ("running_job.c", line_of("the launch")) in {(Path(at["file"]).name, at["line"]) for at in report["lines"]}
    assert os.listdir(tmp_path) == ["kerntime.ktrace"]
    job.end()


@pytest.mark.parametrize("strict", [False, True], ids=["glibc", "another allocator"])
@pytest.mark.parametrize("activity", ["malloc", "dlopen", "vectors", "sleep", "poll", "select", "epoll", "semaphore"])
def test_the_only_thread_notices_nothing_whatever_it_is_doing(start, kerntime, activity, strict):
    moments = random.Random(activity)
    for _ in range(3):
        job = start(activity, strict=strict)
        time.sleep(moments.random() * 0.02)
        result = kerntime("record", "--pid", job.pid, "--duration", "20ms", "--allow-empty", "--no-stacks")
        assert "attached to process" in result.stderr
        job.end()


def test_a_read_goes_on_and_gets_its_input(start, kerntime, build, tmp_path):
    job = start("read")
    recording = begin_recording(kerntime, job)
    wait_until(lambda: len(list(tmp_path.glob("*/*.ktrace"))) == 1)
    time.sleep(0.1)
    print("ab", file=job.process.stdin, flush=True)
    time.sleep(0.2)
    recording.send_signal(signal.SIGTERM)  # which is not passed on
    assert "goes on" in recording.communicate()[1]
    assert Listing(build, tmp_path / "kerntime.ktrace", recording).counts() == {"read": 3}
    assert job.process.poll() is None
    job.end()


def test_a_thread_that_may_hold_a_lock_is_never_borrowed(start, kerntime):
    jobs = [start("malloc", strict=True, STUCK="1"), start("dlopen", STUCK="1"), start("handler")]
    time.sleep(0.1)
    with ThreadPoolExecutor() as pool:
        results = list(pool.map(lambda job: kerntime("record", "--pid", job.pid, "-o", job.pid, status=2), jobs))
    for job, result in zip(jobs, results, strict=True):
        assert "hold no lock of the allocator or the loader" in result.stderr
        assert job.process.poll() is None
        assert job.threads() == ["running_job", "cuda-EvtHandlr"]


STATES = ["HIDDEN", "GRAPHS", "OWN_CONTEXT"]  # a count of captures that is hidden is not needed until there is a graph


@pytest.mark.parametrize("state", STATES)
def test_cupti_starts_only_on_an_idle_gpu_with_no_launch_slipping_in(start, attach, state):
    job = start("slip", "write", "epoll", **{state: "1"})
    assert "all its threads were paused" in attach(job, "--allow-empty", duration="1ms").stderr
    assert "all its threads" not in attach(job, "--allow-empty", duration="1ms").stderr
    job.end()


def test_a_waiting_kernel_is_refused_and_a_thread_that_stays_in_the_driver_is_not(start, kerntime, build, tmp_path):
    """Together, since each takes seconds."""
    for part in ("first", "second"):
        (tmp_path / part).mkdir()
    itself = start("itself", WAITING="1", RECORDER=build / "lib" / "kerntime" / "libkerntime_cuda.so")
    waiting = [start("epoll", "write", WAITING="1", **{state: "1"}) for state in STATES]
    staying = start("driver")
    with ThreadPoolExecutor() as pool:
        refusals = [pool.submit(kerntime, "record", "--pid", job.pid, "-o", job.pid, status=2) for job in waiting]
        kerntime("record", "--pid", staying.pid, "--duration", "1ms", "--allow-empty")
    for refusal in refusals:
        assert "waiting for a later launch, and that cannot be ruled out: GPU 0 stayed busy" in refusal.result().stderr
    assert itself.process.wait() == 0
    for job in (*waiting, staying):
        job.end()


def test_a_thread_that_has_the_drivers_lock_is_paused_again_once_it_has_not(start, attach):
    job = start("lock", "sleep")
    assert "all its threads were paused" in attach(job, "--allow-empty", duration="1ms").stderr
    job.end()


def test_a_thread_that_keeps_the_drivers_lock_has_its_job_refused(start, kerntime):
    job = start("lock", "sleep", STUCK="1")
    assert "kept a lock that CUPTI needs" in kerntime("record", "--pid", job.pid, status=2).stderr
    assert "tracing stop" not in job.read("status")


@pytest.mark.parametrize(("threads", "variables"), [(3, {}), (1, {"LONG": "1"})])
def test_tracing_is_never_switched_in_the_middle_of_a_copy(start, attach, threads, variables):
    job = start("poll", *["copy"] * threads, **variables)
    for _ in range(3):
        assert attach(job, duration="200ms").of("kernel")
    job.end()


def test_a_c_library_that_is_mapped_in_pieces_is_one_copy(start, attach):
    job = start("poll", SPLIT="1")
    assert len(re.findall(r"r-xp .*/libc[-.]", job.read("maps"))) == 3
    assert attach(job).of("kernel")
    job.end()


def test_a_job_with_two_c_libraries_is_refused(start, kerntime):
    job = start("poll", SECOND_LIBC="1")
    assert "two copies of the C library" in kerntime("record", "--pid", job.pid, "--duration", "1s", status=2).stderr
    job.end()


def test_a_capture_that_ends_soon_is_waited_for(start, attach):
    job = start("poll", CAPTURING="briefly")
    assert attach(job).of("kernel")
    job.end()


@pytest.mark.parametrize("state", STATES)
def test_killing_kerntime_in_the_pause_lets_the_job_go_on_with_no_cupti(start, kerntime, state):
    job = start("epoll", "sleep", "semaphore", WAITING="1", **{state: "1"})
    with subprocess.Popen([kerntime.program, "record", "--pid", str(job.pid)], cwd=kerntime.folder) as recording:
        wait_until((kerntime.folder / "watched").exists)
        recording.kill()
    wait_until(lambda: "kerntime-visit" not in job.threads())
    job.end()


def test_without_the_check_cupti_starts_at_once_for_better_or_worse(start, kerntime):
    skipping = {"KERNTIME_SKIP_IDLE_CHECK": "1"}
    job = start("poll", CAPTURING="1")
    kerntime("record", "--pid", job.pid, "--duration", "1ms", "--allow-empty", env=skipping)
    job.end()
    job = start("poll", WAITING="1")
    kerntime("record", "--pid", job.pid, status=2, env=skipping)
    assert "CUPTI would hang" in job.process.stderr.read()


def test_each_later_recording_stands_alone_and_leaves_nothing_more(start, attach, kerntime):
    job = start("poll", "compute")
    attach(job, "--no-stacks", "--keep-arguments")
    assert not kerntime.report("kerntime.ktrace")["lines"]
    attach(job)
    left = len(job.threads()), os.listdir(f"/proc/{job.pid}/fd")
    end = 0
    for _ in range(3):
        trace = attach(job)
        report = kerntime.report("kerntime.ktrace")
        assert trace.is_lossless() and report["trust"]["complete"] and report["lines"]
        assert "poll compute" not in kerntime("export", "--format", "chrome", "-o", "-", "kerntime.ktrace").stdout
        assert min(kernel["start"] for kernel in trace.of("kernel")) > end
        end = max(kernel["end"] for kernel in trace.of("kernel"))
    wait_until(lambda: len(job.threads()) <= left[0])
    assert os.listdir(f"/proc/{job.pid}/fd") == left[1]
    assert ".control" not in job.read("maps")
    job.end()


def test_killing_kerntime_at_any_moment_leaves_the_job_sound_and_free(start, attach, kerntime):
    moments = random.Random(0)
    job = start("vectors", "malloc", "poll", "sleep", strict=True)
    for _ in range(25):
        command = [kerntime.program, "record", "--pid", str(job.pid), "-o", "killed.ktrace"]
        with subprocess.Popen(command, cwd=kerntime.folder, stderr=subprocess.DEVNULL) as recording:
            time.sleep(moments.random() ** 2 * 0.06)
            recording.kill()
    wait_until(lambda: "kerntime-visit" not in job.threads())
    with begin_recording(kerntime, job, "-o", "killed.ktrace") as recording:
        recording.kill()
    wait_until(lambda: "kerntime-visit" not in job.threads())
    assert "poll" in attach(job).counts()
    job.end()


def test_one_recording_at_a_time(start, kerntime, build, tmp_path):
    job = start("poll")
    recording = begin_recording(kerntime, job)
    assert "recording it already" in kerntime("record", "--pid", job.pid, "-o", "other.ktrace", status=2).stderr
    time.sleep(0.1)
    job.end()
    assert f"process {job.pid} has ended" in recording.communicate()[1]
    assert recording.returncode == 0
    assert Listing(build, tmp_path / "kerntime.ktrace", recording).is_lossless()


def test_a_job_that_record_started_is_refused(start, kerntime):
    job = start("poll", under=[kerntime.program, "record", "-o", "first.ktrace", "--"])
    child = job.read(f"task/{job.pid}/children").strip()
    assert "recording it already" in kerntime("record", "--pid", child, status=2).stderr
    job.process.terminate()
    assert job.process.wait() == 0


def test_a_job_in_a_container_is_recorded_with_its_lines(start, attach, kerntime, build, need, tmp_path):
    """It has other ids, its own /tmp and /proc, and its program under a path that is not there for kerntime."""
    unshare = [need("unshare"), "--map-root-user", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc"]
    if subprocess.run([*unshare, "true"], check=False).returncode:
        pytest.skip("this machine allows no namespaces")
    script = f"""cd {build}/tests && mount -t tmpfs none /tmp && cp -a running_job fake_cuda /tmp &&
                 mount -t tmpfs none ../lib && cd / && exec "$@" """
    job = start("compute", "poll", under=[*unshare, "sh", "-c", script, "sh"], folder=Path("/tmp"))
    job.pid = int(job.read(f"task/{job.pid}/children"))
    for _ in range(2):
        trace = attach(job, duration="200ms")
        assert set(trace.counts()) == {"compute", "poll"}
        assert line_of("the launch") in {at["line"] for at in kerntime.report("kerntime.ktrace")["lines"]}
        assert "wait_in_poll" in kerntime("export", "--format", "chrome", "-o", "-", "kerntime.ktrace").stdout
    assert sorted(os.listdir(f"/proc/{job.pid}/root/tmp")) == ["fake_cuda", "running_job"]
    recording = begin_recording(kerntime, job)
    time.sleep(0.2)
    job.end()
    recording.communicate()
    assert "poll" in Listing(build, tmp_path / "kerntime.ktrace", recording).counts()


@pytest.fixture
def public(build):
    """A copy of the programs that any user may run."""
    folder = Path(tempfile.mkdtemp())
    folder.chmod(0o755)
    shutil.copytree(build / "tests" / "fake_cuda", folder / "fake_cuda")
    shutil.copy(build / "tests" / "running_job", folder)
    yield folder
    shutil.rmtree(folder)


def test_root_records_another_users_job(start, attach, public):
    if os.geteuid():
        pytest.skip("only root can start a job as another user")
    job = start("poll", under=NOBODY, folder=public)
    assert "poll" in attach(job).counts()
    job.end()


def test_without_permission_it_names_what_gives_it(start, kerntime):
    """The job may not be traced, as it says so itself, by a kerntime that has no capability."""
    job = start("poll", PRIVATE="1")
    weak = ["setpriv", "--bounding-set=-all", "--inh-caps=-all"] if os.geteuid() == 0 else []
    command = [*weak, kerntime.program, "record", "--pid", str(job.pid)]
    result = subprocess.run(command, cwd=kerntime.folder, capture_output=True, text=True, check=False)
    assert result.returncode == 2
    assert "no permission" in result.stderr and "CAP_SYS_PTRACE" in result.stderr
    job.end()


def test_a_process_with_no_cuda_is_left_untouched_and_its_children_are_named(start, kerntime, tmp_path):
    job = start("poll", under=["sh", "-c", '"$@" & trap "kill $!" TERM; wait; wait', "sh"])
    time.sleep(0.1)
    before = job.read("maps"), job.read("status").split("voluntary_ctxt_switches")[1]
    for command in ("record", "top"):
        result = kerntime(command, "--pid", job.pid, status=3)
        assert "has not loaded CUDA" in result.stderr
        assert f"these have CUDA: {job.read(f'task/{job.pid}/children').strip()}\n" in result.stderr
    assert (job.read("maps"), job.read("status").split("voluntary_ctxt_switches")[1]) == before
    assert not os.listdir(tmp_path)
    job.end()


@pytest.mark.parametrize(
    ("variables", "status", "reason"),
    [
        ({"UNSTARTED": "1"}, 3, "it has not started CUDA"),
        ({"PROFILED": "1"}, 2, "another tool in this process took CUPTI first"),
        ({"CAPTURING": "1"}, 2, "it is capturing a CUDA graph"),
        ({"CAPTURING": "1", "OWN_CONTEXT": "1"}, 2, "it is capturing a CUDA graph"),
        ({"CAPTURING": "1", "HIDDEN": "1"}, 2, "this driver does not show"),
        ({"OWN_CONTEXT": "1", "BARE": "1"}, 2, "2 CUDA contexts, and 1 could be found"),
        ({"KERNTIME_CUPTI": "/absent.so"}, 2, "KERNTIME_CUPTI: /absent.so"),
    ],
)
def test_the_recorders_refusal_is_told_by_kerntime_and_not_in_the_jobs_log(start, kerntime, variables, status, reason):
    job = start("poll", **variables)
    for _ in range(2):
        assert reason in kerntime("record", "--pid", job.pid, status=status).stderr
    assert not os.listdir(kerntime.folder)
    job.end()


def test_kerntimes_own_choice_of_cupti_reaches_the_job(start, kerntime, build):
    job = start("poll", KERNTIME_CUPTI="/absent.so")
    kerntime("record", "--pid", job.pid, status=2)
    cupti = build / "tests" / "fake_cuda" / "12" / "libcupti.so.12"
    kerntime("record", "--pid", job.pid, "--duration", "100ms", env={"KERNTIME_CUPTI": str(cupti)})
    job.end()


def test_what_cannot_be_attached_to_is_refused_with_the_reason(start, kerntime):
    job = start("poll", "sleep")
    thread = max(os.listdir(f"/proc/{job.pid}/task"), key=lambda name: name != str(job.pid))
    for arguments, reason in [
        ([2**22 + 1], "no such process"),
        ([2**40], "there is no process"),
        ([thread], f"a thread of process {job.pid}"),
        ([job.pid, "--", "true"], "not both"),
        ([job.pid, "--api", "vulkan"], "only CUDA"),
        ([job.pid, "--trigger", "step"], "sees no ranges"),
        ([job.pid, "--counters"], "--pid cannot"),
    ]:
        assert reason in kerntime("record", "--pid", *arguments, status=2).stderr
    job.process.send_signal(signal.SIGSTOP)
    wait_until(lambda: "stopped" in job.read("status"))
    assert "it is stopped" in kerntime("record", "--pid", job.pid, status=2).stderr
    job.process.send_signal(signal.SIGCONT)
    assert not has_recorder(job)
    job.end()


def test_top_shows_a_running_job_and_leaves_it_running(start, kerntime):
    job = start("poll")
    command = [kerntime.program, "top", "--pid", str(job.pid), "--interval", "100ms"]
    with subprocess.Popen(command, cwd=kerntime.folder, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as top:
        assert any(b"busy" in line for line in top.stdout)
        top.send_signal(signal.SIGINT)
        assert b"goes on" in top.communicate()[1]
    assert top.returncode == 0
    job.end()


def test_a_program_records_parts_of_itself(start, kerntime, build, tmp_path):
    for part in ("first", "second"):
        (tmp_path / part).mkdir()
    job = start("itself", RECORDER=build / "lib" / "kerntime" / "libkerntime_cuda.so")
    assert job.process.wait() == 0
    for part, count in [("first", 3), ("second", 4)]:
        report = kerntime.report(part)
        assert [(row["name"], row["count"]) for row in report["operations"]] == [(part, count)]
        assert report["trust"]["complete"]


def test_a_python_job_has_its_python_lines(kerntime, build, need, tmp_path):
    fakes = build / "tests" / "fake_cuda"
    (tmp_path / "train.py").write_text(
        "import ctypes, os, time\n"
        f"cuda = ctypes.CDLL('{need(fakes / 'driver' / 'libcuda.so.1')}')\n"
        "os.path.exists('/dev/nvidiactl') and os.open('/dev/nvidiactl', os.O_RDONLY)\n"
        "ctypes.CDLL(None).prctl(0x59616D61, ctypes.c_long(-1))  # anyone may trace it\n"
        "print('ready', flush=True)\n"
        "while True:\n"
        "    cuda.fake_launch(b'k')\n"
        "    time.sleep(0.01)\n"
    )
    env = {"KERNTIME_CUPTI": fakes / "13" / "libcupti.so.13", "LD_LIBRARY_PATH": fakes / "driver"}
    job = Job([sys.executable, "train.py"], env, tmp_path)
    try:
        for _ in range(2):
            kerntime("record", "--pid", job.pid, "--duration", "200ms")
            assert {at["line"] for at in kerntime.report("kerntime.ktrace")["lines"]} == {7, 8}
    finally:
        job.kill()


def test_a_job_that_becomes_slower_is_captured_whether_started_or_attached_to(start, kerntime, build, tmp_path):
    options = ["--trigger", "slow", "--duration", "1s", "-o"]
    started = start("train", under=[kerntime.program, "record", *options, "started.ktrace", "--"])
    job = start("train")
    attached = begin_recording(kerntime, job, *options, "attached.ktrace")
    recordings = {"started": started.process, "attached": attached}
    for recording in recordings.values():
        assert any("steady pace; watching its launches" in line for line in recording.stderr)
    assert not list(tmp_path.glob("*.ktrace"))
    (tmp_path / "slower").touch()
    for name, recording in recordings.items():
        assert (
            100
            < int(re.search(r"take (\d+)% longer than they did; recording for 1", recording.stderr.readline())[1])
            < 200
        )
        assert any(f"wrote {name}.slow-1.ktrace" in line for line in recording.stderr)
        report = kerntime.report(f"{name}.slow-1.ktrace")
        assert report["trust"]["complete"]
        assert 3 <= report["operations"][0]["count"] <= 5
        assert line_of("the launch") in {at["line"] for at in report["lines"]}
        recording.terminate()
        assert "became slower 1 time" in recording.stderr.read()
        assert recording.wait() == 0
    job.end()


def test_a_job_that_never_became_slower_leaves_no_trace_and_is_no_failure(start, kerntime, tmp_path):
    job = start("poll", under=[kerntime.program, "record", "--trigger", "slow", "--"])
    time.sleep(0.3)
    job.process.terminate()
    assert "so nothing was recorded" in job.process.communicate()[1]
    assert job.process.returncode == 0
    assert not os.listdir(tmp_path)
    assert "no GPU work was seen" in kerntime("record", "--trigger", "slow", "true", status=3).stderr
    assert "leave out --sample" in kerntime("record", "--trigger", "slow", "--sample", "1s/2s", "true", status=2).stderr
