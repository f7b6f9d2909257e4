"""The `fluocount` command."""

import signal
import sys

from ._native import command_line


def main() -> int:
    # Python's own handler would only act once the command has returned.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    return command_line(["fluocount", *sys.argv[1:]])


if __name__ == "__main__":
    sys.exit(main())
