# SPDX-License-Identifier: MIT
"""What probes on branches cost, beside an empty uprobe and single-stepping."""

import time
from functools import partial
from pathlib import Path
from typing import Callable

from harness import BUILD, Process, build
from harness.edges import Edges
from results import Results, ratios
from session import LOOPS, Session
from support.stepping import Stepper, command, paths_program, sqlite_program, symbols
from tools import Miscount

JUMP_IN_SPIN = 4


def start(session: Session, program: Path) -> Process:
    target: Process = session.spawn(program)
    target.expect("ready")
    return target


def spinner() -> Path:
    # With this linker, an address is also an offset in the file.
    return build(LOOPS.with_name("spin.c"), flags=["-fPIE", "-pie", "-fuse-ld=bfd"])


def time_jumps(session: Session, target: Process) -> tuple[int, float]:
    """The jumps that were run, and the ns for each of those after the warm-up."""
    warm_up, timed = session.size(50e3), session.size(400e3)
    command(target, f"spin {warm_up}")
    [ns] = command(target, f"spin {timed}")
    return warm_up + timed, int(ns) / timed


def jump_under_uprof(session: Session) -> float:
    target = start(session, spinner())
    tracer = session.uprof.attach(target, "-f", "spin", "--branches=probes")
    jumps, ns = time_jumps(session, target)
    sites = Edges(tracer.stop()).sites
    target.wait()
    seen = sum(s.taken + s.not_taken for s in sites if s.kind == "conditional")
    if seen != jumps:
        raise Miscount(f"uprof counted {seen} of {jumps} jumps")
    return ns


def jump_under_empty_uprobe(session: Session) -> float:
    target = start(session, spinner())
    offset = symbols(str(spinner()))["spin"].start + JUMP_IN_SPIN
    loader = BUILD / "tests/bench/programs/empty_pair"
    probe = session.spawn(loader, target.pid, offset, "alone")
    probe.expect("armed")
    jumps, ns = time_jumps(session, target)
    seen = int(probe.wait().stdout.split()[-2])
    target.wait()
    if seen != jumps:
        raise Miscount(f"the empty uprobe counted {seen} of {jumps} jumps")
    return ns


def seconds_of(run: Callable[[], object]) -> float:
    began = time.perf_counter()
    run()
    return time.perf_counter() - began


def compare_with_stepping(
    session: Session, results: Results, program: Path, name: str, line: str
) -> None:
    found = {}

    def stepped() -> float:
        stepper = Stepper(session.spawn, session.folder, start(session, program), name)
        seconds = seconds_of(partial(stepper.command, line))
        found["stepping"] = stepper.finish().edges(name)
        return seconds * 1e3

    def probed() -> float:
        target = start(session, program)
        tracer = session.uprof.attach(target, "-f", name, "--branches=probes")
        seconds = seconds_of(partial(command, target, line))
        found["probes"] = Edges(tracer.stop()).counts()
        target.wait()
        return seconds * 1e3

    ours, theirs = f"probes, {name}", f"single-stepping, {name}"
    times = session.alternate(3, {ours: probed, theirs: stepped})
    if found["probes"] != found["stepping"]:
        raise Miscount(f"the edges of {name} differ from the reference")
    results.show_each(times, "ms")
    shares = ratios(times[ours], times[theirs])
    results.at_most(1 / 10, f"probes / single-stepping, {name}", shares, "x")


def run(session: Session, results: Results) -> None:
    ours, theirs = "uprof, a conditional jump", "empty uprobe, a conditional jump"
    cases = {
        ours: partial(jump_under_uprof, session),
        theirs: partial(jump_under_empty_uprobe, session),
    }
    costs = session.alternate(7, cases)
    results.show_each(costs, "ns")
    results.at_most(
        1.3, "uprof / empty uprobe", ratios(costs[ours], costs[theirs]), "x"
    )

    # Neither function calls another, whose steps only the reference would pay for.
    sqlite, texts = sqlite_program(session.folder), f"complete {session.size(100)}"
    compare_with_stepping(session, results, sqlite, "sqlite3_complete", texts)
    compare_with_stepping(
        session,
        results,
        paths_program(),
        "recurse",
        f"recurse {5 if session.quick else 16}",
    )
