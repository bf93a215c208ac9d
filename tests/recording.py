"""What the tests of the OpenCL and OpenGL recorders share."""

import os
import subprocess

from listing import Listing

TRACE = "kerntime.ktrace"


def output_of(*command, env=None):
    """What a program prints without kerntime."""
    result = subprocess.run(command, env={**os.environ, **(env or {})}, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def record_unchanged(kerntime, *command, options=(), env=None):
    """Records a program, checks that it prints what it does without kerntime, and returns the report."""
    assert kerntime("record", *options, "--", *command, env=env).stdout == output_of(*command, env=env)
    return kerntime.report(TRACE)


def counts(report):
    return {(row["kind"], row["name"]): row["count"] for row in report["operations"]}


def call_counts(report):
    return {(row["kind"].removesuffix("_call"), row["name"]): row["count"] for row in report["calls"]}


def edges(kerntime):
    """Each signal and wait in order, with its queue, its object's number by first use, and the call that it lies in."""
    result = kerntime("report", TRACE)
    events = Listing(kerntime.program.parent.parent, kerntime.folder / TRACE, result).events
    calls = [event for event in events if event["kind"].endswith("_call")]
    numbers, found = {}, []
    for mark in (event for event in events if event["kind"] in ("signal", "wait")):
        call = next(call for call in calls if call["start"] <= mark["start"] <= call["end"])
        number = numbers.setdefault(mark["value"], len(numbers))
        found.append(
            (mark["kind"], "thread" if mark["track"] == call["track"] else mark["track"], number, call["name"])
        )
    return found


def folded(kerntime):
    """The time of each stack, without its device."""
    lines = kerntime("export", "--format", "folded", "-o", "-", TRACE).stdout.splitlines()
    return {stack.partition(";")[2]: int(time) for stack, _, time in (line.rpartition(" ") for line in lines)}


def attributes(report, name):
    return next(row["attributes"] for row in report["operations"] if row["name"] == name)


def tree(scopes):
    """As {"outer": (count, {"inner": (count, {})})}."""
    return {scope["name"]: (scope["count"], tree(scope["children"])) for scope in scopes}


def assert_whole(report):
    trust = report["trust"]
    assert trust["complete"], trust
    assert [trust[key] for key in ("dropped", "invalid", "unsupported", "unlinked")] == [0, 0, 0, 0], trust
