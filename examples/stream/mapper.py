#!/usr/bin/env python3
"""Map: a line of a web server's log to its status and the bytes sent."""

import sys

for line in sys.stdin:
    parts = line.split('"')
    reply = parts[2].split() if len(parts) > 2 else []
    if len(reply) == 2 and reply[1].isdigit():
        print(f"{reply[0]}\t{reply[1]}")
    else:
        print("reporter:counter:log,lines without a size,1", file=sys.stderr)
