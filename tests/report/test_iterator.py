"""The C library's iterator gives what a CSV export has."""

import csv
import json
import math
from pathlib import Path

import pytest
from recording import output_of

DATA = Path(__file__).resolve().parent.parent / "data"
COLUMNS = ("id", "kind", "name", "start_ns", "duration_ns", "launch_id", "pid", "device", "track", "file", "line")


@pytest.mark.parametrize(
    "trace", ["foreign/jax_loader.xplane.pb.gz", "foreign/training.pickle.gz", "planted/pageable_copy.slow.json.gz"]
)
def test_every_event_comes_in_order_of_time_with_the_columns_of_an_export(kerntime, build, tmp_path, trace):
    kerntime("export", DATA / trace, "-o", "run.ktrace")
    exported = csv.DictReader(kerntime("export", "run.ktrace", "--format=csv", "-o", "-").stdout.splitlines())
    exported = {row["id"]: row for row in exported}
    listed = [
        line.split("\t")
        for line in output_of(build / "tests" / "report_list_publicly", tmp_path / "run.ktrace").splitlines()
    ]
    assert len(listed) == len(exported) > 100
    assert listed == sorted(listed, key=lambda fields: int(fields[3]))
    for fields in listed:
        row = exported[fields[0]]
        value, *keys = fields[len(COLUMNS) :]
        assert ["" if field == "-1" else field for field in fields[: len(COLUMNS)]] == [row[key] for key in COLUMNS]
        assert float(value) == float(row["value"]) if row["value"] else math.isnan(float(value))
        assert keys == list(json.loads(row["attributes"] or "{}"))
