# SPDX-License-Identifier: MIT
"""The distribution's stripped redis-server, under its own benchmark."""

import csv

import pytest
from harness import Redis

pytestmark = pytest.mark.bpf


@pytest.mark.parametrize("returns", ["auto", "sites"])
def test_one_row_for_each_command(spawn, uprof, returns):
    redis = Redis(spawn)
    before = redis.commands_processed()
    tracer = uprof.attach(redis.server, "-f", "call", "--returns", returns)
    redis.benchmark(20000)
    capture = tracer.stop()
    # The server's count takes in the first INFO, which ran before the capture.
    commands = redis.commands_processed() - before - 1

    assert commands >= 20000
    assert capture.exact_calls("call") == commands
    assert capture.timing["call"]["returns"] == returns.replace("auto", "uretprobe")
    assert sum(row.cpuNs > 0 for row in capture.rows("call")) > 0.99 * 16000
    [call] = uprof.json("report", capture.path)["functions"]
    assert (call["name"], call["calls"]) == ("call", commands)
    table = uprof.ok("export", capture.path, "--format", "csv").splitlines()
    exported = [int(row["wallNs"]) for row in csv.DictReader(table)]
    assert exported == [row.wallNs for row in capture.rows("call")]
