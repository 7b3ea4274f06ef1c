# SPDX-License-Identifier: MIT
"""Throughput of redis-server under redis-benchmark, with `call` traced."""

from functools import partial

from harness import Redis
from results import Results, ratios
from session import Session
from tools import TOOLS, Tool


def traced_rate(
    session: Session, redis: Redis, requests: int, kind: type[Tool]
) -> float:
    before = redis.commands_processed()
    tool = kind(session, redis.server, ["call"])
    rate = redis.benchmark(requests)
    tool.stop()
    # The server's count takes in the first INFO, which ran before the tool.
    tool.check(redis.commands_processed() - before - 1)
    return rate


def run(session: Session, results: Results) -> None:
    redis, requests = Redis(session.spawn), session.size(100_000)
    traced = partial(traced_rate, session, redis, requests)
    cases = {
        "no tool": partial(redis.benchmark, requests),
        **{kind.name: partial(traced, kind) for kind in TOOLS},
    }
    rates = session.alternate(5, cases)
    results.show_each(rates, "/s")
    untraced = rates.pop("no tool")
    for name, samples in rates.items():
        results.show(f"{name} / no tool", ratios(samples, untraced), "x")
