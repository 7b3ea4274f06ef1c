# SPDX-License-Identifier: MIT
"""Threads, forks and execs of one process, under each kind of link."""

import shutil
import time

import pytest
from support.core import each_method
from harness import wait_until
from support.hazards import (
    ask,
    assert_rows,
    breakpoints,
    calls,
    catch_up,
    each_link_kind,
    finish,
    hazard,
    launch,
    outcomes,
    stopped,
)

pytestmark = [pytest.mark.bpf, each_link_kind]


@pytest.fixture
def program(tmp_path):
    return shutil.copy(hazard("family.c"), tmp_path)


def test_threads_made_before_and_after_attach(spawn, uprof, program, links):
    target = launch(spawn, program)
    ask(target, "park 10")
    tracer = uprof.attach(target, "-f", "work", env=links)
    made = calls(target, "wake") + calls(target, "thread 10") + calls(target, "work 10")
    assert len({call.tid for call in made}) == 3
    assert_rows(finish(tracer, target), "work", made)


def test_the_main_thread_exits_before_attach(spawn, uprof, program, links):
    target = launch(spawn, program)
    ask(target, "hand_over")
    tracer = uprof.attach(target, "-f", "work", env=links)
    made = calls(target, "work 10") + calls(target, "thread 10")
    with stopped(tracer.process.pid):
        early = calls(target, "hand_over 10")
    catch_up(tracer.process.pid)
    made += calls(target, "work 10")
    assert_rows(finish(tracer, target), "work", made, perhaps=early)


@each_method
def test_the_main_thread_exits_after_attach(spawn, uprof, program, returns, links):
    target = launch(spawn, program)
    tracer = uprof.attach(target, "-f", "work", "--returns", returns, env=links)
    made, early = calls(target, "work 10"), []
    for _ in range(2):
        with stopped(tracer.process.pid):
            early += calls(target, "hand_over 10")
        catch_up(tracer.process.pid)
        made += calls(target, "work 10") + calls(target, "thread 10")
    assert target.wait().returncode == 0
    assert_rows(tracer.finish(), "work", made, perhaps=early)


@pytest.mark.parametrize("command", ["exec", "thread_exec"])
def test_an_exec_from_any_thread(spawn, uprof, program, command, links):
    target = launch(spawn, program)
    tracer = uprof.attach(target, "-f", "work", env=links)
    made, early = calls(target, "work 10"), []
    for _ in range(2):
        with stopped(tracer.process.pid):
            early += calls(target, f"{command} 10")
            # So that uprof's periodic check comes before it has heard of the exec.
            time.sleep(0.3)
        catch_up(tracer.process.pid)
        made += calls(target, "work 10") + calls(target, "thread 10")
    capture = finish(tracer, target)
    assert_rows(capture, "work", made, perhaps=early)
    assert "returnWithoutEntry" not in capture.errors


@each_method
def test_a_fork_inside_a_call_makes_one_row(spawn, uprof, program, returns, links):
    target = launch(spawn, program)
    tracer = uprof.attach(target, "-f", "forks", "--returns", returns, env=links)
    ask(target, "fork_inside 5")
    capture = finish(tracer, target)
    assert outcomes(capture, "forks") == list(range(5))
    assert {row.pid for row in capture.rows("forks")} == {target.pid}
    assert not any(capture.errors.values())


def test_an_untraced_child_is_cleaned(spawn, uprof, program, links):
    target = launch(spawn, program)
    tracer = uprof.attach(target, "-f", "work", env=links)
    made = calls(target, "work 10")
    child = calls(target, "fork 10")[0].pid
    wait_until(lambda: not breakpoints(child, program), "the child to be cleaned")
    assert breakpoints(target.pid, program)
    ask(target, "work 10")
    ask(target, "leave")
    ask(target, "spawn 10")
    ask(target, "leave")
    made += calls(target, "work 10")
    assert_rows(finish(tracer, target), "work", made)
