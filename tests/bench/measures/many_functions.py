# SPDX-License-Identifier: MIT
"""From a tool's start to its exit, with one call of each traced function."""

import time
from functools import partial

from results import Results, ratios
from session import Loops, Session
from tools import Bpftrace, Funclatency, Tool, Uprof


def seconds(session: Session, kind: type[Tool], count: int) -> float:
    loops = Loops(session)
    start = time.monotonic()
    tool = kind(session, loops.process, [f"numbered_{n:03}" for n in range(count)])
    loops.work("numbered")
    tool.stop()
    taken = time.monotonic() - start
    loops.process.wait()
    tool.check(count)
    return taken


def run(session: Session, results: Results) -> None:
    cases = {
        "uprof, 1,000 functions": partial(seconds, session, Uprof, 1000),
        "bpftrace, 11 functions": partial(seconds, session, Bpftrace, 11),
        "funclatency, 1 function": partial(seconds, session, Funclatency, 1),
    }
    times = session.alternate(3, cases)
    results.show_each(times, "s")
    ours, bpftrace, _ = times.values()
    results.at_most(
        0.5, "uprof for 1,000 / bpftrace for 11", ratios(ours, bpftrace), "x"
    )
