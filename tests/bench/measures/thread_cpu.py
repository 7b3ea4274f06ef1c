# SPDX-License-Identifier: MIT
"""A row's CPU time against the target's own reading, less the 2% that is allowed."""

from harness import build
from results import Results
from session import Session

CALLS = 101
CALL_NS = 1_000_000
MAX_US = 5


def run(session: Session, results: Results) -> None:
    for returns in ("uretprobe", "sites"):
        for activity in ("spinning", "sleeping", "preempted"):
            target = session.spawn(build("clocks.c"))
            target.expect("ready")
            tracer = session.uprof.attach(target, "--returns", returns, "-f", "timed")
            target.send(f"{activity} {CALLS} {CALL_NS}")
            truths = [int(target.readline().split()[4]) for _ in range(CALLS)]
            rows = tracer.stop().rows("timed")
            target.wait()
            excess_us = [
                (abs(row.cpuNs - true) - 0.02 * true) / 1e3
                for row, true in zip(rows, truths, strict=True)
            ]
            results.at_most(MAX_US, f"{returns}, {activity}", excess_us, "us")
