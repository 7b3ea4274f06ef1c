# SPDX-License-Identifier: MIT
"""Each call is one row, with its return value, depth and thread."""

import datetime
import hashlib
import os
import platform
import time
from pathlib import Path

import pytest
from support.core import (
    command,
    each_build,
    each_method,
    functions,
    leaf_values,
    start,
    values,
)
from harness import build

pytestmark = pytest.mark.bpf


def fibonacci_calls(n, depth=0):
    """The value and depth of each call, in the order in which they return."""
    if n < 2:
        return [(n, depth)]
    left, right = (fibonacci_calls(n - back, depth + 1) for back in (1, 2))
    return [*left, *right, (left[-1][0] + right[-1][0], depth)]


def assert_nested(parents, children, each):
    assert len(children) == each * len(parents)
    for index, child in enumerate(children):
        parent = parents[index // each]
        assert child.depth == parent.depth + 1
        assert parent.startMonoNs < child.startMonoNs
        assert child.endMonoNs < parent.endMonoNs


@each_build
@each_method
def test_nested_and_recursive_calls(spawn, uprof, compiler, level, returns):
    target = start(spawn, compiler=compiler, level=level)
    names = ["outer", "middle", "leaf", "fibonacci", "descend", "never_called"]
    command(target, "outer 3")
    tracer = uprof.attach(target, "--returns", returns, *functions(*names))
    for line in ("outer 50", "fibonacci 10 55", "descend 60"):
        command(target, line)
    capture = tracer.stop()
    command(target, "outer 3")
    assert target.wait().returncode == 0

    assert [capture.exact_calls(name) for name in names] == [50, 100, 300, 177, 60, 0]
    assert not any(capture.errors.values())
    outer, middle, leaf, fibonacci, descend, _ = map(capture.rows, names)
    assert values(leaf) == leaf_values(i + k for i in range(50) for k in range(6))
    assert values(outer) == [sum(leaf_values(range(i, i + 6))) for i in range(50)]
    assert {row.depth for row in outer} == {0}
    assert_nested(outer, middle, each=2)
    assert_nested(middle, leaf, each=3)
    assert [(row.returnValue, row.depth) for row in fibonacci] == fibonacci_calls(10)
    assert values(descend) == list(range(1, 61))
    assert_nested(descend[1:], descend[:-1], each=1)
    for name in names:
        assert capture.timing[name]["returns"] == returns
        for row in capture.rows(name):
            assert row.pid == row.nativeTid == target.pid
            assert (row.iteration, row.raised, row.flags) == (-1, 0, 0)


@each_build
@each_method
def test_each_thread_has_its_own_rows(spawn, uprof, compiler, level, returns):
    target = start(spawn, compiler=compiler, level=level)
    tracer = uprof.attach(target, "--returns", returns, "-f", "leaf")
    tids = [int(line) for line in command(target, "threads 8 500")]
    capture = tracer.stop()

    assert capture.exact_calls("leaf") == 8 * 500
    assert {(row.pid, row.depth) for row in capture.rows("leaf")} == {(target.pid, 0)}
    for tid in tids:
        rows = [row for row in capture.rows("leaf") if row.nativeTid == tid]
        assert values(rows) == leaf_values(range(500))
        assert capture.manifest["threadNames"][str(tid)] == "worker"
    assert str(tracer.process.pid) not in capture.manifest["threadNames"]


@each_method
@pytest.mark.parametrize("rows", [16000, 50])
def test_a_migrating_thread_keeps_its_order(spawn, uprof, returns, rows):
    if len(os.sched_getaffinity(0)) < 2:
        pytest.skip("migration needs two CPUs")
    target = start(spawn)
    probes = functions("leaf", "move_to")
    tracer = uprof.attach(target, "--returns", returns, "--rows", rows, *probes)
    command(target, "migrate 100 20")
    capture = tracer.stop()

    assert capture.exact_calls("leaf") == 2000
    assert values(capture.rows("leaf")) == leaf_values(range(2000))[-rows:]
    assert capture.exact_calls("move_to") == 100
    assert len(set(values(capture.rows("move_to")))) > 1
    assert all(0 <= row.cpuNs <= row.wallNs for row in capture.rows("move_to"))


@each_method
def test_attaching_to_a_busy_target_leaves_no_gap(spawn, uprof, returns):
    target = start(spawn)
    command(target, "flood")
    capture = uprof.attach(
        target, "--returns", returns, "-f", "leaf", "-d", "100ms"
    ).finish()
    command(target, "ebb")
    assert target.wait().returncode == 0

    rows = capture.rows("leaf")
    first = rows[0].returnValue // 0x100000003 + 5
    assert values(rows) == leaf_values(range(first, first + len(rows)))
    assert capture.timing["leaf"]["callsLost"] == 0
    assert capture.timing["leaf"]["callsOpen"] <= 1


@each_method
def test_a_call_that_outlasts_the_capture_is_listed(spawn, uprof, returns):
    target = start(spawn)
    tracer = uprof.attach(target, "--returns", returns, "-f", "hold")
    command(target, "hold")
    command(target, "release")
    before = time.monotonic_ns()
    [tid] = command(target, "hold")
    after = time.monotonic_ns()
    capture = tracer.stop()
    command(target, "release")
    assert target.wait().returncode == 0

    books = capture.timing["hold"]
    assert (books["callsSeen"], books["callsOpen"], books["callsLost"]) == (1, 1, 0)
    [call] = books["openCalls"]
    assert call["nativeTid"] == int(tid)
    assert before < int(call["startMonoNs"]) < after


@each_method
def test_a_call_that_began_before_attach_makes_no_row(spawn, uprof, returns):
    target = start(spawn)
    command(target, "hold")
    tracer = uprof.attach(target, "--returns", returns, "-f", "hold")
    command(target, "release")
    [tid] = command(target, "hold")
    command(target, "release")
    capture = tracer.stop()
    assert capture.exact_calls("hold") == 1
    assert capture.rows("hold")[0].nativeTid == int(tid)


def test_only_the_target_is_traced(spawn, uprof):
    first, second, untraced = (start(spawn) for _ in range(3))
    tracers = [uprof.attach(target, "-f", "leaf") for target in (first, first, second)]
    for target, count in ((first, 10), (second, 20), (untraced, 40)):
        command(target, f"leaf {count}")
    assert [tracer.stop().exact_calls("leaf") for tracer in tracers] == [10, 10, 20]


@each_method
@pytest.mark.parametrize(
    "disabled, kinds",
    [
        ("", ["uprobe_session", "uprobe_multi", "perf_event"]),
        ("uprobe_session", ["uprobe_multi", "perf_event"]),
        ("uprobe_session,uprobe_multi", ["perf_event"]),
    ],
)
def test_each_way_to_attach_gives_the_same_rows(spawn, uprof, disabled, kinds, returns):
    target = start(spawn)
    options = ["--returns", returns, *functions("middle", "leaf")]
    tracer = uprof.attach(target, *options, env={"UPROF_DISABLE": disabled})
    command(target, "outer 10")
    command(target, "threads 2 100")
    capture = tracer.stop()

    assert capture.manifest["linkKind"] == best_link_kind(kinds)
    assert (capture.exact_calls("middle"), capture.exact_calls("leaf")) == (20, 260)
    assert_nested(capture.rows("middle"), capture.rows("leaf")[:60], each=3)


def best_link_kind(kinds):
    """By the version of the kernel, which uprof itself does not go by."""
    version = tuple(int(part) for part in platform.release().split(".")[:2])
    since = {"uprobe_session": (6, 13), "uprobe_multi": (6, 6), "perf_event": (0, 0)}
    return next(kind for kind in kinds if version >= since[kind])


def test_the_manifest_says_what_was_traced(spawn, uprof):
    build_id = "0123456789abcdef0123456789abcdef01234567"
    program = build("calls.c", flags=[f"-Wl,--build-id=0x{build_id}"])
    target = spawn(program)
    target.expect("ready")
    before, wall_clock = time.monotonic_ns(), time.time()
    tracer = uprof.attach(target, "-f", "leaf", "--comment", "why, and for whom")
    armed = time.monotonic_ns()
    command(target, "leaf 10")
    capture = tracer.stop()

    manifest, leaf = capture.manifest, capture.timing["leaf"]
    assert before < capture.started < armed < capture.finished < time.monotonic_ns()
    started_at = datetime.datetime.fromisoformat(manifest["startedAt"])
    assert wall_clock <= started_at.timestamp() <= time.time()
    assert (manifest["pid"], manifest["rowsPerPhaseMaximum"]) == (target.pid, 16000)
    assert (manifest["host"], manifest["kernel"]) == (
        platform.node(),
        platform.release(),
    )
    assert manifest["comment"] == "why, and for whom"
    assert manifest["commandLine"] == tracer.process.command
    assert manifest["uprofVersion"] in uprof.ok("--version")
    digest = hashlib.sha256(program.read_bytes()).hexdigest()
    assert manifest["sources"] == {str(program): digest}
    assert (Path(leaf["file"]), leaf["buildId"]) == (program, build_id)
    assert leaf["returns"] == "uretprobe"
    assert leaf["probeCostNs"] > 0


def test_attach_prints_a_summary_to_stdout(spawn, uprof):
    target = start(spawn)
    tracer = uprof.attach(target, "-f", "leaf")
    command(target, "leaf 321")
    tracer.stop()
    rows = [line.split() for line in tracer.process.stdout.splitlines()]
    assert any("leaf" in row and "321" in row for row in rows), tracer.process.stdout
    assert tracer.process.stderr.count("uprof: armed") == 1
