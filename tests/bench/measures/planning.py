# SPDX-License-Identifier: MIT
"""Planning one function of a running program, by `uprof list --pid`."""

import json
import time
from functools import partial
from typing import NamedTuple

from harness import UPROF, Process, Redis
from results import Results
from session import Session

IDLE_NODE = "console.log('ready'); process.stdin.resume()"


class Cost(NamedTuple):
    seconds: float
    megabytes: float


def plan(session: Session, target: Process, function: str) -> Cost:
    # A child of Python would inherit its peak memory, so time(1) stands between.
    peak = session.folder / "peak"
    listing = [UPROF, "list", "--json", "--pid", target.pid, function]
    start = time.monotonic()
    result = session.spawn("time", "-f", "%M", "-o", peak, *listing).wait(120)
    seconds = time.monotonic() - start
    if result.returncode != 0 or not json.loads(result.stdout)["functions"]:
        raise RuntimeError(f"{function} was not planned: {result}")
    return Cost(seconds, int(peak.read_text()) * 1024 / 1e6)


def run(session: Session, results: Results) -> None:
    node = session.spawn("node", "-e", IDLE_NODE)
    node.expect("ready")
    cases = {
        "redis": partial(plan, session, Redis(session.spawn).server, "call"),
        "node": partial(plan, session, node, "uv_run"),
    }
    in_redis, in_node = session.alternate(3, cases).values()
    results.at_most(0.3, "redis-server, time", [c.seconds for c in in_redis], "s")
    results.show("redis-server, peak memory", [c.megabytes for c in in_redis], "MB")
    results.at_most(2, "node, time", [c.seconds for c in in_node], "s")
    results.at_most(200, "node, peak memory", [c.megabytes for c in in_node], "MB")
