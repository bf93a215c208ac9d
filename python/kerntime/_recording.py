"""kerntime.record: the CUDA recorder, loaded into a process that is already running."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator
from typing import TYPE_CHECKING

from kerntime import _native
from kerntime._command import AnyPath, export, find_command, resolve
from kerntime._report import Report, Request

if TYPE_CHECKING:
    import ctypes

_TRACE_STARTS = (b"\x89KTRACE\n", b"\x1f\x8b")

_has_cupti = False


def _load_recorder(keeps_gil: bool) -> ctypes.CDLL:
    import ctypes

    prefix = find_command().parent.parent
    for folder in ("libexec", "lib"):
        if (path := prefix / folder / "kerntime" / "libkerntime_cuda.so").exists():
            recorder = (ctypes.PyDLL if keeps_gil else ctypes.CDLL)(str(path))
            recorder.kt_cuda_recorder_start.argtypes = [ctypes.c_char_p, ctypes.c_char_p, ctypes.c_size_t]
            recorder.kt_cuda_recorder_start.restype = ctypes.c_bool
            return recorder
    raise RuntimeError("this kerntime was built without its CUDA recorder")


@contextlib.contextmanager
def _capturing(folder: str) -> Iterator[None]:
    import ctypes

    global _has_cupti  # noqa: PLW0603

    # While CUPTI first starts, no other thread may launch work or begin a capture.
    start = _load_recorder(keeps_gil=not _has_cupti).kt_cuda_recorder_start
    reason = ctypes.create_string_buffer(1024)
    if not start(os.fsencode(folder), reason, len(reason)):
        raise RuntimeError(f"cannot record: {reason.value.decode(errors='replace')}")
    _has_cupti = True
    try:
        _native.begin_capture(os.fsencode(os.path.join(folder, "scopes.ktrace").replace("%", "%%")))
        yield
    finally:
        _native.end_capture()
        _load_recorder(keeps_gil=False).kt_cuda_recorder_stop()


def _check_output(path: str) -> None:
    """Before the work is done, and not after it."""
    if not path.endswith(".ktrace"):
        raise ValueError(f"{path} must end in .ktrace; kerntime.export makes the other formats from that")
    with contextlib.suppress(FileNotFoundError), open(path, "rb") as file:
        if (start := file.read(8)) and not start.startswith(_TRACE_STARTS):
            raise ValueError(f"{path} is not a .ktrace, so a trace may not replace it; name another file")


@contextlib.contextmanager
def _folder_for(output: str | None) -> Iterator[str]:
    """Where the parts go. As under `kerntime record`, those of a trace that is wanted stay until it has been saved."""
    import shutil
    import tempfile

    owner = os.getpid()
    if output is None:
        temporary = _native.make_folder()
        folder = os.fsdecode(temporary[0])
    else:
        _check_output(output)
        os.makedirs(os.path.dirname(output), exist_ok=True)
        folder = tempfile.mkdtemp(prefix=f"{output}.parts-")
    try:
        yield folder
    finally:
        if os.getpid() == owner and output is None:
            _native.remove_folder(*temporary)
        elif os.getpid() == owner and not any(name.endswith(".ktrace") for name in os.listdir(folder)):
            shutil.rmtree(folder)


def _save(folder: str, output: str) -> None:
    try:
        export(folder, output=output, format="ktrace")
    except ValueError as error:
        raise OSError(f"{error}; the recording is kept in {folder}") from None
    for name in os.listdir(folder):
        os.remove(os.path.join(folder, name))


@contextlib.contextmanager
def record(output: AnyPath | None = None) -> Iterator[Report]:
    """Records this process's CUDA work and scopes during a `with` block, and gives their report.

    The report is empty until the block ends, also by an exception. `output` names a .ktrace to keep.
    Raises RuntimeError if the process cannot be recorded, as when it has no CUDA or is being recorded already.
    The first time, it waits until the GPU has been idle, and raises that too if the GPU stays busy for 3 s.
    """
    made, owner, failure = Report(), os.getpid(), None
    path = None if output is None else resolve(output)
    with _folder_for(path) as folder:
        with _capturing(folder):
            try:
                yield made
            except BaseException as error:  # an interrupted cell's trace is worth as much as any
                failure = error
        try:
            if os.getpid() == owner:  # and not a child that was forked in the block
                if path:
                    _save(folder, path)
                made._fill(Request((os.fsencode(path or folder),), title="kerntime.record()"))
                made.page()
                if path and (failure or not made["devices"]):  # so that it pushes no good trace out of NAME.old
                    _native.mark_failed(os.fsencode(path))
        finally:
            if failure:
                raise failure
