"""The manual names only what the headers have."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
PAGES = sorted([*ROOT.glob("docs/*.md"), *ROOT.glob("README.md")])

# These also speak to contributors, so they may name what is inside the library.
INSIDE_PAGES = {"architecture.md", "findings.md"}


def names_in(text):
    return set(re.findall(r"\b(?:kt|KT)_\w+", text))


def declared_in(folder):
    code = "".join(header.read_text() for header in (ROOT / folder).rglob("*.h"))
    return names_in(re.sub(r"/\*.*?\*/", "", code, flags=re.DOTALL))


PUBLIC = declared_in("include")
PRIVATE = declared_in("src")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_each_name_is_declared(page):
    known = PUBLIC | PRIVATE if page.name in INSIDE_PAGES else PUBLIC
    assert names_in(page.read_text()) - known == set()
