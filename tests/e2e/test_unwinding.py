# SPDX-License-Identifier: MIT
"""Sampled stacks are the target's true chains of calls, or are marked as not whole."""

import pytest
from support.core import command, each_method, functions
from harness import Redis, build
from harness.stacks import Stacks
from support.unwinding import BROKEN, KERNEL, SAMPLE, frames_program, from_main
from support.unwinding import start_frames, through, whole_share

pytestmark = pytest.mark.bpf

GENERATED = "[generated code]"
PYTHON_WORK = """
import json, re, threading, zlib
def nest(depth):
    return list(map(nest, [depth - 1])) if depth else sum(i * i for i in range(9999))
def work():
    for _ in range(30):
        nest(60), json.loads(json.dumps([{"a": 1}] * 2000))
        zlib.compress(b"abc" * 50000), re.findall(r"\\w+", "ab cd " * 3000)
thread = threading.Thread(target=work)
thread.start(), work(), thread.join()
"""


def sample(uprof, target, lines, *options):
    tracer = uprof.attach(target, SAMPLE, *options)
    for line in lines:
        command(target, line)
    return Stacks(tracer.stop())


def chains(stacks, name):
    paths = through(stacks, name)
    assert paths, stacks.paths()
    return {from_main(path) for path in paths}


@pytest.mark.parametrize(
    "flags",
    [("gcc", "-O2"), ("clang", "-O0"), ("gcc", "-static"), ("clang", "-no-pie")],
    ids=" ".join,
)
def test_frames_of_every_shape_are_unwound(spawn, uprof, flags):
    """One recording for each build, as each start of uprof is costly on old kernels."""
    target = start_frames(spawn, frames_program(*flags))
    stubs = ["with_frame_pointer", "with_fixed_frame", "with_other_use_of_rbp"]
    lines = ["plain 40", "deep 40 400", "realigned 40"]
    lines += [f"without_table 40 {n}" for n in range(3)]
    lines += [f"generated 40 {n}" for n in range(2)]
    stacks = sample(uprof, target, lines)
    assert chains(stacks, "spin") == {
        ("plain", "burn", "spin"),
        ("deep", *["descend"] * 400, "burn", "spin"),
        ("realigned", "burn", "spin"),
        ("generated", GENERATED, "spin"),
        *(("without_table", stub, "spin") for stub in stubs),
    }
    for stub in stubs:
        assert {chain[:2] for chain in chains(stacks, stub)} == {
            ("without_table", stub)
        }
    assert {chain[:2] for chain in chains(stacks, GENERATED)} == {
        ("generated", GENERATED)
    }


@pytest.mark.parametrize("on_signal_stack", [0, 1])
def test_a_handler_leads_to_the_code_that_it_interrupted(spawn, uprof, on_signal_stack):
    stacks = sample(uprof, start_frames(spawn), [f"signalled 50 {on_signal_stack}"])
    [chain] = chains(stacks, "spin")
    assert chain[0] == "signalled" and chain[-3:] == ("handler", "burn", "spin")


def test_the_vdso_the_plt_and_the_kernel_keep_their_callers(spawn, uprof):
    stacks = sample(uprof, start_frames(spawn), ["in_vdso 400", "in_kernel 50"])
    assert whole_share(stacks.paths()) > 0.98
    in_plt = chains(stacks, "[PLT of frames]")
    assert ("in_vdso", "[PLT of frames]") in in_plt
    in_vdso = [stack for _, stack, _ in stacks.totals if stack[-1].file == "[vdso]"]
    assert any("in_vdso" in [at.function.name for at in stack] for stack in in_vdso)
    calls = {p: n for p, n in stacks.paths().items() if "in_kernel" in p}
    marked = sum(n for path, n in calls.items() if path[-2:] == ("syscall", KERNEL))
    assert marked > 0.8 * sum(calls.values())


def test_what_cannot_be_unwound_is_never_called_whole(spawn, uprof):
    target = start_frames(spawn)
    lines = ["deep 40 2000", "hidden 40", "coroutine 40", "wild 40", "lying 40"]
    stacks = sample(uprof, target, lines)
    names = "spin with_hidden_frame on_wild_stack with_endless_table with_looping_table"
    for name in names.split():
        # At its first or last instruction, such a function does not hide its caller.
        allowed = 0 if name == "spin" else 0.1
        assert whole_share(through(stacks, name)) <= allowed, name
    assert (BROKEN, "burn", "spin") in stacks.paths()
    assert target.wait().returncode == 0


@each_method
def test_stacks_lead_through_probes(spawn, uprof, returns):
    """Most of these samples land in a trap, a trampoline or an out-of-line slot."""
    true_chain = ("probed", "stepped", "calls_pushing", "pushing", "nothing")
    options = [*functions("stepped", "pushing", "nothing"), "--returns", returns]
    target = start_frames(spawn)
    stacks = sample(uprof, target, ["probed 300", "under_probe 40"], *options)
    assert chains(stacks, "spin") == {("under_probe", "pushing", "burn", "spin")}
    assert whole_share(stacks.paths()) > 0.9
    for path in through(stacks, "stepped") + through(stacks, "nothing"):
        if path[0] != BROKEN and "_dl_runtime_resolve" not in str(path):
            assert from_main(path) == true_chain[: len(from_main(path))]


def test_fp_follows_frame_pointers_alone(spawn, uprof):
    for level, leads_to_main in [("-O0", True), ("-O2", False)]:
        target = start_frames(spawn, frames_program("gcc", level))
        paths = through(sample(uprof, target, ["plain 40"], "--unwind", "fp"), "spin")
        [(commonest, _)] = paths.most_common(1)
        chain = ("main", "serve", "plain", "burn", "spin")
        assert (commonest[-5:] == chain) == leads_to_main
        assert leads_to_main or whole_share(paths) == 0


def test_dwarf_stops_where_tables_do(spawn, uprof):
    lines = ["plain 40", "without_table 40 0"]
    stacks = sample(uprof, start_frames(spawn), lines, "--unwind", "dwarf")
    assert ("plain", "burn", "spin") in chains(stacks, "plain")
    assert {path[:2] for path in through(stacks, "with_frame_pointer")} == {
        (BROKEN, "with_frame_pointer")
    }


@pytest.mark.parametrize("flags", [[], ["-ldflags=-s -w"]], ids=["plain", "stripped"])
def test_go_stacks_are_whole_even_in_a_leaf_without_a_frame(spawn, uprof, flags):
    target = spawn(build("unwinding/busy.go", flags=flags))
    target.expect("ready")
    paths = through(sample(uprof, target, ["400"]), "main.leaf")
    assert whole_share(paths) > 0.9
    for path in paths:
        if path[0] != BROKEN:
            assert path[1:104] == (
                "main.main.func1",
                *["main.descend"] * 101,
                "main.leaf",
            )


def assert_nearly_all_whole(stacks, function):
    paths = stacks.paths()
    assert paths.total() > 100 and stacks.total(function)
    assert whole_share(paths) >= 0.98, [p for p in paths if p[0] == BROKEN]


def test_redis_has_whole_stacks(spawn, uprof):
    redis = Redis(spawn)
    tracer = uprof.attach(redis.server, SAMPLE)
    redis.benchmark(60_000)
    stacks = Stacks(tracer.stop())
    assert_nearly_all_whole(stacks, "setCommand")
    assert all("main" in path for path in through(stacks, "processCommand"))


def test_python_has_whole_stacks(uprof):
    tracer = uprof.run(SAMPLE, "--", "/usr/bin/python3", "-c", PYTHON_WORK)
    stacks = Stacks(tracer.finish())
    assert_nearly_all_whole(stacks, "Py_BytesMain")
    assert max(path.count("_PyEval_EvalFrameDefault") for path in stacks.paths()) > 60
