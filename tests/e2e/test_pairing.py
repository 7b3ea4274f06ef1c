# SPDX-License-Identifier: MIT
"""Calls whose entries and returns are hard to pair."""

import os
from collections import defaultdict

import pytest
from support.core import command, each_method, functions, start
from harness import LONG, build

pytestmark = [pytest.mark.bpf, each_method]

TREE_FUNCTIONS = ["first", "second", "third"]
ONLY_SEED = os.environ.get("UPROF_TEST_SEED")
TREE_SEEDS = [int(ONLY_SEED)] if ONLY_SEED else range(1, 41 if LONG else 5)
END_IS_UPPER_BOUND = 1


def test_a_handler_that_interrupts_a_return_raises_nothing(spawn, uprof, returns):
    target = start(spawn, "interrupted.c")
    probes = [*functions("busy", "in_handler"), "--returns", returns]
    tracer = uprof.attach(target, *probes, "--buffer", "64M")
    [calls] = command(target, "storm 3000 100")
    capture = tracer.stop()
    assert capture.exact_calls("busy") == int(calls)
    assert capture.exact_calls("in_handler") == 3000
    assert capture.timing["busy"]["statistics"]["raised"] == 0 and not capture.errors


def test_a_tail_call_to_itself_through_a_pointer_is_a_call(spawn, uprof, returns):
    target = start(spawn, "interrupted.c")
    tracer = uprof.attach(target, "-f", "count_down", "--returns", returns)
    command(target, "chain 10")
    rows = tracer.stop().rows("count_down")
    found = [(row.depth, row.returnValue, row.flags) for row in rows]
    assert found == [(depth, 7, 0) for depth in range(9, -1, -1)]


def test_a_switch_with_a_section_for_each_block(spawn, uprof, returns):
    flags = ["-O2", "-fbasic-block-sections=all"]
    target = spawn(build("interrupted.c", compiler="clang", flags=flags))
    target.expect("ready")
    tracer = uprof.attach(target, "-f", "choose", "--returns", returns)
    expected = [int(line) for line in command(target, "choose 12")]
    rows = tracer.stop().rows("choose")
    assert [(row.returnValue, row.flags) for row in rows] == [(n, 0) for n in expected]


def assert_row_is_call(name, row, call):
    function, depth, raised, value, entered, left = call
    assert (name, row.depth, row.raised) == (TREE_FUNCTIONS[function], depth, raised)
    assert row.startMonoNs <= entered and left <= row.endMonoNs
    if raised:
        assert row.flags == END_IS_UPPER_BOUND
    else:
        assert (row.returnValue, row.flags) == (value, 0)


@pytest.mark.parametrize("seed", TREE_SEEDS, ids="seed{}".format)
def test_random_call_trees_match_the_targets_log(spawn, uprof, returns, seed):
    """Recursion, tail calls and longjmp, on three threads at once."""
    target = start(spawn, "call_trees.c", compiler=["gcc", "clang"][seed % 2])
    probes = functions(*TREE_FUNCTIONS)
    if seed // 2 % 2:  # A column takes a call through other code in the kernel.
        probes += ["-a", "chain=arg1"]
    tracer = uprof.attach(target, "--returns", returns, *probes)
    logged = defaultdict(list)
    for line in command(target, f"trees {seed} 1500"):
        tid, *call = map(int, line.split())
        logged[tid].append(call)
    capture = tracer.stop()

    traced = defaultdict(list)
    for name in TREE_FUNCTIONS:
        assert capture.timing[name]["returns"] == returns
        for row in capture.rows(name):
            traced[row.nativeTid].append((name, row))
    assert traced.keys() == logged.keys() and not capture.errors
    for tid, calls in logged.items():
        rows = sorted(traced[tid], key=lambda each: each[1].startMonoNs)
        assert len(rows) == len(calls)
        for (name, row), call in zip(rows, calls):
            assert_row_is_call(name, row, call)
        # A call that returned has ended before the next one outside it begins.
        for index, (_, row) in enumerate(rows):
            later = (rows[n][1] for n in range(index + 1, len(rows)))
            after = next((other for other in later if other.depth <= row.depth), None)
            assert row.raised or not after or row.endMonoNs <= after.startMonoNs
    assert target.wait().returncode == 0
