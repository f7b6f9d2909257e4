"""Checks `--signal COM33` in Wine, with a pseudo-terminal as the port. Arguments: the command."""

import csv
import os
import pty
import select
import subprocess
import sys
import termios
from pathlib import Path

far, near = pty.openpty()
# Wine keeps the lower numbers for the machine's own ports.
port = Path(os.environ["WINEPREFIX"], "dosdevices", "com33")
port.unlink(missing_ok=True)
port.symlink_to(os.ttyname(near))

options = "run demo --limit 90 --backend cpu --when objects>=21 --signal com33 --baud 57600"
log = subprocess.run([*sys.argv[1:], *options.split()], check=True, stdout=subprocess.PIPE)
rows = csv.DictReader(log.stdout.decode().splitlines())
signaled = "".join(f"{row['frame']}\n" for row in rows if row["signaled"] == "1")
received = os.read(far, 4096).decode() if select.select([far], [], [], 10)[0] else ""
assert signaled and received == signaled, (received, signaled)
assert termios.tcgetattr(near)[5] == termios.B57600
print(f"COM33 got the frames {received.split()}.")
