"""The project's own checks fail when they should: `make bench`, and tests whose traces are absent."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]


@pytest.mark.parametrize(
    ("value", "budget", "least", "verdict"),
    [
        ("1.05", 1.05, 0, "ok"),
        ("1.06", 1.05, 0, "OVER"),
        ("7", None, 0, None),
        ("None", 1.5, 0, None),
        ("0", 1.5, 0, "WRONG"),
        ("-0.3", None, 0, "WRONG"),
        ("0.02", 1.5, 0.2, "WRONG"),
        ("float('nan')", 1.5, 0, "WRONG"),
        ("float('inf')", None, 0, "WRONG"),
    ],
)
def test_the_benchmarks_fail_on_a_missed_budget_or_an_impossible_value(tmp_path, value, budget, least, verdict):
    (tmp_path / "measure.py").write_text(
        f"from harness import publish\npublish('row', {value}, {budget}, '', {least})\npublish('next', 1, 2, '')"
    )
    command = [sys.executable, ROOT / "bench" / "run.py", tmp_path]
    result = subprocess.run(command, env=os.environ | {"KERNTIME_BUILD": str(tmp_path)}, check=False)
    assert result.returncode == (verdict in ("OVER", "WRONG"))
    assert [row["verdict"] for row in json.loads((tmp_path / "bench.json").read_text())] == [verdict, "ok"]


@pytest.mark.parametrize(("ci", "status"), [("true", 1), ("", 0)])
def test_absent_traces_fail_in_ci(tmp_path, ci, status):
    test = f"{ROOT}/tests/import/test_import_files.py::test_reference_figures_match_exactly"
    environment = os.environ | {"CI": ci, "KERNTIME_TRACES": str(tmp_path / "absent")}
    command = [sys.executable, "-m", "pytest", "-rsE", "-p", "no:cacheprovider", test]
    result = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    assert "no reference traces" in result.stdout
    assert result.returncode == status
