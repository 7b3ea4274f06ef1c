# SPDX-License-Identifier: MIT
"""Memory is bounded, and each call that does not fit is counted."""

import signal
from pathlib import Path

import pytest
from support.core import command, each_method, functions, leaf_values, start, values
from harness import wait_until

pytestmark = pytest.mark.bpf


@pytest.mark.parametrize("rows", [1, 100, 1233, 1234, 1235])
def test_a_ring_keeps_the_newest_calls(spawn, uprof, rows):
    target = start(spawn)
    tracer = uprof.attach(target, "-f", "leaf", "--rows", rows)
    command(target, "leaf 1234")
    capture = tracer.stop()
    assert capture.exact_calls("leaf") == 1234
    assert capture.timing["leaf"]["rowsDropped"] == max(1234 - rows, 0)
    assert values(capture.rows("leaf")) == leaf_values(range(1234))[-rows:]


def test_rings_stop_growing_at_the_memory_cap(spawn, uprof):
    target = start(spawn)
    names = ["outer", "middle", "leaf"]
    tracer = uprof.attach(target, *functions(*names), "--memory", "256K")
    command(target, "outer 1000")
    capture = tracer.stop()

    assert [capture.exact_calls(name) for name in names] == [1000, 2000, 6000]
    assert 128 << 10 < sum(capture.timing[name]["bytes"] for name in names) <= 256 << 10
    assert all(capture.rows(name) for name in names)
    every = leaf_values(i + k for i in range(1000) for k in range(6))
    kept = values(capture.rows("leaf"))
    assert kept == every[-len(kept) :]


@pytest.mark.unsanitized("freed memory is held back")
def test_rings_take_memory_only_as_they_fill(spawn, uprof):
    """Half of the rows that this asks for would take 5 GB."""
    target = start(spawn)
    tracer = uprof.attach(target, "-f", "leaf", "--rows", 10**8, "--memory", "16G")
    command(target, "leaf 100")
    status = Path(f"/proc/{tracer.process.pid}/status").read_text()
    assert int(status.split("RssAnon:")[1].split()[0]) < 32 << 10
    capture = tracer.stop()
    assert capture.exact_calls("leaf") == 100
    assert capture.timing["leaf"]["bytes"] < 1 << 20


def stall(process):
    process.signal(signal.SIGSTOP)
    threads = list(Path(f"/proc/{process.pid}/task").glob("*/status"))
    wait_until(
        lambda: all("State:\tT" in thread.read_text() for thread in threads),
        "uprof to stop",
    )


@each_method
def test_the_books_balance_after_the_reader_stalls(spawn, uprof, returns):
    target = start(spawn)
    probes = functions("outer", "middle", "leaf")
    tracer = uprof.attach(target, "--returns", returns, "--buffer", "64K", *probes)
    stall(tracer.process)
    command(target, "outer 1000")
    command(target, "threads 2 2000")
    tracer.process.signal(signal.SIGCONT)
    capture = tracer.stop()

    counts = {"outer": 1000, "middle": 2000, "leaf": 10000}
    assert {name: capture.entries(name) for name in counts} == counts
    assert all(0 < capture.calls(name) < count for name, count in counts.items())
    lost = sum(capture.timing[name]["callsLost"] for name in counts)
    assert sum(capture.errors.values()) == lost
    assert {row.depth for row in capture.rows("middle")} == {1}
    for text in (tracer.process.stdout, uprof.ok("report", capture.path)):
        assert "lost" in text and "--buffer" in text


def test_default_buffers_outlast_a_short_stall(spawn, uprof):
    target = start(spawn)
    tracer = uprof.attach(target, "-f", "leaf")
    stall(tracer.process)
    command(target, "leaf 10000")
    tracer.process.signal(signal.SIGCONT)
    assert tracer.stop().exact_calls("leaf") == 10000


def test_the_reader_is_not_woken_for_each_call(spawn, uprof):
    def wakeups():
        threads = Path(f"/proc/{tracer.process.pid}/task").glob("*/status")
        texts = [thread.read_text() for thread in threads]
        return sum(
            int(t.split("\nvoluntary_ctxt_switches:")[1].split()[0]) for t in texts
        )

    target = start(spawn, "clocks.c")
    tracer = uprof.attach(target, "-f", "timed")
    before = wakeups()
    command(target, "sleeping 2000 50000")
    assert wakeups() - before < 2000 / 4
    assert tracer.stop().exact_calls("timed") == 2000
