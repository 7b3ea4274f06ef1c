# SPDX-License-Identifier: MIT
"""Stack samples: the capture's size and the time to a pprof file, against perf."""

import signal
import subprocess
import time
from functools import partial
from pathlib import Path
from typing import Callable, NamedTuple

from harness import UPROF, Process, Redis, wait_until
from harness.stacks import Stacks
from harness.capture import Capture
from results import Results, ratios
from session import Session

HZ = 99
PYTHON_WORK = """
import json, sys, time
for line in sys.stdin:
    end = time.monotonic() + float(line)
    while time.monotonic() < end:
        json.loads(json.dumps([{str(n): n / 3} for n in range(100)]))
    print("done", flush=True)
"""


class Output(NamedTuple):
    seconds: float
    bytes: int


def quietly(*command: str | Path) -> str:
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def with_uprof(session: Session, target: Process, work: Callable[[], None]) -> Output:
    tracer = session.uprof.attach(target, f"--sample={HZ}")
    work()
    start = time.monotonic()
    tracer.process.signal(signal.SIGINT)
    tracer.process.wait(120)
    profile = session.folder / "profile.pb.gz"
    quietly(UPROF, "export", tracer.output, "--format", "pprof", "-o", profile)
    seconds = time.monotonic() - start
    if not Stacks(Capture(tracer.output)).samples:
        raise RuntimeError("uprof took no samples")
    return Output(seconds, sum(f.stat().st_size for f in tracer.output.iterdir()))


def with_perf(session: Session, target: Process, work: Callable[[], None]) -> Output:
    data = session.folder / "perf.data"
    data.unlink(missing_ok=True)
    options = ["-F", HZ, "--call-graph", "dwarf", "--no-buildid-cache", "--delay=1"]
    perf = session.spawn("perf", "record", *options, "-p", target.pid, "-o", data)
    wait_until(lambda: "Events enabled" in perf.stderr, "perf to start")
    work()
    start = time.monotonic()
    perf.signal(signal.SIGINT)
    perf.wait(120)
    if "%" not in quietly("perf", "report", "--stdio", "-i", data):
        raise RuntimeError("perf took no samples")
    return Output(time.monotonic() - start, data.stat().st_size)


def compare(
    session: Session,
    results: Results,
    name: str,
    target: Process,
    work: Callable[[], None],
) -> None:
    cases = {
        "uprof": partial(with_uprof, session, target, work),
        "perf": partial(with_perf, session, target, work),
    }
    ours, perfs = session.alternate(3, cases).values()
    times = [[output.seconds for output in side] for side in (ours, perfs)]
    sizes = [[output.bytes / 1024 for output in side] for side in (ours, perfs)]
    results.show(f"{name}: uprof, stop to pprof", times[0], "s")
    results.show(f"{name}: perf, stop to report", times[1], "s")
    results.at_most(1 / 3, f"{name}: time, uprof / perf", ratios(*times), "x")
    results.show(f"{name}: uprof's capture", sizes[0], "KiB")
    results.at_most(1 / 20, f"{name}: size, uprof / perf", ratios(*sizes), "x")


def run(session: Session, results: Results) -> None:
    seconds = 2 if session.quick else 10
    python = session.spawn("/usr/bin/python3", "-c", PYTHON_WORK)
    redis = Redis(session.spawn)

    def run_python() -> None:
        python.ask(str(seconds))

    def load_redis() -> None:
        end = time.monotonic() + seconds
        while time.monotonic() < end:
            redis.benchmark(50_000)

    compare(session, results, "python3", python, run_python)
    compare(session, results, "redis", redis.server, load_redis)
