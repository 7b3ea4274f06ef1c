# SPDX-License-Identifier: MIT
"""--branches=bts: edges as the simulated kernel gives them, and as hardware does."""

import errno
import re
import shutil
import subprocess
import time
from collections import Counter
from contextlib import closing
from functools import partial
from pathlib import Path

import pytest
from support.bts_kernel import AUX_HEAD, Kernel
from support.bts_replay import call_sets, perf_data, single_calls_program
from support.bts_session import (
    Replay,
    assert_as_stepped,
    calls_of,
    private_program,
    replay_all,
)
from support.core import assert_refused, command, each_method, functions
from harness import LONG, build, wait_until
from harness.edges import Edges, PathFlag
from support.stepping import mappings_of, sqlite_program, step

pytestmark = pytest.mark.bpf

HAS_BTS = Path("/sys/bus/event_source/devices/intel_bts").exists()


@pytest.fixture
def kernel():
    with closing(Kernel()) as simulated:
        yield simulated


@pytest.fixture
def replay(spawn, uprof, tmp_path, kernel):
    return partial(Replay, spawn, uprof, tmp_path, kernel)


CASES = {
    "loops and tables": (
        ["loops", "table", "with_cold"],
        calls_of(loops=6, table=9, with_cold=6),
    ),
    "calls": (
        ["outer", "indirect", "middle", "tail"],
        calls_of(outer=4, indirect=4, tail=6),
    ),
    "recursion": (["recurse"], calls_of(recurse=7)),
    "signals": (["signalled", "loops"], calls_of(signalled=3)),
}
BUILDS = [("gcc", "-O2"), ("clang", "-O2"), ("gcc", "-O0")][: 3 if LONG else 1]


@each_method
@pytest.mark.parametrize("how", BUILDS, ids=" ".join)
@pytest.mark.parametrize("case", CASES)
def test_edges_sites_and_sets_are_those_of_stepping(
    replay, tmp_path, case, how, returns
):
    program = private_program(tmp_path, *how)
    replay_all(replay, *CASES[case], returns=returns, program=program)


def test_a_loop_to_the_entry_and_a_longjmp_make_no_call(replay):
    names = ["count_down", "catches", "leaves"]
    session = replay_all(replay, names, calls_of(count_down=4, catches=4))
    raised = [row for row in session.capture.rows("leaves") if row.raised]
    assert [session.edges.path(row).flags for row in raised] == [
        PathFlag.NOT_MATCHED
    ] * 2


def test_a_longjmp_out_of_the_outermost_call_ends_it(replay):
    commands = calls_of(catches=3)
    session = replay(["catches"], commands, probed=["leaves"])
    for line in commands:
        session.call(line)
    caller, callee = session.trace.extents("catches", "leaves")
    for call in session.trace.calls:
        targets = [branch.target for branch in call.branches]
        first = targets.index(callee.start) + 1
        last = next(i for i in range(first, len(targets)) if targets[i] in caller)
        call.branches = call.branches[first : last + 1]
    assert session.finish().counts() == session.trace.edges()
    assert [path.flags for path in session.paths("leaves")] == [0, 0]


def test_an_exception_and_lazy_binding(replay, tmp_path):
    program = shutil.copy(build("branches/single_throws.cc"), tmp_path)
    replay_all(replay, ["catches", "throws"], calls_of(catches=3), program=program)


def test_a_function_of_sqlite(replay, tmp_path):
    program = sqlite_program(tmp_path)
    session = replay_all(replay, ["sqlite3_complete"], ["complete 1"], program=program)
    assert any(s.taken == s.not_taken == 0 for s in session.edges.sites)


def test_wrap_and_padding_lose_nothing(replay, kernel):
    commands = ["loops 1", "loops 97", "recurse 7"]
    session = replay(["loops", "recurse"], commands, "--aux-size", "64K")
    event = kernel.events[session.tid]
    session.call(commands[0])
    rounds = 0
    while event.seen["wrap"] < 3:
        rounds += 1
        for line in commands[1:]:
            session.call(line)
        event.wait_until_read()
    assert event.size == 65536 and event.seen["padding"] >= 9
    session.trace.calls += session.trace.calls[1:] * (rounds - 1)
    assert_as_stepped(session.finish(), session.capture, session.trace, session.names)


@pytest.mark.parametrize("says_when_full", [True, False])
def test_a_full_area_is_a_gap_and_tracing_resumes(replay, kernel, says_when_full):
    session = replay(["loops"], ["loops 1", "loops 97", "loops 5"], "--aux-size", "64K")
    first, long, last = call_sets(session.trace, ["loops"])["loops"]
    event = kernel.events[session.tid]
    event.says_when_full = says_when_full
    session.call("loops 1")
    whole = 0
    with session.reader_stopped():
        while session.call("loops 97") and event.is_tracing:
            whole += 1
        assert session.call("loops 97") == []
    # uprof enables the event after every read, and may have been stopped just before.
    # Only a restart, which disables it first, shows that it has seen the full area.
    wait_until(lambda: event.seen["disable"], "uprof to restart the event")
    kernel.tracing(session.tid)
    session.call("loops 5")
    edges = session.finish()

    paths = session.paths("loops")
    assert whole > 3 and paths[: whole + 1] == [(first, 0)] + [(long, 0)] * whole
    assert all(path.flags & PathFlag.NOT_MATCHED for path in paths[whole + 1 : -1])
    assert len(paths) == whole + 4 and paths[-1] == (last, 0)
    assert set(edges.counts()) == first | long | last
    assert [(gap["nativeTid"], gap["cause"]) for gap in edges.facts["gaps"]] == [
        (session.tid, "its buffer was full; raise --aux-size")
    ]
    assert session.capture.errors["branchGap"] == 1


def test_batches_that_were_never_announced_are_read(replay, kernel):
    session = replay(["loops"], ["loops 1", "loops 5"])
    event = kernel.events[session.tid]
    session.call("loops 1")
    with session.reader_stopped():
        while not event.seen["lost"]:
            event.run(session.replayer.idle_records(session.calls["loops 5"]), 0)
            event.switch_out(time.monotonic_ns())
        session.call("loops 5")
    event.wait_until_read()
    assert session.finish().counts() == session.trace.edges()


def test_rows_are_flagged_where_they_and_the_trace_disagree(replay):
    session = replay(["loops"], ["loops 2", "loops 5"])
    session.call("loops 2")
    command(session.target, "loops 2")  # a row that the trace lacks
    session.call("loops 5")
    session.call("loops 5")
    session.finish()
    flags = [path.flags for path in session.paths("loops")]
    assert flags == [0, PathFlag.NOT_MATCHED, PathFlag.NOT_MATCHED, 0]


def test_a_filtered_call_does_not_lend_its_edges_to_a_row(replay):
    commands = ["loops 1", "loops 9", "loops 2", "loops 7"]
    session = replay(["loops"], commands, "--where", "arg0 > 4")
    for line in commands:
        session.call(line)
    session.finish()
    sets = call_sets(session.trace, ["loops"])["loops"]
    assert session.paths("loops") == [(sets[1], 0), (sets[3], 0)]


def test_areas_shrink_to_stay_under_the_cap(spawn, uprof, kernel, tmp_path):
    target = spawn(private_program(tmp_path))
    target.expect("ready")
    for _ in range(40):
        target.send("thread")
        target.readline()
        target.expect("ready")
    options = ["-f", "loops", "--branches=bts"]
    tracer = uprof.attach(target, *options, env=kernel.environment)
    sizes = [event.size for event in kernel.events.values() if event.is_tracing]
    assert len(sizes) == 41 and max(sizes) == 32 << 20 and sum(sizes) <= 1 << 30
    tracer.stop()


@pytest.mark.parametrize(
    "trouble, phrases",
    [
        ({"open_error": errno.EACCES}, ["EACCES", "CAP_PERFMON"]),
        ({"open_error": errno.EBUSY}, ["EBUSY", "LBR"]),
        ({"most_locked": 1 << 20}, ["locked memory", "--aux-size"]),
    ],
)
def test_each_refusal_has_its_reason(uprof, kernel, tmp_path, trouble, phrases):
    vars(kernel).update(trouble)
    words = ["-f", "loops", "-o", tmp_path / "none", "--", single_calls_program()]
    result = uprof("run", "--branches=bts", *words, env=kernel.environment)
    assert_refused(result, 125, "--branches=probes", *phrases)
    assert phrases[0] in uprof.ok("doctor", env=kernel.environment)


def test_perf_decodes_the_area_alike(replay, kernel, tmp_path):
    if not shutil.which("perf"):
        pytest.skip("perf is not installed")
    commands = ["loops 1", "loops 97", "loops 150", "loops 200", "table 4", "table 2"]
    session = replay(["loops", "table"], commands, returns="uretprobe")
    for line in commands:
        session.call(line, then_idles=False)
    event = kernel.events[session.tid]
    assert event.seen["padding"]
    mappings = mappings_of(session.target.pid)
    data = tmp_path / "perf.data"
    data.write_bytes(
        perf_data(session.tid, mappings, event.area[: event.get(AUX_HEAD)])
    )
    words = [
        "perf",
        "script",
        "-i",
        data,
        "--itrace=be",
        "-F",
        "ip,addr,sym,symoff,flags",
    ]
    script = subprocess.run(words, capture_output=True, text=True, check=True).stdout

    # perf knows nothing of calls or probes, so jumps are compared.
    pattern = r"(jcc|jmp) +[0-9a-f]+ (\w+)\+0x(\w+) => +[0-9a-f]+ (\w+)\+0x(\w+)"
    theirs = Counter(re.findall(pattern, script))
    ours = Counter()
    for edge in session.finish().edges:
        if kind := {"conditional": "jcc", "jump": "jmp", "indirect jump": "jmp"}.get(
            edge.kind
        ):
            ends = [(p.symbol, f"{p.offset:x}") for p in (edge.source, edge.target)]
            ours[kind, *ends[0], *ends[1]] = edge.taken
    assert ours == theirs and ours.total() > 1000


@pytest.mark.skipif(not HAS_BTS, reason="this machine has no intel_bts PMU")
@each_method
@pytest.mark.parametrize("case", CASES)
def test_on_hardware(spawn, uprof, tmp_path, case, returns):
    names, commands = CASES[case]
    program = private_program(tmp_path)
    trace = step(spawn, tmp_path, program, names, *commands)
    target = spawn(program)
    target.expect("ready")
    options = ["--branches=bts", "--returns", returns, *functions(*names)]
    tracer = uprof.attach(target, *options)
    for line in commands:
        command(target, line)
    capture = tracer.stop()
    assert_as_stepped(Edges(capture), capture, trace, names)


@pytest.mark.skipif(HAS_BTS, reason="this machine has an intel_bts PMU")
def test_without_the_pmu(uprof, tmp_path):
    words = ["-f", "loops", "-o", tmp_path / "none", "--", single_calls_program()]
    result = uprof("run", "--branches=bts", *words)
    assert_refused(result, 125, "no intel_bts PMU", "likely because")
    assert not (tmp_path / "none").exists()
    (check,) = [c for c in uprof.json("doctor")["checks"] if c["name"] == "intel_bts"]
    assert not check["ok"] and not check["required"]
