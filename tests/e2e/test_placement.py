# SPDX-License-Identifier: MIT
"""Where probes go: every call of every shape of function is one complete row."""

import re
import shutil
import subprocess

import pytest
from harness import C_BUILDS, build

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


@pytest.mark.bpf
def test_hand_written_shapes(uprof):
    capture, _ = trace(uprof, build("shapes.c"), "shape_*", "sites")
    assert len(capture.timing) == 28
    for name in capture.timing:
        assert capture.exact_calls(name) == SHAPE_CALLS.get(name, 3), name
        assert not any(row.raised for row in capture.rows(name)), name
    for name in ("shape_split", "shape_switch", "shape_jumps_far", "shape_falls"):
        assert [row.returnValue for row in capture.rows(name)] == [1, 2, 3], name


@pytest.mark.bpf
@pytest.mark.parametrize("words", BUILDS, ids=" ".join)
def test_compiled_control_flow(uprof, words):
    program = build("control_flow.c", compiler=words[0], flags=words[1:])
    check_counts(*trace(uprof, program, "flow_*", "sites"), program)


@pytest.mark.bpf
def test_slid_uretprobes(uprof):
    program = build("control_flow.c", flags=["-fcf-protection"])
    check_counts(*trace(uprof, program, "flow_*", "uretprobe"), program)


@pytest.mark.bpf
def test_cold_part_without_a_name(uprof, tmp_path):
    built = build("control_flow.c", flags=["-rdynamic"])
    assert "flow_cold.cold" in subprocess.check_output(["nm", built], text=True)
    program = shutil.copy(built, tmp_path / "stripped")
    subprocess.run(["strip", program], check=True)
    capture, output = trace(uprof, program, "flow_*", "sites")
    check_counts(capture, output, program)
    assert not any(row.flags for row in capture.rows("flow_cold"))


def disassemble(path):
    listing = subprocess.check_output(
        ["objdump", "-d", "--no-show-raw-insn", path], text=True
    )
    lines = re.findall(r"^ *([0-9a-f]+):\t(.*)$", listing, re.MULTILINE)
    return {int(address, 16): text for address, text in lines}


def exported_sizes(path):
    rows = map(
        str.split, subprocess.check_output(["nm", "-DS", path], text=True).splitlines()
    )
    return {
        int(row[0], 16): int(row[1], 16) for row in rows if row[2:3] in (["T"], ["W"])
    }


def assert_one_site_on_each_path(code, start, probed, early, returns):
    """Follows objdump's jumps. From an early site, straight code must reach a `ret`."""

    def after(at):
        return next(to for to in range(at + 1, at + 16) if to in code)

    def runs_to_unprobed_return(at):
        while not re.match(r"(repz |bnd |notrack )?(ret|j|call|ud2|hlt)", code[at]):
            at = after(at)
            if at in early:
                return False
        return "ret" in code[at] and at not in probed

    pending, seen, used = [start], set(), set()
    end = max(returns, default=start)
    while pending:
        at = pending.pop()
        if at in seen or not start <= at <= end:
            continue
        seen.add(at)
        assert at not in returns or at in probed, hex(at)
        jump = re.match(r"j\w+ +([0-9a-f]+) ", code[at])
        onward = [int(jump[1], 16)] if jump else []
        ends = (
            r"(repz |bnd |notrack )?(ret|jmp|ud2|hlt)|call.*(_fail|abort|throw|Resume)"
        )
        if not re.match(ends, code[at]) and at < end:
            onward.append(after(at))
        for to in onward:
            if at in early and to not in early and runs_to_unprobed_return(to):
                used.add(at)
            else:
                pending.append(to)
    assert used == early & seen, hex(start)


@pytest.mark.parametrize("library", ["libc.so.6", "libstdc++.so.6"])
def test_sites_agree_with_objdump(uprof, library):
    path = subprocess.check_output(
        ["gcc", f"-print-file-name={library}"], text=True
    ).strip()
    code, sizes = disassemble(path), exported_sizes(path)
    returns = {at for at, text in code.items() if re.match(r"(repz |bnd )?ret", text)}
    branches = (
        re.match(r"(?:j\w+|call) +([0-9a-f]+) ", text) for text in code.values()
    )
    landings = {int(branch[1], 16) for branch in branches if branch}
    checked = fast = 0

    for function in uprof.json("list", "--returns", "sites", path)["functions"]:
        start, name = int(function["address"], 16), function["name"]
        if start not in sizes:
            continue
        sites = {(site["role"], int(site["address"], 16)) for site in function["sites"]}
        assert all(at in code for _, at in sites), name
        own = returns.intersection(range(start, start + sizes[start]))
        probed = {at for role, at in sites if role == "return"}
        early = {at for role, at in sites if role == "earlyReturn"}
        if early:
            assert_one_site_on_each_path(code, start, probed, early, own)
        else:
            assert own <= probed, name
        (entry,) = (at for role, at in sites if role == "entry")
        assert landings.isdisjoint(range(start + 1, entry + 1)), name
        checked += 1
        fast += bool(
            re.match(r"push +%|j\w+ +[0-9a-f]|call +[0-9a-f]|nop$", code[entry])
        )
    assert checked > 0.95 * len(sizes)
    assert fast > 0.65 * checked
