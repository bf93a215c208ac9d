"""`kerntime record` on unchanged OpenCL programs."""

import importlib.util
import os
import re
import sys
from pathlib import Path

import pytest
from recording import TRACE, assert_whole, attributes, call_counts, counts, edges, output_of, record_unchanged, tree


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


def test_the_program_keeps_a_loader_of_its_own_that_has_no_layers(kerntime, usual_loader, tmp_path):
    loader = tmp_path / "libOpenCL-1a2b3c.so.1"
    loader.write_bytes(usual_loader.read_bytes().replace(b"OPENCL_LAYERS", b"NO_SUCH_THING"))
    script = f"""if True:
        import _ctypes, os, re
        from ctypes import *
        _ctypes.dlclose(CDLL("{loader}")._handle)
        cl, platform = CDLL("{loader}"), c_void_p()
        cl.clGetPlatformIDs(1, byref(platform), None)
        cl.clCreateContextFromType.restype = cl.clCreateCommandQueue.restype = cl.clCreateBuffer.restype = c_void_p
        properties = (c_size_t * 3)(0x1084, platform.value)
        context = c_void_p(cl.clCreateContextFromType(properties, c_ulong(1), None, None, None))
        device, data = c_void_p(), create_string_buffer(64)
        cl.clGetContextInfo(context, 0x1081, c_size_t(8), byref(device), None)
        queue = c_void_p(cl.clCreateCommandQueue(context, device, c_ulong(0), None))
        buffer = c_void_p(cl.clCreateBuffer(context, c_ulong(1), c_size_t(64), None, None))
        origin, region, zero = (c_size_t * 3)(), (c_size_t * 3)(64, 1, 1), c_size_t(0)
        print(cl.clEnqueueReadBufferRect(queue, buffer, 1, origin, origin, region, *[zero] * 4, data, 0, None, None))
        print(set(re.findall(r"\\S*libOpenCL\\S*", open("/proc/self/maps").read())), os.getenv("LD_LIBRARY_PATH"))"""
    assert counts(record_unchanged(kerntime, sys.executable, "-c", script)) == {("copy", "read buffer"): 1}


@pytest.mark.gpu
def test_the_cuda_toolkits_loader_stays_the_programs_and_is_recorded(kerntime, build, need):
    loader = need(Path(os.environ.get("CUDA_HOME", "/usr/local/cuda")) / "lib64" / "libOpenCL.so.1")
    env = {"LD_LIBRARY_PATH": f"{loader.parent}:{os.environ.get('LD_LIBRARY_PATH', loader.parent)}", "LD_DEBUG": "libs"}
    result = kerntime("record", "--", need(build / "tests" / "opencl_steps"), 3, 1, env=env)
    assert set(re.findall(r"calling init: (\S*libOpenCL\S*)", result.stderr)) == {str(loader)}
    report = kerntime.report(TRACE)
    assert counts(report) == {("kernel", "spin"): 3} and "NVIDIA" in report["devices"][0]["name"]
    assert_whole(report)


def test_the_search_path_of_libraries_is_left_alone(kerntime, layerless):
    said = kerntime("record", "--", "printenv", "LD_LIBRARY_PATH", env=layerless, status=3).stdout
    assert said == layerless["LD_LIBRARY_PATH"] + "\n"


def test_a_record_inside_a_record_with_a_loader_that_has_no_layers(kerntime, build, need, layerless):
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


@pytest.mark.parametrize("has_layers", [True, False])
def test_what_waits_for_what(kerntime, build, need, layerless, has_layers):
    env = {} if has_layers else layerless
    report = record_unchanged(kerntime, need(build / "tests" / "opencl_waits"), "waits", env=env)
    assert edges(kerntime) == [
        ("signal", "queue 0", 0, "clEnqueueNDRangeKernel"),
        ("wait", "queue 1", 0, "clEnqueueReadBuffer"),
        ("signal", "queue 1", 1, "clEnqueueMarkerWithWaitList"),
        ("wait", "thread", 1, "clWaitForEvents"),
        ("wait", "queue 0", 1, "clEnqueueBarrierWithWaitList"),
        ("signal", "queue 0", 2, "clEnqueueNDRangeKernel"),
        ("wait", "thread", 2, "clGetEventInfo"),
        ("signal", "queue 1", 3, "clFinish"),
        ("wait", "thread", 3, "clFinish"),
    ]
    assert call_counts(report)["other", "clGetEventInfo"] < 5000


@pytest.mark.parametrize(("way", "finished"), [("running", 2), ("held-up", 1)])
def test_a_command_that_is_still_running_at_exit_is_kept(kerntime, build, need, way, finished):
    env = {"ASAN_OPTIONS": os.environ.get("ASAN_OPTIONS", "") + ":detect_leaks=0"}  # it frees nothing
    kerntime("record", "--", need(build / "tests" / "opencl_waits"), way, env=env)
    report = kerntime.report(TRACE)
    assert (counts(report), report["trust"]["dropped"]) == ({("kernel", "spin"): finished}, 2 - finished)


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
