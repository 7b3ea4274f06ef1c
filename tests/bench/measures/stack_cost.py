# SPDX-License-Identifier: MIT
"""Stack samples: the target's slowdown against perf's, and uprof's own CPU time."""

import signal
import time
from functools import partial
from pathlib import Path
from typing import Callable, NamedTuple

from harness import Process, Redis, wait_until
from harness.stacks import Stacks
from results import Results, ratios
from session import Session

DEFAULT_HZ = 99
# At the default rate both tools cost less than this machine's noise.
HIGH_HZ = 4999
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
    seconds: Callable[[], float]  # does a fixed amount of work


def cpu_seconds(process: Process) -> float:
    threads = Path(f"/proc/{process.pid}/task").glob("*/schedstat")
    return sum(int(path.read_text().split()[0]) for path in threads) / 1e9


def under_uprof(session: Session, load: Workload, hz: int) -> float:
    tracer = session.uprof.attach(load.target, f"--sample={hz}")
    seconds = load.seconds()
    stacks = Stacks(tracer.stop())
    # A sample that is dropped costs the target less.
    if not stacks.samples or sum(stacks.facts["lost"].values()) > stacks.samples / 100:
        raise RuntimeError(f"uprof lost samples: {stacks.facts}")
    return seconds


def under_perf(session: Session, load: Workload, hz: int) -> float:
    data = session.folder / "perf.data"
    options = ["-F", hz, "--call-graph", "dwarf", "--no-buildid", "--delay=1"]
    perf = session.spawn("perf", "record", *options, "-p", load.target.pid, "-o", data)
    wait_until(lambda: "Events enabled" in perf.stderr, "perf to start")
    seconds = load.seconds()
    perf.signal(signal.SIGINT)
    perf.wait(120)
    data.unlink()
    return seconds


def compare_slowdown(
    session: Session, results: Results, load: Workload, hz: int
) -> None:
    cases: dict[str, Callable[[], float]] = {
        "no tool": load.seconds,
        "uprof": partial(under_uprof, session, load, hz),
        "perf": partial(under_perf, session, load, hz),
    }
    alone, ours, perfs = session.alternate(7, cases).values()
    label = f"{load.name}, {hz} Hz: time"
    results.show(f"{label}, uprof / no tool", ratios(ours, alone), "x")
    results.at_most(1, f"{label}, uprof / perf", ratios(ours, perfs), "x")


def own_cpu_percent(session: Session, load: Workload) -> float:
    """From arming on, so with the reading of unwind tables."""
    tracer = session.uprof.attach(load.target, f"--sample={DEFAULT_HZ}")
    before, start = cpu_seconds(tracer.process), time.monotonic()
    for _ in range(5):
        load.seconds()
    share = (cpu_seconds(tracer.process) - before) / (time.monotonic() - start)
    tracer.stop()
    return 100 * share


def run(session: Session, results: Results) -> None:
    python = session.spawn("/usr/bin/python3", "-c", PYTHON_WORK)
    redis = Redis(session.spawn)
    turns, requests = (1000, 20_000) if session.quick else (8000, 100_000)
    for load in (
        Workload("python3", python, lambda: float(python.ask(str(turns)))),
        Workload("redis", redis.server, lambda: requests / redis.benchmark(requests)),
    ):
        for hz in (DEFAULT_HZ, HIGH_HZ):
            compare_slowdown(session, results, load, hz)
        shares = session.alternate(
            3, {"uprof": partial(own_cpu_percent, session, load)}
        )
        results.at_most(
            2, f"{load.name}: uprof's share of a core", shares["uprof"], "%"
        )
