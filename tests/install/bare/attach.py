"""Attaches the given command to job.py, lets the job launch a kernel and end, and prints what the command said."""

import sys
from subprocess import PIPE, Popen

with Popen([sys.executable, "job.py", "when told"], stdin=PIPE, stdout=PIPE) as job:
    job.stdout.readline()
    with Popen(
        [sys.argv[1], "record", "-o", "attached.ktrace", "--pid", str(job.pid)], stderr=PIPE, text=True
    ) as record:
        for line in record.stderr:
            print(line, end="")
            if "attached to process" in line:
                job.communicate(b"go")
sys.exit(job.returncode)
