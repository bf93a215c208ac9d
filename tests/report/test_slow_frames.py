"""A slow frame in text, in JSON, and in a trace that is read a shard at a time."""

import pytest
import report_schema
from report_inputs import frames_with_a_heavy_pass


@pytest.fixture
def game(kerntime, tmp_path):
    kerntime("export", frames_with_a_heavy_pass(tmp_path), "-o", "kerntime.ktrace")


def test_the_report_lists_it_and_shows_it_in_full(kerntime, game):
    listed = next(line for line in kerntime("report").stdout.splitlines() if "GPU work" in line and "  150  " in line)
    assert listed.split() == ["150", "30.0", "ms", "24.0", "ms", "GPU", "work", "20.0", "ms", "pass", "shadows"]
    text = " ".join(kerntime("report", "--frame", 150).stdout.split())
    assert "Frame 150 began at 1.50 s and took 30.0 ms; a usual one takes 10.0 ms." in text
    assert "The cause is GPU work: 20.0 ms more in pass shadows." in text
    assert "21.0 ms 900 8,192 2 shadows 64x64 d32 Shaders of shadows: trees, rocks" in text
    assert "The cause" not in kerntime("report", "--frame", 0).stdout
    assert "there is no frame 200; they run from 0 to 199" in kerntime("report", "--frame", 200, status=2).stderr


def test_a_frame_whose_work_outlasts_it_is_as_long_as_that(kerntime, tmp_path):
    trace = frames_with_a_heavy_pass(tmp_path, waits=False)
    listed = next(line for line in kerntime("report", trace).stdout.splitlines() if "  150  " in line)
    assert " ".join(listed.split()) == "150 24.0 ms 10.0 ms 24.0 ms GPU work 20.0 ms pass shadows"
    text = " ".join(kerntime("report", trace, "--frame", 150).stdout.split())
    assert "took 24.0 ms on the GPU; a usual one takes 10.0 ms. The next began after 10.0 ms" in text


@pytest.mark.parametrize("frame", [0, 77, 150, 199])
def test_shards_give_the_same_accounts(kerntime, game, monkeypatch, frame):
    whole = kerntime.report("--frame", frame)
    report_schema.validate(whole)
    monkeypatch.setenv("KERNTIME_SHARD_EVENTS", "200")
    sharded = kerntime.report("--frame", frame)
    assert whole["frames"]["chosen"]["frame"]["index"] == frame
    for key in ("chosen", "slowest"):
        assert sharded["frames"][key] == whole["frames"][key]
    assert sharded["passes"] == whole["passes"]
