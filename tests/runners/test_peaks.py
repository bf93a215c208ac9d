"""`kerntime peaks`, and the way of its results into traces and reports."""

import json
import subprocess

import pytest
from released_keys import lost_keys

TRACE = "kerntime.ktrace"
NO_VULKAN = {"VK_ICD_FILENAMES": "/no/such", "VK_DRIVER_FILES": "/no/such"}
RATES = ["bytes_per_second", "operations_per_second", "upload_bytes_per_second", "download_bytes_per_second"]


@pytest.fixture
def store(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path / "cache" / "kerntime" / "peaks"


def measure(kerntime, api, *options):
    peaks = json.loads(kerntime("peaks", "--api", api, "--format", "json", *options).stdout)
    assert lost_keys(peaks, "peaks") == set()
    return peaks["devices"]


def peaks_of(report):
    return [report["devices"][0][f"peak_{rate}"] for rate in RATES[:2]]


def expected_in(report, devices):
    device = next(device for device in devices if device["name"] == report["devices"][0]["name"])
    return pytest.approx([device[rate] for rate in RATES[:2]], rel=1e-6)


def every_scope(scopes):
    for scope in scopes:
        yield scope
        yield from every_scope(scope["children"])


def crc32c(data):
    crc = 0xFFFFFFFF
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ (0x82F63B78 if crc & 1 else 0)
    return crc ^ 0xFFFFFFFF


@pytest.mark.parametrize("api", ["vulkan", "opencl"])
def test_peaks_reach_the_library_and_the_recorder(kerntime, build, need, store, tmp_path, api):
    example = need(build / "examples" / f"scopes_{api}")
    store.parent.mkdir(parents=True)
    store.write_text("kerntime-peaks 1\nnot an entry\n")
    assert "damaged" in kerntime("record", "--", kerntime.program, "probe", api, "--work").stderr
    assert peaks_of(kerntime.report(TRACE)) == [None, None]

    devices = measure(kerntime, api, "--time", "1ms")
    assert all(1e6 < device[rate] < 1e16 for device in devices for rate in RATES)
    assert all(100 < device["launch_latency_ns"] < 1e9 for device in devices)
    assert "not an entry" not in store.read_text()

    kerntime("record", "--", kerntime.program, "probe", api, "--work")
    recorded = kerntime.report(TRACE)
    assert peaks_of(recorded) == expected_in(recorded, devices)

    subprocess.run(["env", f"KERNTIME_OUTPUT={tmp_path / 'own.ktrace'}", example], capture_output=True, check=True)
    store.unlink()
    own = kerntime.report("own.ktrace")
    assert peaks_of(own) == expected_in(own, devices)
    shares = [
        (row["efficiency"][share], row["efficiency"][rate] / peak)
        for row in every_scope(own["scopes"])
        for share, rate, peak in zip(
            ["bandwidth_utilisation", "compute_efficiency"], RATES, peaks_of(own), strict=False
        )
        if (row["efficiency"] or {}).get(rate)
    ]
    assert shares
    assert [given for given, _ in shares] == pytest.approx([derived for _, derived in shares])


def test_the_cuda_recorder_reads_a_file_in_the_documented_format(kerntime, build, need, store):
    entry = "cuda|Fake GPU 0|CUDA 13.0\t3e12 6e13 5e10 5e10 8000"
    store.parent.mkdir(parents=True)
    store.write_text(f"kerntime-peaks 1\n{crc32c(entry.encode()):08x}\t{entry}\n")
    fakes = build / "tests" / "fake_cuda"
    env = {"LD_LIBRARY_PATH": fakes / "driver", "KERNTIME_CUPTI": fakes / "13" / "libcupti.so.13"}
    kerntime("record", "--", need(build / "tests" / "fake_cuda_program"), "start", "kernels", env=env)
    found = {device["name"]: device["peak_bytes_per_second"] for device in kerntime.report(TRACE)["devices"]}
    assert found == {"Fake GPU 0": 3e12, "Fake GPU 1": None}


def test_peaks_that_cannot_be_kept_are_still_printed(kerntime, store):
    store.parent.parent.mkdir()
    store.parent.write_text("a file where the folder should be")
    result = kerntime("peaks", "--api", "vulkan", "--time", "1ms", status=2)
    assert "FLOP/s" in result.stdout
    assert "from now on" not in result.stdout
    assert "were not kept" in result.stderr


def test_with_no_device_nothing_is_kept(kerntime, store):
    result = kerntime("peaks", "--api", "vulkan", "--format", "json", status=3, env=NO_VULKAN)
    assert json.loads(result.stdout) == {"schema": 1, "devices": []}
    assert "Vulkan driver" in result.stderr
    assert not store.exists()


@pytest.mark.parametrize("arguments", [["--api", "metal"], ["--time", "0s"], ["extra"]])
def test_wrong_usage_is_refused(kerntime, arguments):
    assert kerntime("peaks", *arguments, status=2).stdout == ""


@pytest.mark.gpu
@pytest.mark.parametrize("api", ["vulkan", "cuda", "opencl"])
def test_a_gpu_streams_as_fast_as_its_driver_copies(kerntime, store, api):
    result = kerntime("peaks", "--api", api, "--format", "json", status=None)
    devices = [device for device in json.loads(result.stdout)["devices"] if not device["software"]]
    assert "was not measured" not in result.stderr
    if not devices:
        pytest.skip(f"no GPU for {api}")
    for device in devices:
        assert device["kernel_bytes_per_second"] > 0.9 * device["copy_bytes_per_second"]
    # OpenCL's probe works on the first device, which need not be the GPU.
    if api != "opencl":
        kerntime("record", "--", kerntime.program, "probe", api, "--work")
        report = kerntime.report(TRACE)
        assert peaks_of(report) == expected_in(report, devices)
