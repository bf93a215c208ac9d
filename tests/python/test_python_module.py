"""The Python module, from the build tree. Each program runs in a process of its own."""

import csv
import json
import os
import signal
import subprocess
import sys
import textwrap

import pytest
from recording import assert_whole, tree

MS = 1_000_000


@pytest.fixture
def variables(build, need):
    need(build / "python" / "kerntime" / "_native.abi3.so")
    return {"PYTHONPATH": str(build / "python")}


@pytest.fixture
def program(tmp_path):
    def write(text):
        (tmp_path / "program.py").write_text("import kerntime\nfrom kerntime import scope\n" + textwrap.dedent(text))
        return [sys.executable, tmp_path / "program.py"]

    return write


@pytest.fixture
def run(program, variables, tmp_path):
    def start(text, output="run.ktrace", status=0):
        env = {**os.environ, **variables, "KERNTIME_OUTPUT": output}
        result = subprocess.run(program(text), cwd=tmp_path, env=env, capture_output=True, text=True, check=False)
        assert result.returncode == status, result.stderr
        return result

    return start


@pytest.fixture
def report_of(run, kerntime):
    def make(text):
        assert run(text).stderr == ""
        report = kerntime.report("run.ktrace")
        assert_whole(report)
        return report

    return make


def host_ns(report, name):
    return next(scope["cpu_ns"] for scope in report["scopes"] if scope["name"] == name)


def test_blocks_decorators_recursion_and_frames(report_of):
    report = report_of("""
        import inspect, pickle, time

        @scope("descend")
        def descend(depth, *, result=None):
            "Goes down."
            return descend(depth - 1, result=result) if depth else result

        class Model:
            @scope("method")
            def method(self): return self
            @scope("static")
            @staticmethod
            def static(): return 1

        assert (descend.__doc__, str(inspect.signature(descend))) == ("Goes down.", "(depth, *, result=None)")
        step = pickle.loads(pickle.dumps(scope("stép <\\udcff>")))
        for _ in range(3):
            with step:
                assert descend(1, result=7) == 7 and Model().method().static() == 1
                time.sleep(0.01)
            kerntime.frame()
    """)
    inside = {"descend": (3, {"descend": (3, {})}), "method": (3, {}), "static": (3, {})}
    assert tree(report["scopes"]) == {"stép <\\udcff>": (3, inside)}
    assert report["scopes"][0]["cpu_ns"] >= 30 * MS
    assert report["frames"]["count"] == 3
    assert report["frames"]["p50_ns"] >= 10 * MS


def test_an_exception_ends_the_scopes_and_goes_on(report_of):
    report = report_of("""
        @scope("fails")
        def fail(): raise KeyError(5)
        try:
            with scope("outer"): fail()
        except KeyError:
            with scope("handler"): pass
    """)
    assert tree(report["scopes"]) == {"outer": (1, {"fails": (1, {})}), "handler": (1, {})}


def test_threads_share_a_scope_and_nest_apart(report_of):
    report = report_of("""
        import sys, threading
        sys.setswitchinterval(1e-6)
        shared = scope("shared")
        def work():
            for _ in range(2000):
                with shared, scope("inner"): sum(range(20))
        threads = [threading.Thread(target=work) for _ in range(4)]
        with scope("main"):
            [thread.start() for thread in threads], [thread.join() for thread in threads]
    """)
    assert tree(report["scopes"]) == {"main": (1, {}), "shared": (8000, {"inner": (8000, {})})}


def test_a_decorated_generator_is_in_its_scopes_only_while_it_runs(report_of):
    report = report_of("""
        import inspect, time
        closed = []

        @scope("produce")
        def produce():
            with scope("held"):
                try:
                    assert (yield 1) == "sent"
                    yield 2
                except KeyError:
                    return "caught"
                finally:
                    closed.append(True)

        assert inspect.isgeneratorfunction(produce)
        items = produce()
        assert next(items) == 1
        with scope("consume"): time.sleep(0.2)
        assert items.send("sent") == 2
        try:
            items.throw(KeyError())
        except StopIteration as stop:
            assert stop.value == "caught"
        items = produce()
        next(items), items.close()
        assert closed == [True, True]
    """)
    assert tree(report["scopes"]) == {"produce": (5, {"held": (5, {})}), "consume": (1, {})}
    assert host_ns(report, "produce") < host_ns(report, "consume")


def test_a_decorated_generator_does_not_keep_what_it_yielded(report_of):
    report_of("""
        import asyncio, weakref

        class Batch: pass

        @scope("load")
        def load():
            yield Batch()

        @scope("stream")
        async def stream():
            yield Batch()

        async def main():
            loaded, streamed = load(), stream()
            assert weakref.ref(next(loaded))() is None
            assert weakref.ref(await streamed.__anext__())() is None

        asyncio.run(main())
    """)


def test_a_generator_that_is_a_coroutine_stays_one(report_of):
    report = report_of("""
        import asyncio, types
        @scope("pause")
        @types.coroutine
        def pause():
            yield
            return 7
        async def main():
            assert await pause() == 7
        asyncio.run(main())
    """)
    assert tree(report["scopes"]) == {"pause": (2, {})}


@pytest.mark.parametrize("ending", ["kept.append(items)", "del items", "cycle.append(items); del items, cycle"])
def test_an_unfinished_async_generator_is_closed_once(report_of, ending):
    report_of(f"""
        import asyncio, gc
        kept, closed = [], []

        @scope("stream")
        async def stream(cycle):
            try:
                yield 1
            finally:
                await asyncio.sleep(0)
                closed.append(True)

        async def main():
            cycle = []
            items = stream(cycle)
            await items.__anext__()
            {ending}
            gc.collect()
            for _ in range(10): await asyncio.sleep(0)

        asyncio.run(main())
        assert closed == [True]
    """)


def test_the_first_scope_may_come_as_the_interpreter_shuts_down(report_of):
    report = report_of("""
        class Model:
            def __del__(self, scope=scope):
                with scope("release", **{}): pass

        model = Model()
    """)
    assert tree(report["scopes"]) == {"release": (1, {})}


def test_a_scope_has_the_line_that_made_it(run, kerntime):
    run("""
        import pickle
        @scope("decorated")
        def numbers():
            with scope("inner"): yield
        def main():
            for name in ("a", "b", "b"):
                with scope(name): pass
            with pickle.loads(pickle.dumps(kept)): list(numbers())
        kept = scope("kept")
        main()
    """)
    rows = csv.DictReader(kerntime("export", "run.ktrace", "--format", "csv", "-o", "-").stdout.splitlines())
    scopes = [row for row in rows if row["kind"] == "host_scope"]
    assert {os.path.basename(row["file"]) for row in scopes} == {"program.py"}
    assert {(row["name"], row["function"], int(row["line"])) for row in scopes} == {
        ("decorated", "<module>", 5),
        ("inner", "numbers", 7),
        ("a", "main", 10),
        ("b", "main", 10),
        ("kept", "<module>", 12),
    }


def test_decorated_tasks_keep_their_own_scopes(report_of):
    report = report_of("""
        import asyncio, inspect

        @scope("numbers")
        async def numbers():
            yield 1
            await asyncio.sleep(0)
            yield 2
            yield 3

        @scope("request")
        async def request(name):
            with scope(name):
                await asyncio.sleep(0)
            return name

        async def main():
            assert await asyncio.gather(request("a"), request("b")) == ["a", "b"]
            cancelled = asyncio.ensure_future(request("c"))
            await asyncio.sleep(0)
            cancelled.cancel()
            await asyncio.wait([cancelled])
            assert cancelled.cancelled()
            items = numbers()
            assert [await items.__anext__(), await items.__anext__()] == [1, 2]
            await items.aclose()

        assert inspect.iscoroutinefunction(request) and inspect.isasyncgenfunction(numbers)
        asyncio.run(main())
    """)
    assert tree(report["scopes"]) == {"request": (6, dict.fromkeys("abc", (2, {}))), "numbers": (4, {})}


TASKS = """
    import asyncio, sys, time
    shared = scope("shared")

    async def waits():
        with scope("waits"), shared:
            await asyncio.sleep(0.01)
            with scope("woken"): pass

    async def blocks():
        with shared, scope("blocks"):
            time.sleep(0.02)
            await asyncio.sleep(0)

    async def cancelled():
        with scope("cancelled"): await asyncio.Event().wait()

    async def main():
        {set_up}
        victim = asyncio.ensure_future(cancelled())
        await asyncio.gather(waits(), blocks())
        victim.cancel()
        await asyncio.wait([victim])

    with scope("all"): asyncio.run(main())
"""


WATCHED = "scope('early')(time.time)()"
EAGER = "asyncio.get_running_loop().set_task_factory(getattr(asyncio, 'eager_task_factory', None))"


@pytest.mark.parametrize("set_up", ["pass", WATCHED, f"{WATCHED}; {EAGER}"])
def test_undecorated_tasks_keep_their_own_time_and_scopes(report_of, set_up):
    report = report_of(TASKS.format(set_up=set_up))
    inside = tree(report["scopes"])["all"][1]
    inside.pop("early", None)
    assert inside == {
        "waits": (2, {"shared": (2, {"woken": (1, {})})}),
        "shared": (2, {"blocks": (2, {})}),
        "cancelled": (2, {}),
    }
    times = {scope["name"]: scope["cpu_ns"] for scope in report["scopes"][0]["children"]}
    assert (
        times["shared"] >= 20 * MS
        and times["shared"] + times["waits"] + times["cancelled"] <= report["scopes"][0]["cpu_ns"]
    )


def test_a_scope_that_another_task_closes_is_not_resumed(report_of):
    report = report_of("""
        import asyncio
        async def numbers():
            with scope("held"): yield 1
        async def main():
            items = numbers()
            await items.__anext__()
            await asyncio.ensure_future(items.aclose())
            with scope("after"): pass
        asyncio.run(main())
    """)
    assert tree(report["scopes"]) == {"held": (1, {}), "after": (1, {})}


def test_a_block_that_is_left_out_of_turn_cuts_the_others(report_of):
    report = report_of("""
        def hold(name):
            with scope(name): yield
        first, second, third = hold("first"), hold("second"), hold("third")
        next(first), next(second), next(third)
        first.close(), third.close(), second.close()
        with scope("after"): pass
    """)
    rest = {"second": (1, {"third": (1, {})})}
    assert tree(report["scopes"]) == {"first": (1, rest), **rest, "after": (1, {})}


def test_a_block_that_is_left_on_another_thread_is_invalid_and_holds_nothing(run, kerntime):
    result = run("""
        import threading
        def hold():
            with scope("moved"): yield
        held = hold()
        next(held)
        thread = threading.Thread(target=held.close)
        thread.start(), thread.join()
        with scope("after"): pass
    """)
    report = kerntime.report("run.ktrace")
    assert "moved" in result.stderr
    assert report["trust"]["invalid"] == 1
    assert tree(report["scopes"])["after"] == (1, {})


@pytest.mark.parametrize("method", ["fork", "forkserver", "spawn"])
def test_workers_join_the_recording(kerntime, program, variables, method):
    command = program(f"""
        import multiprocessing
        def work():
            with scope("worker"): pass
        if __name__ == "__main__":
            with scope("parent"):
                workers = [multiprocessing.get_context("{method}").Process(target=work) for _ in range(2)]
                [worker.start() for worker in workers], [worker.join() for worker in workers]
    """)
    kerntime("record", "--allow-empty", "--", *command, env=variables)
    report = kerntime.report()
    assert_whole(report)
    assert tree(report["scopes"]) == {"parent": (1, {}), "worker": (2, {})}


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_a_terminated_pool_keeps_its_scopes_on_one_core(kerntime, program, variables, method):
    command = program(f"""
        import multiprocessing, os, signal
        def task(_):
            assert signal.getsignal(signal.SIGTERM) == signal.SIG_DFL
            with scope("task"): pass
        if __name__ == "__main__":
            os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
            with multiprocessing.get_context("{method}").Pool(2) as pool:
                pool.map(task, range(3000))
    """)
    kerntime("record", "--allow-empty", "--", *command, env=variables)
    report = kerntime.report()
    assert tree(report["scopes"]) == {"task": (3000, {})}
    assert report["trust"]["dropped"] != 0 or report["trust"]["complete"]


@pytest.mark.parametrize(("ending", "dropped"), [("os._exit(0)", 0), ("os.kill(os.getpid(), 15)", None)])
def test_forked_workers_keep_their_scopes_however_they_end(run, kerntime, ending, dropped):
    run(f"""
        import os
        for _ in range(3):
            if not os.fork():
                for _ in range(20):
                    with scope("task"): pass
                {ending}
            os.wait()
    """)
    report = kerntime.report("run.ktrace")
    assert tree(report["scopes"]) == {"task": (60, {})} and report["trust"]["dropped"] == dropped


def test_an_exec_adds_to_the_trace(run, kerntime):
    run("""
        import os, sys
        with scope("after" if sys.argv[1:] else "before"): pass
        if not sys.argv[1:]:
            os.execl(sys.executable, sys.executable, sys.argv[0], "again")
    """)
    assert tree(kerntime.report("run.ktrace")["scopes"]) == {"before": (1, {}), "after": (1, {})}


def test_a_forked_child_leaves_its_parents_scopes_alone(run, kerntime, tmp_path):
    (tmp_path / "traces").mkdir()
    text = """
        import os
        with scope("parent"):
            child = os.fork()
        if not child:
            with scope("child"): pass
            os._exit(0)
        assert os.wait()[1] == 0
    """
    run(text, output="traces/%p.ktrace")
    assert tree(kerntime.report("traces")["scopes"]) == {"parent": (1, {}), "child": (1, {})}


def test_an_interrupted_program_completes_its_trace(run, kerntime):
    run('with scope("cut short"): raise KeyboardInterrupt', status=-signal.SIGINT)
    report = kerntime.report("run.ktrace")
    assert_whole(report)
    assert tree(report["scopes"]) == {"cut short": (1, {})}


def test_with_no_trace_to_write_nothing_starts(run):
    text = """
        import os
        @scope("steps")
        def steps(): yield 5
        with scope("idle"): kerntime.frame(), kerntime.flush()
        print(list(steps()), len(os.listdir("/proc/self/task")), os.listdir())
    """
    assert run(text, output="").stdout == "[5] 1 ['program.py']\n"


def test_an_output_that_cannot_be_written_is_a_warning(run):
    result = run('with scope("a"): print("ran")', output="program.py/run.ktrace")
    assert result.stdout == "ran\n"
    assert "RuntimeWarning: kerntime records no scopes" in result.stderr


@pytest.mark.parametrize(
    ("line", "error"),
    [
        ("scope(print)", "TypeError: scope() takes one argument, a name"),
        ("scope('a')(dict)", "TypeError: kerntime.scope('a') decorates a function"),
        ("kerntime.report('absent')", "FileNotFoundError"),
        ("kerntime.report('program.py')", "ValueError: cannot read {folder}/program.py"),
        ("kerntime.report('program.py', from_ns=5, to_ns=5)", "ValueError: from_ns"),
    ],
)
def test_misuse(run, tmp_path, line, error):
    assert error.format(folder=tmp_path) in run(line, status=1).stderr


def test_a_report_is_the_commands(run, kerntime, tmp_path):
    kernel = {"ph": "X", "cat": "kernel", "pid": 0, "tid": 7, "dur": 400, "args": {"device": 0, "stream": 7}}
    events = [{**kernel, "name": ["_Z4blurPf", "other"][number % 2], "ts": 1000 * number} for number in range(8)]
    (tmp_path / "trace.json").write_text(json.dumps({"traceEvents": events}))
    text = """
        import json, pathlib
        print(json.dumps(kerntime.report(pathlib.Path("trace.json"), from_ns=2e6, filter="blur*")))
    """
    report = json.loads(run(text).stdout)
    assert report == kerntime.report("trace.json", "--from", "2ms", "--filter", "blur*")
    assert [(row["count"], row["total_ns"]) for row in report["operations"]] == [(3, 1_200_000)]


def gpu_tree(scopes):
    return {scope["name"]: (scope["gpu_ns"], gpu_tree(scope["children"])) for scope in scopes}


def test_cuda_work_belongs_to_the_scope_that_launched_it(kerntime, program, variables, build, need):
    fakes = build / "tests" / "fake_cuda"
    command = program(f"""
        import ctypes, threading
        cuda = ctypes.CDLL("{need(build / "tests" / "libfake_framework.so")}")
        def work_in_thread(name):
            thread = threading.Thread(target=lambda: (cuda.name_thread(name), cuda.launch(b"gradient", 5000)))
            thread.start(), thread.join()
        cuda.fake_start_cuda()
        with scope("step"):
            with scope("forward"):
                for _ in range(3): cuda.launch(b"layer", 1000)
            with scope("backward"): work_in_thread(b"pt_autograd_0")
            with scope("bystander"): work_in_thread(b"loader")
        cuda.launch(b"outside", 700)
    """)
    env = {**variables, "KERNTIME_CUPTI": fakes / "13" / "libcupti.so.13", "LD_LIBRARY_PATH": fakes / "driver"}
    kerntime("record", "--", *command, env=env)
    inside = {"forward": (3000, {}), "backward": (5000, {}), "bystander": (None, {})}
    assert gpu_tree(kerntime.report()["scopes"]) == {"step": (8000, inside)}


@pytest.mark.gpu
def test_pytorch_kernels_belong_to_their_scopes(kerntime, program, variables):
    if not pytest.importorskip("torch").cuda.is_available():
        pytest.skip("PyTorch sees no GPU")
    command = program("""
        import torch
        weights = torch.ones(1 << 24, device="cuda", requires_grad=True)
        for _ in range(10):
            with scope("forward"): loss = weights.sin().sum()
            with scope("backward"): loss.backward()
            with scope("wait"): torch.cuda.synchronize()
            kerntime.frame()
    """)
    kerntime("record", "--", *command, env=variables)
    report = kerntime.report()
    times = {scope["name"]: scope["gpu_ns"] for scope in report["scopes"]}
    assert report["frames"]["count"] == 10
    assert not times["wait"]
    for name, kernel, absent in [("forward", "sin_kernel", "cos_kernel"), ("backward", "cos_kernel", "sin_kernel")]:
        operations = kerntime.report("--within", name)["operations"]
        assert not any(absent in row["name"] for row in operations)
        own = next(row for row in report["operations"] if kernel in row["name"])
        assert own["count"] == 10
        assert times[name] > own["total_ns"]
    assert times["forward"] + times["backward"] > 0.95 * sum(row["total_ns"] for row in report["operations"])
