"""The cell magic %%kerntime."""

from __future__ import annotations

import shlex
import sys
from typing import Any

from kerntime._recording import record
from kerntime._report import Report


def load_ipython_extension(shell: Any) -> None:
    """Adds %%kerntime to IPython. Importing kerntime there does so too."""

    def kerntime(line: str, cell: str) -> Report:
        """Records the cell's CUDA work, and shows the report. `%%kerntime -o FILE` also keeps the trace."""
        words = shlex.split(line)
        if words and (len(words) != 2 or words[0] not in ("-o", "--output")):
            raise ValueError("usage: %%kerntime [-o FILE]")
        source = "\n" + shell.transform_cell(cell)  # the first line is the magic
        code = shell.compile(source, shell.compile.cache(source, shell.execution_count), "exec")
        with record(words[1] if words else None) as made:
            exec(code, shell.user_global_ns, shell.user_ns)
        return made

    shell.register_magic_function(kerntime, "cell")


def join_running_shell() -> None:
    shell = getattr(sys.modules.get("IPython"), "get_ipython", lambda: None)()
    if shell:
        load_ipython_extension(shell)
