"""Long runs: --delay, --duration, --sample, --trigger and --ring."""

import shlex
import signal

from cli_support import counts, pretend, running, wait_for


def test_delay(kerntime):
    script = "name early frames 1 await on name late frames 5"
    kerntime("record", "--delay", "1s", "--", *pretend(kerntime, script))
    assert counts(kerntime) == {"late": 5}
    trust = kerntime.report()["trust"]
    assert (trust["windows"], trust["recorded_share"]) == (1, None)


def test_after_the_duration_the_trace_is_saved_and_the_program_goes_on(kerntime, tmp_path):
    script = "name early frames 5 await off name late until kerntime.ktrace frames 5 touch finished"
    result = kerntime("record", "--duration", "1s", "--", *pretend(kerntime, script))
    assert "the program goes on" in result.stderr
    assert (tmp_path / "finished").exists()
    assert counts(kerntime) == {"early": 5}


def test_sampling_records_again_in_each_period(kerntime):
    script = "await off name gap frames 1 await on name second frames 1 await off await on name third frames 1"
    kerntime("record", "--sample", "300ms/700ms", "--", *pretend(kerntime, script))
    assert counts(kerntime) == {"second": 1, "third": 1}


def test_sigusr2_starts_and_stops_a_capture_which_is_then_saved(kerntime, tmp_path):
    script = "frames 3 touch ready await on name seen frames 4 touch done await off name after until stop"
    with running(kerntime, "record", "--trigger", "signal", "--", *pretend(kerntime, script)) as record:
        for file in ["ready", "done"]:
            wait_for((tmp_path / file).exists)
            record.send_signal(signal.SIGUSR2)
        wait_for((tmp_path / "kerntime.ktrace").exists)
        assert counts(kerntime) == {"seen": 4}
        (tmp_path / "stop").touch()
        assert record.wait(30) == 0
    assert f"kill -USR2 {record.pid}" in (tmp_path / "log").read_text()
    assert counts(kerntime) == {"seen": 4}


def test_the_program_triggers_by_a_call(kerntime):
    script = "frames 3 trigger on name seen frames 4 trigger off name after frames 3"
    kerntime("record", "--trigger", "api", "--", *pretend(kerntime, script))
    assert counts(kerntime) == {"seen": 4}


def test_the_program_triggers_by_a_scope(kerntime):
    script = "begin other frames 9 end other begin serve await on name seen frames 4 end serve await off frames 3"
    kerntime("record", "--trigger", "serve", "--", *pretend(kerntime, script))
    assert counts(kerntime) == {"seen": 4}


def test_a_ring_keeps_the_latest_through_a_crash(kerntime, tmp_path):
    script = "name old chunks 100 name middle chunks 200 name new chunks 10 die 9"
    kerntime("record", "--ring", "64K", "--", *pretend(kerntime, script), status=137)
    assert 48 << 10 < (tmp_path / "kerntime.ktrace").stat().st_size <= 64 << 10
    kept = counts(kerntime)
    assert (set(kept), kept["new"]) == ({"middle", "new"}, 1000)
    assert any("ring" in note for note in kerntime.report("kerntime.ktrace")["trust"]["notes"])


def test_a_ring_bounds_all_processes_together_on_disk_and_in_the_trace(kerntime, tmp_path):
    scripts = [f"name run{number} chunks 30" for number in range(20)] + ["touch ready await on until stop"]
    line = "; ".join(shlex.join(pretend(kerntime, script)) for script in scripts)
    with running(kerntime, "record", "--ring", "64K", "--", "sh", "-c", line) as record:
        wait_for((tmp_path / "ready").exists)
        wait_for(lambda: len({path.name[:16] for path in tmp_path.glob("*.parts-*/*.ktrace")}) <= 9)
        (tmp_path / "stop").touch()
        assert record.wait(30) == 0
    assert (tmp_path / "kerntime.ktrace").stat().st_size <= 64 << 10
    kept = counts(kerntime)
    assert kept["run19"] == 3000
    assert "run14" not in kept


def test_sigusr1_saves_the_ring_under_a_name_that_lasts(kerntime, tmp_path):
    script = "name before frames 5 name rest touch ready until stop name after chunks 300"
    with running(kerntime, "record", "--ring", "64K", "--", *pretend(kerntime, script)) as record:
        wait_for((tmp_path / "ready").exists)
        record.send_signal(signal.SIGUSR1)
        wait_for((tmp_path / "kerntime.saved-1.ktrace").exists)
        assert counts(kerntime)["before"] == 5
        (tmp_path / "stop").touch()
        assert record.wait(30) == 0
    assert list(counts(kerntime)) == ["after"]
    assert counts(kerntime, "kerntime.saved-1.ktrace")["before"] == 5
