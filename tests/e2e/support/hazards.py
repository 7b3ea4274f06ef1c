# SPDX-License-Identifier: MIT
"""What the tests of hazards and processes share. Their targets are in hazards/."""

import contextlib
import os
import re
import signal
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import pytest
from harness import build, wait_until

RAISED = "raised"

END_IS_UPPER_BOUND, ENDED_AT_TAIL_JUMP, PAIRING_UNCERTAIN, CPU_UNKNOWN = 1, 2, 4, 8

# The three forms of epoll_wait on x86-64, in which uprof's main loop sleeps.
WAITING_SYSCALLS = {"232", "281", "441"}

KERNEL = tuple(int(number) for number in re.findall(r"\d+", os.uname().release)[:2])
DECLINES_URETPROBES = KERNEL >= (6, 13)

default_and_sites = pytest.mark.parametrize("returns", ["auto", "sites"])
both_policies = pytest.mark.parametrize("returns", ["auto", "proven"])
each_link_kind = pytest.mark.parametrize(
    "links",
    [
        pytest.param({}, id="best"),
        pytest.param({"UPROF_DISABLE": "uprobe_session"}, id="multi"),
        pytest.param({"UPROF_DISABLE": "uprobe_session,uprobe_multi"}, id="perf"),
    ],
)


def hazard(*sources, **options):
    return build(*(f"hazards/{source}" for source in sources), **options)


def launch(spawn, *command, **options):
    target = spawn(*command, **options)
    target.expect("ready")
    return target


def ask(target, line):
    """The lines that a command prints, until it is done or a successor is ready."""
    target.send(line)
    return answer(target)


def answer(target):
    lines = []
    while (line := target.readline()) not in ("done", "ready"):
        lines.append(line)
    return lines


def finish(tracer, target):
    """Stops tracing, and checks that the target then leaves in good health."""
    capture = tracer.stop()
    assert target.wait().returncode == 0, str(target)
    return capture


def trace(uprof, target, line, *options, **keywords):
    """The capture of one command."""
    tracer = uprof.attach(target, *options, **keywords)
    ask(target, line)
    return finish(tracer, target)


def listed(uprof, target, *arguments):
    """What `list` says of a running target, by name."""
    found = uprof.json("list", "--pid", target.pid, *arguments)["functions"]
    return {function["name"]: function for function in found}


def message(text, tmp_path):
    """In lower case, and without the test's folder, whose name could match a word."""
    return text.replace(str(tmp_path), "").lower()


def outcomes(capture, label):
    """How each call ended, in the order of their starts. None may be lost or open."""
    capture.exact_calls(label)
    rows = sorted(capture.rows(label), key=lambda row: row.startMonoNs)
    assert all(row.flags & END_IS_UPPER_BOUND for row in rows if row.raised)
    return [RAISED if row.raised else row.returnValue for row in rows]


def odd_ones(count, outcome=RAISED):
    return [outcome if number % 2 else number for number in range(count)]


def returned(capture):
    """How often each value was returned, whatever the function."""
    return Counter(end for label in capture.timing for end in outcomes(capture, label))


def only_label(capture):
    [label] = capture.timing
    return label


class Call(NamedTuple):
    """As ledger.h logs it. The call returned `before`."""

    pid: int
    tid: int
    before: int
    after: int


def logged(lines):
    return [Call(*map(int, line.split())) for line in lines]


def calls(target, line):
    return logged(ask(target, line))


def assert_rows(capture, label, made, perhaps=()):
    """Each call in `made` has its row, and no other row exists, save for `perhaps`.

    A call in `perhaps` with no row must be a counted loss or in a blind interval.
    """
    known = {call.before: call for call in [*made, *perhaps]}
    for row in capture.rows(label):
        assert row.returnValue in known, f"no such call, or a second row: {row}"
        call = known.pop(row.returnValue)
        assert (row.pid, row.nativeTid, row.raised) == (call.pid, call.tid, 0), row
        assert call.before <= row.startMonoNs <= row.endMonoNs <= call.after, row

    facts = (capture.errors, capture.manifest["blindIntervals"])
    assert not set(made) & set(known.values()), facts
    unexplained = [call for call in known.values() if not is_blind(capture, call)]
    books = capture.timing[label]
    assert len(unexplained) <= books["callsLost"] <= len(known), (unexplained, facts)
    assert books["callsOpen"] == 0


def is_blind(capture, call):
    return any(
        blind["pid"] == call.pid
        and int(blind["startMonoNs"]) <= call.after
        and call.before <= int(blind["endMonoNs"])
        for blind in capture.manifest["blindIntervals"]
    )


def status(pid):
    lines = Path(f"/proc/{pid}/status").read_text(errors="replace").splitlines()
    return {line.split(":")[0]: line.split()[1:] for line in lines}


def children(parent):
    found = []
    for pid in filter(str.isdigit, os.listdir("/proc")):
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            if status(pid)["PPid"] == [str(parent)]:
                found.append(int(pid))
    return found


def only_child(parent):
    [child] = wait_until(lambda: children(parent), f"a child of {parent}")
    return child


def catch_up(pid):
    """Waits until this uprof has dealt with all that its targets have done so far.

    An event wakes uprof before its cause returns, so it is done once it sleeps again.
    """

    def waits_for_events():
        # The state comes first: a thread that is being woken still shows its old call.
        asleep = status(pid)["State"][0] == "S"
        syscall = Path(f"/proc/{pid}/syscall").read_text().split()[0]
        return asleep and syscall in WAITING_SYSCALLS

    wait_until(waits_for_events, "uprof to catch up")


def wait_for_revoked_probes_to_go(pid):
    """uprof closes links on threads that last only as long as that takes."""
    catch_up(pid)
    wait_until(lambda: status(pid)["Threads"] == ["1"], "uprof to close its links")


def stop(pid):
    os.kill(pid, signal.SIGSTOP)
    wait_until(lambda: status(pid)["State"][0] == "T", f"process {pid} to stop")


@contextlib.contextmanager
def stopped(pid):
    """Keeps uprof from reacting, which makes a race come out the worst way."""
    stop(pid)
    yield
    os.kill(pid, signal.SIGCONT)


def breakpoints(tid, path):
    """The offsets in a mapped file at which this thread's code differs from it."""
    content, offsets = Path(path).read_bytes(), []
    maps = [line.split() for line in Path(f"/proc/{tid}/maps").read_text().splitlines()]
    [code] = [words for words in maps if "x" in words[1] and words[-1] == str(path)]
    low, high = (int(end, 16) for end in code[0].split("-"))
    with open(f"/proc/{tid}/mem", "rb", buffering=0) as memory:
        memory.seek(low)
        for offset, byte in enumerate(memory.read(high - low), int(code[2], 16)):
            if offset < len(content) and byte != content[offset]:
                offsets.append(offset)
    return offsets
