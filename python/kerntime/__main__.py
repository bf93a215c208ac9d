"""`python -m kerntime` is the command."""

import os
import sys

from kerntime._command import find_command

command = str(find_command())
os.execv(command, [command, *sys.argv[1:]])
