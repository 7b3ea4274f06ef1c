# SPDX-License-Identifier: MIT
"""The flight recorder."""

import os
import signal
from pathlib import Path

import pytest
from harness import Capture, build, wait_until


@pytest.fixture
def target(spawn):
    process = spawn(build("states.c"))
    process.expect("ready")
    return process


def await_snapshot(tracer, number):
    path = tracer.output / f"snapshot-{number}"
    wait_until((path / "manifest.json").exists, f"snapshot {number}")
    return Capture(path)


@pytest.mark.bpf
@pytest.mark.parametrize("returns", ["uretprobe", "sites"])
def test_the_slow_call_is_in_its_snapshot(target, uprof, returns):
    """Later calls wrap the ring, and the caller returns, before uprof looks."""
    tracer = uprof.attach(
        target,
        *("-f", "work", "-f", "batch", "--returns", returns, "--rows", 8),
        *("--snapshot-on", "300ms", "--snapshot-gap", "1h"),
    )
    tracer.process.signal(signal.SIGSTOP)
    assert target.ask("batch 350 500") == "done"
    tracer.process.signal(signal.SIGCONT)
    snapshot = await_snapshot(tracer, 1)
    capture = tracer.stop()

    (slow,) = snapshot.rows("work")
    facts = snapshot.manifest["sections"]["snapshot"]
    assert slow.wallNs >= 350e6 and facts["trigger"] == "slowCall"
    assert int(facts["call"]["startMonoNs"]) == slow.startMonoNs
    assert (snapshot.calls("batch"), snapshot.timing["batch"]["callsOpen"]) == (0, 1)
    assert snapshot.entries("batch") == 1 and not snapshot.errors
    assert "snapshot: work took" in uprof.ok("report", snapshot.path)

    assert capture.exact_calls("work") == 501
    totals = capture.manifest["sections"]["snapshots"]
    assert (totals["written"], totals["suppressed"]) == (1, 1)
    assert "snapshot suppressed: a slow call" in tracer.process.wait().stderr
    assert "count twice" in uprof("report", capture.path, snapshot.path).stderr
    assert "snapshot" not in capture.manifest["sections"]


@pytest.mark.bpf
def test_signals_snapshot_a_busy_target_and_the_newest_are_kept(target, uprof):
    tracer = uprof.attach(
        target,
        *("-f", "work", "--rows", 500, "--buffer", "64M"),
        *("--snapshot-gap", "1ns", "--keep-snapshots", 2),
    )
    assert target.ask("start") == "done"
    counts = []
    for number in range(1, 5):
        tracer.process.signal(signal.SIGUSR1)
        snapshot = await_snapshot(tracer, number)
        books = snapshot.timing["work"]
        assert books["callsOpen"] <= 1 and not books["callsLost"], books
        assert not snapshot.errors
        counts.append(snapshot.calls("work"))
    spins = int(target.ask("stop"))
    capture = tracer.stop()

    assert counts == sorted(counts) and 0 < counts[-1] <= spins
    assert capture.exact_calls("work") == spins
    kept = sorted(path.name for path in capture.path.glob("snapshot-*"))
    assert kept == ["snapshot-3", "snapshot-4"]
    assert "SIGUSR1" in uprof.json("report", snapshot.path)["capture"]["snapshot"]


@pytest.mark.bpf
def test_a_failed_snapshot_costs_only_itself(target, uprof):
    tracer = uprof.attach(target, "-f", "work", "--snapshot-gap", "1ns")
    obstacle = tracer.output / "snapshot-1"
    obstacle.mkdir()
    (obstacle / "notes.bin").write_text("mine")
    assert target.ask("batch 0 9") == "done"
    tracer.process.signal(signal.SIGUSR1)
    tracer.process.expect_stderr("uprof: warning: a snapshot failed")
    tracer.process.signal(signal.SIGUSR1)
    assert await_snapshot(tracer, 2).exact_calls("work") == 10
    capture = tracer.stop()
    assert capture.exact_calls("work") == 10
    assert capture.manifest["sections"]["snapshots"]["failed"] == 1
    assert (obstacle / "notes.bin").read_text() == "mine"


@pytest.mark.bpf
def test_run_limits_signals_and_keeps_them_from_the_command(uprof):
    tracer = uprof.run("-f", "work", "--snapshot-gap", "1h", "--", build("states.c"))
    process = tracer.process
    process.expect("ready")
    assert process.ask("batch 0 4") == "done"
    process.signal(signal.SIGUSR1)
    snapshot = await_snapshot(tracer, 1)
    process.signal(signal.SIGUSR1)
    process.expect_stderr("uprof: snapshot suppressed: SIGUSR1")
    status = Path(f"/proc/{snapshot.manifest['pid']}/status").read_text()
    assert "SigBlk:\t0000000000000000" in status
    assert snapshot.exact_calls("work") == 5
    assert process.ask("batch 0 4") == "done"
    assert tracer.finish().exact_calls("work") == 10


def test_a_filter_that_hides_the_trigger_is_refused(uprof):
    result = uprof(
        *(
            "attach",
            "--pid",
            os.getpid(),
            "-f",
            "f",
            "--slower-than",
            "2s",
            "--snapshot-on",
            "1s",
        )
    )
    assert result.returncode == 2 and "--slower-than hides" in result.stderr
