# SPDX-License-Identifier: MIT
"""Runtimes that move, copy or walk their own stacks: Go, greenlet, V8 and the JVM."""

import shutil
from collections import Counter

import pytest
from support.core import functions
from harness import TARGETS
from support.hazards import (
    PAIRING_UNCERTAIN,
    ask,
    finish,
    hazard,
    launch,
    odd_ones,
    only_label,
    outcomes,
    trace,
)

pytestmark = pytest.mark.bpf

GOROUTINES = 8
PYTHON = "/usr/bin/python3"


def installed(program):
    return shutil.which(program) or pytest.skip(f"{program} is not installed")


@pytest.mark.parametrize("flags", [[], ["-ldflags=-s -w"]], ids=["whole", "stripped"])
@pytest.mark.parametrize(
    "function, count, results",
    [
        ("descend", 41, range(1, 42)),
        ("yields", 100, range(100)),
        ("leaf", 12500, range(1, 12501)),
    ],
    ids=["descend", "yields", "leaf"],
)
def test_go_counts_are_exact(spawn, uprof, function, count, results, flags):
    target = launch(spawn, hazard("goroutines.go", flags=flags))
    label = f"main.{function}"
    capture = trace(uprof, target, f"{function} {count}", "-f", label, "--rows", 100000)
    assert Counter(outcomes(capture, label)) == dict.fromkeys(results, GOROUTINES)
    if function == "descend":
        assert all(row.depth == 41 - row.returnValue for row in capture.rows(label))


def test_go_under_run(uprof):
    tracer = uprof.run("-f", "main.descend", "--", hazard("goroutines.go"))
    tracer.process.send("descend 41")
    assert tracer.finish().exact_calls("main.descend") == 41 * GOROUTINES


def test_a_go_panic_raises_and_the_function_that_recovers_returns(spawn, uprof):
    target = launch(spawn, hazard("goroutines.go"))
    options = functions("main.panics", "main.recovers")
    capture = trace(uprof, target, "recovers 10", *options)
    for label, each in ("main.panics", odd_ones(10)), (
        "main.recovers",
        odd_ones(10, -1),
    ):
        assert Counter(outcomes(capture, label)) == Counter(each * GOROUTINES)


def test_greenlets_yield_inside_a_call(spawn, uprof):
    target = launch(spawn, PYTHON, TARGETS / "hazards/greenlets.py")
    capture = trace(uprof, target, "25", "-f", "PyNumber_Invert")
    assert capture.entries("PyNumber_Invert") == 100
    rows = capture.rows("PyNumber_Invert")
    assert rows and all(row.flags & PAIRING_UNCERTAIN for row in rows if row.raised)

    # The four take turns, so each call ends in the order in which it began.
    starts = sorted(row.startMonoNs for row in rows)
    for row, start in zip(rows, starts):
        assert row.startMonoNs == start or row.flags & PAIRING_UNCERTAIN


def test_python_without_greenlets_keeps_the_uretprobe(spawn, uprof):
    script = "print('ready'); [~n for n in range(int(input()))]; print('done')"
    target = launch(spawn, PYTHON, "-u", "-c", f"{script}; open(0).read()")
    capture = trace(uprof, target, "100", "-f", "PyNumber_Invert")
    assert capture.exact_calls("PyNumber_Invert") == 100
    assert capture.timing["PyNumber_Invert"]["returns"] == "uretprobe"


def test_node_walks_its_stack_through_a_probed_call(spawn, uprof):
    script = TARGETS / "hazards/walks_stack.js"
    target = launch(spawn, installed("node"), "--expose-gc", script)
    untraced = ask(target, "50")
    tracer = uprof.attach(target, "-f", "v8::internal::Builtin_JsonParse")
    assert ask(target, "50") == untraced
    capture = finish(tracer, target)
    assert capture.exact_calls(only_label(capture)) == 50


def test_the_jvm_walks_its_stack_through_a_probed_call(spawn, uprof):
    installed("javac")
    options = ["-Xmx64m", "-XX:+UseSerialGC", "-XX:-UsePerfData"]
    options += ["-Xcomp", "-XX:TieredStopAtLevel=1", "-XX:CompileOnly=WalksStack.depth"]
    target = launch(spawn, "java", *options, TARGETS / "hazards/WalksStack.java")
    untraced = ask(target, "5")
    # The JVM finds the compiled frame by the return address of the last of these.
    names = ["JVM_FillInStackTrace", "Runtime1::new_type_array"]
    tracer = uprof.attach(target, *functions(*names))
    assert ask(target, "5") == untraced
    capture = finish(tracer, target)
    assert [capture.exact_calls(label) for label in capture.timing] == [5, 5]
