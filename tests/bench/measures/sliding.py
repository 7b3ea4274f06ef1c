# SPDX-License-Identifier: MIT
"""What a traced call costs, for a function that starts with endbr64 or test."""

from functools import partial

from results import Results, ratios
from session import Session
from tools import TOOLS, Tool, Uprof, ns_a_call

# Two costs within this ratio count as the same.
SAME = 1.1


def run(session: Session, results: Results) -> None:
    pairs: list[tuple[type[Tool], str]] = [(Uprof, "push")]
    pairs += [(kind, first) for kind in TOOLS for first in ("endbr64", "test")]
    cases = {
        f"{kind.name}, {first}": partial(ns_a_call, session, kind, first)
        for kind, first in pairs
    }
    costs = session.alternate(5, cases)
    results.show_each(costs, "ns")
    for first in ("endbr64", "test"):
        ours = costs[f"uprof, {first}"]
        to_push = ratios(ours, costs["uprof, push"])
        to_funclatency = ratios(ours, costs[f"funclatency, {first}"])
        to_bpftrace = ratios(ours, costs[f"bpftrace, {first}"])
        results.at_most(SAME, f"uprof, {first} / push", to_push, "x")
        results.at_most(1 / 6, f"uprof / funclatency, {first}", to_funclatency, "x")
        results.show(f"uprof / bpftrace, {first}", to_bpftrace, "x")
