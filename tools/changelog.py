"""The breaks that CHANGELOG.md gives an upgrade step for."""

import re
from pathlib import Path

CHANGELOG = Path(__file__).resolve().parent.parent / "CHANGELOG.md"

HOW_TO_BREAK = (
    "This breaks programs that follow a release's docs. If users gain from that, add a row to the newest table of "
    'upgrade steps in CHANGELOG.md: "| Removed `NAME` | what to do |", or "Changed".'
)


def announced_breaks(changelog: str) -> set[str]:
    """The names in the newest release's rows that begin with "Removed" or "Changed" and say what to do."""
    newest = changelog.split("\n## ")[1]
    cells = re.findall(r"^\| (?:Removed|Changed) ([^|]*)\| *[^| ]", newest, re.MULTILINE)
    return set(re.findall(r"`([^`]+)`", "".join(cells)))


def is_announced(name: str, breaks: set[str]) -> bool:
    """A flag takes its words with it, and a JSON key the keys inside it."""
    return any(name == each or name.startswith((f"{each} ", f"{each}.")) for each in breaks)
