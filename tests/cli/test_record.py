"""`record` from start to end: the file, the exit status, signals, children and jobs."""

import os
import resource
import shlex
import signal
import subprocess

import pytest
from cli_support import counts, names_in, pretend, running, wait_for


def shell(kerntime, template, *scripts):
    return ["sh", "-c", template.format(*(shlex.join(pretend(kerntime, script)) for script in scripts))]


def test_a_run_leaves_one_whole_trace_and_a_summary(kerntime, tmp_path):
    result = kerntime("record", "--", *pretend(kerntime, "name blur frames 20 control default"))
    assert result.stdout == "default detail=1 counters=0\n"
    assert "Pretend GPU" in result.stderr
    assert "kerntime report kerntime.ktrace" in result.stderr
    assert names_in(tmp_path) == ["kerntime.ktrace"]
    assert counts(kerntime) == {"blur": 20}
    assert kerntime.report("kerntime.ktrace")["trust"]["complete"]


def test_settings_reach_the_program_and_its_options_stay_its_own(kerntime):
    result = kerntime("record", "--detail=draw", "--counters", *pretend(kerntime, "frames 1 control --help"))
    assert result.stdout == "--help detail=2 counters=1\n"


def test_stdin_is_the_programs_and_no_signal_is_left_blocked(kerntime):
    result = kerntime("record", "--allow-empty", "grep", "-h", "SigBlk", "-", "/proc/self/status", input="SigBlk?\n")
    assert result.stdout == "SigBlk?\nSigBlk:\t0000000000000000\n"


@pytest.mark.parametrize(
    ("ending", "status", "complete"), [("exit 7", 7, True), ("die 9", 137, False), ("die 15", 143, False)]
)
def test_a_failed_program_gives_its_status_and_keeps_its_trace(kerntime, ending, status, complete):
    kerntime("record", "--", *pretend(kerntime, f"frames 5 {ending}"), status=status)
    assert counts(kerntime) == {"kernel": 5}
    assert kerntime.report("kerntime.ktrace")["trust"]["complete"] == complete


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGUSR1, signal.SIGUSR2])
def test_signals_are_forwarded(kerntime, tmp_path, number):
    with running(kerntime, "record", "--", *pretend(kerntime, "frames 3 name rest touch ready until never")) as record:
        wait_for((tmp_path / "ready").exists)
        record.send_signal(number)
        assert record.wait(30) == 128 + number
    assert counts(kerntime)["kernel"] == 3


def test_what_a_killed_record_leaves_can_be_read(kerntime, tmp_path):
    with running(kerntime, "record", "--", *pretend(kerntime, "frames 3 name rest touch ready until never")):
        wait_for((tmp_path / "ready").exists)
    (parts,) = tmp_path.glob("kerntime.ktrace.parts-*")
    assert counts(kerntime, parts)["kernel"] == 3
    assert f"was never saved; what it has is in ./{parts.name}" in kerntime("report", status=2).stderr
    kerntime("record", "--", *pretend(kerntime, "frames 2"))
    assert counts(kerntime) == {"kernel": 2} and not kerntime("report").stderr


def test_children_are_followed_wherever_they_go(kerntime):
    kerntime("record", "--", *shell(kerntime, "cd / && {} & {}; wait", "name a frames 4", "name b frames 6"))
    assert counts(kerntime) == {"a": 4, "b": 6}


def test_a_child_that_outlives_its_launcher_is_waited_for(kerntime):
    kerntime("record", "--", *shell(kerntime, "(sleep 0.3; {}) &", "frames 150"))
    assert counts(kerntime) == {"kernel": 150}


@pytest.mark.parametrize(
    "template", ["(sleep 3.5; {0}; {0}) &", "{0}; (sleep 0.6; {0}) &", "setsid sh -c 'sleep 0.6; {1}' &"]
)
def test_work_that_starts_long_after_its_launcher_is_recorded(kerntime, template):
    kerntime("record", "--", *shell(kerntime, template, "frames 2", "frames 4"))
    assert counts(kerntime) == {"kernel": 4}


@pytest.mark.parametrize(
    ("template", "status"), [("(sleep 0.6; {0}; sleep 0.3; {0}) & exit 7", 7), ("(sleep 0.6; {0}) & exec {0}", 0)]
)
def test_so_is_that_of_a_program_that_failed_or_was_recorded_itself(kerntime, template, status):
    kerntime("record", "--", *shell(kerntime, template, "frames 2"), status=status)
    assert counts(kerntime) == {"kernel": 4}


@pytest.mark.parametrize(("options", "starter"), [([], "setsid"), (["--wait", "100ms"], "")])
def test_a_daemon_or_a_limit_ends_the_wait_and_what_is_left_is_named(kerntime, tmp_path, options, starter):
    os.mkfifo(tmp_path / "done")
    try:
        command = shell(kerntime, starter + " cat done >/dev/null 2>&1 & {}; true", "frames 2")
        assert "(cat) goes on unrecorded" in kerntime("record", *options, "--", *command, timeout=20).stderr
    finally:
        (tmp_path / "done").write_text("")


def test_the_reader_of_our_own_output_is_not_waited_for(kerntime, tmp_path):
    command = shlex.join([str(kerntime.program), "record", "--", *shell(kerntime, "{}; true", "frames 2")])
    subprocess.run(["bash", "-c", f"exec {command} 2> >(cat >log)"], cwd=tmp_path, timeout=20, check=True)


def test_a_forked_child_that_records_nothing_is_not_waited_for(kerntime, tmp_path):
    try:
        kerntime("record", "--", *pretend(kerntime, "frames 2 fork done exit 0"), timeout=20)
    finally:
        (tmp_path / "done").touch()
    assert counts(kerntime) == {"kernel": 2}


def test_a_request_to_stop_reaches_a_child_behind_a_shell(kerntime, tmp_path):
    command = [kerntime.program, "record", *shell(kerntime, "{}; true", "frames 1 touch ready until never")]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE) as record:
        wait_for((tmp_path / "ready").exists)
        record.terminate()
        record.communicate(timeout=20)  # the pipe stays open for as long as the child lives
    assert record.returncode == 128 + signal.SIGTERM


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["no-such-program"], "cannot run no-such-program: no such program in PATH"),
        (["start"], "did you mean ./start?"),
        (["./plain"], "it is not an executable file"),
        (["./orphan"], "interpreter or loader that it names is missing"),
        (["-o", "plain/run.ktrace", "./start"], "cannot write plain/run.ktrace: plain: Not a directory"),
        (["-o", "/proc/run.ktrace", "./start"], "cannot write /proc/run.ktrace"),
        (["-o", ".", "./start"], "that is a folder"),
        (["-o", "start", "./start"], "is the program itself"),
        (["-o", "plain", "./start", "./plain"], "both the program's input and the output"),
    ],
)
def test_bad_input_gets_one_line_before_anything_runs(kerntime, tmp_path, arguments, message):
    for name, text, mode in [("start", "touch ran", 0o755), ("orphan", "#!/no/such", 0o755), ("plain", "x", 0o644)]:
        (tmp_path / name).write_text(text)
        (tmp_path / name).chmod(mode)
    result = kerntime("record", *arguments, status=2)
    assert message in result.stderr
    assert result.stderr.count("\n") == 1
    assert names_in(tmp_path) == ["orphan", "plain", "start"]


def test_a_full_disk_stops_the_recording_and_not_the_program(kerntime, tmp_path):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (20000, 20000))

    command = pretend(kerntime, "chunks 100 touch finished")
    result = kerntime("record", "--", *command, preexec_fn=limit_files, status=None)
    assert (tmp_path / "finished").exists()
    assert "recording stopped early" in result.stderr
    (kept,) = tmp_path.glob("kerntime.ktrace*")
    assert 0 < counts(kerntime, kept)["kernel"] < 10000
    assert not kerntime.report(kept)["trust"]["complete"]


def test_the_parts_are_kept_when_they_cannot_be_joined(kerntime, tmp_path):
    result = kerntime("record", "-o", "out.ktrace", *shell(kerntime, "{}; mkdir out.ktrace", "frames 4"), status=2)
    (parts,) = tmp_path.glob("out.ktrace.parts-*")
    assert str(parts) in result.stderr
    assert counts(kerntime, parts) == {"kernel": 4}


def test_a_pattern_names_the_file_and_its_folders_are_made(kerntime, tmp_path):
    kerntime("record", "-o", "a/b/%h.%r.100%%.ktrace", *pretend(kerntime, "frames 1"), env={"SLURM_PROCID": "5"})
    assert names_in(tmp_path / "a" / "b") == [f"{os.uname().nodename}.5.100%.ktrace"]


def test_two_recordings_never_write_one_file(kerntime, tmp_path):
    with running(kerntime, "record", "--", *pretend(kerntime, "name first touch ready frames 1 until go")) as first:
        wait_for((tmp_path / "ready").exists)
        assert "another recording" in kerntime("record", "--", *pretend(kerntime, "name second frames 1")).stderr
        (tmp_path / "go").touch()
        assert first.wait(30) == 0
    (other,) = tmp_path.glob("kerntime.*.ktrace")
    assert (list(counts(kerntime)), list(counts(kerntime, other))) == (["first"], ["second"])


def test_under_mpirun_each_rank_has_a_file_even_with_no_pattern(kerntime, tmp_path, need):
    launcher = [need("mpirun"), "--allow-run-as-root", "--oversubscribe", "-n", "3"]
    record = [kerntime.program, "record", "-o", "job/run.ktrace", "--", *pretend(kerntime, "frames 2")]
    type(kerntime)(launcher[0], tmp_path)(*launcher[1:], *record)
    assert names_in(tmp_path / "job") == [f"run.{rank}.ktrace" for rank in range(3)]
    assert kerntime.report("job/run.2.ktrace")["devices"][0]["rank"] == 2


def test_a_process_that_was_cut_short_is_not_said_to_have_finished_no_work(kerntime):
    assert "no work on it finished" in kerntime("record", "--", *pretend(kerntime, "exit 0"), status=3).stderr
    assert "before any work was saved" in kerntime("record", "--", *pretend(kerntime, "die 9"), status=137).stderr


def test_a_rank_with_no_gpu_work_does_not_make_its_launcher_kill_the_job(kerntime):
    assert "no GPU work" in kerntime("record", "true", env={"RANK": "1", "WORLD_SIZE": "2"}).stderr
    kerntime("record", "true", env={"RANK": "0", "WORLD_SIZE": "1"}, status=3)


def test_around_a_launcher_the_ranks_share_one_trace(kerntime):
    kerntime("record", "--", *shell(kerntime, "RANK=0 {} & RANK=1 {}; wait", "frames 2", "frames 3"))
    devices = kerntime.report("kerntime.ktrace")["devices"]
    assert sorted((device["rank"], device["operations"]) for device in devices) == [(0, 2), (1, 3)]


def test_counters_that_nothing_can_use_are_pointed_out(kerntime, build):
    warning = "--counters had no effect"
    assert warning in kerntime("record", "--counters", "--", build / "tests" / "workload", "steady", "2").stderr
    assert warning not in kerntime("record", "--counters", "--", *pretend(kerntime, "frames 2")).stderr


@pytest.mark.parametrize("command", ["record", "top"])
@pytest.mark.parametrize("ignores", [True, False])
def test_the_program_inherits_what_becomes_of_sigpipe(kerntime, command, ignores):
    def choose():
        signal.signal(signal.SIGPIPE, signal.SIG_IGN if ignores else signal.SIG_DFL)

    kerntime(command, "--", "sh", "-c", "kill -PIPE $$; exit 7", preexec_fn=choose, status=7 if ignores else 141)
