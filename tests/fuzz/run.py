"""Fuzzes each parser until it has had a number of seconds of CPU time, and prints what that covered.

Corpora, logs and the time spent are kept, so a run that was stopped goes on where it was. An input that crashes, leaks,
hangs or takes too much memory is a finding: it is saved beside the log, and the exit status is 1.
"""

import argparse
import os
import re
import resource
import shutil
import signal
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
SEEDS = ROOT / "tests/fuzz/seeds"
LIMITS = ["-timeout=25", "-rss_limit_mb=1024", "-malloc_limit_mb=512"]
LONGEST_INPUT = 12_000  # or else the longest seed
SCHEDULE = "-entropic=0"  # with this much code in reach, the default spends half of the time on its own books

# The texts in these sources are the words that a parser, or what follows it, gives a meaning to.
WORD_SOURCES = {
    "database": ["import/nsight/*.c", "import/rocprof/*.c"],
    "json": ["import/*.c", "analysis/*.c"],
    "ktrace": ["trace/keys.h", "analysis/**/*.c"],
    "pickle": ["import/snapshot/*.c"],
    "rocprof": ["import/rocprof/*.c"],
    "spirv": [],
    "tuning": ["base/store.c"],
    "xplane": ["import/xplane/*", "import/xla.c"],
}
EXTREMES = [
    "-1",
    "1e308",
    "1e-320",
    "nan",
    "4611686018427387",
    "9223372036854775807",
    r"\xff\xff\xff\xff\xff\xff\xff\xff\x7f",
]


def write_dictionary(parser: str, path: Path) -> None:
    sources = [source for pattern in WORD_SOURCES[parser] for source in (ROOT / "src").glob(pattern)]
    words = {word for source in sources for word in re.findall(r'(?<!include )"([\w :#.-]{2,32})"', source.read_text())}
    path.write_text("".join(f'"{word}"\n' for word in sorted(words) + EXTREMES))


def run_for(seconds: int, command: list[str], log: Path) -> tuple[bool, float]:
    """Whether it lasted, and the CPU time that it took."""
    with log.open("w") as output, tempfile.TemporaryDirectory() as temporary:
        # Most of the sanitizer's default quarantine would count against the limit on memory.
        environment = {**os.environ, "TMPDIR": temporary, "ASAN_OPTIONS": "quarantine_size_mb=32"}
        fuzzer = subprocess.Popen(command, stdout=output, stderr=output, env=environment)
        resource.prlimit(fuzzer.pid, resource.RLIMIT_CORE, (0, 0))
        resource.prlimit(fuzzer.pid, resource.RLIMIT_CPU, (seconds, resource.RLIM_INFINITY))
        _, status, usage = os.wait4(fuzzer.pid, 0)
    return os.waitstatus_to_exitcode(status) == -signal.SIGXCPU, usage.ru_utime + usage.ru_stime


def fuzz(parser: str, build: Path, seconds: int) -> bool:
    folder = build / "runs" / parser
    corpus, log, words, ledger = (folder / name for name in ("corpus", "log", "words", "seconds-and-inputs"))
    corpus.mkdir(parents=True, exist_ok=True)
    spent, inputs = map(int, ledger.read_text().split()) if ledger.exists() else (0, 0)
    is_clean = True
    while is_clean and spent < seconds:  # on a busy machine the kernel's limit can come early
        write_dictionary(parser, words)
        program = str(shutil.copy(build / "tests" / f"fuzz_{parser}", folder))  # so that it can be rebuilt meanwhile
        places = [f"-dict={words}", f"-artifact_prefix={folder}/", str(corpus), str(SEEDS / parser)]
        longest = max(LONGEST_INPUT, *(seed.stat().st_size for seed in (SEEDS / parser).iterdir()))
        is_clean, taken = run_for(seconds - spent, [program, *LIMITS, f"-max_len={longest}", SCHEDULE, *places], log)
        spent += round(taken)
        inputs += int(["0", *re.findall(r"^#(\d+)", log.read_text(errors="replace"), re.MULTILINE)][-1])
        ledger.write_text(f"{spent} {inputs}\n")
    edges = ["0", *re.findall(r" cov: (\d+)", log.read_text(errors="replace"))][-1]
    verdict = "no finding" if is_clean else f"FAILED: see {log}"
    print(f"{parser:8}{spent:6} s of CPU {inputs:13,} inputs {edges:>7} edges   {verdict}", flush=True)
    return is_clean


def main() -> int:
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("build", type=Path, help="a tree built with -DKERNTIME_SANITIZE=...,fuzzer-no-link")
    options.add_argument("parsers", nargs="*", default=list(WORD_SOURCES))
    options.add_argument("--seconds", type=int, default=1200)
    chosen = options.parse_args()
    with ThreadPoolExecutor(len(chosen.parsers)) as pool:
        results = list(pool.map(lambda parser: fuzz(parser, chosen.build, chosen.seconds), chosen.parsers))
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
