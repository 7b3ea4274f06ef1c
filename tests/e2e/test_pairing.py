# SPDX-License-Identifier: MIT
"""Calls whose entries and returns are hard to pair."""

import pytest
from core import command, each_method, functions, start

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
