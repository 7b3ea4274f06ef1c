# SPDX-License-Identifier: MIT
"""What a software counter adds to a traced call, under each return method."""

from functools import partial

from results import Results, ratios
from session import Loops, Session
from tools import Miscount

FUNCTION = "starts_with_push"
PLAIN = "no counter"
# The last is read from a perf event, and the others from the thread's own totals.
EVENTS = ["page-faults", "cpu-clock", "page-faults:u"]


def ns_a_call(session: Session, returns: str, event: str) -> float:
    loops = Loops(session)
    options = ["--returns", returns] + ([] if event == PLAIN else ["--counter", event])
    tracer = session.uprof.attach(loops.process, "-f", FUNCTION, *options)
    warm_up = loops.work("push", session.size(50e6))
    timed = loops.work("push", session.size(250e6))
    capture = tracer.stop()
    loops.process.wait()
    calls, rows = warm_up.operations + timed.operations, capture.calls(FUNCTION)
    if rows != calls or sum(capture.unread(FUNCTION).values()) > calls / 100:
        raise Miscount(f"{event}: {rows} rows of {calls} calls, or many counts unknown")
    return timed.ns_each


def run(session: Session, results: Results) -> None:
    for returns in ("uretprobe", "sites"):
        cases = {
            f"{returns}, {event}": partial(ns_a_call, session, returns, event)
            for event in [PLAIN, *EVENTS]
        }
        costs = session.alternate(9, cases)
        results.show_each(costs, "ns")
        plain, *counted = costs.values()
        for event, cost in zip(EVENTS, counted):
            label = f"{returns}, {event} / {PLAIN}"
            results.at_most(1.1, label, ratios(cost, plain), "x")
