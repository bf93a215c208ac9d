"""tools/surface.py tells a change that old programs survive from one that breaks them, and allows a break that has
an upgrade step."""

import subprocess

import pytest
import released_keys
import surface
from changelog import announced_breaks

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

# The old text, the new, and the function or type that this breaks.
CHANGES = {
    "a new call": ("void kt_rest", "void kt_new(void) {} void kt_rest", None),
    "a new enumerator": ("KT_FAST = 1,", "KT_FAST = 1, KT_FASTER = 2,", None),
    "a desc grows": ("kt_mode mode;", "kt_mode mode; void *more;", None),
    "a result grows": ("long number;", "long number; int more;", None),
    "a private struct changes": ("int secret;", "char other[99];", None),
    "a field in a desc's padding": ("kt_mode mode;", "kt_mode mode; int more;", "kt_thing_desc"),
    "a field in the middle": ("long count;", "long more; long count;", "kt_thing_desc"),
    "a plain value grows": ("int right;", "int right; int more;", "kt_pair"),
    "a field is renamed": ("long count;", "long total;", "kt_thing_desc"),
    "a field changes type": ("long count;", "double count;", "kt_thing_desc"),
    "a field goes": ("kt_mode mode;", "", "kt_thing_desc"),
    "an enumerator changes value": ("KT_FAST = 1", "KT_FAST = 2", "kt_mode"),
    "a parameter changes type": ("unsigned seconds", "double seconds", "kt_rest"),
    "a call goes": ("void kt_rest", "static void kt_rest", "kt_rest"),
}


def abi_of(folder, old="", new=""):
    (folder / "include/kerntime").mkdir(parents=True, exist_ok=True)
    (folder / "include/kerntime/thing.h").write_text(HEADER.replace(old, new))
    (folder / "thing.c").write_text(SOURCE.replace(old, new))
    subprocess.run(["cc", "-g", "-shared", "-fPIC", "thing.c", "-o", "thing.so"], cwd=folder, check=True)
    return surface.read_abi(folder / "thing.so")


@pytest.mark.parametrize(("old", "new", "broken"), CHANGES.values(), ids=CHANGES)
def test_a_change(need, tmp_path, old, new, broken):
    need("abidiff")
    assert old in HEADER + SOURCE
    released = tmp_path / "released.abi"
    released.write_text(surface.as_text(abi_of(tmp_path)))
    changed = abi_of(tmp_path, old, new)
    said = surface.abi_breaks(changed, released, {"kt_other", "record --wait"})
    assert bool(said) == bool(broken), said
    if broken:
        assert broken in said
        assert surface.abi_breaks(changed, released, {broken}) == ""


CHANGELOG = """# Changelog

## Unreleased

| Now | What to do |
|---|---|
| Removed `record --detail` and `report.trust` | Give `record --depth` |
| Changed `kt_rest`, which now takes a double | Rebuild |
| Removed `kt_no_step` | |
| `kt_use` is faster | Nothing |

## 1.1.0

| Removed `kt_long_ago` | Call `kt_use` |
"""


def test_only_the_newest_rows_that_say_what_to_do_announce_a_break():
    assert announced_breaks(CHANGELOG) == {"record --detail", "report.trust", "kt_rest"}


def test_a_flag_may_go_with_its_words_once_that_is_announced():
    released = {"record --detail", "record --detail draw", "record --details", "top --detail", "kt_use"}
    assert surface.lost({"kt_use"}, released, announced_breaks(CHANGELOG)) == ["record --details", "top --detail"]


def test_a_key_may_go_with_the_keys_inside_it_once_that_is_announced(tmp_path, monkeypatch):
    before = released_keys.released("report")
    monkeypatch.setattr(released_keys, "CHANGELOG", tmp_path / "CHANGELOG.md")
    released_keys.CHANGELOG.write_text(CHANGELOG)
    gone = before - released_keys.released("report")
    assert {("report", "trust"), ("report.trust", "valid")} <= gone
    assert all("trust" in f"{place}.{name}" for place, name in gone)
