# SPDX-License-Identifier: MIT
"""--branches=bts follows threads, children, execs, windows and snapshots."""

import signal
import time
from contextlib import closing
from functools import partial
from pathlib import Path

import pytest
from support.bts_kernel import Kernel
from support.bts_replay import Replayer, call_sets
from support.bts_session import (
    UNTRACED,
    Replay,
    assert_as_stepped,
    calls_of,
    private_program,
    replay_all,
)
from support.core import command
from harness import Capture, wait_until
from harness.edges import Edges, PathFlag
from harness.watcher import Metrics, Watcher
from support.hazards import catch_up
from support.stepping import step
from support.watching import every

pytestmark = pytest.mark.bpf


@pytest.fixture
def kernel():
    with closing(Kernel()) as simulated:
        yield simulated


@pytest.fixture
def replay(spawn, uprof, tmp_path, kernel):
    return partial(Replay, spawn, uprof, tmp_path, kernel)


def test_a_new_thread_is_traced_and_its_blind_time_recorded(replay, kernel):
    session = replay(["loops"], ["loops 2", "loops 5"])
    session.call("loops 2")
    with session.reader_stopped():
        session.tid = int(session.target.ask("thread"))
        session.target.expect("ready")
        command(session.target, "loops 5")
    kernel.tracing(session.tid)
    session.call("loops 5")
    command(session.target, "leave")
    maps = Path(f"/proc/{session.tracer.process.pid}/maps")

    def mapped():
        return maps.read_text().count(kernel.environment["SIMULATED_BTS"])

    assert mapped() == 4
    kernel.end_thread(session.tid)
    wait_until(lambda: mapped() == 2, "uprof to free the thread's area")
    edges = session.finish()

    first, second = call_sets(session.trace, ["loops"])["loops"]
    assert session.paths("loops") == [(first, 0), (set(), UNTRACED), (second, 0)]
    assert edges.counts() == session.trace.edges()
    (gap,) = edges.facts["gaps"]
    unseen = session.capture.rows("loops")[1]
    assert (gap["nativeTid"], gap["cause"]) == (session.tid, "new thread")
    assert int(gap["startMonoNs"]) <= unseen.startMonoNs <= int(gap["endMonoNs"])


def test_a_command_is_traced_from_its_start(replay):
    replay_all(replay, ["loops"], calls_of(loops=3), mode="run")


def test_a_forked_child_is_followed(replay, kernel):
    session = replay(["loops"], ["loops 2", "loops 5"], "--follow")
    session.call("loops 2")
    session.pid = session.tid = int(session.target.ask("fork"))
    session.target.expect("done")
    kernel.tracing(session.tid)
    catch_up(session.tracer.process.pid)
    session.call("loops 5")
    assert session.finish().counts() == session.trace.edges()
    sets = call_sets(session.trace, ["loops"])["loops"]
    assert session.paths("loops") == [(taken, 0) for taken in sets]


def test_an_exec_is_a_gap_and_the_new_program_is_traced(replay, kernel):
    session = replay(["loops"], ["loops 2", "loops 5"])
    session.call("loops 2")
    assert session.target.ask("exec") == "ready"
    event = kernel.events[session.tid]
    event.run(session.replayer.idle_records(session.calls["loops 5"]), 0)
    event.switch_out(time.monotonic_ns())
    catch_up(session.tracer.process.pid)
    session.replayer = None
    session.call("loops 5")
    edges = session.finish()
    assert edges.counts() == session.trace.edges()
    sets = call_sets(session.trace, ["loops"])["loops"]
    assert session.paths("loops") == [(taken, 0) for taken in sets]
    assert [gap["cause"] for gap in edges.facts["gaps"]] == ["exec"]


def test_each_window_of_a_watch_has_its_own_edges(spawn, uprof, kernel, tmp_path):
    program = private_program(tmp_path)
    trace = step(spawn, tmp_path, program, ["loops"], "loops 5", "loops 5")
    target = spawn(program)
    target.expect("ready")
    metrics = tmp_path / "uprof.prom"
    options = ["--pid", target.pid, "-f", "loops", "--returns", "sites"]
    options += ["--branches=bts", "--metrics-file", metrics, *every(2200, 2000)]
    watcher = Watcher(uprof, tmp_path / "windows", *options, env=kernel.environment)
    for _ in range(2):
        watcher.armed()
        event = kernel.tracing(target.pid)
        for call in trace.calls:
            command(target, "loops 5")
            replayer = Replayer(trace, target.pid, ["loops"], uretprobes=False)
            event.run(replayer.records(call), time.monotonic_ns())
            event.switch_out(time.monotonic_ns())
        capture = Capture(watcher.written())
        edges = Edges(capture)
        assert edges.counts() == trace.edges()
        # A watch has a budget, under which the first batch is not paired.
        assert [edges.path(row) for row in capture.rows("loops")] == [
            (set(), PathFlag.NOT_MATCHED),
            (set(trace.edges()), 0),
        ]
        assert not event.is_enabled
    watcher.stop()
    assert Metrics(metrics)("timings_disturbed") == 1


def test_a_thread_of_any_process_is_found_by_its_first_row(replay, kernel):
    session = replay(["loops"], ["loops 5"], mode="--binary")
    assert not kernel.events
    command(session.target, "loops 5")
    kernel.tracing(session.tid)
    session.call("loops 5")
    assert session.finish().counts() == session.trace.edges()
    assert session.paths("loops") == [
        (set(), UNTRACED),
        (set(session.trace.edges()), 0),
    ]


def test_calls_from_before_the_probes_were_armed_are_not_taken_for_rows(replay, kernel):
    session = replay(["loops"], ["loops 2", "loops 5"])
    command(session.target, "loops 5")
    replayer = Replayer(session.trace, session.pid, ["loops"], uretprobes=False)
    event, now = kernel.events[session.tid], time.monotonic_ns()
    for line in "loops 2", "loops 2", "loops 5":
        event.run(replayer.records(session.calls[line]), now)
    event.switch_out(now)
    session.finish()
    assert session.paths("loops") == [
        (call_sets(session.trace, ["loops"])["loops"][1], 0)
    ]


def test_a_snapshot_has_the_edges_so_far(replay, kernel):
    session = replay(["loops"], ["loops 5"])
    session.call("loops 5")
    kernel.events[session.tid].wait_until_read()
    session.tracer.process.signal(signal.SIGUSR1)
    snapshot = session.tracer.output / "snapshot-1"
    wait_until((snapshot / "manifest.json").exists, "the snapshot")
    assert_as_stepped(
        Edges(Capture(snapshot)), Capture(snapshot), session.trace, ["loops"]
    )
    assert_as_stepped(session.finish(), session.capture, session.trace, ["loops"])
