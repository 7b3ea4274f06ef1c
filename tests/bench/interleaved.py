# SPDX-License-Identifier: MIT
"""A call's cost under several sets of options, closely enough to tell a few percent.

The machine's speed changes by more than that from one second to the next. So all the
targets are traced at once, and take turns of a few milliseconds on one core.
"""

import os
from typing import Mapping, Sequence

from session import CPUS, Loops, Session, Work
from tools import Miscount

FUNCTION = "starts_with_push"
TURN_NS = 5e6
TURNS = 60
WARM_UP_NS = 50e6


class TracedLoops:
    def __init__(self, session: Session, command: str, options: Sequence[str]) -> None:
        self._command = command
        self._loops = Loops(session)
        process = self._loops.process
        os.sched_setaffinity(process.pid, CPUS[-1:])
        self._tracer = session.uprof.attach(process, "-f", FUNCTION, *options)
        self._warm_up = self._loops.work(command, session.size(WARM_UP_NS))
        self._timed = Work(0, 0)

    def take_turn(self) -> None:
        work = self._loops.work(self._command, int(TURN_NS))
        self._timed.operations += work.operations
        self._timed.ns += work.ns

    def finish(self) -> float:
        capture = self._tracer.stop()
        self._loops.process.wait()
        calls = self._warm_up.operations + self._timed.operations
        rows, unread = capture.calls(FUNCTION), sum(capture.unread(FUNCTION).values())
        if rows != calls or unread:
            raise Miscount(f"{rows} rows of {calls} calls, and {unread} values unread")
        return self._timed.ns_each


def ns_a_call(
    session: Session, command: str, cases: Mapping[str, Sequence[str]], rounds: int
) -> dict[str, list[float]]:
    """Each round has new processes, since their layout in memory also counts."""
    costs: dict[str, list[float]] = {name: [] for name in cases}
    for _ in range(1 if session.quick else rounds):
        traced = {name: TracedLoops(session, command, cases[name]) for name in cases}
        session.alternate(TURNS, {name: traced[name].take_turn for name in cases})
        for name in cases:
            costs[name].append(traced[name].finish())
    return costs
