# SPDX-License-Identifier: MIT
"""A command gets each signal once, whether it was sent to uprof or to both."""

import contextlib
import os
import signal
import subprocess
from pathlib import Path

import pytest
from support.core import NOBODY, command
from support.hazards import children, status, stop, stopped
from harness import build, wait_until

bpf = pytest.mark.bpf
each_phase = pytest.mark.parametrize("phase", ["recording", "waiting"])


def start(uprof, phase="recording"):
    """Returns uprof's process and the command's pid."""
    options = ["-d", "1ms"] if phase == "waiting" else []
    tracer = uprof.run("-f", "work", *options, "--", build("signalled.c"))
    tracer.process.expect("ready")
    [pid] = command(tracer.process, "pid")
    if options:
        wait_until((tracer.output / "manifest.json").exists, "the capture")
    return tracer.process, int(pid)


def await_taken(pid):
    wait_until(lambda: not int(status(pid)["ShdPnd"][0], 16), "a signal to be taken")


def has_ended(pid):
    try:
        return status(pid)["State"][0] == "Z"
    except (FileNotFoundError, ProcessLookupError):
        return True


def signal_group(process, number):
    """uprof waits for the command to take it, or the kernel might merge two."""
    with stopped(process.pid):
        os.killpg(process.pid, number)
        process.expect("got")


def signals_seen(process, last=signal.SIGHUP):
    """uprof deals with signals in turn, so `last` shows that no other will follow."""
    await_taken(process.pid)
    process.signal(last)
    process.expect(f"got {last.name[3:]}")
    command(process, "pid")
    lines = process.stdout.splitlines()
    seen = [line.split()[1] for line in lines if line.startswith("got")]
    seen.remove(last.name[3:])
    return seen


def signal_by_name(process, *how):
    """Sends SIGTERM to what pgrep finds in the process's own session."""
    found = subprocess.check_output(["pgrep", "-s", str(process.pid), *how])
    for pid in found.split():
        os.kill(int(pid), signal.SIGTERM)


@bpf
@each_phase
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_to_the_group_comes_once(uprof, phase, number):
    process, _ = start(uprof, phase)
    signal_group(process, number)
    assert signals_seen(process) == [number.name[3:]]
    process.signal(number)
    process.expect("got")
    assert process.wait().returncode == 0


@bpf
@each_phase
def test_each_signal_to_uprof_alone_is_passed_on(uprof, phase):
    process, _ = start(uprof, phase)
    for _ in range(2):
        process.signal(signal.SIGTERM)
        process.expect("got")
    assert signals_seen(process) == ["TERM", "TERM"]


@bpf
def test_a_signal_to_uprof_and_then_the_group_comes_once(uprof):
    """As timeout(1) sends it. A full stderr keeps uprof at its summary meanwhile."""
    reader, writer = os.pipe()
    words = ["-f", "work", "--", build("signalled.c")]
    process = uprof.start("run", *words, stderr=writer).process
    filler = os.open(f"/proc/self/fd/{writer}", os.O_WRONLY | os.O_NONBLOCK)
    process.expect("ready", timeout=90)
    with contextlib.suppress(BlockingIOError):
        while True:
            os.write(filler, b"\n")
    process.signal(signal.SIGTERM)
    await_taken(process.pid)
    os.killpg(process.pid, signal.SIGTERM)
    process.expect("got")
    os.read(reader, 1 << 20)
    assert signals_seen(process) == ["TERM"]
    assert process.wait().returncode == 0
    for descriptor in reader, writer, filler:
        os.close(descriptor)


@bpf
def test_a_command_that_left_the_group_gets_its_signal(uprof):
    process, _ = start(uprof)
    command(process, "leave")
    os.killpg(process.pid, signal.SIGTERM)
    assert signals_seen(process) == ["TERM"]
    assert process.wait().returncode == 0


@bpf
@pytest.mark.parametrize("how", [["uprof"], ["-f", "uprof run"], ["-f", "capture-0"]])
def test_a_signal_to_uprof_by_name_is_passed_on(uprof, how):
    process, _ = start(uprof)
    signal_by_name(process, *how)
    assert signals_seen(process) == ["TERM"]


@bpf
@pytest.mark.parametrize("fate", [signal.SIGSTOP, signal.SIGKILL])
def test_signals_are_passed_on_whatever_befalls_the_witness(uprof, fate):
    process, pid = start(uprof)
    [witness] = set(children(process.pid)) - {pid}
    os.kill(witness, fate)
    process.signal(signal.SIGTERM)
    assert signals_seen(process) == ["TERM"]


@bpf
@pytest.mark.parametrize("is_killed", [False, True])
def test_the_witness_holds_nothing_and_ends_with_uprof(uprof, is_killed):
    process, pid = start(uprof)
    [witness] = set(children(process.pid)) - {pid}
    folder = Path(f"/proc/{witness}/fd")
    wait_until(lambda: os.listdir(folder) == ["0"], "its descriptors to close")
    assert os.readlink(folder / "0").startswith("socket:")
    stop(witness)
    if is_killed:
        process.signal(signal.SIGKILL)
        wait_until(lambda: has_ended(witness), "the witness to end")
    else:
        assert process.wait().returncode == 0
        assert not folder.exists()


def start_stat(uprof):
    process = uprof.spawn("stat", "--show-output", "--", build("signalled.c"), "pid")
    return process, int(process.expect_stderr("pid").split()[1])


def signals_seen_under_stat(process):
    lines = process.wait().stderr.splitlines()
    return [line.split()[1] for line in lines if line.startswith("got")]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_stat_adds_no_signal_to_one_for_the_group(uprof, number):
    process, pid = start_stat(uprof)
    [supervisor] = children(process.pid)
    with stopped(supervisor):
        os.killpg(process.pid, number)
        process.expect_stderr("got")
    assert signals_seen_under_stat(process) == [number.name[3:]]
    assert has_ended(pid)


@pytest.mark.parametrize("how", [["uprof"], ["-f", "uprof stat"]])
def test_stat_passes_on_a_signal_to_uprof_by_name(uprof, how):
    process, _ = start_stat(uprof)
    signal_by_name(process, *how)
    assert signals_seen_under_stat(process) == ["TERM"]


@bpf
def test_a_command_that_changed_its_user_is_not_left_stopped(uprof):
    process, pid = start(uprof)
    command(process, f"become {NOBODY}")
    stop(process.pid)
    process.send("load")
    wait_until(
        lambda: status(pid)["State"][0] == "T" or process.stdout.count("done") == 3,
        "the library to load",
    )
    assert status(pid)["State"][0] != "T"
    process.signal(signal.SIGKILL)
    process.expect("done")
    assert command(process, "pid") == [str(pid)]
