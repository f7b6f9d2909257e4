"""Runs a command on some of the cores, and prints its peak resident memory in bytes.

    python3 peak_memory.py CORES COMMAND...

This is a process of its own because Linux starts a child's peak at its parent's, and the
benchmark holds gigabytes of frames.
"""

import os
import resource
import subprocess
import sys

if __name__ == "__main__":
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: int(sys.argv[1])])
    status = subprocess.call(sys.argv[2:])
    print(1024 * resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
    sys.exit(status)
