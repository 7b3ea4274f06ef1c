# SPDX-License-Identifier: MIT
"""Instructions that must not be probed, and control flow that confuses counting."""

from pathlib import Path

import pytest
from support.core import assert_refused, each_method, functions, start
from support.hazards import (
    ENDED_AT_TAIL_JUMP,
    ask,
    default_and_sites,
    each_link_kind,
    finish,
    hazard,
    launch,
    only_label,
    outcomes,
    stopped,
    trace,
)

pytestmark = pytest.mark.bpf

VEX_OPCODES = ["70", "74", "77", "78", "7e", "7f", "eb"]
TAIL_JUMPS = {
    "a_direct": "b",
    "a_conditional": "b",
    "a_indirect": "b",
    "a_plt": "b_in_library",
    "a_chain": "b",
}


@pytest.fixture
def instructions(spawn):
    program = hazard("instructions.c", "instructions.S", flags=["-no-pie"])
    return launch(spawn, program)


@pytest.fixture
def tail_jumps(spawn):
    library = hazard("tail_jumps.c", shared=True, flags=["-DLIBRARY"])
    return launch(spawn, hazard("tail_jumps.c", "tail_jumps.S", libraries=[library]))


def assert_traced_or_named(capture, stderr, name, count):
    if name in capture.timing:
        assert capture.exact_calls(name) == count
    else:
        start = f"uprof: warning: skipped {name} in "
        [line] = [line for line in stderr.splitlines() if line.startswith(start)]
        assert len(line[len(start) :].split(": ")[1].split()) > 2, "it gives no reason"


@default_and_sites
def test_no_site_is_on_a_vector_instruction(uprof, instructions, returns):
    if "avx2" not in Path("/proc/cpuinfo").read_text():
        pytest.skip("this processor lacks AVX2")
    first_bytes = ask(instructions, "bytes")
    options = [*functions("vex_*", "evex_*"), "--returns", returns]
    tracer = uprof.attach(instructions, *options)
    assert ask(instructions, "bytes") == first_bytes
    ask(instructions, "vectors 10")
    capture = finish(tracer, instructions)
    for opcode in VEX_OPCODES:
        assert capture.exact_calls(f"vex_{opcode}_push") == 10
        assert_traced_or_named(capture, tracer.process.stderr, f"vex_{opcode}", 10)
    assert_traced_or_named(capture, tracer.process.stderr, "evex_broadcast", 0)


@each_link_kind
def test_matches_that_cannot_be_probed_do_not_stop_the_rest(uprof, instructions, links):
    tracer = uprof.attach(instructions, "-f", "odd_*", env=links)
    ask(instructions, "odd 10")
    capture = finish(tracer, instructions)
    assert outcomes(capture, "odd_plain") == list(range(1, 11))
    assert "odd_notrack" not in capture.timing
    for name in "odd_lock", "odd_segment", "odd_notrack", "odd_sizeless":
        assert_traced_or_named(capture, tracer.process.stderr, name, 10)


def test_an_address_inside_an_instruction_is_refused(uprof, instructions):
    [address] = ask(instructions, "address")
    inside = hex(int(address, 16) + 2)
    result = uprof("attach", "--pid", instructions.pid, "-f", inside)
    assert result.returncode == 1 and inside in result.stderr, result
    capture = trace(uprof, instructions, "split 10", "-f", address)
    assert outcomes(capture, only_label(capture)) == [0x55C355C355C35555] * 10


@pytest.mark.parametrize("name", ["split.cold", "_start"])
def test_code_that_is_not_called_is_refused_as_an_entry(uprof, instructions, name):
    result = uprof("attach", "--pid", instructions.pid, "-f", name)
    assert result.returncode == 1 and name in result.stderr, result
    assert "uprof: armed" not in result.stderr


@default_and_sites
def test_a_cold_part_belongs_to_its_function(uprof, instructions, returns):
    options = ["-f", "instructions:split*", "--returns", returns]
    capture = trace(uprof, instructions, "split 12", *options)
    assert list(capture.timing) == ["split"]
    assert outcomes(capture, "split") == list(range(12))


@default_and_sites
def test_a_loop_whose_head_is_the_entry(uprof, instructions, returns):
    options = ["-f", "count_down*", "--returns", returns]
    capture = trace(uprof, instructions, "loops 3 10", *options)
    assert outcomes(capture, "count_down") == [42] * 3
    assert outcomes(capture, "count_down_push") == [42] * 3


@default_and_sites
def test_a_tail_jump_includes_a_probed_callee(uprof, tail_jumps, returns):
    options = [*functions("a_*", "b", "b_in_library"), "--returns", returns]
    tracer = uprof.attach(tail_jumps, *options)
    for number in range(len(TAIL_JUMPS)):
        ask(tail_jumps, f"call {number} 10")
    capture = finish(tracer, tail_jumps)

    counts = {**dict.fromkeys(TAIL_JUMPS, 10), "b": 35, "b_in_library": 10}
    assert {name: capture.exact_calls(name) for name in counts} == counts | {
        "a_direct": 20
    }
    for name, callee in TAIL_JUMPS.items():
        for row, value in zip(capture.rows(name), results(name) * 2):
            assert (row.raised, row.flags, row.returnValue) == (0, 0, value), name
            inside = [
                other
                for other in capture.rows(callee)
                if row.startMonoNs <= other.startMonoNs
                and other.endMonoNs <= row.endMonoNs
            ]
            assert [other.returnValue for other in inside] == [value] * (value >= 1000)


def test_a_tail_jump_from_exit_sites_to_a_uretprobe(uprof, tail_jumps):
    options = [*functions("a_indirect", "b"), "--returns", "proven"]
    capture = trace(uprof, tail_jumps, "call 2 10", *options)
    assert capture.timing["a_indirect"]["returns"] == "sites"
    assert capture.timing["b"]["returns"] == "uretprobe"
    assert outcomes(capture, "a_indirect") == outcomes(capture, "b") == results("b")


def results(name):
    return [
        i if name == "a_conditional" and i % 2 == 0 else i + 1000 for i in range(10)
    ]


@default_and_sites
def test_a_tail_jump_to_unprobed_code_returns_or_is_flagged(uprof, tail_jumps, returns):
    tracer = uprof.attach(tail_jumps, "-f", "a_*", "--returns", returns)
    for number in range(len(TAIL_JUMPS)):
        ask(tail_jumps, f"call {number} 10")
    capture = finish(tracer, tail_jumps)
    for name in TAIL_JUMPS:
        assert capture.exact_calls(name) == (20 if name == "a_direct" else 10)
        by_sites = capture.timing[name]["returns"] == "sites"
        for row, value in zip(capture.rows(name), results(name) * 2):
            assert not row.raised
            if by_sites and value >= 1000:
                assert row.flags & ENDED_AT_TAIL_JUMP, (name, row)
            else:
                assert (row.flags, row.returnValue) == (0, value), name


def test_deep_recursion_under_sites(spawn, uprof):
    options = ["-f", "descend", "--returns", "sites"]
    capture = trace(uprof, start(spawn), "descend 200", *options)
    assert outcomes(capture, "descend") == list(range(200, 0, -1))
    assert [row.depth for row in capture.rows("descend")] == list(range(199, -1, -1))


@each_link_kind
def test_deep_recursion_under_a_uretprobe(spawn, uprof, links):
    target = start(spawn)
    tracer = uprof.attach(target, "-f", "descend", "--returns", "uretprobe", env=links)
    ask(target, "descend 200")
    ask(target, "descend 3")
    capture = finish(tracer, target)
    rows = [(row.returnValue, row.depth, row.raised) for row in capture.rows("descend")]
    assert rows[:-3] == [(value, 200 - value, 0) for value in range(137, 201)]
    assert rows[-3:] == [(1, 2, 0), (2, 1, 0), (3, 0, 0)]
    assert capture.timing["descend"]["callsLost"] == 136
    assert capture.errors["nestedTooDeep"] == 136
    assert "--returns sites" in uprof.ok("report", capture.path)


def test_deep_recursion_by_default_is_whole_or_counted(spawn, uprof):
    capture = trace(uprof, start(spawn), "descend 200", "-f", "descend")
    assert capture.entries("descend") == 200 and capture.calls("descend") >= 64
    assert all(row.returnValue == 200 - row.depth for row in capture.rows("descend"))
    if capture.calls("descend") < 200:
        assert "--returns sites" in uprof.ok("report", capture.path)


@default_and_sites
def test_calls_that_straddle_the_capture(spawn, uprof, returns):
    target = start(spawn)
    ask(target, "hold")
    tracer = uprof.attach(target, "-f", "hold", "--returns", returns)
    ask(target, "release")
    [tid] = ask(target, "hold")
    capture = tracer.stop()
    ask(target, "release")
    books = capture.timing["hold"]
    assert (capture.calls("hold"), capture.entries("hold")) == (0, 1)
    assert [call["nativeTid"] for call in books["openCalls"]] == [int(tid)]
    seen_returns = 1 if books["returns"] == "sites" else 0
    assert capture.errors.get("returnWithoutEntry", 0) == seen_returns


@each_method
def test_raised_calls_are_counted_when_the_buffer_is_full(spawn, uprof, returns):
    target = launch(spawn, hazard("leaving.c"))
    options = [*functions("f", "inner"), "--returns", returns, "--buffer", "64K"]
    tracer = uprof.attach(target, *options)
    with stopped(tracer.process.pid):
        ask(target, "longjmp 4001")
    capture = finish(tracer, target)
    assert capture.entries("f") == capture.entries("inner") == 4001
    kept = capture.calls("f") + capture.calls("inner")
    assert 0 < capture.errors["bufferFull"] == 2 * 4001 - kept


def test_a_kernel_without_uprobes_is_named_with_the_remedy(spawn, uprof):
    missing = {"UPROF_DISABLE": "perf_uprobes,uprobe_multi"}
    result = uprof("attach", "--pid", start(spawn).pid, "-f", "leaf", env=missing)
    assert_refused(result, 1, "uprobes", "CONFIG_UPROBE_EVENTS")
