"""What report, compare and export share: compressed outputs, and the progress bar."""

import gzip
import os
import pty
import select
import subprocess
from pathlib import Path

import pytest

TRACE = Path(__file__).parent.parent / "data" / "planted" / "small_grid.slow.json.gz"


@pytest.mark.parametrize(
    ("command", "name"),
    [(["export"], "out.json"), (["export"], "out.CSV"), (["report"], "out.json"), (["compare", TRACE], "out.md")],
)
def test_a_name_that_ends_in_gz_is_compressed(kerntime, tmp_path, command, name):
    kerntime(*command, TRACE, "-o", name)
    kerntime(*command, TRACE, "-o", f"{name}.gz")
    assert gzip.decompress((tmp_path / f"{name}.gz").read_bytes()) == (tmp_path / name).read_bytes()


def test_a_database_is_not_compressed(kerntime, tmp_path):
    assert "leave out the .gz" in kerntime("export", TRACE, "-o", "out.sqlite.gz", status=2).stderr
    assert not list(tmp_path.iterdir())


def read_until(terminal, text):
    shown = b""
    while text not in shown:
        assert select.select([terminal], [], [], 30)[0], shown
        shown += os.read(terminal, 4096)


def test_the_bar_goes_on_after_reading(kerntime, tmp_path):
    """The output is a pipe that is not read until the bar has been seen."""
    os.mkfifo(tmp_path / "page.html")
    ours, theirs = pty.openpty()
    command = [kerntime.program, "report", TRACE, "-o", "page.html"]
    process = subprocess.Popen(command, cwd=tmp_path, stderr=theirs, env={**os.environ, "TERM": "xterm"})
    with open(tmp_path / "page.html", "rb") as page:
        read_until(ours, b"Writing ")
        assert b"</html>" in page.read()
    assert process.wait() == 0
    read_until(ours, b"\r\033[K")
    os.close(ours)
    os.close(theirs)
