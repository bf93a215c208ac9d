"""Usage: tools/surface.py [--pin]

Holds the build against what has been released, which is in tests/compatibility/released/: the exported symbols, the
ABI, the headers' names, and the command's flags. What is there may go or change only with an upgrade step in
CHANGELOG.md. --pin makes it match the build.
"""

import copy
import os
import re
import subprocess
import sys
import tempfile
import xml.etree.ElementTree as ET
from collections.abc import Iterator
from pathlib import Path

from changelog import CHANGELOG, HOW_TO_BREAK, announced_breaks, is_announced

ROOT = Path(__file__).resolve().parent.parent
RELEASED = ROOT / "tests/compatibility/released"
ABI = RELEASED / "libkerntime.abi"

# What may grow besides the descs: the structs that only kerntime allocates.
HANDED_OUT = {
    *("kt_frame", "kt_scope_result", "kt_profile", "kt_profiles", "kt_allocation"),
    *("kt_report_results", "kt_report_entry", "kt_report_finding", "kt_report_evidence"),
    *("kt_bottleneck_analysis", "kt_time_share", "kt_variable_operation"),
    *("kt_launch", "kt_bench_result", "kt_bench_check", "kt_study", "kt_study_entry", "kt_tuning", "kt_trial"),
}


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def symbols(library: Path) -> set[str]:
    return {line.split()[-1] for line in output_of("nm", "--dynamic", "--defined-only", library).splitlines()}


def header_names() -> set[str]:
    code = "".join(header.read_text() for header in (ROOT / "include").rglob("*.h"))
    names = re.findall(r"\b(?:kt|KT)_\w*[^\W_]\b", re.sub(r"/\*.*?\*/", "", code, flags=re.DOTALL))
    return {*names, *(f"kerntime/{header.name}" for header in (ROOT / "include/kerntime").glob("*.h*"))}


def flags(program: Path) -> Iterator[str]:
    """Each subcommand with each of its flags, and with each word that a flag offers."""
    for command in re.findall(r"^  ([a-z]+)  ", output_of(program, "--help"), re.MULTILINE):
        for spellings, value in re.findall(r"^  ((?:-\w, )?--\S+) ?(\S*)", output_of(program, command, "-h"), re.M):
            yield from (f"{command} {flag}" for flag in spellings.split(", "))
            yield from (f"{command} {spellings.split()[-1]} {word}" for word in value.split("|") if word.islower())


def lists(build: Path) -> dict[str, set[str]]:
    first = symbols(build / "lib/libkerntime.so")
    second = symbols(build / "lib/libkerntime-import.so")
    return {
        "symbols.txt": first,
        "import-symbols.txt": second - first,
        "names.txt": header_names() - second,
        "flags.txt": set(flags(build / "bin/kerntime")),
    }


def read_abi(library: Path) -> ET.Element:
    """abidw's account of the exported functions, with every struct opaque that the public headers do not define."""
    options = ["architecture", "corpus-path", "comp-dir-path", "elf-needed", "parameter-names"]
    corpus = ET.fromstring(
        output_of("abidw", *(f"--no-{each}" for each in options), "--type-id-style", "hash", library)
    )
    declarations = [declaration for unit in corpus.findall("abi-instr") for declaration in unit]
    types = {each.attrib["id"]: each for each in declarations if "id" in each.attrib}
    for each in types.values():
        if each.tag == "class-decl" and "include/kerntime/" not in each.get("filepath", ""):
            each.attrib = {key: each.attrib[key] for key in ("name", "is-struct", "id")} | {
                "is-declaration-only": "yes"
            }
            each[:] = []

    # One unit in a fixed order, so that moving a function between files changes nothing.
    functions = {each.attrib["name"]: each for each in declarations if "elf-symbol-id" in each.attrib}
    kept = [functions[name] for name in sorted(functions)]
    for declaration in kept:
        for part in declaration.iter():
            kept.extend([types.pop(part.attrib["type-id"])] if part.get("type-id") in types else [])
            for place in ("filepath", "line", "column"):
                part.attrib.pop(place, None)
    for unit in corpus.findall("abi-instr"):
        corpus.remove(unit)
    ET.SubElement(corpus, "abi-instr", {"address-size": "64", "path": "kerntime", "language": "LANG_C11"}).extend(kept)
    return corpus


def without_growth(current: ET.Element, released: ET.Element) -> ET.Element:
    """Takes away the enumerators and fields that may be added, so that whatever else differs is a break."""
    current = copy.deepcopy(current)
    for old in released.iter("enum-decl"):
        names = {each.get("name") for each in old}
        for new in current.findall(f".//enum-decl[@name='{old.get('name')}']"):
            new[:] = [each for each in new if each.get("name") in names]
    for old in released.findall(".//class-decl[@size-in-bits]"):
        if old.get("name") not in HANDED_OUT and old[0][0].get("name") != "size":
            continue
        # A field in the old struct's padding would be read from bytes that an old program never set.
        size = int(old.attrib["size-in-bits"])
        for new in current.findall(f".//class-decl[@name='{old.get('name')}'][@size-in-bits]"):
            new[:] = [field for field in new if int(field.attrib["layout-offset-in-bits"]) < size]
            new.set("size-in-bits", str(min(size, int(new.attrib["size-in-bits"]))))
    return current


def as_text(corpus: ET.Element) -> str:
    ET.indent(corpus, " ")
    return ET.tostring(corpus, encoding="unicode").replace('"', "'").replace(" />", "/>") + "\n"


def suppressions(names: set[str]) -> str:
    return "".join(f"[suppress_{kind}]\nname = {name}\n" for name in names for kind in ("function", "type"))


def abi_changes(current: ET.Element, released: Path, announced: set[str]) -> str:
    """What abidiff says of all that is not announced, with renamed fields too, which break a program's source."""
    with tempfile.TemporaryDirectory() as folder:
        abi, passed_over = Path(folder, "current.abi"), Path(folder, "announced.ini")
        abi.write_text(as_text(current))
        passed_over.write_text(suppressions({name for name in announced if name.isidentifier()}))
        options = ["--harmless", "--no-added-syms", "--no-default-suppression", "--suppressions", str(passed_over)]
        command = ["abidiff", *options, str(released), str(abi)]
        result = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False)
    return (result.stdout or "abidiff failed") if result.returncode else ""


def abi_breaks(current: ET.Element, released: Path, announced: set[str]) -> str:
    return abi_changes(without_growth(current, ET.parse(released).getroot()), released, announced)


def lost(current: set[str], released: set[str], announced: set[str]) -> list[str]:
    return sorted(name for name in released - current if not is_announced(name, announced))


def check(build: Path, pins: bool) -> list[str]:
    abi = read_abi(build / "lib/libkerntime-import.so")
    current = lists(build)
    released = {name: set((RELEASED / name).read_text().splitlines()) for name in current}
    announced = announced_breaks(CHANGELOG.read_text())
    breaks = [f"{name}: {line} is gone" for name in current for line in lost(current[name], released[name], announced)]
    breaks += filter(None, [abi_breaks(abi, ABI, announced)])
    if breaks:
        return [*breaks, HOW_TO_BREAK]
    if pins:
        ABI.write_text(as_text(abi))
        for name, lines in current.items():
            (RELEASED / name).write_text("".join(f"{line}\n" for line in sorted(lines)))
        return []
    changes = [f"{name}: {line} is new" for name in current for line in sorted(current[name] - released[name])]
    changes += [f"{name}: {line} is gone" for name in current for line in sorted(released[name] - current[name])]
    changes += filter(None, [abi_changes(abi, ABI, set())])
    return [*changes, "That is allowed. To pin it, run tools/surface.py --pin."] if changes else []


if __name__ == "__main__":
    if sys.argv[1:] not in ([], ["--pin"]):
        sys.exit(__doc__)
    sys.exit("\n".join(check(Path(os.environ.get("KERNTIME_BUILD", ROOT / "build")), "--pin" in sys.argv)) or None)
