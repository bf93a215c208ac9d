"""JAX's XPlane. tests/data/foreign/jax_programs.py says what its 40 steps must hold."""

import gzip

from support.foreign_files import FOREIGN, events_of, every_output, notes, unpack

LOADER = FOREIGN / "jax_loader.xplane.pb.gz"
CONTENT = unpack("jax_loader.xplane.pb")


def test_work_steps_and_the_finding_of_its_recording(kerntime):
    report = kerntime.report(LOADER)
    [device] = report["devices"]
    assert (device["name"], device["api"], device["operations"]) == ("NVIDIA H200", "cuda", 40 * 11)
    assert (report["frames"]["count"], report["trust"]["unlinked"]) == (40, 0)
    assert report["findings"][0]["id"] == "host_bound"
    assert report["findings"][0]["source"]["function"] == "loader"


def test_kernels_have_their_programs_names_and_lines(kerntime):
    kernels = events_of(kerntime, LOADER, "kernel")
    assert {kernel["stack"][0]["line"] for kernel in kernels if kernel["name"] == "loop_multiply_fusion_2"} == {14}
    assert {kernel["stack"][0]["line"] for kernel in kernels if kernel["name"].startswith("input_reduce")} == {15}
    scopes = [(scope.get("parent"), scope["name"]) for scope in events_of(kerntime, LOADER, "gpu_scope")]
    assert (scopes.count((None, "jit_layers")), scopes.count(("jit_layers", "jit(layers)/dot_general"))) == (40, 160)


def test_a_log_folder_may_be_gzipped(kerntime, tmp_path):
    folder = tmp_path / "logs" / "plugins" / "profile" / "2026_01_10_09_00_00"
    folder.mkdir(parents=True)
    (folder / "host.xplane.pb.gz").write_bytes(gzip.compress(CONTENT))
    (folder / "host.trace.json.gz").write_bytes(gzip.compress(b'[{"ph":"X","cat":"kernel","name":"k","ts":1,"dur":1}]'))
    assert kerntime.report("logs")["trust"] == kerntime.report(LOADER)["trust"]


def test_a_log_folder_is_its_latest_run_counted_once(kerntime, tmp_path):
    for run, content in (("2026_01_09_10_00_00", b"\n"), ("2026_01_10_09_00_00", CONTENT)):
        folder = tmp_path / "logs" / "plugins" / "profile" / run
        folder.mkdir(parents=True)
        (folder / "host.xplane.pb").write_bytes(content)
        for twin in ("host.trace.json.gz", "perfetto_trace.json.gz"):
            (folder / twin).write_bytes(gzip.compress(b'[{"ph":"X","cat":"kernel","name":"k","ts":1,"dur":1}]'))
    for path in (tmp_path / "logs", folder.parent, folder):
        report = kerntime.report(path)
        assert (report["trust"]["valid"], report["trust"]["complete"]) == (
            kerntime.report(LOADER)["trust"]["valid"],
            True,
        )
        assert ("latest of 2 runs" in notes(report)) == (path != folder)


def test_files_beside_a_log_folders_runs_are_not_passed_over_in_silence(kerntime, tmp_path):
    folder = tmp_path / "logs" / "plugins" / "profile" / "2026_01_10_09_00_00"
    folder.mkdir(parents=True)
    (folder / "host.xplane.pb").write_bytes(CONTENT)
    kerntime("export", LOADER, "-o", "logs/other.ktrace")
    assert "logs itself were not read" in notes(kerntime.report("logs"))


def test_a_cut_file_gives_its_whole_planes(kerntime, tmp_path):
    (tmp_path / "cut").write_bytes(CONTENT[: len(CONTENT) // 2])
    report = kerntime.report("cut")
    assert report["devices"][0]["operations"] == 440 and not report["trust"]["complete"]
    (tmp_path / "cut").write_bytes(CONTENT[:5000])
    assert "cut or damaged" in kerntime("report", "cut", status=2).stderr


def test_fields_of_a_later_release_are_passed_over(kerntime, tmp_path):
    (tmp_path / "newer").write_bytes(CONTENT + b"\x78\x01" + b"\x7a\x02ab" + b"\x7d1234" + b"\x7912345678")
    assert kerntime.report("newer")["devices"] == kerntime.report(LOADER)["devices"]
    assert kerntime.report("newer")["trust"]["complete"]


def test_another_kind_of_device_is_not_taken_for_no_work(kerntime, tmp_path):
    (tmp_path / "tpu").write_bytes(CONTENT.replace(b"/device:GPU:0", b"/device:TPU:0"))
    report = kerntime.report("tpu")
    assert report["trust"]["unsupported"] == 440 and "/device:TPU:0" in notes(report)


def test_dropped_events_and_the_users_name(kerntime, tmp_path):
    warning = b"Dropped or dropped 5 events in /home/alice"
    content = CONTENT.replace(b"/opt/torch/.", b"/home/alice/") + bytes([0x1A, len(warning)]) + warning
    (tmp_path / "run").write_bytes(content.replace(b"/tmp/w/jax_programs.py", b"/home/alice/program.py"))
    assert not kerntime.report("run")["trust"]["complete"]
    text = every_output(kerntime, "run")
    assert "~/program.py" in text and "alice" not in text
