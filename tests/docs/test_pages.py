"""What the manual links to and names is there."""

import re

import pytest
from manual import PAGES, ROOT, prose_of

# These also speak to contributors, so they may name what is inside the library.
INSIDE_PAGES = {"architecture.md"}

# Flags of other programs.
FOREIGN_FLAGS = {"--cap-add", "--preload", "--static"}
FOREIGN_FLAGS |= {"--cuda-event-trace", "--cuda-graph-trace", "--cuda-memory-usage", "--cudabacktrace"}  # of nsys
FOREIGN_FLAGS |= {"--include-blobs", "--python-backtrace", "--python-sampling", "--kernel-trace"}  # and of rocprofv3

each_page = pytest.mark.parametrize("page", PAGES)


def words_in(text):
    return set(re.findall(r"\w+", text))


def declared_in(folder):
    code = "".join(header.read_text() for header in (ROOT / folder).rglob("*.h*"))
    return words_in(re.sub(r"/\*.*?\*/", "", code, flags=re.DOTALL))


PUBLIC = declared_in("include")
PRIVATE = declared_in("src")
RULES = set(re.findall(r"\bX\((\w+)\)", (ROOT / "src" / "analysis" / "findings" / "diagnosis.h").read_text()))


def spans_in(text):
    return re.findall(r"`([^`]+)`", text)


def links_on(page):
    """The file and the anchor of each link within the repository."""
    links = re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", prose_of(page))
    return [((PAGES[page].parent / (path or page)).resolve(), anchor) for path, anchor in links]


def anchors_on(page):
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@each_page
def test_links_lead_somewhere(page):
    for path, anchor in links_on(page):
        assert path.exists()
        assert not anchor or anchor in anchors_on(path.name)


def test_the_readme_links_to_every_page():
    assert PAGES.keys() - {path.name for path, _ in links_on("README.md")} == {"README.md"}


def test_the_manual_stays_short():
    assert len(PAGES) <= 22
    assert sum(len(path.read_text().split()) for path in PAGES.values()) <= 30_000


def test_pages_that_the_source_names_exist():
    folders = ("include", "packaging", "python", "src", "tools")
    files = [ROOT / "CHANGELOG.md", *(path for folder in folders for path in (ROOT / folder).rglob("*.*"))]
    text = b"".join(path.read_bytes() for path in files if path.is_file() and path.suffix != ".pyc")
    assert {name.decode() for name in re.findall(rb"\bdocs/([\w-]+\.md)", text)} - PAGES.keys() == set()


@each_page
def test_code_is_fenced_so_that_it_gets_run(page):
    assert re.findall(r"\n\n(?: {4}|\t).*| *```.*|~~~.*", prose_of(page)) == []


@each_page
def test_c_names_are_declared(page):
    known = PUBLIC | PRIVATE if page in INSIDE_PAGES else PUBLIC
    assert set(re.findall(r"\b(?:kt|KT)_\w+", PAGES[page].read_text())) - known == set()


@each_page
def test_paths_and_make_targets_exist(page):
    for span in spans_in(prose_of(page)):
        if re.fullmatch(r"(bench|docs|examples|include|packaging|python|src|tests|tools)/[\w./-]*", span):
            assert any(ROOT.glob(span.replace("API", "*"))), span
    targets = re.findall(r"^([\w-]+):", (ROOT / "Makefile").read_text(), re.MULTILINE)
    assert set(re.findall(r"(?:^|`)make ([a-z-]+)", PAGES[page].read_text(), re.MULTILINE)) <= set(targets)


def test_flags_in_the_prose_are_the_commands(kerntime):
    commands = re.findall(r"^  (\w+)  ", kerntime("--help").stdout, re.MULTILINE)
    flags = {command: set(re.findall(r"--[\w-]+", kerntime(command, "--help").stdout)) for command in commands}
    every_flag = FOREIGN_FLAGS.union(["--version"], *flags.values())
    for page in PAGES:
        for span in spans_in(prose_of(page)):
            first = span.removeprefix("kerntime ").split()[0]
            if first in flags or first.startswith("--"):
                assert set(re.findall(r"--\w[\w-]*", span)) <= flags.get(first, every_flag), f"{page}: {span}"


def test_every_finding_is_described():
    assert RULES - set(spans_in(prose_of("findings.md"))) == set()


def test_the_predecessors_lead_to_real_calls_and_keys():
    rows = re.findall(r"^\|.*?\|(.*)", prose_of("library.md").partition("## Coming from")[2], re.MULTILINE)
    assert rows
    names = words_in(" ".join(span for span in spans_in("".join(rows)) if not span.startswith("kerntime ")))
    files = [ROOT / "docs" / "report.schema.json", *ROOT.glob("src/bench/**/*.c"), *ROOT.glob("src/analysis/**/*.c")]
    keys = {key for file in files for key in re.findall(r'"(\w+)"', file.read_text())}
    assert names - PUBLIC - keys - RULES == set()
