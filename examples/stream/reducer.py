#!/usr/bin/env python3
"""Reduce: add up the values of each key."""

import sys
from itertools import groupby

pairs = (line.rstrip("\n").split("\t") for line in sys.stdin)
for key, group in groupby(pairs, lambda pair: pair[0]):
    print(f"{key}\t{sum(int(value) for _, value in group)}")
