"""The lines of C, C++ and Rust programs, built in the ways that people build them."""

import shutil
import socket
import subprocess

import pytest
from places import SOURCES, line_of, place, places


def check_inlined(trace):
    main = place("main", "inlined.c", "main")
    blur = [place("blur", "inlined.c", "blur"), place("step", "inlined.c", "step"), main]
    sharpen = [place("step", "inlined.c", "sharpen"), main]
    assert [places(kernel)[:3] for kernel in trace.of("kernel", "blur")] == [blur] * 3
    assert [places(kernel)[:2] for kernel in trace.of("kernel", "sharpen")] == [sharpen] * 3


@pytest.mark.parametrize(
    "options", ["-O0 -g", "-O2 -g1", "-O2 -gdwarf-4 -no-pie", "-O2 -g -gz", "-O2 -g -gsplit-dwarf"]
)
def test_a_c_program_has_its_lines(record, compiled, options):
    check_inlined(record(compiled("inlined.c", "-fomit-frame-pointer", *options.split())))


def test_a_split_debug_file_is_found(record, compiled, need, tmp_path):
    program = compiled("inlined.c", "-O2", "-g")
    no_index = "--remove-section=.debug_aranges"  # as Clang builds
    subprocess.run([need("objcopy"), "--only-keep-debug", no_index, program, tmp_path / "program.debug"], check=True)
    subprocess.run(["objcopy", "--strip-all", f"--add-gnu-debuglink={tmp_path}/program.debug", program], check=True)
    check_inlined(record(program))


def test_with_no_debug_information_there_are_functions(record, compiled):
    trace = record(compiled("inlined.c", "-O2"))
    assert places(trace.of("kernel", "blur")[0])[:2] == [("step", "", 0), ("main", "", 0)]


def test_a_stripped_program_has_offsets_and_no_server_is_asked(record, compiled, need, tmp_path):
    program = compiled("inlined.c", "-O2", "-g", "-Wl,--build-id=0x0123456789abcdef")
    whole = shutil.copy(program, tmp_path / "whole")
    subprocess.run([need("strip"), program], check=True)
    with socket.create_server(("127.0.0.1", 0)) as server:
        url = f"http://127.0.0.1:{server.getsockname()[1]}"
        trace = record(program, DEBUGINFOD_URLS=url, DEBUGINFOD_TIMEOUT="1", DEBUGINFOD_CACHE_PATH=tmp_path / "cache")
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()
    frame = trace.of("kernel", "sharpen")[0]["stack"][0]
    assert (frame["function"], frame["binary"], frame["build_id"]) == ("", str(program), "0123456789abcdef")
    found = subprocess.check_output(["addr2line", "-e", whole, hex(frame["offset"])], text=True)
    assert found.split()[0].endswith(f"inlined.c:{line_of('inlined.c', 'sharpen')}")


def test_another_build_gives_no_names(record, compiled, tmp_path):
    compiled("inlined.c", "-O2", "-g", "-Wl,--build-id=0x11111111").rename(tmp_path / "later")
    compiled("inlined.c", "-O2", "-g", "-Wl,--build-id=0x22222222")
    trace = record("sh", "-c", "./program && mv later program")
    assert places(trace.of("kernel")[0])[0] == ("", "", 0)


def test_the_home_folder_is_not_in_the_trace(record, compiled, tmp_path):
    program = compiled("inlined.c", "-O2", "-g", f"-fdebug-prefix-map={SOURCES}={tmp_path}/build/../source")
    frame = record("env", "HOME=/", program, HOME=tmp_path).of("kernel")[0]["stack"][0]
    assert (frame["binary"], frame["file"]) == ("~/program", "~/source/inlined.c")


def test_nor_is_a_home_folder_that_is_a_link(record, compiled, tmp_path):
    (tmp_path / "link").symlink_to(tmp_path)
    program = compiled("inlined.c", "-O2", "-g", f"-fdebug-prefix-map={SOURCES}={tmp_path}/source")
    frame = record(program, HOME=tmp_path / "link").of("kernel")[0]["stack"][0]
    assert (frame["binary"], frame["file"]) == ("~/program", "~/source/inlined.c")


def test_a_cpp_program_has_whole_names_and_catches_its_exceptions(record, compiled):
    expected = [place("image::filter<float>::run", "classes.cpp", "run"), place("main", "classes.cpp", "main")]
    assert [places(kernel)[:2] for kernel in record(compiled("classes.cpp", "-O2", "-g")).of("kernel")] == [
        expected
    ] * 3


def test_a_rust_program_has_its_lines(record, compiled):
    expected = [place("modules::image::blur", "modules.rs", "blur"), place("modules::main", "modules.rs", "main")]
    assert places(record(compiled("modules.rs", "-O", "-g")).of("kernel")[0])[:2] == expected


def test_the_launch_stubs_of_nvcc_are_left_out(record, compiled):
    found = {kernel["name"]: places(kernel)[0] for kernel in record(compiled("stubs.cpp", "-O2", "-g")).of("kernel")}
    assert found == {name: place("main", "stubs.cpp", name) for name in ("blur", "tail")}


def test_the_recorders_share_no_unwinder_with_the_program(build, need):
    for recorder in need(build / "lib" / "kerntime").glob("*.so"):
        listed = subprocess.check_output([need("readelf"), "--dynamic", "--dyn-syms", "--wide", recorder], text=True)
        assert "_Unwind_" not in listed and "libgcc_s" not in listed, recorder


def test_every_line_of_an_awkward_program_was_observed(record, build, need):
    tests = build / "tests"
    trace = record(need(tests / "awkward_stacks"), tests / "libfirst_plugin.so", tests / "libsecond_plugin.so")

    def lines(kernel, depth=0):
        return [event["stack"][depth]["line"] for event in trace.of("kernel", kernel)]

    for name in ("first", "second"):
        assert lines(name) == [line_of("plugin.c", name)] * 3
    for name, count in {"thread": 20, "exiting": 20, "coroutine": 1, "deep": 1}.items():
        assert lines(name) == [line_of("awkward.c", name)] * count
    for name in ("one", "two"):
        assert lines(name, depth=1) == [line_of("awkward.c", name)] * 100
    deep = places(trace.of("kernel", "deep")[0])
    assert 200 < len(deep) <= 256 and set(deep[1:]) == {place("recurse", "awkward.c", "recurse")}

    turns = {line_of("awkward.c", turn): turn for turn in "lr"}
    paths = {kernel["name"][1:]: places(kernel) for kernel in trace.of("kernel") if kernel["name"][0] == "/"}
    spelled = {path: "".join(turns[line] for _, _, line in stack[1:13]) for path, stack in paths.items()}
    assert len(paths) == 4096 and all(len(turns) >= 7 and path.startswith(turns) for path, turns in spelled.items())
    assert 1000 < sum(path == turns for path, turns in spelled.items()) < 4096
