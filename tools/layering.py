"""Checks that each part of the source includes only what the architecture allows it, and that no file is too long."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

# Each may use itself and those before it.
LAYERS = ["base", "trace", "analysis", "report", "core", "backend", "bench", "inject", "import", "cli"]

VENDOR_HEADERS = {
    "vulkan": r"vulkan/",
    "webgpu": r"webgpu|wgpu",
    "cuda": r"cuda|cupti|nvml|nvtx|nvperf|nvrtc",
    "opencl": r"CL/",
    "opengl": r"GL/|GLES\d*/|EGL/|KHR/",
}

LONGEST_FILE = 600
INCLUDE = re.compile(r'\s*#\s*include\s*[<"]([^>"]+)[>"]')


def api_of(header: str) -> str | None:
    """The GPU API that a header belongs to, whether it is the vendor's or one of ours."""
    for api, vendor in VENDOR_HEADERS.items():
        if re.match(rf"{vendor}|(backend|inject)/{api}/|kerntime/(detail/)?{api}", header):
            return api
    return None


def objection(source: str, header: str) -> str | None:
    """Why `source`, a path under src/ or include/, may not include `header`."""
    if ".." in header.split("/"):
        return "a header is named by its path under src/"
    if api_of(header) not in (None, api_of(source)):
        return f"only the {api_of(header)} back end, recorder and public header may use it"
    layer, used = source.split("/")[0], header.split("/")[0]
    if used not in LAYERS:
        return None
    if layer == "kerntime":
        return "a public header cannot use a private one"
    if layer not in LAYERS:
        return f"{layer} is not a known layer"
    return f"{used} is built on {layer}" if LAYERS.index(used) > LAYERS.index(layer) else None


def problems(root: Path) -> Iterator[str]:
    for folder in (root / "include", root / "src"):
        for path in sorted(path for path in folder.rglob("*") if path.suffix in (".c", ".h", ".hpp")):
            lines = path.read_text(encoding="utf-8").splitlines()
            if len(lines) > LONGEST_FILE:
                yield f"{path.relative_to(root)}: {len(lines)} lines; split it to fit in {LONGEST_FILE}"
            for number, line in enumerate(lines, 1):
                match = INCLUDE.match(line)
                if match and (reason := objection(path.relative_to(folder).as_posix(), match[1])):
                    yield f"{path.relative_to(root)}:{number}: includes {match[1]}, but {reason}"


if __name__ == "__main__":
    sys.exit("\n".join(problems(Path(__file__).resolve().parent.parent)) or None)
