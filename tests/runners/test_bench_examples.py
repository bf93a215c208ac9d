"""The examples of the study, the tuner and the crossover policy."""

import json
import re
import subprocess

import pytest
from released_keys import lost_keys

NO_VULKAN = {"VK_ICD_FILENAMES": "/no/such", "VK_DRIVER_FILES": "/no/such"}
TIMES = ["total_ms", "dispatch_ms", "readback_ms"]
DELTAS = ["mean_abs_smooth_delta_vs_cpu", "mean_abs_edges_delta_vs_cpu"]


@pytest.fixture
def example(build, need, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))

    def run(name, *arguments, status=0):
        command = [need(build / "examples" / name), *arguments]
        result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=240, check=False)
        assert result.returncode == status, result.stdout + result.stderr
        return result

    return run


@pytest.fixture
def study(example, tmp_path):
    def run():
        example("study", "out")
        metrics = json.loads((tmp_path / "out" / "gpu_execution_metrics.json").read_text())
        assert [entry["resolution_tier"] for entry in metrics["entries"]] == ["thumbnail", "sd", "720p", "1080p", "4k"]
        return metrics, (tmp_path / "out" / "gpu_execution_report.md").read_text()

    return run


def test_the_study_matches_its_reference_and_says_what_it_ran_on(study):
    metrics, report = study()
    assert lost_keys(metrics, "study") == set()
    entries = metrics["entries"]
    is_software = "llvmpipe" in entries[0]["adapter_name"]
    assert metrics["measurement_kind"] == ("software_device" if is_software else "gpu_timestamps")
    assert metrics["actual_gpu_timing_measured"] is not is_software
    assert ("software device" in report) is is_software
    for entry in entries:
        assert entry["actual_gpu_timing_measured"] is not is_software
        assert entry["total_ms"] > entry["dispatch_ms"] + entry["readback_ms"] > entry["dispatch_ms"] > 0
        assert all(entry[delta] < 1e-5 for delta in DELTAS)
        assert [check["passed"] for check in entry["checks"]] == [True, True]
    assert entries[-1]["dispatch_ms"] > 2 * entries[1]["dispatch_ms"]


def test_with_no_device_the_study_still_writes_both_files(study, monkeypatch):
    for name, value in NO_VULKAN.items():
        monkeypatch.setenv(name, value)
    metrics, report = study()
    assert (metrics["measurement_kind"], metrics["actual_gpu_timing_measured"]) == ("not_measured", False)
    for entry in metrics["entries"]:
        assert [entry[key] for key in [*TIMES, *DELTAS, "adapter_name"]] == [None] * 6
        assert entry["gpu_path_available"] is False
        assert entry["notes"] == ["No Vulkan driver has a device here."]
    assert report.count("odd thumbnail to 4K: No Vulkan driver") == 1


def test_the_tuner_skips_what_fails_and_remembers_its_answer(example, tmp_path):
    first = example("tune").stdout
    assert re.search(r"64 x 64 +failed", first)
    assert "wrong" not in first
    best = "Use {} x {}".format(*re.search(r"(\d+) x (\d+) +best", first).groups())
    assert first.endswith(f"{best} (measured).\n")
    assert example("tune").stdout == f"{best} (remembered).\n"

    store = tmp_path / "cache" / "kerntime" / "tuning"
    store.write_text(store.read_text().replace("smooth", "smoooth"))
    again = example("tune")
    assert again.stdout.endswith("(measured).\n")
    assert "damaged" in again.stderr
    assert example("tune").stderr == ""


def test_one_row_stays_on_the_cpu(example):
    choices = re.findall(r"(\d+) rows on the (\w+)", example("crossover").stdout)
    assert [int(rows) for rows, _ in choices] == [1, 4, 16, 64, 256, 1024]
    assert choices[0][1] == "CPU"
