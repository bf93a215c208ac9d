"""The pages of the manual, and the blocks of code on them."""

import re
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[2]
PAGES = {path.name: path for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}
FENCED = re.compile(r"^```(.*)\n((?s:.*?))^```$", re.MULTILINE)


class Block(NamedTuple):
    page: str
    line: int
    language: str
    code: str

    def __str__(self):
        return f"{self.page}:{self.line}"


def blocks_on(page):
    text = PAGES[page].read_text()
    return [Block(page, text.count("\n", 0, match.start()) + 1, *match.groups()) for match in FENCED.finditer(text)]


def prose_of(page):
    return FENCED.sub("", PAGES[page].read_text())


BLOCKS = [block for page in PAGES for block in blocks_on(page)]
