# SPDX-License-Identifier: MIT
"""Probes that come and go under a budget harm no target and join no two calls."""

import shutil

import pytest
from harness import build
from support.core import functions

pytestmark = [pytest.mark.bpf, pytest.mark.usefixtures("quick_removal")]

SUSPENDED = 5000


def trace_echo(uprof, spawn, tmp_path, source, name, *options):
    target = spawn(shutil.copy(build(f"paused/{source}"), tmp_path / "target"))
    target.expect("ready")
    probe = ["-f", name, "-a", "number=arg0", "--rows", 1_000_000]
    return target, uprof.attach(target, *probe, *options)


def assert_paired(capture, name, raises):
    """echo() returns its argument, or raises if that is a multiple of eight."""
    rows = capture.rows(name)
    assert len(rows) > 100
    for row, samples in zip(rows, capture.samples(name)):
        # A call found to have raised only at the end has left its samples behind.
        if samples["number"] is None:
            assert raises and row.raised
            continue
        assert bool(row.raised) == (raises and samples["number"] % 8 == 0)
        assert row.raised or row.returnValue == samples["number"]
        assert row.depth == 0


@pytest.mark.parametrize(
    "source, name, raises",
    [
        ("throws.cc", "echo", True),
        ("goroutines.go", "main.echo", True),
        ("coroutines.c", "echo", False),
    ],
)
def test_only_calls_that_raise_are_marked(uprof, spawn, tmp_path, source, name, raises):
    target, tracer = trace_echo(uprof, spawn, tmp_path, source, name, "--budget", 5)
    assert target.ask("1200") == "0"
    capture = tracer.stop()
    assert target.ask("10") == "0"
    assert capture.manifest["sections"]["budget"]["functions"][name]["pauseCount"] > 1
    assert_paired(capture, name, raises)
    assert capture.errors.get("cutByBudget", 0) == capture.timing[name]["callsLost"]


@pytest.mark.parametrize("names", [["echo"], ["echo", "relay"]], ids=["alone", "tail"])
def test_suspended_calls_that_were_cut_are_forgotten_once(
    uprof, spawn, tmp_path, names
):
    options = [*functions(*names[1:]), "--budget", 20, "--verbose"]
    target, tracer = trace_echo(
        uprof, spawn, tmp_path, "coroutines.c", "echo", *options
    )
    assert target.ask(f"-{SUSPENDED}") == "0"
    for _ in range(100):
        assert target.ask("300") == "0"
        if "calls that a pause cut" in tracer.process.stderr:
            break
    else:
        pytest.fail("the suspended calls were never swept")
    assert target.ask("0") == "0"
    capture = tracer.stop()
    if names == ["echo"]:
        assert_paired(capture, "echo", raises=False)
    lost = [capture.timing[name]["callsLost"] for name in names]
    assert capture.errors["cutByBudget"] == sum(lost) >= SUSPENDED and all(lost)
