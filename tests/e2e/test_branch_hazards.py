# SPDX-License-Identifier: MIT
"""Probes on branches leave the target unharmed, and own up to what they miss."""

import shutil
import signal
from collections import Counter

import pytest
from support.core import code_of, each_method, functions
from harness import Capture, build, wait_until
from harness.edges import Edges, PathFlag
from support.hazards import (
    ask,
    breakpoints,
    catch_up,
    finish,
    hazard,
    launch,
    only_child,
)
from support.hazards import stopped, trace, wait_for_revoked_probes_to_go
from support.stepping import paths_program

pytestmark = pytest.mark.bpf

PROBES = ["--branches=probes", "--branch-depth", 1]
THROUGH = ["-f", "calls_through", *PROBES]


@pytest.fixture
def private(tmp_path):
    """Copies a file, as another test's uretprobe on it would act at our probes too."""
    return lambda path: shutil.copy(path, tmp_path)


@pytest.fixture
def disturbed(private):
    return private(build("branches/disturbed.c"))


def between_functions(capture):
    """How often each kind of branch led from one function to another."""
    counts = Counter()
    for edge in Edges(capture).edges:
        if edge.kind in ("call", "indirect call", "return"):
            counts[edge.source.symbol, edge.kind, edge.target.symbol] += edge.taken
    return counts


def assert_calls_through(capture, count):
    counts = between_functions(capture)
    assert counts["calls_through", "call", "helper"] == count
    assert counts["calls_through", "indirect call", "helper"] == count
    assert counts["helper", "return", "calls_through"] == 2 * count
    assert counts.total() == 5 * count
    assert Edges(capture).facts["branchesLost"] == 0


@each_method
def test_signals_pass_through_single_steps(spawn, uprof, returns, disturbed):
    target = launch(spawn, disturbed)
    code = code_of(target)
    tracer = uprof.attach(target, *THROUGH, "--returns", returns)
    [count] = ask(target, "storm 300")
    assert_calls_through(tracer.stop(), int(count))
    assert code_of(target) == code
    assert target.wait().returncode == 0


def test_a_call_that_faults_is_a_counted_loss(spawn, uprof, disturbed):
    capture = trace(uprof, launch(spawn, disturbed), "faults 7", *THROUGH)
    assert between_functions(capture) == {
        ("calls_through", "call", "helper"): 7,
        ("helper", "return", "calls_through"): 7,
    }
    assert Edges(capture).facts["branchesLost"] == 7


@each_method
def test_a_call_that_longjmp_left_is_over(spawn, uprof, returns, disturbed):
    options = ["-f", "jumps_out", *PROBES, "--returns", returns]
    counts = between_functions(
        trace(uprof, launch(spawn, disturbed), "escapes 10", *options)
    )
    assert counts["helper", "return", "jumps_out"] == 10
    assert counts["jumps_out", "return", "escapes"] == 5
    assert counts["helper", "return", "from_deeper"] == 0


def test_returns_beyond_the_uretprobes_depth_are_counted_as_lost(
    spawn, uprof, disturbed
):
    options = ["-f", "descend", "--branches=probes", "--returns", "uretprobe"]
    capture = trace(uprof, launch(spawn, disturbed), "deep 100", *options)
    counts = between_functions(capture)
    assert counts["descend", "call", "descend"] == 99
    returns = (
        counts["descend", "return", "descend"] + counts["descend", "return", "deep"]
    )
    assert returns >= 63 and returns + Edges(capture).facts["branchesLost"] == 100
    assert "returns of lost calls" in capture.manifest["observerAdvice"]["branchLost"]


def test_a_full_buffer_loses_no_hit_uncounted(spawn, uprof, disturbed):
    target = launch(spawn, disturbed)
    tracer = uprof.attach(target, *THROUGH, "--buffer", "4K", "--returns", "sites")
    with stopped(tracer.process.pid):
        ask(target, "calls 500")
    catch_up(tracer.process.pid)
    ask(target, "calls 1")
    tracer.process.signal(signal.SIGUSR1)
    snapshot = tracer.output / "snapshot-1"
    wait_until((snapshot / "manifest.json").exists, "the snapshot")
    capture = finish(tracer, target)
    edges = Edges(capture)
    for each in capture, Capture(snapshot):
        assert each.errors["branchLost"] == edges.facts["branchesLost"]
    assert "--buffer" in capture.manifest["observerAdvice"]["branchLost"]
    assert 0 < edges.facts["branchesLost"] == 5 * 501 - edges.counts().total()
    last = edges.path(capture.rows("calls_through")[-1])
    assert len(last.edges) == 5 and not last.flags & PathFlag.HAS_GAP


def test_exceptions_pass_through(spawn, uprof, private):
    between = hazard("c_between.c", shared=True)
    target = launch(
        spawn,
        private(hazard("exceptions.cc", libraries=[between])),
        env={"LD_LIBRARY_PATH": str(between.parent)},
    )
    names = functions("catches", "with_cleanup", "rethrows")
    tracer = uprof.attach(target, *names, "--branches=probes", "--branch-depth", 4)
    for line in ("catches 10", "with_cleanup 10", "rethrows 10", "f 10", "cancel 4"):
        ask(target, line)
    counts = between_functions(finish(tracer, target))
    assert counts["f", "call", "callee"] == 30
    assert counts["callee", "return", "f"] == 15
    returns = Counter()
    for (source, kind, _), count in counts.items():
        returns[source] += count * (kind == "return")
    assert [returns[name] for name in names[1::2]] == [10, 5, 5]


def test_goroutines_whose_stacks_move(spawn, uprof, private):
    target = launch(spawn, private(hazard("goroutines.go")))
    names = functions("main.descend", "main.recovers")
    tracer = uprof.attach(target, *names, *PROBES)
    ask(target, "descend 41")
    ask(target, "recovers 50")
    counts = between_functions(finish(tracer, target))
    assert counts["main.descend", "call", "main.descend"] == 8 * 40
    assert counts["main.descend", "return", "main.descend"] == 8 * 40
    assert counts["main.recovers", "call", "main.panics"] == 8 * 50
    assert counts["main.panics", "return", "main.recovers"] == 8 * 25


def test_run_follows_a_child(uprof, disturbed):
    tracer = uprof.run(*THROUGH, "--follow", "--", disturbed)
    tracer.process.expect("ready")
    ask(tracer.process, "calls 3")
    assert tracer.process.ask("in_child 4") == "forked"
    catch_up(tracer.process.pid)
    ask(tracer.process, "")
    assert_calls_through(tracer.finish(), 7)


def test_an_untraced_child_is_cleaned(spawn, uprof, disturbed):
    target = launch(spawn, disturbed)
    tracer = uprof.attach(target, *THROUGH)
    assert target.ask("in_child 4") == "forked"
    child = only_child(target.pid)
    wait_until(lambda: not breakpoints(child, disturbed), "the child's code")
    assert len(breakpoints(target.pid, disturbed)) >= 3
    ask(target, "")
    ask(target, "calls 2")
    assert_calls_through(finish(tracer, target), 2)


def test_binary_sees_every_user_of_the_file(spawn, uprof, disturbed):
    earlier = launch(spawn, disturbed)
    tracer = uprof.start("attach", "--binary", disturbed, *THROUGH).wait_until_armed()
    later = launch(spawn, disturbed)
    ask(earlier, "calls 3")
    ask(later, "calls 4")
    assert later.wait().returncode == 0
    assert_calls_through(finish(tracer, earlier), 7)


def test_a_library_that_is_loaded_later(spawn, uprof, private):
    plugin = private(hazard("plugin.c", shared=True))
    target = launch(spawn, hazard("host.c"), plugin)
    tracer = uprof.attach(target, "-f", "libplugin.so:plugin_work", *PROBES)
    ask(target, "load")
    catch_up(tracer.process.pid)
    ask(target, "work 10")
    [edge] = Edges(finish(tracer, target)).edges
    assert (edge.source.file, edge.target.file) == ("libplugin.so", "host")
    assert (edge.kind, edge.taken) == ("return", 10)


def test_the_return_method_changes(spawn, uprof, private):
    target = launch(
        spawn, private(hazard("host.c")), hazard("plugin_throws.cc", shared=True)
    )
    tracer = uprof.attach(target, "-f", "f", *PROBES)
    ask(target, "f 10")
    ask(target, "load")
    wait_for_revoked_probes_to_go(tracer.process.pid)
    ask(target, "drive 10")
    counts = between_functions(finish(tracer, target))
    assert "now uses exit sites" in tracer.process.stderr
    assert counts["f", "indirect call", "identity"] == 10
    assert counts["f", "indirect call", "plugin_inside"] == 10
    assert counts["f", "return", "plugin_drive"] == 5
    assert counts.total() == 35


@each_method
def test_a_budget_pauses_the_branches(spawn, uprof, returns, disturbed):
    target = launch(spawn, disturbed)
    code = code_of(target)
    tracer = uprof.attach(target, *THROUGH, "--returns", returns, "--budget", 1)
    assert code_of(target) != code
    made = 0

    def is_paused_after_more_calls():
        nonlocal made
        made += 2000
        ask(target, "calls 2000")
        return code_of(target) == code

    wait_until(is_paused_after_more_calls, "every probe to be removed")
    wait_until(lambda: code_of(target) != code, "the probes to come back")
    ask(target, "calls 2000")
    capture = finish(tracer, target)
    edges, rows = Edges(capture), capture.rows("calls_through")
    assert {gap["cause"] for gap in edges.facts["gaps"]} == {"paused by the budget"}
    assert 5 * len(rows) <= edges.counts().total() < 5 * (made + 2000)
    assert {len(edges.path(row).edges) for row in rows} == {5}


@pytest.mark.parametrize(
    "name, line", [("loops", "loops 300"), ("outer", "middle 300")]
)
def test_the_cost_of_branches_is_warned_of(spawn, uprof, private, name, line):
    """`middle` is a callee that runs outside any call."""
    target = launch(spawn, private(paths_program()))
    tracer = uprof.attach(target, "-f", name, *PROBES)

    def has_warned():
        ask(target, line)
        return "--budget" in tracer.process.stderr

    wait_until(has_warned, "the warning")
    finish(tracer, target)
