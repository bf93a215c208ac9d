"""What a report and a comparison share: each is its JSON as a dict, shows itself as text, and has tables."""

from __future__ import annotations

import importlib
import json
from collections.abc import Iterator
from typing import Any

Row = dict[str, Any]


def _flatten(row: Row, prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in row.items():
        if isinstance(value, dict):
            yield from _flatten(value, f"{prefix}{key}.")
        elif key != "children":
            yield prefix + key, json.dumps(value) if isinstance(value, list) else value


def _walk(tree: list[Row]) -> Iterator[Row]:
    """A tree's nodes, each before its children and with its depth. It may be deeper than Python can recurse."""
    pending = [(node, 0) for node in reversed(tree)]
    while pending:
        node, depth = pending.pop()
        yield {**node, "depth": depth} if "children" in node else node
        pending += [(child, depth + 1) for child in reversed(node.get("children", []))]


def _name_tables(holder: Row, prefix: str = "") -> Iterator[str]:
    for key, value in holder.items():
        if isinstance(value, dict):
            yield from _name_tables(value, f"{prefix}{key}.")
        elif isinstance(value, list) and value and isinstance(value[0], dict):
            yield prefix + key


class Results(dict[str, Any]):
    text = ""
    """As the command prints it."""

    def __repr__(self) -> str:
        return self.text.rstrip("\n") or super().__repr__()

    def _repr_pretty_(self, printer: Any, _: bool) -> None:
        printer.text(repr(self))

    def table(self, name: str = "operations") -> list[Row]:
        """One of the lists, such as "findings", "lines" or "frames.records", as flat rows with the same keys.

        A nested value gets a dotted key, such as "source.line", and a list becomes JSON text.
        """
        found: Any = self
        for key in name.split("."):
            found = found.get(key) if isinstance(found, dict) else None
        if not isinstance(found, list) or not all(isinstance(row, dict) for row in found):
            names = ", ".join(_name_tables(self))
            raise KeyError(f"there is no table {name!r}; there are rows in {names or 'none'}")
        rows = [dict(_flatten(row)) for row in _walk(found)]
        keys = dict.fromkeys(key for row in rows for key in row)
        holders = {key.rpartition(".")[0] for key in keys}  # null in some rows, and spread over columns in others
        return [{key: row.get(key) for key in keys if key not in holders} for row in rows]

    def to_pandas(self, name: str = "operations") -> Any:
        """A table as a pandas.DataFrame."""
        return importlib.import_module("pandas").DataFrame(self.table(name))

    def to_polars(self, name: str = "operations") -> Any:
        """A table as a polars.DataFrame."""
        return importlib.import_module("polars").DataFrame(self.table(name), infer_schema_length=None)
