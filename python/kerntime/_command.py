"""The functions that run the command, which was installed with this module."""

from __future__ import annotations

import json
import math
import os
import warnings
from pathlib import Path
from typing import Union

from kerntime._results import Results

AnyPath = Union[str, "os.PathLike[str]"]
DEFAULT_TRACE = "kerntime.ktrace"
_USAGE = 2


def resolve(path: AnyPath) -> str:
    """As a shell would read it, and proof against a later change of folder."""
    return os.path.abspath(os.path.expanduser(os.fsdecode(path)))


def find_command() -> Path:
    """Where the wheel's record has it, or else near the package, as in a build tree or after `pip --target`."""
    from importlib import metadata

    site = Path(__file__).resolve().parent.parent
    wheels = metadata.distributions(name="kerntime", path=[str(site)])
    recorded = [Path(file.locate()) for wheel in wheels for file in wheel.files or [] if file.match("bin/kerntime")]
    for path in (*recorded, site / "bin" / "kerntime", site.parent / "bin" / "kerntime"):
        if path.is_file():
            return path.resolve()
    raise FileNotFoundError(f"the command kerntime is not installed with the module in {site}")


def _run(name: str, inputs: tuple[AnyPath, ...], **options: object) -> tuple[int, str, list[str]]:
    """The status, the output and the warnings. An option that is None or False is left out."""
    import subprocess

    paths = [os.path.expanduser(os.fsdecode(path)) for path in inputs]
    for path in paths:
        os.stat(path)  # for FileNotFoundError and its like
    flags = [
        f"--{key.replace('_', '-')}" + ("" if value is True else f"={value}")
        for key, value in options.items()
        if value is not None and value is not False
    ]
    command: list[AnyPath] = [find_command(), name, *flags, "--", *paths]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", errors="replace", check=False)
    messages = [line.removeprefix("kerntime: ") for line in done.stderr.splitlines()]
    if done.returncode == _USAGE or done.returncode < 0:
        raise ValueError("\n".join(messages) or f"kerntime was ended by signal {-done.returncode}")
    return (
        done.returncode,
        done.stdout,
        [line.removeprefix("warning: ") for line in messages if line.startswith("warning: ")],
    )


class Comparison(Results):
    """The JSON of `kerntime compare` as a dict, which shows itself as the text."""

    status = 0
    """The command's exit status: 1 for a regression, and 3 if the sides cannot be compared."""


def _percentage(threshold: float | str | None) -> str | None:
    """A gate with a threshold of 5, meant as 5%, would pass nearly everything."""
    if threshold is None or isinstance(threshold, str):
        return threshold
    if not 0 <= threshold < 1:
        raise ValueError(f'the threshold is a share below 1, such as 0.05, or text such as "5%", and not {threshold}')
    return f"{100 * threshold:f}%"


def compare(
    base: AnyPath,
    new: AnyPath,
    *,
    threshold: float | str | None = None,
    gate: str | None = None,
    filter: str | None = None,
    step: str | None = None,
    allow_different_devices: bool = False,
    strict: bool = False,
    scopes_on: str | None = None,
) -> Comparison:
    """What `kerntime compare` gives, with the options of the same names. The threshold is 0.05 or "5%"."""
    options = {
        "threshold": _percentage(threshold),
        "gate": gate,
        "filter": filter,
        "step": step,
        "allow_different_devices": allow_different_devices,
        "strict": strict,
        "scopes_on": scopes_on,
    }
    status, data, complaints = _run("compare", (base, new), format="json", **options)
    made = Comparison(json.loads(data))
    made.status, made.text = status, _run("compare", (base, new), **options)[1]
    for complaint in complaints:
        warnings.warn(complaint, RuntimeWarning, stacklevel=2)
    return made


def export(
    path: AnyPath = DEFAULT_TRACE,
    *more_paths: AnyPath,
    output: AnyPath,
    format: str | None = None,
    from_ns: float | None = None,
    to_ns: float | None = None,
    scopes_on: str | None = None,
) -> None:
    """Does what `kerntime export` does. Without a format, the output's extension chooses it."""
    times = {key: f"{math.ceil(time)}ns" for key, time in (("from", from_ns), ("to", to_ns)) if time is not None}
    if output == "-":
        raise ValueError("the output must be a file; `python -m kerntime export -o -` writes to stdout")
    options = {"output": resolve(output), "format": format, "scopes_on": scopes_on, **times}
    for complaint in _run("export", (path, *more_paths), **options)[2]:
        warnings.warn(complaint, RuntimeWarning, stacklevel=2)
