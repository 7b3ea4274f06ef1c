# SPDX-License-Identifier: MIT
"""Every core calling flat out, with default buffers: 10 s for uprof, 1 s for a peer."""

import time
from functools import partial
from pathlib import Path
from typing import NamedTuple

from results import Results
from session import CPUS, Loops, Session
from tools import TOOLS, Tool, Uprof

DRAIN_SECONDS = 0.3


class Outcome(NamedTuple):
    calls_a_second: float
    lost: int
    lost_percent: float
    reader_ns_a_row: float


def cpu_ns(pid: int) -> int:
    threads = Path(f"/proc/{pid}/task").glob("*/schedstat")
    return sum(int(thread.read_text().split()[0]) for thread in threads)


def flat_out(session: Session, kind: type[Tool]) -> Outcome:
    loops = Loops(session)
    tool = kind(session, loops.process, ["starts_with_push"])
    idle_ns = cpu_ns(tool.process.pid)
    work = loops.work(
        "flat_out", session.size(10e9 if kind is Uprof else 1e9), len(CPUS)
    )
    time.sleep(DRAIN_SECONDS)
    reader_ns = cpu_ns(tool.process.pid) - idle_ns
    tool.stop()
    loops.process.wait()
    tool.check(work.operations)
    rows = tool.delivered()
    lost = work.operations - rows
    return Outcome(
        1e9 / work.ns_each, lost, 100 * lost / work.operations, reader_ns / rows
    )


def run(session: Session, results: Results) -> None:
    cases = {kind.name: partial(flat_out, session, kind) for kind in TOOLS}
    outcomes = session.alternate(3, cases)
    for name, runs in outcomes.items():
        results.show(f"{name}, calls", [run.calls_a_second for run in runs], "/s")
    ours, bpftrace = outcomes["uprof"], outcomes["bpftrace"]
    results.show("bpftrace, rows lost", [run.lost_percent for run in bpftrace], "%")
    results.show(
        "bpftrace, reader CPU a row", [run.reader_ns_a_row for run in bpftrace], "ns"
    )
    results.at_most(
        0, "uprof, rows lost in all runs", [sum(run.lost for run in ours)], ""
    )
    reader = [run.reader_ns_a_row for run in ours]
    results.at_most(100, "uprof, reader CPU a row", reader, "ns")
