# SPDX-License-Identifier: MIT
"""A context switch between untraced processes, while a tool traces another."""

from functools import partial

from results import Results, ratios
from session import CPUS, Loops, Session
from tools import PEERS, Tool, Uprof

CALLS = 1000


def ns_a_switch(session: Session, bystander: Loops) -> float:
    """The best of several short spells: other load only ever adds time."""
    spells = (
        bystander.work("switches", session.size(20e6), CPUS[-1]) for _ in range(8)
    )
    return min(spell.ns_each for spell in spells)


def while_attached(session: Session, bystander: Loops, kind: type[Tool]) -> float:
    traced = Loops(session)
    tool = kind(session, traced.process, ["starts_with_push"])
    traced.work("repeat", CALLS)
    ns = ns_a_switch(session, bystander)
    tool.stop()
    traced.process.wait()
    tool.check(CALLS)
    return ns


def run(session: Session, results: Results) -> None:
    bystander = Loops(session)
    attached = partial(while_attached, session, bystander)
    cases = {
        "uprof": partial(attached, Uprof),
        "no tool": partial(ns_a_switch, session, bystander),
        **{peer.name: partial(attached, peer) for peer in PEERS},
    }
    times = session.alternate(9, cases)
    results.show_each(times, "ns")
    for peer in PEERS:
        slowdown = ratios(times[peer.name], times["no tool"])
        results.show(f"{peer.name} / no tool", slowdown, "x")
    slowdown = ratios(times["uprof"], times["no tool"])
    results.at_most(1.03, "uprof / no tool, for a switch", slowdown, "x")
