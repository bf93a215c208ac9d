"""Files that claim, or unpack to, far more than they hold. Each command has 1 GiB of memory and 10 s of CPU time."""

import gzip
import resource
import struct
import subprocess

import pytest
from endurance import IS_LONG

MEBIBYTE = 1 << 20
BLOCK = 128 << 10
EVENTS = 1 << 18
CRC_TABLE = list(range(256))
for _ in range(8):
    CRC_TABLE = [value >> 1 ^ 0x82F63B78 * (value & 1) for value in CRC_TABLE]


def crc32c(data):
    value = 0xFFFFFFFF
    for byte in data:
        value = CRC_TABLE[(value ^ byte) & 255] ^ value >> 8
    return value ^ 0xFFFFFFFF


def number(value):
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + number(value >> 7)


def zstd(*parts):
    """A frame, and its size unpacked. A part is bytes, or a byte and how many times it is repeated."""
    blocks = []
    for part in parts:
        if isinstance(part, bytes):
            blocks.append((0, len(part), part))
        else:
            blocks += [(1, min(BLOCK, part[1] - done), bytes([part[0]])) for done in range(0, part[1], BLOCK)]
    frame = b"".join((size << 3 | kind << 1).to_bytes(3, "little") + content for kind, size, content in blocks)
    return b"\x28\xb5\x2f\xfd\x00\x38" + frame + b"\x01\x00\x00", sum(size for _, size, _ in blocks)


def chunks(count, frame, events=0, packed_size=None, unpacked_size=None):
    payload, size = frame
    sizes = (packed_size or len(payload), unpacked_size or size, crc32c(payload))
    start = b"\x89KTRACE\n" + struct.pack("<HBBIQ", 1, 1, 1, events, 1)
    headers = (start + struct.pack("<QqqIII", sequence, 0, 0, *sizes) for sequence in range(count))
    return b"".join(header + struct.pack("<I", crc32c(header)) + payload for header in headers)


def instants(*padding):
    """The most events that a chunk may have, all alike."""
    return zstd(bytes(5) + number(EVENTS) * 7, (52, EVENTS), (0, 6 * EVENTS), *padding)


def gzipped(start, repeated, mebibytes):
    return gzip.compress(start) + gzip.compress(repeated * (4 * MEBIBYTE // len(repeated))) * (mebibytes // 4)


DAMAGED, RATIO, LONG = "damaged throughout", "times its size", "longer than the limit"
BOMBS = {
    "zstd of zeros": (RATIO, lambda: chunks(1000, zstd((0, 64 * MEBIBYTE)))),
    "zstd of events": (RATIO, lambda: chunks(2000, instants(), EVENTS)),
    "zstd inside gzip": (RATIO, lambda: gzip.compress(chunks(2000, instants(bytes(12_000)), EVENTS))),
    "zstd past its stated size": (DAMAGED, lambda: chunks(100, zstd((0, 4096 * MEBIBYTE)), unpacked_size=1000)),
    "unpacked size": (DAMAGED, lambda: chunks(1, zstd(bytes(12)), unpacked_size=2**32 - 1)),
    "packed size": (DAMAGED, lambda: chunks(1, zstd(bytes(12)), packed_size=2**32 - 1)),
    "event count": (DAMAGED, lambda: chunks(1, zstd(bytes(12)), events=2**32 - 1)),
    "list length": (DAMAGED, lambda: chunks(1, zstd(number(2**62), (0, MEBIBYTE)))),
    "column size": (DAMAGED, lambda: chunks(1, zstd(bytes(5) + number(2**63) * 7), events=1)),
    "gzip of space": (RATIO, lambda: gzipped(b"[", b" ", 8192)),
    "gzip of events": (RATIO, lambda: gzipped(b"[", b'{"ph":"i","ts":1},', 8192)),
    "gzip of UTF-16": (RATIO, lambda: gzipped("[".encode("utf-16"), b" \0", 8192)),
    "gzip of a damaged ktrace": (RATIO, lambda: gzipped(b"\x89KTRACE\n", b"x", 8192)),
    "gzip of gzip": ("gzipped twice", lambda: gzip.compress(gzipped(b"[", b" ", 8192))),
    "string": (LONG, lambda: gzipped(b'[{"name":"', b"a", 8192)),
    "number": (LONG, lambda: gzipped(b'[{"ts":', b"1", 8192)),
    "keys": (LONG, lambda: gzipped(b'[{"args":{', b'"a":1,', 8192)),
    "deep arrays": ("deep", lambda: b'[{"args":' + b"[" * MEBIBYTE),
    "deep objects": ("deep", lambda: b'{"measurement_kind":' + b'{"a":' * MEBIBYTE),
}

COMMANDS = [["export", "bomb", "--to=1s", "-o", "out.csv"]]
if IS_LONG:
    COMMANDS += [["report", "bomb"], ["compare", "bomb", "bomb"]]


def confine():
    resource.setrlimit(resource.RLIMIT_AS, (1024 * MEBIBYTE, 1024 * MEBIBYTE))
    resource.setrlimit(resource.RLIMIT_CPU, (10, 10))


def cpu_seconds():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


@pytest.mark.parametrize("name", BOMBS)
def test_it_is_refused_with_the_reason(kerntime, name):
    reason, make = BOMBS[name]
    (kerntime.folder / "bomb").write_bytes(make())
    costs = []
    for command in COMMANDS:
        before = cpu_seconds()
        assert reason in kerntime(*command, status=2, preexec_fn=confine).stderr, command
        costs.append(cpu_seconds() - before)
    print(f" refused in {max(costs):.2f} s of CPU time at most", end=" ")


def test_an_oversized_chunk_costs_only_itself(kerntime):
    sound = chunks(2, zstd(bytes(5) + number(1) * 7 + bytes([52, 0, 0, 0, 0, 0, 0])), events=1)
    oversized = chunks(1, zstd(bytes(12)), events=2**32 - 1, unpacked_size=2**32 - 1)
    (kerntime.folder / "bomb").write_bytes(oversized + sound)
    result = kerntime("export", "bomb", "--format=csv", "-o", "-", preexec_fn=confine)
    assert "is damaged" in result.stderr and result.stdout.count(",instant,") == 2


def test_a_huge_file_of_peaks_is_ignored(kerntime, build):
    (kerntime.folder / "kerntime").mkdir()
    with open(kerntime.folder / "kerntime" / "peaks", "wb") as peaks:
        peaks.truncate(8192 * MEBIBYTE)
    command = ["env", f"XDG_CACHE_HOME={kerntime.folder}", build / "tests" / "workload", "steady", "1"]
    result = subprocess.run(command, capture_output=True, preexec_fn=confine, check=True)
    assert b"larger than the limit" in result.stderr
