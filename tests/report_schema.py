"""docs/report.schema.json, and a stricter form of it."""

import importlib
import json
import os
from pathlib import Path

import pytest

SCHEMA = json.loads((Path(__file__).resolve().parents[1] / "docs" / "report.schema.json").read_text())


def closed(schema):
    """The published schema allows new keys. This one does not, so that every key that is written is described."""
    if isinstance(schema, list):
        return [closed(part) for part in schema]
    if not isinstance(schema, dict):
        return schema
    inner = {key: closed(value) for key, value in schema.items()}
    for reference in inner.pop("allOf", []):
        base = closed(SCHEMA["$defs"][reference["$ref"].rpartition("/")[2]])
        inner["properties"] |= base["properties"]
        inner["required"] += base["required"]
    return inner | {"additionalProperties": False} if "properties" in inner else inner


def validator(schema):
    """Refuses a schema that is not one."""
    load = importlib.import_module if os.environ.get("CI") else pytest.importorskip
    return load("jsonschema_rs").Draft202012Validator(schema)


def validate(report):
    validator(closed(SCHEMA)).validate(report)
