"""A recorded trace, event by event."""

import collections
import json
import subprocess


class Listing:
    def __init__(self, build, trace, result):
        listed = json.loads(subprocess.check_output([build / "tests" / "list_events", trace]))
        self.devices = listed["devices"]
        self.events = listed["events"]
        self.stdout, self.stderr = result.stdout, result.stderr

    def of(self, kind, name=None):
        return [event for event in self.events if event["kind"] == kind and name in (None, event["name"])]

    def counts(self, kind="kernel"):
        return dict(collections.Counter(event["name"] for event in self.of(kind)))

    def total(self, kind):
        return sum(event["value"] for event in self.of(kind))

    def notes(self):
        return " ".join(event["name"] for event in self.of("note"))

    def is_lossless(self):
        return not self.of("dropped") and not self.of("invalid") and not self.total("note")
