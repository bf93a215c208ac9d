"""kerntime.record: the CUDA recorder, loaded into a process that is already running."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator
from typing import TYPE_CHECKING

from kerntime import _native
from kerntime._command import AnyPath, export, find_command
from kerntime._report import Report, Request

if TYPE_CHECKING:
    import ctypes


def _load_recorder() -> ctypes.CDLL:
    import ctypes

    prefix = find_command().parent.parent
    for folder in ("libexec", "lib"):
        if (path := prefix / folder / "kerntime" / "libkerntime_cuda.so").exists():
            recorder = ctypes.CDLL(str(path))
            recorder.kt_cuda_recorder_start.argtypes = [ctypes.c_char_p, ctypes.c_char_p, ctypes.c_size_t]
            recorder.kt_cuda_recorder_start.restype = ctypes.c_bool
            return recorder
    raise RuntimeError("this kerntime was built without its CUDA recorder")


@contextlib.contextmanager
def _capturing(folder: str) -> Iterator[None]:
    import ctypes

    recorder = _load_recorder()
    reason = ctypes.create_string_buffer(1024)
    if not recorder.kt_cuda_recorder_start(os.fsencode(folder), reason, len(reason)):
        raise RuntimeError(f"cannot record: {reason.value.decode(errors='replace')}")
    try:
        _native.begin_capture(os.fsencode(os.path.join(folder, "scopes.ktrace").replace("%", "%%")))
        yield
    finally:
        _native.end_capture()
        recorder.kt_cuda_recorder_stop()


@contextlib.contextmanager
def record(output: AnyPath | None = None) -> Iterator[Report]:
    """Records this process's CUDA work and scopes during a `with` block, and gives their report.

    The report is empty until the block ends, also by an exception. `output` names a .ktrace to keep.
    Raises RuntimeError if the process cannot be recorded, as when it has no CUDA or is being recorded already.
    """
    import tempfile

    made = Report()
    with tempfile.TemporaryDirectory(prefix="kerntime.") as folder:
        failure = None
        with _capturing(folder):
            try:
                yield made
            except BaseException as error:  # an interrupted cell's trace is worth as much as any
                failure = error
        try:
            made._fill(Request((os.fsencode(folder),), title="kerntime.record()"))
            made.page()
            if output is not None:
                export(folder, output=output, format="ktrace")
        finally:
            if failure:
                raise failure
