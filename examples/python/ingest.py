"""Appends each position on standard input (device,time,...) to positions.log, once however often it comes."""

import os
import sys

import oncewrite as ow

with ow.Claims("state/claims", ttl="12h") as claims, open("positions.log", "a") as log:
    for line in sys.stdin:
        device, time, _ = line.split(",", 2)
        with claims.claim((device, time)) as fresh:
            if fresh:
                log.write(line)
                log.flush()
                os.fsync(log.fileno())
