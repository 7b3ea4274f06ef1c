# SPDX-License-Identifier: MIT
"""Programs that switch or copy stacks, or read their return addresses."""

import shutil

import pytest
from support.core import functions
from support.hazards import (
    CPU_UNKNOWN,
    PAIRING_UNCERTAIN,
    ask,
    assert_rows,
    calls,
    finish,
    hazard,
    launch,
    only_label,
    outcomes,
    trace,
)

pytestmark = pytest.mark.bpf

SWITCHES = {
    "ucontext": ["coroutine_ucontext.c"],
    "by_hand": ["coroutine_by_hand.c", "switch_stack.S"],
    "longjmp": ["coroutine_longjmp.c"],
    "setcontext": ["coroutine_setcontext.c"],
}
LIBC = "/lib/x86_64-linux-gnu/libc.so.6"


@pytest.mark.parametrize("place", ["program", "library"])
@pytest.mark.parametrize("switch", SWITCHES)
def test_coroutines_yield_inside_a_call(spawn, uprof, switch, place):
    if place == "program":
        program = hazard("coroutines.c", *SWITCHES[switch])
    else:
        library = hazard(*SWITCHES[switch], shared=True, flags=["-s"])
        program = hazard("coroutines.c", libraries=[library])
    target = launch(spawn, program)
    tracer = uprof.attach(target, "-f", "f")
    made = calls(target, "alternate 10")
    assert len(made) == 20
    assert_rows(finish(tracer, target), "f", made)


@pytest.mark.parametrize("switch", ["ucontext", "by_hand"])
def test_a_coroutine_resumes_on_another_thread(spawn, uprof, switch):
    target = launch(spawn, hazard("coroutines.c", *SWITCHES[switch]))
    tracer = uprof.attach(target, "-f", "f")
    made = {call.before: call for call in calls(target, "migrate 10")}
    capture = finish(tracer, target)
    assert sorted(outcomes(capture, "f")) == sorted(made)

    rows = sorted(capture.rows("f"), key=lambda row: row.startMonoNs)
    assert [bool(row.flags & CPU_UNKNOWN) for row in rows] == [True, False] * 10
    for row in rows:
        call = made[row.returnValue]
        assert call.before <= row.startMonoNs <= row.endMonoNs <= call.after


def test_coroutines_that_copy_one_stack_are_paired_or_flagged(spawn, uprof):
    program = hazard("coroutines.c", *SWITCHES["by_hand"], flags=["-DONE_STACK"])
    target = launch(spawn, program)
    tracer = uprof.attach(target, "-f", "f")
    made = {call.before: call for call in calls(target, "alternate 10")}
    capture = finish(tracer, target)
    assert capture.entries("f") == len(made) == 20
    for row in capture.rows("f"):
        if not row.flags & PAIRING_UNCERTAIN:
            began_last = max(before for before in made if before <= row.startMonoNs)
            assert (row.raised, row.returnValue) == (0, began_last), row


@pytest.mark.parametrize("above", [1, 0], ids=["above", "below"])
def test_a_call_in_a_handler_on_an_alternate_stack(spawn, uprof, above):
    target = launch(spawn, hazard("signal_stack.c"))
    capture = trace(uprof, target, f"interrupt 10 {above}", "-f", "f")
    assert outcomes(capture, "f") == [value for i in range(10) for value in (i, -1)]
    assert [row.depth for row in capture.rows("f")] == [1, 0] * 10


@pytest.mark.parametrize(
    "command, function",
    [
        ("setjmp", "libc.so.6:_setjmp"),
        ("setjmp", "libc.so.6:__sigsetjmp"),
        ("vfork", "libc.so.6:vfork"),
        ("dlopen", "libc.so.6:dlopen"),
        ("dlopen", "jumps_to_dlopen"),
        ("dlsym", "libc.so.6:dlsym"),
        ("dlsym", "jumps_to_dlsym"),
        ("backtrace", "libc.so.6:backtrace"),
        ("backtrace", "count_frames"),
        ("backtrace", "above_backtrace"),
        ("address", "return_address"),
        ("frames", "above_frame_walk"),
    ],
)
def test_code_that_reads_a_return_address(spawn, uprof, tmp_path, command, function):
    library = hazard("callers_library.c", shared=True)
    program = hazard(
        "callers.c", libraries=[library], flags=["-fno-omit-frame-pointer"]
    )
    for path in library, LIBC:
        shutil.copy(path, tmp_path)
    shutil.copy(hazard("plugin.c", shared=True), tmp_path / "libneighbour.so")
    untraced, target = (
        launch(spawn, program, env={"LD_LIBRARY_PATH": str(tmp_path)}) for _ in range(2)
    )
    tracer = uprof.attach(target, *functions(function))
    assert ask(target, f"{command} 5") == ask(untraced, f"{command} 5")
    capture = finish(tracer, target)
    label = only_label(capture)
    assert capture.exact_calls(label) == 5
    assert not any(row.raised for row in capture.rows(label))
