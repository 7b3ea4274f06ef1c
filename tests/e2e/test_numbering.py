# SPDX-License-Identifier: MIT
"""--step and --cycle give each row its iteration."""

import pytest
from support.core import command, each_method, start
from harness import build

pytestmark = [pytest.mark.bpf, each_method]


def iterations(spawn, uprof, returns, line, *probe):
    """Those of turn's rows and of work's, each in the order that they began."""
    target = start(spawn, "work_queue.c")
    tracer = uprof.attach(target, *probe, "-f", "work", "--returns", returns)
    command(target, "work 1")
    command(target, line)
    capture = tracer.stop()
    return [
        [row.iteration for row in sorted(rows, key=lambda row: row.startMonoNs)]
        for rows in (capture.rows("turn"), capture.rows("work"))
    ]


def test_a_step_lasts_as_long_as_its_call(spawn, uprof, returns):
    turns, work = iterations(spawn, uprof, returns, "turns 2 0", "--step", "turn")
    assert (turns, work) == ([0, 1], [-1, 0, 0, -1, 1, 1, -1])


def test_a_nested_step_restores_the_outer_one(spawn, uprof, returns):
    turns, work = iterations(spawn, uprof, returns, "turns 1 2", "--step", "turn")
    assert (turns, work) == ([0, 1, 2], [-1, 0, 1, 2, 2, 1, 0, -1])


def test_a_step_that_raised_is_over(spawn, uprof, returns):
    turns, work = iterations(spawn, uprof, returns, "turns 2 -1", "--step", "turn")
    assert (turns, work) == ([0, 1], [-1, 0, -1, 1, -1])


def test_a_cycle_lasts_until_the_next(spawn, uprof, returns):
    turns, work = iterations(spawn, uprof, returns, "turns 2 0", "--cycle", "turn")
    assert (turns, work) == ([0, 1], [-1, 0, 0, 0, 1, 1, 1])


def test_a_call_filtered_at_its_entry_opens_none(spawn, uprof, returns):
    probe = ["--cycle", "turn", "--where", "arg0 != 100"]
    turns, work = iterations(spawn, uprof, returns, "turns 3 0", *probe)
    assert (turns, work) == ([0, 1], [-1, *[0] * 6, *[1] * 3])


def test_threads_share_the_numbers_but_not_their_iterations(spawn, uprof, returns):
    target = start(spawn)
    tracer = uprof.attach(target, "--step", "leaf", "--returns", returns)
    command(target, "threads 4 500")
    rows = tracer.stop().rows("leaf")
    assert sorted(row.iteration for row in rows) == list(range(2000))


def test_a_step_follows_its_goroutine(uprof, returns):
    probes = ["--step", "main.step", "-a", "id=arg0", "-f", "main.leaf", "-aid=arg0"]
    tracer = uprof.run(*probes, "--returns", returns, "--", build("steps.go"))
    capture = tracer.finish()
    steps, leaves = (
        {
            samples["id"]: row.iteration
            for row, samples in zip(capture.rows(label), capture.samples(label))
        }
        for label in ("main.step", "main.leaf")
    )
    assert sorted(steps.values()) == list(range(40))
    assert leaves == {**steps, 1000: -1}
