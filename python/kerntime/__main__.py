"""`python -m kerntime` is the command."""

import os
import signal
import sys

from kerntime._command import find_command

# Python ignores these, and so would the command and any program that it records.
for number in (signal.SIGPIPE, signal.SIGXFSZ):
    signal.signal(number, signal.SIG_DFL)
command = str(find_command())
os.execv(command, [command, *sys.argv[1:]])
