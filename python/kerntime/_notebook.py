"""The cell magic %%kerntime."""

from __future__ import annotations

import ast
import importlib
import shlex
import sys
from types import CodeType
from typing import Any

from kerntime._recording import record
from kerntime._report import Report


def _compile(shell: Any, cell: str) -> tuple[CodeType, CodeType | None]:
    """The cell's code, and apart from it a last expression whose value is to be shown."""
    source = "\n" + shell.transform_cell(cell)  # the first line is the magic
    file = shell.compile.cache(source, shell.execution_count)
    tree = shell.transform_ast(shell.compile.ast_parse(source, file))
    is_shown = tree.body and isinstance(tree.body[-1], ast.Expr) and not source.rstrip().endswith(";")
    result = shell.compile(ast.Expression(tree.body.pop().value), file, "eval") if is_shown else None
    return shell.compile(tree, file, "exec"), result


def load_ipython_extension(shell: Any) -> None:
    """Adds %%kerntime to IPython. Importing kerntime there does so too."""

    def kerntime(line: str, cell: str) -> Report:
        """Records the cell's CUDA work, and shows the report. `%%kerntime -o FILE` also keeps the trace."""
        ipython = importlib.import_module("IPython")
        words = shlex.split(line)
        if len(words) == 1 and words[0].startswith("--output="):
            words = words[0].split("=", 1)
        if words and (len(words) != 2 or words[0] not in ("-o", "--output")):
            raise ipython.core.error.UsageError("write %%kerntime, or %%kerntime -o FILE")
        body, result = _compile(shell, cell)
        made = Report()
        try:
            with record(words[1] if words else None) as made:
                exec(body, shell.user_global_ns, shell.user_ns)
                value = eval(result, shell.user_global_ns, shell.user_ns) if result else None
        except BaseException:
            if made:  # as of a loop that was interrupted
                ipython.display.display(made)
            raise
        if value is not None:
            ipython.display.display(value)
        return made

    shell.register_magic_function(kerntime, "cell")


def join_running_shell() -> None:
    shell = getattr(sys.modules.get("IPython"), "get_ipython", lambda: None)()
    if shell:
        load_ipython_extension(shell)
