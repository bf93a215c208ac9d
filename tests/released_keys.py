"""The names in compatibility/released/keys.txt, and those that a JSON document has."""

import re
from pathlib import Path

from changelog import CHANGELOG, announced_breaks, is_announced

KEYS = Path(__file__).parent / "compatibility/released/keys.txt"
NAMED_BY_THE_TRACE = ("attributes", "metadata", "time_distribution", "evidence")


def released(prefix):
    """Each line of the file, with those indented under it, is a place and the names in it.

    A name that the changelog takes away, as `report.trust.valid` or `csv.pid`, is left out."""
    places = re.findall(r"^(\S+):(.*(?:\n .*)*)", KEYS.read_text(), re.MULTILINE)
    names = {(place, name) for place, names in places for name in names.split() if place.split(".")[0] == prefix}
    assert names
    announced = announced_breaks(CHANGELOG.read_text())
    return {(place, name) for place, name in names if not is_announced(f"{place}.{name}", announced)}


def keys_of(value, place):
    if isinstance(value, list):
        return {key for item in value for key in keys_of(item, place)}
    if not isinstance(value, dict) or place.endswith(NAMED_BY_THE_TRACE):
        return set()
    inner = (keys_of(item, place if key == "children" else f"{place}.{key}") for key, item in value.items())
    return {(place, key) for key in value}.union(*inner)


def lost_keys(document, name):
    return released(name) - keys_of(document, name)
