# SPDX-License-Identifier: MIT
"""What a software counter adds to a traced call, under each return method."""

from interleaved import ns_a_call
from results import Results, ratios
from session import Session

PLAIN = "no counter"
# The last is read from a perf event, and the others from the thread's own totals.
EVENTS = ["page-faults", "cpu-clock", "page-faults:u"]


def run(session: Session, results: Results) -> None:
    for returns in ("uretprobe", "sites"):
        method = ["--returns", returns]
        cases = {f"{returns}, {PLAIN}": method}
        cases |= {f"{returns}, {each}": [*method, "--counter", each] for each in EVENTS}
        costs = ns_a_call(session, "push", cases, rounds=9)
        results.show_each(costs, "ns")
        plain, *counted = costs.values()
        for event, cost in zip(EVENTS, counted):
            label = f"{returns}, {event} / {PLAIN}"
            results.at_most(1.1, label, ratios(cost, plain), "x")
