# SPDX-License-Identifier: MIT
"""What sample columns add to a traced call: three integers, or a 31-byte string."""

from interleaved import ns_a_call
from results import Results, ratios
from session import Session

CASES: dict[str, list[str]] = {
    "no arguments": [],
    "three integers": ["-a", "a=arg0", "-a", "b=arg1", "-a", "c=arg2"],
    "a string": ["-a", "text=str(arg0)"],
}


def run(session: Session, results: Results) -> None:
    costs = ns_a_call(session, "string", CASES, rounds=9)
    results.show_each(costs, "ns")
    plain = costs["no arguments"]
    integers = ratios(costs["three integers"], plain)
    results.at_most(1.1, "three integers / no arguments", integers, "x")
    results.show("a string / no arguments", ratios(costs["a string"], plain), "x")
