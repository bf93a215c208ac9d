"""`kerntime record` on unchanged OpenCL programs."""

import importlib.util
import os
import re
import sys
from pathlib import Path

import pytest
from recording import TRACE, assert_whole, attributes, call_counts, counts, output_of, record_unchanged, tree


@pytest.fixture
def usual_loader(build, need):
    return Path(re.search(r"libOpenCL.so.1 => (\S+)", output_of("ldd", need(build / "tests" / "opencl_known")))[1])


@pytest.fixture
def over_a_layer(build, need, usual_loader):
    """Put before a command, it runs that with lower_layer.c next to the driver."""
    if b"OPENCL_LAYERS" not in usual_loader.read_bytes():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{usual_loader} has no layers")
    lower = need(build / "tests" / "liblower_layer.so")
    return ["sh", "-c", f'OPENCL_LAYERS="{lower}${{OPENCL_LAYERS:+:$OPENCL_LAYERS}}" exec "$0"']


@pytest.fixture
def layerless(usual_loader, tmp_path_factory):
    """An environment in which the first loader has no layers, as the CUDA toolkit's has none."""
    folder = tmp_path_factory.mktemp("loader")
    (folder / "libOpenCL.so.1").write_bytes(usual_loader.read_bytes().replace(b"OPENCL_LAYERS", b"NO_SUCH_THING"))
    return {"LD_LIBRARY_PATH": ":".join(filter(None, [str(folder), os.environ.get("LD_LIBRARY_PATH")]))}


@pytest.mark.parametrize("has_layers", [True, False])
def test_known_counts_and_nothing_that_the_program_can_see(kerntime, build, need, layerless, has_layers):
    report = record_unchanged(kerntime, need(build / "tests" / "opencl_known"), env={} if has_layers else layerless)
    copies = {"write buffer": 100, "copy buffer": 2048, "map buffer": 512, "read image": 128, "read buffer": 256}
    fills = {"fill buffer": 4096, "fill image": 1024}
    assert counts(report) == {
        ("kernel", "spin"): 12,
        ("copy", "unmap"): 1,
        **{("copy", name): 1 for name in copies},
        **{("fill", name): 1 for name in fills},
    }
    assert_whole(report)
    assert {name: attributes(report, name)["bytes"] for name in copies | fills} == copies | fills
    assert attributes(report, "write buffer")["direction"] == "host_to_device"
    assert [attributes(report, "spin")[key] for key in ("groups_x", "group_size_x", "work_items")] == [4, 16, 64]
    calls = call_counts(report)
    assert calls["compile", "clBuildProgram"] == 1
    assert calls["allocation", "clCreateBuffer"] == 3
    assert calls["sync", "clFinish"] == 4
    memory = report["memory"][0]
    assert [memory[key] for key in ("allocations", "frees", "allocated_bytes", "peak_bytes")] == [4, 4, 9472, 8448]
    assert report["devices"][0]["launch_delay"]["min_ns"] >= 0


def test_the_front_has_every_function_of_the_loader_and_leaves_nothing(kerntime, layerless, tmp_path):
    script = """if True:
        import ctypes
        one, other = ctypes.CDLL("libOpenCL.so"), ctypes.CDLL("libOpenCL.so.1")
        count = ctypes.c_uint()
        print(one._handle == other._handle, one.clGetPlatformIDs(0, None, ctypes.byref(count)), count.value > 0)
        print(one.clFinish(None), "kerntime_opencl_front" in open("/proc/self/maps").read())"""
    result = kerntime("record", "--", sys.executable, "-c", script, env=layerless, status=3)
    assert result.stdout == "True 0 True\n-36 True\n"
    assert "layer support" not in result.stderr
    assert list(tmp_path.iterdir()) == []


def test_in_a_shared_folder_the_search_path_names_nothing_that_others_could_make(
    kerntime, build, need, layerless, tmp_path, tmp_path_factory
):
    cache = tmp_path_factory.mktemp("cache")
    tmp_path.chmod(0o1777)
    command = ["sh", "-c", 'echo "$LD_LIBRARY_PATH" && "$0" 3 1', need(build / "tests" / "opencl_steps")]
    for _ in range(2):
        said = kerntime("record", "--", *command, env=layerless | {"XDG_CACHE_HOME": str(cache)}).stdout
        front = Path(said.split(":")[0])
        assert front.parent == cache / "kerntime" and front.stat().st_mode & 0o077 == 0
        assert counts(kerntime.report(TRACE)) == {("kernel", "spin"): 3}


def test_a_host_that_lacks_the_loader_behind_the_front_uses_its_own(kerntime, build, need, layerless):
    folder = layerless["LD_LIBRARY_PATH"].split(":")[0]
    command = ["sh", "-c", 'rm -r "$1" && "$0" 3 1', need(build / "tests" / "opencl_steps"), folder]
    kerntime("record", "--allow-empty", "--", *command, env=layerless, status=0)


def test_a_glibc_that_could_not_link_a_program_to_the_front_gets_none(kerntime, build, need, layerless):
    old = {"LD_PRELOAD": str(need(build / "tests" / "libold_glibc.so")), "ASAN_OPTIONS": "verify_asan_link_order=0"}
    result = kerntime("record", "--", need(build / "tests" / "opencl_steps"), 3, 1, env=layerless | old, status=3)
    assert "has no layer support" in result.stderr


def test_a_record_inside_a_record_uses_the_same_front(kerntime, build, need, layerless):
    inner = [kerntime.program, "record", "-o", "inner.ktrace", "--", need(build / "tests" / "opencl_steps"), 3, 1]
    kerntime("record", "--allow-empty", "--", *inner, env=layerless)
    assert counts(kerntime.report("inner.ktrace")) == {("kernel", "spin"): 3}


def test_a_command_buffer_is_counted_as_work_that_has_no_time(kerntime, build, need):
    program = need(build / "tests" / "opencl_command_buffer")
    if output_of(program) == "absent\n":
        (pytest.fail if os.environ.get("CI") else pytest.skip)("the driver lacks cl_khr_command_buffer")
    report = record_unchanged(kerntime, program)
    assert (counts(report), report["trust"]["unsupported"]) == ({("kernel", "spin"): 1}, 3)
    assert "work in a command buffer" in kerntime("report", TRACE).stdout


def test_the_time_follows_the_work(kerntime, build, need):
    def shortest_ns(amount):
        kerntime("record", "--", need(build / "tests" / "opencl_steps"), 9, amount)
        return kerntime.report(TRACE)["operations"][0]["min_ns"]

    assert shortest_ns(100_000) > 10 * shortest_ns(1000)


def test_a_queues_list_of_properties_is_what_the_driver_would_give(kerntime, build, need, over_a_layer):
    command = [*over_a_layer, need(build / "tests" / "opencl_known")]
    expected = re.findall("queue with a list.*", output_of(*command))
    assert expected[1] == expected[0]
    assert re.findall("queue with a list.*", kerntime("record", "--", *command).stdout) == expected


def test_a_release_that_is_not_the_last_looks_at_no_event(kerntime, build, need, over_a_layer):
    result = kerntime("record", "--", *over_a_layer, need(build / "tests" / "opencl_wrapped"))
    assert result.stdout.splitlines()[0] == "0 questions"
    assert counts(kerntime.report(TRACE)) == {("kernel", "spin"): 1000}


def test_clpeak(kerntime, need):
    command = [need("clpeak"), "--kernel-latency"]
    recorded = kerntime("record", "--", *command).stdout
    assert re.sub(r"[\d.]+", "N", recorded) == re.sub(r"[\d.]+", "N", output_of(*command))
    assert re.search(r"Kernel launch latency : [\d.]+ us", recorded)
    report = kerntime.report(TRACE)
    assert sum(counts(report).values()) > 1000
    assert_whole(report)


def test_ffmpeg(kerntime, need):
    command = [need("ffmpeg"), "-nostdin", "-v", "error", "-init_hw_device", "opencl=cl:0.0", "-filter_hw_device", "cl"]
    command += ["-f", "lavfi", "-i", "testsrc=size=64x48:rate=5:duration=1", "-f", "framemd5"]
    command += ["-vf", "format=rgba,hwupload,avgblur_opencl=2,hwdownload,format=rgba", "-"]
    report = record_unchanged(kerntime, *command)
    assert counts(report) == {
        ("kernel", "avgblur_horiz"): 5,
        ("kernel", "avgblur_vert"): 5,
        ("copy", "write image"): 5,
        ("copy", "read image"): 5,
    }
    assert_whole(report)


def test_pyopencl(kerntime):
    if not importlib.util.find_spec("pyopencl"):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("pyopencl is absent")
    report = record_unchanged(kerntime, sys.executable, Path(__file__).with_name("pyopencl_sum.py"))
    assert counts(report) == {("kernel", "add"): 5, ("copy", "read buffer"): 1}
    assert_whole(report)


def test_the_layer_does_nothing_outside_record(build, need):
    program = need(build / "tests" / "opencl_known")
    layer = need(build / "lib" / "kerntime" / "libkerntime_opencl.so")
    assert output_of(program, env={"OPENCL_LAYERS": str(layer)}) == output_of(program)


def test_the_example_traces_itself(kerntime, build, need, tmp_path):
    printed = output_of(need(build / "examples" / "scopes_opencl"), env={"KERNTIME_OUTPUT": str(tmp_path / TRACE)})
    assert "reached 37.5 degrees" in printed
    assert tree(kerntime.report(TRACE)["scopes"]) == {
        "simulate": (20, {"diffuse": (80, {})}),
        "measure": (20, {"average rows": (20, {}), "read back": (20, {})}),
    }
