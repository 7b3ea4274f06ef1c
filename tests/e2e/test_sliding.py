# SPDX-License-Identifier: MIT
"""Entry probes move to an instruction that the kernel emulates, where that is safe."""

import pytest
from support.core import command, each_method, functions, leaf_values, start, values
from harness import build

pytestmark = pytest.mark.bpf


@each_method
def test_probes_slide_and_count_each_call_once(spawn, uprof, returns):
    target = start(spawn, "first_instructions.c", "first_instructions.S")
    kinds = ["push", "endbr64", "test", "sub"]
    assert command(target, "breakpoints") == kinds
    tracer = uprof.attach(target, "--returns", returns, "-f", "starts_with_*")
    breakpoints = command(target, "breakpoints")
    command(target, "call 100")
    capture = tracer.stop()

    assert breakpoints[:3] == ["push emulated", "endbr64 emulated", "test emulated"]
    if returns == "uretprobe":
        assert breakpoints[3] == "sub entry"
    for kind in kinds:
        assert capture.exact_calls(f"starts_with_{kind}") == 100
        assert values(capture.rows(f"starts_with_{kind}")) == list(range(1, 101))
    assert command(target, "breakpoints") == kinds


@each_method
@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_a_program_built_with_cet(spawn, uprof, compiler, returns):
    target = spawn(build("calls.c", compiler=compiler, flags=["-fcf-protection=full"]))
    target.expect("ready")
    names = ["outer", "middle", "leaf", "fibonacci"]
    tracer = uprof.attach(target, "--returns", returns, *functions(*names))
    command(target, "outer 1")
    command(target, "fibonacci 10 55")
    capture = tracer.stop()
    assert [capture.exact_calls(name) for name in names] == [1, 2, 6, 177]
    assert values(capture.rows("leaf")) == leaf_values(range(6))
