# SPDX-License-Identifier: MIT
"""Redis servers that are the bottleneck, so that what they lose shows in their rate."""

import os
import tempfile
import time
from functools import partial
from typing import NamedTuple

from harness import Process, Redis
from session import CPUS, Session

PIPELINE = 32


class Totals(NamedTuple):
    commands: float
    cpu_seconds: float
    seconds: float


class BusyRedis:
    """The server and its client each keep to a core."""

    def __init__(self, session: Session) -> None:
        pin = partial(os.sched_setaffinity, 0, CPUS[:1])
        folder = tempfile.mkdtemp(dir=session.folder)
        self.redis = Redis(partial(session.spawn, preexec_fn=pin, cwd=folder))
        self.server: Process = self.redis.server
        os.sched_setaffinity(self.server.pid, CPUS[-1:])

    def rate(self, requests: int) -> float:
        return self.redis.benchmark(requests, PIPELINE)

    def totals(self) -> Totals:
        """The server's own, all of one instant."""
        lines = self.redis.ask("info").splitlines()
        info = dict(line.split(":", 1) for line in lines if ":" in line)
        return Totals(
            float(info["total_commands_processed"]),
            float(info["used_cpu_sys"]) + float(info["used_cpu_user"]),
            float(info["server_time_usec"]) / 1e6,
        )


class Twins:
    """Two flooded servers that share a core.

    The machine's speed can halve from one second to the next. The one that is never
    traced tells what a command costs at that moment.
    """

    def __init__(self, session: Session) -> None:
        self._servers = BusyRedis(session), BusyRedis(session)
        self.traced = self._servers[0].server
        for each in self._servers:
            each.redis.flood(PIPELINE, "set", 50_000_000)

    def useful_share(self, seconds: float) -> float:
        """Of the core's time, what the commands of both would have needed untraced."""
        before = [each.totals() for each in self._servers]
        time.sleep(seconds)
        after = [each.totals() for each in self._servers]
        traced, twin = (
            Totals(*(end - start for start, end in zip(*pair)))
            for pair in zip(before, after)
        )
        rate = traced.commands / traced.seconds + twin.commands / twin.seconds
        return rate * twin.cpu_seconds / twin.commands
