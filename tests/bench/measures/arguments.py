# SPDX-License-Identifier: MIT
"""What sample columns add to a traced call: three integers, or a 31-byte string."""

from functools import partial
from typing import Sequence

from results import Results, ratios
from session import Loops, Session
from tools import Miscount

FUNCTION = "starts_with_push"
COLUMNS = {
    "no arguments": [],
    "three integers": ["a=arg0", "b=arg1", "c=arg2"],
    "a string": ["text=str(arg0)"],
}


def ns_a_call(session: Session, columns: Sequence[str]) -> float:
    loops = Loops(session)
    options = [word for column in columns for word in ("-a", column)]
    tracer = session.uprof.attach(loops.process, "-f", FUNCTION, *options)
    warm_up = loops.work("string", session.size(50e6))
    timed = loops.work("string", session.size(250e6))
    capture = tracer.stop()
    loops.process.wait()
    calls, rows = warm_up.operations + timed.operations, capture.calls(FUNCTION)
    if rows != calls or (columns and any(capture.unread(FUNCTION).values())):
        raise Miscount(f"{columns}: {rows} rows of {calls} calls, or values unread")
    return timed.ns_each


def run(session: Session, results: Results) -> None:
    cases = {name: partial(ns_a_call, session, COLUMNS[name]) for name in COLUMNS}
    costs = session.alternate(9, cases)
    results.show_each(costs, "ns")
    plain = costs["no arguments"]
    integers = ratios(costs["three integers"], plain)
    results.at_most(1.1, "three integers / no arguments", integers, "x")
    results.show("a string / no arguments", ratios(costs["a string"], plain), "x")
