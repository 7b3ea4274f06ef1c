# SPDX-License-Identifier: MIT
"""However tracing ends, the target is unharmed and a capture is whole or absent."""

import signal
import time

import pytest
from support.core import assert_refused, code_of, command, each_method, functions, start
from harness import Capture, wait_until

pytestmark = pytest.mark.bpf


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_finishes_the_capture(spawn, uprof, number):
    target = start(spawn)
    original = code_of(target)
    tracer = uprof.attach(target, "-f", "leaf")
    command(target, "leaf 100")
    capture = tracer.stop(number)
    assert capture.exact_calls("leaf") == 100
    assert capture.manifest["stopSignal"] == number
    assert code_of(target) == original


def test_more_signals_cannot_corrupt_the_capture(spawn, uprof):
    target = start(spawn)
    tracer = uprof.attach(target, "-f", "leaf", "--rows", 50000)
    command(target, "leaf 50000")

    def ended_under_signals():
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            tracer.process.signal(number)
        return not tracer.process.alive()

    wait_until(ended_under_signals, "uprof to end")
    assert tracer.finish().entries("leaf") == 50000


def test_the_duration_ends_the_capture(spawn, uprof):
    target = start(spawn)
    capture = uprof.attach(target, "-f", "leaf", "-d", "200ms").finish()
    assert capture.finished - capture.started >= 200_000_000
    assert capture.manifest["stopSignal"] is None
    assert target.alive()


@each_method
@pytest.mark.parametrize("killed", [False, True], ids=["exit", "killed"])
def test_the_targets_death_finishes_the_capture(spawn, uprof, returns, killed):
    target = start(spawn)
    tracer = uprof.attach(target, "--returns", returns, *functions("leaf", "hold"))
    command(target, "leaf 100")
    command(target, "hold")
    if killed:
        target.signal(signal.SIGKILL)
    else:
        target.send("exit 3")
    capture = tracer.finish()
    assert capture.exact_calls("leaf") == 100
    assert capture.exact_calls("hold") == 1
    assert capture.rows("hold")[0].raised == 1
    assert capture.manifest["stopSignal"] is None


@each_method
@pytest.mark.parametrize("disabled", ["", "uprobe_session,uprobe_multi"])
def test_sigkill_of_uprof_restores_the_code(spawn, uprof, returns, disabled):
    target = start(spawn)
    original = code_of(target)
    options = ["--returns", returns, *functions("leaf", "hold")]
    tracer = uprof.attach(target, *options, env={"UPROF_DISABLE": disabled})
    assert code_of(target) != original
    command(target, "hold")
    command(target, "flood")
    tracer.process.signal(signal.SIGKILL)
    assert tracer.process.wait().returncode == -signal.SIGKILL

    wait_until(lambda: code_of(target) == original, "the code to be restored")
    for line in ("ebb", "release", "leaf 100"):
        command(target, line)
    assert target.wait().returncode == 0
    assert_refused(uprof("report", tracer.output), 1, tracer.output)


def test_sigkill_while_writing_leaves_no_half_capture(spawn, uprof):
    target = start(spawn)
    tracer = uprof.attach(target, "-f", "leaf", "--rows", 50000)
    command(target, "leaf 50000")
    before = set(tracer.output.glob("*"))
    tracer.process.signal(signal.SIGINT)
    while tracer.process.alive() and set(tracer.output.glob("*")) == before:
        time.sleep(0.0002)
    tracer.process.signal(signal.SIGKILL)
    tracer.process.wait()

    if (tracer.output / "manifest.json").exists():
        assert Capture(tracer.output).entries("leaf") == 50000
    else:
        assert_refused(uprof("report", tracer.output), 1, tracer.output)


def test_a_closed_stdout_does_not_cost_the_capture(spawn, uprof):
    reader = spawn("true")
    wait_until(lambda: not reader.alive(), "the pipe's reader to end")
    target = start(spawn)
    tracer = uprof.attach(target, "-f", "leaf", stdout=reader.popen.stdin)
    command(target, "leaf 100")
    tracer.process.signal(signal.SIGINT)
    tracer.process.wait()
    assert Capture(tracer.output).exact_calls("leaf") == 100
