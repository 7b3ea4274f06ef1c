# SPDX-License-Identifier: MIT
"""What a traced call costs the target, for a function that starts with push."""

from functools import partial

from results import Results, ratios
from session import Session
from tools import TOOLS, EmptyPair, Tool, UprofSites, ns_a_call

EARLY = "uprof --returns sites, early exit"
LIMITS = {"funclatency": 1, "empty pair": 1.25, "bpftrace": 1 / 5}


def run(session: Session, results: Results) -> None:
    kinds: list[type[Tool]] = [EmptyPair, *TOOLS, UprofSites]
    cases = {kind.name: partial(ns_a_call, session, kind, "push") for kind in kinds}
    cases[EARLY] = partial(ns_a_call, session, UprofSites, "protector")
    costs = session.alternate(7, cases)
    results.show_each(costs, "ns")
    for peer, limit in LIMITS.items():
        results.at_most(
            limit, f"uprof / {peer}", ratios(costs["uprof"], costs[peer]), "x"
        )
    results.show(
        "sites / uretprobe", ratios(costs[UprofSites.name], costs["uprof"]), "x"
    )
    results.show("early exit / uretprobe", ratios(costs[EARLY], costs["uprof"]), "x")
