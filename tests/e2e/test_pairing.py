# SPDX-License-Identifier: MIT
"""Calls whose entries and returns are hard to pair."""

import pytest
from support.core import command, each_method, functions, start
from harness import build

pytestmark = [pytest.mark.bpf, each_method]


def test_a_handler_that_interrupts_a_return_raises_nothing(spawn, uprof, returns):
    target = start(spawn, "interrupted.c")
    probes = [*functions("busy", "in_handler"), "--returns", returns]
    tracer = uprof.attach(target, *probes, "--buffer", "32M")
    [handled] = command(target, "storm 150000 100")
    capture = tracer.stop()
    assert capture.exact_calls("busy") == 150000
    assert capture.exact_calls("in_handler") == int(handled) > 0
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
