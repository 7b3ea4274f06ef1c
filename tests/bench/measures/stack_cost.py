# SPDX-License-Identifier: MIT
"""Stack samples: the target's slowdown against perf's, and uprof's own CPU time."""

import signal
import time
from functools import partial
from pathlib import Path
from typing import Callable, NamedTuple

from busy_redis import BusyRedis
from harness import Process, build, wait_until
from harness.stacks import Stacks
from results import Results, ratios
from session import LOOPS, Session

DEFAULT_HZ = 99
# At the default rate both tools cost less than this machine's noise.
HIGH_HZ = 4999
INTERRUPTED_TIME = LOOPS.with_name("interrupted_time.c")
PYTHON_WORK = """
import json, sys, time
def nest(depth):
    if depth:
        return list(map(nest, [depth - 1]))
    return json.loads(json.dumps([{str(n): n / 3} for n in range(100)]))
for line in sys.stdin:
    start = time.monotonic()
    for _ in range(int(line)):
        nest(10)
    print(time.monotonic() - start, flush=True)
"""


class Workload(NamedTuple):
    name: str
    target: Process
    # Does a fixed amount of work, and gives its cost: seconds, or the percent lost.
    cost: Callable[[], float]


def cpu_seconds(process: Process) -> float:
    threads = Path(f"/proc/{process.pid}/task").glob("*/schedstat")
    return sum(int(path.read_text().split()[0]) for path in threads) / 1e9


def under_uprof(session: Session, load: Workload, hz: int) -> float:
    tracer = session.uprof.attach(load.target, f"--sample={hz}")
    cost = load.cost()
    stacks = Stacks(tracer.stop())
    # A sample that is dropped costs the target less.
    if not stacks.samples or sum(stacks.facts["lost"].values()) > stacks.samples / 100:
        raise RuntimeError(f"uprof lost samples: {stacks.facts}")
    return cost


def under_perf(session: Session, load: Workload, hz: int) -> float:
    data = session.folder / "perf.data"
    options = ["-F", hz, "--call-graph", "dwarf", "--no-buildid", "--delay=1"]
    perf = session.spawn("perf", "record", *options, "-p", load.target.pid, "-o", data)
    wait_until(lambda: "Events enabled" in perf.stderr, "perf to start")
    cost = load.cost()
    perf.signal(signal.SIGINT)
    perf.wait(120)
    data.unlink()
    return cost


def each_tool(
    session: Session, load: Workload, hz: int
) -> dict[str, Callable[[], float]]:
    return {
        "no tool": load.cost,
        "uprof": partial(under_uprof, session, load, hz),
        "perf": partial(under_perf, session, load, hz),
    }


def compare_slowdown(
    session: Session, results: Results, load: Workload, hz: int
) -> None:
    cases = each_tool(session, load, hz)
    alone, ours, perfs = session.alternate(15, cases).values()
    label = f"{load.name}, {hz} Hz: time"
    results.show(f"{label}, uprof / no tool", ratios(ours, alone), "x")
    results.at_most(1, f"{label}, uprof / perf", ratios(ours, perfs), "x")


def compare_interrupts(session: Session, results: Results) -> None:
    """At the default rate, which only the target's own account of its gaps can show."""
    target = session.spawn(build(INTERRUPTED_TIME))
    target.expect("ready")

    def percent(stack_kib: int) -> float:
        line = target.ask(f"spin {stack_kib << 10} {int(500e6)}")
        target.expect("done")
        return float(line)

    for stack_kib in 8, 64:
        load = Workload(
            f"{stack_kib} KiB of stack", target, partial(percent, stack_kib)
        )
        lost = session.alternate(7, each_tool(session, load, DEFAULT_HZ))
        results.show_each(
            {f"{load.name}, interrupted: {n}": lost[n] for n in lost}, "%"
        )
        label = f"{load.name}: uprof / perf"
        results.at_most(1, label, ratios(lost["uprof"], lost["perf"]), "x")


def own_cpu_percent(session: Session, load: Workload) -> float:
    """From arming on, so with the reading of unwind tables."""
    tracer = session.uprof.attach(load.target, f"--sample={DEFAULT_HZ}")
    before, start = cpu_seconds(tracer.process), time.monotonic()
    for _ in range(10):
        load.cost()
    share = (cpu_seconds(tracer.process) - before) / (time.monotonic() - start)
    tracer.stop()
    return 100 * share


def run(session: Session, results: Results) -> None:
    compare_interrupts(session, results)
    python = session.spawn("/usr/bin/python3", "-c", PYTHON_WORK)
    redis = BusyRedis(session)
    turns, requests = (1000, 20_000) if session.quick else (2500, 400_000)
    for load in (
        Workload("python3", python, lambda: float(python.ask(str(turns)))),
        Workload("redis", redis.server, lambda: requests / redis.rate(requests)),
    ):
        compare_slowdown(session, results, load, HIGH_HZ)
        shares = session.alternate(
            3, {"uprof": partial(own_cpu_percent, session, load)}
        )
        results.at_most(
            2, f"{load.name}: uprof's share of a core", shares["uprof"], "%"
        )
