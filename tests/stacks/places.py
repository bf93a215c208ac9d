"""The marked lines of the programs here, and those that a trace has."""

from pathlib import Path

SOURCES = Path(__file__).resolve().with_name("native")


def line_of(source, mark):
    lines = (SOURCES / source).read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if line.endswith((f"/* {mark} */", f"# {mark}")))


def place(function, source, mark):
    return function, str(SOURCES / source), line_of(source, mark)


def places(event):
    return [(frame["function"], frame["file"], frame["line"]) for frame in event["stack"]]
