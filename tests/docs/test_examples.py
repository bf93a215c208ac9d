"""Runs each block of code in the manual, as it stands on its page. NOT_RUN has the exceptions."""

import contextlib
import json
import re
import shutil
import sqlite3
import textwrap
from pathlib import Path
from types import SimpleNamespace

import pytest
import stand_ins
from manual import BLOCKS, ROOT
from recording import tree
from stand_ins import Reader
from support.pytorch_traces import call, kernel, span
from support.sampled_traces import Program, python

SCAFFOLDS = Path(__file__).with_name("scaffolds")

# How a block or a shell command begins, and why it is not run here.
NOT_RUN = {
    "make ": "CI runs `test`, `demo` and `install`; the others take too long, and are only checked to exist",
    "cmake ": "`make install` runs the same steps, and tests/install runs that",
    "pip install ": "tests/install installs from a wheel and from git",
    "build/examples/": "tests/runners runs these programs, which take seconds each",
    "kerntime record --pid ": "tests/attach runs it, on a job with a fake CUDA driver",
    "kerntime top --pid ": "likewise",
    "kerntime compare --command ": "its status follows measured times; tests/cli runs it with a gate on counts",
    "kerntime record --trigger slow": "the stand-in never slows down; the trigger's own tests have programs that do",
    "options nvidia": "it is a setting of NVIDIA's kernel module",
    "scopes in your code": "it is a diagram",
    "events ─>": "it is a diagram",
}

claimed = set()


def runs(*languages, page=None, together=False):
    """Gives a test each such block as `block`, or a page's as the list `codes`, and so accounts for them."""
    blocks = [block for block in BLOCKS if block.language in languages and page in (None, block.page)]
    blocks = [block for block in blocks if not is_excused_whole(block) and (page or block not in claimed)]
    assert blocks
    claimed.update(blocks)
    if together:
        return pytest.mark.parametrize("codes", [[block.code for block in blocks]], ids=[page])
    return pytest.mark.parametrize("block", blocks, ids=str)


def output_after(block):
    """The block of text that comes straight after a command, if there is one."""
    following = block._replace(line=block.line + block.code.count("\n") + 3, language="text")
    return next((each for each in BLOCKS if each[:3] == following[:3]), None)


def is_excused(code):
    return code.startswith(tuple(NOT_RUN))


def is_excused_whole(block):
    return all(map(is_excused, block.code.splitlines())) if block.language == "sh" else is_excused(block.code)


def test_every_block_is_run_or_excused():
    assert [str(block) for block in BLOCKS if block not in claimed and not is_excused_whole(block)] == []
    lines = [line for block in BLOCKS for line in block.code.splitlines()]
    assert [start for start in NOT_RUN if not any(line.startswith(start) for line in lines)] == []


@pytest.fixture(scope="session")
def first_home(build, tmp_path_factory):
    reader = Reader(build, tmp_path_factory.mktemp("home"))
    prefix = tmp_path_factory.mktemp("prefix")
    reader.run("cmake", "--install", build, "--prefix", prefix)
    (reader.home / ".local").symlink_to(prefix)
    stand_ins.write_programs(reader, build)
    stand_ins.write_traces(reader)
    return reader.home


@pytest.fixture
def reader(build, first_home, tmp_path):
    return Reader(build, shutil.copytree(first_home, tmp_path, symlinks=True, dirs_exist_ok=True))


# Shell


@pytest.fixture
def shell(reader, build, need):
    def run(code):
        for tool in [*re.findall(r"\b(?:jq|mpirun|sqlite3|vkcube)\b", code), *stand_ins.programs_in(build)]:
            need(tool)
        script = stand_ins.SHELL_FUNCTIONS + "\n".join(line for line in code.splitlines() if not is_excused(line))
        return reader.run("env", "--default-signal", "bash", "-euxo", "pipefail", "-c", script)

    return run


ON_KNOWN_TRACES = {block: output_after(block) for block in BLOCKS if "tests/data/" in block.code}
claimed.update(ON_KNOWN_TRACES.values())


@runs("sh")
def test_commands(shell, block):
    """Where the input is in the repository, each line of the output that is shown must be printed, in that order."""
    printed = shell(block.code)
    if block in ON_KNOWN_TRACES:
        lines = iter(printed.splitlines())
        assert [line for line in ON_KNOWN_TRACES[block].code.splitlines() if line and line not in lines] == [], printed


@runs("zsh")
def test_zsh_finds_the_completion(reader, need, block):
    assert reader.run(need("zsh"), "-fec", block.code + "print $_comps[kerntime]") == "_kerntime\n"


@runs("yaml", page="walkthroughs.md")
def test_the_ci_step_leaves_a_summary(reader, shell, block):
    shell(textwrap.dedent(block.code.split("run: |\n")[1]))
    assert "| " in (reader.home / "summary.md").read_text()


@runs("text", page="README.md")
def test_the_report_is_a_real_one(reader, block):
    assert reader.run("kerntime", "report", ROOT / "tests/data/kernels/gpt2.ktrace").startswith(block.code)


@runs("text", page="library.md")
def test_the_frame_is_a_real_one_but_for_its_times(reader, build, need, block):
    printed = reader.run(need(build / "examples" / "scopes_vulkan"))
    times = re.compile(r" +[\d.]+ ms")
    assert times.sub(" TIME", printed) == times.sub(" TIME", block.code)


def test_other_output_has_todays_headings():
    """Its figures are measured times, which differ from run to run."""
    source = "".join(path.read_text() for path in (ROOT / "src").rglob("*.c"))
    checked = "".join(block.code for block in ON_KNOWN_TRACES.values())
    for block in SAMPLES:
        lines = [line for line in block.code.splitlines() if not re.search(r"[.:,█]|\b\d", line)]
        headings = [cell for line in lines for cell in re.split(r"  +", line.strip()) if cell[:1].isupper()]
        assert [heading for heading in headings if f'"{heading}' not in source and heading not in checked] == [], block


SAMPLES = [block for block in BLOCKS if block.language == "text" and not (block in claimed or is_excused_whole(block))]
claimed.update(SAMPLES)


# C and CUDA


@pytest.fixture
def configured(build, need):
    """The path that CMake has found for a variable."""
    cache = dict(re.findall(r"^(\w+):\w+=(.*)", (build / "CMakeCache.txt").read_text(), re.MULTILINE))
    return lambda name: need(Path(cache.get(name, name)))


def write_source(reader, block, suffix):
    """A fragment goes into the scaffold that is named after its header or else its page, with its includes on top."""
    header = re.match(r"#include <kerntime/(\w+)", block.code)
    includes = re.compile(r"^#include.*\n", re.MULTILINE)
    scaffold = (SCAFFOLDS / (header[1] if header else block.page)).with_suffix(suffix).read_text()
    before, after = scaffold.split("/* The page's code goes here. */")
    parts = [
        *includes.findall(block.code),
        before.rstrip(" "),
        textwrap.indent(includes.sub("", block.code), "    "),
        after,
    ]
    return reader.write(f"example{suffix}", "".join(parts))


def flags_for(source, build, configured, need):
    """What a scaffold needs, by the header that it includes."""
    if '"scene.h"' in source:
        library = need(build / "examples" / "vulkan" / "libvulkan_app.a")
        return [f"-I{ROOT}/examples/vulkan/common", library, configured("KT_VULKAN_LOADER")]
    if '"opencl/setup.h"' in source:
        library = need(build / "tests" / "opencl" / "libopencl_setup.a")
        return ["-DCL_TARGET_OPENCL_VERSION=300", library, configured("OPENCL_LOADER")]
    if '"opengl/setup.h"' in source:
        library = need(build / "tests" / "opengl" / "libopengl_setup.a")
        return [library, configured("EGL_LOADER"), configured("OPENGL_LOADER")]
    if '"headless.h"' in source:
        library = configured("KT_WGPU_installed_LIBRARY")
        headers = [f"-I{ROOT}/examples/webgpu", "-isystem", configured("KT_WGPU_installed_INCLUDE_DIR")]
        return [*headers, ROOT / "examples" / "webgpu" / "headless.c", library, f"-Wl,-rpath,{library.parent}"]
    return []


def by_name(scopes):
    nodes = {}
    for scope in scopes:
        nodes |= {scope["name"]: scope} | by_name(scope["children"])
    return nodes


def check_scopes(reader, build, block):
    """Runs the example. Each scope that the block has must reach the trace with a time."""
    reader.run("./example", KERNTIME_OUTPUT="run.ktrace", LD_LIBRARY_PATH=f"{build}/lib")
    for api, label in re.findall(r'KT_(\w*)SCOPE(?:_GUARD)?\(.*"(.*)"\)', block.code):
        assert by_name(reader.report("run.ktrace")["scopes"])[label]["gpu_ns" if api else "cpu_ns"] is not None


@runs("c", page="architecture.md")
def test_the_rule_compiles(reader, block):
    (reader.home / "rule.c").write_text(block.code + "const kt_rule rule = {.search = search, .report = report};\n")
    flags = ["-std=c11", "-D_GNU_SOURCE", "-Wall", "-Werror", f"-I{ROOT}/include", f"-I{ROOT}/src"]
    reader.run("cc", *flags, "-fsyntax-only", "rule.c")


@runs("c")
def test_c(reader, build, configured, need, block):
    source = write_source(reader, block, ".c")
    flags = ["-std=c11", "-Wall", "-Wextra", "-Wpedantic", "-Werror", f"-I{ROOT}/include", f"-I{ROOT}/tests"]
    libraries = [f"-L{build}/lib", "-lkerntime-import", "-lm"]
    reader.run("cc", *flags, source, *flags_for(source.read_text(), build, configured, need), *libraries, "-oexample")
    check_scopes(reader, build, block)


@runs("cuda")
@pytest.mark.parametrize("step", ["build", pytest.param("run", marks=pytest.mark.gpu)])
def test_cuda(reader, build, configured, block, step):
    source = write_source(reader, block, ".cu")
    libraries = [f"-L{configured('KT_CUDART').parent}", f"-L{build}/lib", "-lkerntime"]
    reader.run(configured("KT_NVCC"), "-Werror=all-warnings", f"-I{ROOT}/include", source, *libraries, "-o", "example")
    if step == "run":
        check_scopes(reader, build, block)


@runs("cmake", page="installing.md", together=True)
def test_cmake(reader, codes):
    """FetchContent's project is only configured, since tests/install builds one like it."""
    for folder, code in zip(("found", "fetched"), codes, strict=True):
        start = "cmake_minimum_required(VERSION 3.22)\nproject(game C)\nadd_executable(game ../game.c)\n"
        reader.write(f"{folder}/CMakeLists.txt", start + code)
    reader.run("cmake", "found", "-Bfound/build", f"-DCMAKE_PREFIX_PATH={reader.home}/.local")
    reader.run("cmake", "--build", "found/build")
    assert tree(json.loads(reader.run("found/build/game"))["scopes"]) == {"physics": (3, {})}
    source = [f"-DKERNTIME_URL={ROOT.as_uri()}", f"-DFETCHCONTENT_SOURCE_DIR_KERNTIME={ROOT}"]
    reader.run("cmake", "fetched", "-Bfetched/build", *source)


# Python


@runs("python", page="python.md", together=True)
def test_python_scopes_are_recorded_and_reported(reader, build, need, codes):
    fakes = build / "tests" / "fake_cuda"
    variables = {
        "FRAMEWORK": need(build / "tests" / "libfake_framework.so"),
        "KERNTIME_CUPTI": fakes / "13" / "libcupti.so.13",
        "LD_LIBRARY_PATH": fakes / "driver",
    }
    training, reporting, converting, recording = codes
    reader.write("train.py", (SCAFFOLDS / "python.py").read_text() + training)
    reader.run("kerntime", "record", "--", "python", "train.py", **variables)
    scopes = reader.report()["scopes"]
    assert tree(scopes) == {"forward": (5, {}), "backward": (5, {})}
    assert all(scope["gpu_ns"] for scope in scopes)

    # What is found in that recording depends on the host's speed, so the reports are on a trace with stated times.
    events = [span("user_annotation", "backward", 0, 1000)]
    for number in range(1, 10):
        events += [call("cudaLaunchKernel", number, number, length=1), kernel("gradient", 50 * number, number)]
    reader.write("stated.json", json.dumps(events))
    reader.run("kerntime", "export", "stated.json", "-o", "kerntime.ktrace")
    findings = reader.report("--within", "backward")["findings"]
    lines = reader.run("python", "-c", "import kerntime\n" + reporting).splitlines()
    assert [line.split()[0] for line in lines] == [finding["id"] for finding in findings] != []
    assert "gradient" in reader.run("python", "-c", "import kerntime\n" + reporting + converting)
    reader.write("cell.py", (SCAFFOLDS / "python.py").read_text() + training + recording)
    assert "layer" in reader.run("python", "cell.py", **variables)
    assert [row["count"] for row in reader.report("step.ktrace")["operations"]] == [1]


@pytest.mark.gpu
@runs("python", page="recording-cuda.md", together=True)
def test_nvtx_names_the_work(reader, codes):
    pytest.importorskip("torch")
    for code, (key, name) in zip(codes, [("scopes", "step"), ("operators", "aten::mm")], strict=True):
        reader.write("train.py", (SCAFFOLDS / "recording-cuda.py").read_text() + code)
        reader.run("kerntime", "record", "--", "python", "train.py")
        assert name in {row["name"] for row in reader.report()[key] if row["gpu_ns"]}


# SQL


@runs("sql", page="exporting.md", together=True)
def test_queries_give_the_right_rows(reader, need, codes, monkeypatch):
    delays, many_ranks = codes
    monkeypatch.chdir(reader.home)
    reader.run("kerntime", "export", "trace.json.gz", "-o", "run.sqlite")
    with contextlib.closing(sqlite3.connect("run.sqlite")) as database:
        assert "cudaMemcpyAsync" in dict(database.execute(delays))

    try:
        import duckdb
    except ImportError:
        need("the Python package duckdb")
    (reader.home / "ranks").mkdir()
    for rank in range(3):
        program = Program(rank)
        for _ in program.steps(4):
            program.launch([python("train.py", 10, "step")], 100)
            program.launch([python("train.py", 11, "step")], 130 if rank == 1 else 100)
            program.wait([])
        program.write(SimpleNamespace(folder=reader.home), "rank.json")
        reader.run("kerntime", "export", "rank.json", "-o", f"ranks/{rank}.csv")
    assert duckdb.connect().execute(many_ranks).fetchone() == ("train.py", 11, None, 1, 30_000)
