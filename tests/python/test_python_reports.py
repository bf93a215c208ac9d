"""Reports, comparisons, exports and recordings from Python, in a script and in a real notebook kernel."""

import ast
import json
import os
import signal
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest
from browser import Browser, find_chromium

PLANTED = Path(__file__).resolve().parent.parent / "data" / "planted"
SLOW, FIXED = (str(PLANTED / f"sync_per_op.{side}.json.gz") for side in ("slow", "fixed"))
START_CUDA = "import ctypes, os\ncuda = ctypes.CDLL(os.environ['FRAMEWORK'])\ncuda.fake_start_cuda()\n"


@pytest.fixture
def variables(build, need):
    fakes = build / "tests" / "fake_cuda"
    need(build / "python" / "kerntime" / "_native.abi3.so")
    return {
        "PYTHONPATH": str(build / "python"),
        "FRAMEWORK": str(need(build / "tests" / "libfake_framework.so")),
        "KERNTIME_CUPTI": str(fakes / "13" / "libcupti.so.13"),
        "LD_LIBRARY_PATH": str(fakes / "driver"),
    }


@pytest.fixture
def python(variables, tmp_path):
    def run(*arguments, status=0):
        env = {**os.environ, **variables}
        done = subprocess.run(
            [sys.executable, *arguments], cwd=tmp_path, env=env, capture_output=True, text=True, check=False
        )
        assert done.returncode == status, done.stderr
        return done.stdout

    return run


@pytest.fixture
def script(python, tmp_path):
    def run(text, before=""):
        head = f"import kerntime, pytest\nSLOW, FIXED = {SLOW!r}, {FIXED!r}\n"
        (tmp_path / "program.py").write_text(head + before + textwrap.dedent(text))
        return python("program.py")

    return run


def test_the_module_runs_as_the_command(python, kerntime):
    assert python("-m", "kerntime", "report", SLOW) == kerntime("report", SLOW).stdout
    python("-m", "kerntime", "report", "absent.json", status=2)


def test_a_program_that_the_module_records_ignores_no_signal_of_pythons(python):
    printed = python("-m", "kerntime", "record", "--allow-empty", "--", "grep", "SigIgn", "/proc/self/status")
    assert not int(printed.split()[1], 16) >> signal.SIGPIPE - 1 & 1


def test_paths_and_options_are_as_on_the_command_line(script, kerntime, tmp_path):
    printed = script("""
        import os
        os.environ["HOME"] = "."
        kerntime.export(SLOW, output="~/kerntime.ktrace")
        print(kerntime.report(frame=1, peak_flops=2e12))
        with pytest.warns(RuntimeWarning, match="matches no operation"):
            kerntime.report("~/kerntime.ktrace", filter="absent")
        with pytest.raises(TypeError, match="step must be a name"):
            kerntime.report(step=3)
    """)
    assert printed == kerntime("report", "--frame", "1", "--peak-flops", "2T").stdout


def test_a_report_is_a_dict_that_prints_as_text(script, kerntime):
    printed = script("""
        import json, pickle, sys
        report = kerntime.report(SLOW)
        assert isinstance(report, dict) and json.loads(json.dumps(report)) == report
        assert repr(pickle.loads(pickle.dumps(report))) == repr(report)
        assert not {"pandas", "polars", "IPython"} & sys.modules.keys()
        print(report)
    """)
    assert printed == kerntime("report", SLOW).stdout


def test_tables_are_flat_and_convert(script, kerntime):
    report = kerntime.report(SLOW)
    printed = script("""
        report = kerntime.report(SLOW)
        for name in [key for key, value in report.items() if isinstance(value, list)] + ["frames.records"]:
            rows = report.table(name)
            assert not any(isinstance(value, (dict, list)) for row in rows for value in row.values())
            assert len(report.to_pandas(name)) == len(report.to_polars(name)) == len(rows)
        with pytest.raises(KeyError, match="there are .*findings"):
            report.table("verdict")
        start_ns = report.to_polars("findings")["example.start_ns"][0]
        print([int(report.to_pandas()["total_ns"].sum()), start_ns, report.table("scopes")[1]["depth"]])
    """)
    total_ns = sum(row["total_ns"] for row in report["operations"])
    assert ast.literal_eval(printed) == [total_ns, report["findings"][0]["example"]["start_ns"], 1]


def test_the_page_is_never_that_of_another_trace(script):
    script("""
        import shutil
        shutil.copy(SLOW, "run.json.gz")
        report = kerntime.report("run.json.gz")
        shutil.copy(FIXED, "run.json.gz")
        assert report._repr_html_() is None
        with pytest.raises(OSError, match="has changed"):
            report.page()
    """)


def test_compare_and_export_are_the_commands(script, kerntime, tmp_path):
    printed = script("""
        worse = kerntime.compare(FIXED, SLOW)
        assert worse.status == 1 and worse["gate"]["change"] > 0.5
        assert kerntime.compare(FIXED, SLOW, threshold="500%").status == 0
        with pytest.raises(ValueError, match="share below 1"):
            kerntime.compare(FIXED, SLOW, threshold=5)
        print(worse)
        kerntime.export(SLOW, output="-out/part.csv", from_ns=1e6, to_ns=2e6)
        with pytest.raises(FileNotFoundError):
            kerntime.compare(SLOW, "absent.json")
        with pytest.raises(ValueError, match="--gate"):
            kerntime.compare(SLOW, FIXED, gate="speed")
        with pytest.raises(ValueError, match="does not say which format"):
            kerntime.export(SLOW, output="out.pdf")
    """)
    assert printed == kerntime("compare", FIXED, SLOW, status=1).stdout
    kerntime("export", SLOW, "--from=1ms", "--to=2ms", "-o", "part.csv")
    assert (tmp_path / "-out" / "part.csv").read_text() == (tmp_path / "part.csv").read_text()


def test_a_block_is_recorded_with_its_scopes_and_lines_again_and_again(script, kerntime):
    script(
        """
        cuda.launch(b"before", 1000)
        outer = kerntime.scope("outlives its recording")
        for count in (3, 5):
            with kerntime.record(f"{count}.ktrace") as report:
                for _ in range(count):
                    with kerntime.scope("layer"):
                        cuda.launch(b"inside", 1000)
                outer.__enter__()
            outer.__exit__(None, None, None)
            cuda.launch(b"between", 1000)
            assert {row["name"]: row["count"] for row in report["operations"]} == {"inside": count}
            (layer,) = (row for row in report["scopes"] if row["name"] == "layer")
            assert (layer["count"], layer["gpu_ns"]) == (count, 1000 * count)
            assert (report["lines"][0]["line"], report["lines"][0]["file"].endswith("program.py")) == (13, True)
            assert "inside" in report.page()

        with pytest.raises(ZeroDivisionError), kerntime.record() as report:
            with pytest.raises(RuntimeError, match="already"), kerntime.record():
                pass
            cuda.launch(b"last", 1000)
            1 / 0
        assert report["operations"][0]["name"] == "last"
        """,
        START_CUDA,
    )
    assert kerntime.report("5.ktrace")["operations"][0]["count"] == 5


def test_no_other_python_thread_runs_while_the_first_block_waits_for_the_gpu(python):
    text = """if True:
        import kerntime, threading, time
        cuda.fake_leave_kernel_waiting()
        ticks = []
        def tick():
            while True:
                ticks.append(time.monotonic())
                time.sleep(0.001)
        threading.Thread(target=tick, daemon=True).start()
        try:
            with kerntime.record():
                pass
        except RuntimeError as error:
            time.sleep(0.1)
            print("stayed busy" in str(error), max(b - a for a, b in zip(ticks, ticks[1:])) > 3)"""
    assert python("-c", START_CUDA + text) == "True True\n"


def test_a_recording_that_is_wanted_is_never_lost(script, kerntime, tmp_path):
    (tmp_path / "notes.ktrace").write_text("mine")
    (tmp_path / "elsewhere").mkdir()
    script(
        """
        for name in ("notes.ktrace", "run.json", "run.ktrace.gz"):
            with pytest.raises(ValueError, match=name), kerntime.record(name):
                raise AssertionError("the block ran")
        with pytest.raises(OSError, match="is kept in"), kerntime.record("taken.ktrace"):
            cuda.launch(b"unsaved", 1000)
            os.mkdir("taken.ktrace")
        with kerntime.record("made/run.ktrace"):
            cuda.launch(b"saved", 1000)
            os.chdir("elsewhere")
            if child := os.fork():
                assert os.waitpid(child, 0)[1] == 0
                cuda.launch(b"saved", 1000)
        if not child:
            os._exit(0)
        """,
        START_CUDA,
    )
    assert os.listdir(tmp_path / "made") == ["run.ktrace"]
    assert kerntime.report("made/run.ktrace")["operations"][0]["count"] == 2
    assert kerntime.report(*tmp_path.glob("taken.ktrace.parts-*"))["operations"][0]["name"] == "unsaved"


def test_no_number_of_bad_blocks_pushes_the_last_good_trace_out(script, kerntime):
    script(
        """
        with kerntime.record("run.ktrace"):
            cuda.launch(b"good", 1000)
        with kerntime.record("run.ktrace"):
            pass
        for _ in range(2):
            with pytest.raises(ZeroDivisionError), kerntime.record("run.ktrace"):
                cuda.launch(b"failed", 1000)
                1 / 0
        """,
        START_CUDA,
    )
    for ending, name in (("", "failed"), (".old", "good"), (".failed.old", "failed")):
        assert [row["name"] for row in kerntime.report(f"run.ktrace{ending}")["operations"]] == [name]


def test_a_notebook_records_a_cell_and_shows_the_page(variables, need, tmp_path, monkeypatch):
    import nbclient
    import nbconvert
    import nbformat

    for name, value in {**variables, "IPYTHONDIR": str(tmp_path), "JUPYTER_RUNTIME_DIR": str(tmp_path)}.items():
        monkeypatch.setenv(name, value)
    cells = [
        "import kerntime\n" + START_CUDA,
        "%%kerntime\nkept = 7\ncuda.launch(b'first', 1000)\n6 * kept",
        "%%kerntime -o cell.ktrace\nfor turn in range(kept):\n    cuda.launch(b'second', 1000)",
        "import json\nprint(json.dumps([_['operations'][0]['count'], _['lines'][0]['line']]))",
        "%%kerntime\ncuda.launch(b'third', 1000)\nraise KeyboardInterrupt",
    ]
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(cell) for cell in cells])
    notebook.cells[-1].metadata["tags"] = ["raises-exception"]
    nbclient.execute(notebook, cwd=str(tmp_path))
    assert json.loads(notebook.cells[3].outputs[0].text) == [7, 3]
    value, report = (output.data["text/plain"] for output in notebook.cells[1].outputs)
    assert value == "42" and "GPU operations" in report
    interrupted = notebook.cells.pop().outputs
    assert "third" in interrupted[0].data["text/plain"] and interrupted[1].ename == "KeyboardInterrupt"
    assert (tmp_path / "cell.ktrace").exists()

    (tmp_path / "notebook.html").write_text(
        nbconvert.HTMLExporter(template_name="basic").from_notebook_node(notebook)[0]
    )
    with Browser(need(find_chromium())) as browser:
        page = browser.open((tmp_path / "notebook.html").as_uri())
        shown = []
        for frame in page.send("Page.getFrameTree")["frameTree"]["childFrames"]:
            world = page.send("Page.createIsolatedWorld", frameId=frame["frame"]["id"])["executionContextId"]
            name = "document.querySelector('#operations tbody td.name').textContent"
            shown.append(page.send("Runtime.evaluate", expression=name, contextId=world)["result"]["value"])
        assert shown == ["first", "second"]
        assert page.errors == []
