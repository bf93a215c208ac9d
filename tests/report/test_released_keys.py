"""The keys, columns and metric names that scripts rely on. compatibility/released/ pins them."""

import copy
import json
import re
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import pytest
from released_keys import lost_keys, released
from report_inputs import PLANTED, SYNC_TRACE, long_run, write_sample, write_trace
from report_schema import SCHEMA, closed, validate, validator

ROOT = Path(__file__).resolve().parents[2]


def cited_keys():
    """No set of traces sets off every branch of every rule, so this reads the rules themselves."""
    source = "".join(path.read_text() for path in (ROOT / "src" / "analysis").glob("*/*.c"))
    arguments = re.findall(r"cite(?:_text|_real|_integer|_total)?\([^,()]+,([^,]+),|\(kt_evidence\)\{([^,]+),", source)
    return {key for argument in arguments for key in re.findall(r'"(\w+)"', "".join(argument))}


@pytest.fixture
def reports(kerntime, build, tmp_path):
    """Between them they have every object of the schema."""
    write_sample(build, tmp_path)
    (tmp_path / "job").mkdir()
    subprocess.run(
        [build / "tests" / "simulated_job", tmp_path / "job", "4", "20", "allreduce", "2", "gpu"], check=True
    )
    stalled = long_run(steps=20, kernels=10, slow_step=None)
    for event in stalled[len(stalled) // 2 :]:
        event["ts"] += 50_000
    traces = [tmp_path / "job", SYNC_TRACE, write_trace(tmp_path / "stalled.json", stalled)]
    return [json.loads((tmp_path / "report.json").read_text()), *map(kerntime.report, traces)]


def test_reports_keep_their_keys_and_the_schema_has_them_all(reports):
    for report in reports:
        validate(report)
    assert lost_keys(reports, "report") == set()


def test_evidence_keeps_its_keys_and_the_schema_has_them_all():
    assert cited_keys() == set(SCHEMA["$defs"]["Evidence"]["properties"])
    assert {name for _, name in released("evidence")} - cited_keys() == set()


def add_a_key_to_every_object(value, place=""):
    for key, item in value.items() if isinstance(value, dict) else enumerate(value):
        if isinstance(item, dict | list):
            add_a_key_to_every_object(item, key)
    if isinstance(value, dict) and place not in ("attributes", "metadata", "time_distribution"):
        value["from_a_later_version"] = [1]


def test_the_schema_lets_later_versions_add_keys_but_not_drop_them(reports):
    published = validator(SCHEMA)
    for report in reports[:2]:
        later = copy.deepcopy(report)
        add_a_key_to_every_object(later)
        published.validate(later)
        assert not validator(closed(SCHEMA)).is_valid(later)
        del report["devices"][0]["span_ns"]
        assert not published.is_valid(report)


def test_a_comparison_keeps_its_keys(kerntime):
    with_scopes = ROOT / "tests/compatibility/released/trace-v1.ktrace"
    pairs = [(SYNC_TRACE, PLANTED / "sync_per_op.fixed.json.gz"), (with_scopes, with_scopes)]
    results = [json.loads(kerntime("compare", *pair, "--format", "json").stdout) for pair in pairs]
    assert lost_keys(results, "compare") == set()
    assert {type(part[key]) for part in results[0]["parts"] for key in ("base_ns", "new_ns")} == {int}


def test_csv_and_sqlite_keep_their_columns(kerntime, tmp_path):
    header = kerntime("export", SYNC_TRACE, "--format", "csv", "-o", "-").stdout.partition("\n")[0]
    assert released("csv") - {("csv", column) for column in header.split(",")} == set()
    kerntime("export", SYNC_TRACE, "-o", "run.db")
    with closing(sqlite3.connect(tmp_path / "run.db")) as database:
        columns = database.execute(
            "SELECT 'sqlite.' || t.name, c.name FROM sqlite_master t, pragma_table_info(t.name) c"
        )
        assert released("sqlite") - set(columns) == set()


def test_openmetrics_keeps_its_names(kerntime):
    text = kerntime("export", SYNC_TRACE, "--format", "openmetrics", "-o", "-").stdout
    names = {("openmetrics", name) for name in re.findall(r"^# TYPE (\w+)", text, re.MULTILINE)}
    names |= {("openmetrics.labels", name) for name in re.findall(r'[{,](\w+)="', text)}
    assert released("openmetrics") - names == set()
