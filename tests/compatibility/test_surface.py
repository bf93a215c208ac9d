"""tools/surface.py tells a change that old programs survive from one that breaks them."""

import subprocess

import pytest
import surface

HEADER = """
#include <stddef.h>
typedef struct kt_thing kt_thing;
typedef enum kt_mode { KT_SLOW = 0, KT_FAST = 1, } kt_mode;
typedef struct kt_pair { int left; int right; } kt_pair;
typedef struct kt_frame { long number; } kt_frame;
typedef struct kt_thing_desc { size_t size; long count; kt_mode mode; } kt_thing_desc;
"""
SOURCE = """
#include "include/kerntime/thing.h"
struct kt_thing { int secret; };
int kt_use(kt_thing *thing, const kt_thing_desc *desc, kt_pair pair, kt_frame *frame) { return thing != 0; }
void kt_rest(unsigned seconds) {}
"""

CHANGES = {
    "a new call": ("void kt_rest", "void kt_new(void) {} void kt_rest", False),
    "a new enumerator": ("KT_FAST = 1,", "KT_FAST = 1, KT_FASTER = 2,", False),
    "a desc grows": ("kt_mode mode;", "kt_mode mode; void *more;", False),
    "a result grows": ("long number;", "long number; int more;", False),
    "a private struct changes": ("int secret;", "char other[99];", False),
    "a field in a desc's padding": ("kt_mode mode;", "kt_mode mode; int more;", True),
    "a field in the middle": ("long count;", "long more; long count;", True),
    "a plain value grows": ("int right;", "int right; int more;", True),
    "a field is renamed": ("long count;", "long total;", True),
    "a field changes type": ("long count;", "double count;", True),
    "a field goes": ("kt_mode mode;", "", True),
    "an enumerator changes value": ("KT_FAST = 1", "KT_FAST = 2", True),
    "a parameter changes type": ("unsigned seconds", "double seconds", True),
    "a call goes": ("void kt_rest", "static void kt_rest", True),
}


def abi_of(folder, old="", new=""):
    (folder / "include/kerntime").mkdir(parents=True, exist_ok=True)
    (folder / "include/kerntime/thing.h").write_text(HEADER.replace(old, new))
    (folder / "thing.c").write_text(SOURCE.replace(old, new))
    subprocess.run(["cc", "-g", "-shared", "-fPIC", "thing.c", "-o", "thing.so"], cwd=folder, check=True)
    return surface.read_abi(folder / "thing.so")


@pytest.mark.parametrize(("old", "new", "breaks"), CHANGES.values(), ids=CHANGES)
def test_a_change(need, tmp_path, old, new, breaks):
    need("abidiff")
    assert old in HEADER + SOURCE
    released = tmp_path / "released.abi"
    released.write_text(surface.as_text(abi_of(tmp_path)))
    said = surface.abi_breaks(abi_of(tmp_path, old, new), released)
    assert bool(said) == breaks, said
    assert not breaks or "kt_" in said
