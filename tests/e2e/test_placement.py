# SPDX-License-Identifier: MIT
"""Where probes go: every call of every shape of function is one complete row."""

import shutil
import subprocess

import pytest
from harness import C_BUILDS, build

pytestmark = pytest.mark.bpf

# Each shape is called three times by main, and these by other shapes too.
SHAPE_CALLS = {"shape_helper": 12, "shape_fallen_into": 3}

BUILDS = [[*pair] for pair in C_BUILDS] + [
    ["gcc", "-Os", "-no-pie", "-fno-pie"],
    ["gcc", "-fcf-protection", "-Wl,-z,ibtplt"],
    ["gcc", "-fno-plt", "-fno-asynchronous-unwind-tables", "-g0"],
    [
        "gcc",
        "-fcf-protection=none",
        "-mindirect-branch=thunk",
        "-mfunction-return=thunk",
    ],
    ["gcc", "-fcf-protection=none", "-mindirect-branch=thunk-inline"],
    ["clang", "-mretpoline"],
    ["gcc", "-static"],
]


def trace(uprof, program, pattern, returns):
    """Returns the capture, and the output of a run that succeeded."""
    tracer = uprof.run(
        "-f", f"{program}:{pattern}", "--returns", returns, "--", program
    )
    return tracer.finish(), tracer.process.wait().stdout


def check_counts(capture, output, program):
    assert output == subprocess.check_output([program], text=True)
    _checksum, *lines = output.splitlines()
    assert len(lines) == 9
    for name, count in map(str.split, lines):
        assert capture.exact_calls(name) == int(count), name
        assert not any(row.raised for row in capture.rows(name)), name


def test_hand_written_shapes(uprof):
    capture, _ = trace(uprof, build("shapes.c"), "shape_*", "sites")
    assert len(capture.timing) == 28
    for name in capture.timing:
        assert capture.exact_calls(name) == SHAPE_CALLS.get(name, 3), name
        assert not any(row.raised for row in capture.rows(name)), name
    for name in ("shape_split", "shape_switch", "shape_jumps_far", "shape_falls"):
        assert [row.returnValue for row in capture.rows(name)] == [1, 2, 3], name


@pytest.mark.parametrize("words", BUILDS, ids=" ".join)
def test_compiled_control_flow(uprof, words):
    program = build("control_flow.c", compiler=words[0], flags=words[1:])
    check_counts(*trace(uprof, program, "flow_*", "sites"), program)


def test_slid_uretprobes(uprof):
    program = build("control_flow.c", flags=["-fcf-protection"])
    check_counts(*trace(uprof, program, "flow_*", "uretprobe"), program)


def test_cold_part_without_a_name(uprof, tmp_path):
    built = build("control_flow.c", flags=["-rdynamic"])
    assert "flow_cold.cold" in subprocess.check_output(["nm", built], text=True)
    program = shutil.copy(built, tmp_path / "stripped")
    subprocess.run(["strip", program], check=True)
    capture, output = trace(uprof, program, "flow_*", "sites")
    check_counts(capture, output, program)
    assert not any(row.flags for row in capture.rows("flow_cold"))
