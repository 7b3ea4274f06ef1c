# SPDX-License-Identifier: MIT
"""Two runs of uprof on one function, in a process that throws and one that does not."""

import shutil

import pytest
from support.hazards import (
    ask,
    assert_rows,
    calls,
    finish,
    hazard,
    launch,
    odd_ones,
    outcomes,
)

pytestmark = pytest.mark.bpf

HEEDING = {"UPROF_IGNORE_OVERLAPS": ""}


@pytest.fixture
def host(tmp_path):
    return shutil.copy(hazard("host.c"), tmp_path)


@pytest.fixture
def plain(spawn, host):
    return launch(spawn, host)


@pytest.fixture
def throwing(spawn, host):
    target = launch(spawn, host, hazard("plugin_throws.cc", shared=True))
    ask(target, "load")
    return target


def refusal(uprof, target, *options):
    tracer = uprof.start("attach", "--pid", target.pid, *options, env=HEEDING)
    done = tracer.process.wait()
    assert done.returncode == 1 and not tracer.output.exists()
    return done.stderr


def test_the_later_run_takes_sites_and_spares_the_other_target(uprof, plain, throwing):
    first = uprof.attach(throwing, "-f", "f", env=HEEDING)
    second = uprof.attach(plain, "-f", "f", env=HEEDING)
    ask(throwing, "drive 10")
    made = calls(plain, "f 10")
    assert outcomes(finish(first, throwing), "f") == odd_ones(10)
    capture = finish(second, plain)
    assert_rows(capture, "f", made)
    assert capture.timing["f"]["returns"] == "sites"
    assert "another uprof" in capture.timing["f"]["returnsReason"]


def test_a_forced_uretprobe_is_refused(uprof, plain, throwing):
    uprof.attach(throwing, "-f", "f", env=HEEDING)
    words = refusal(uprof, plain, "-f", "f", "--returns", "uretprobe")
    assert "another uprof has exit sites" in words


def test_sites_stay_off_a_function_until_its_uretprobe_is_gone(uprof, plain, throwing):
    first = uprof.attach(plain, "-f", "f", env=HEEDING)
    assert "another uprof has a uretprobe" in refusal(uprof, throwing, "-f", "f")

    options = ["-f", "f", "-f", "let_plugin_drive", "--returns", "sites"]
    partial = uprof.attach(throwing, *options, "--budget", "50", env=HEEDING)
    ask(throwing, "drive 10")
    ask(throwing, "drive 10")
    capture = partial.stop()
    assert outcomes(capture, "f") == [] and outcomes(capture, "let_plugin_drive")
    assert "another uprof" in uprof.ok("report", capture.path)

    assert first.stop().timing["f"]["returns"] == "uretprobe"
    later = uprof.attach(throwing, "-f", "f", env=HEEDING)
    ask(throwing, "drive 10")
    assert outcomes(finish(later, throwing), "f") == odd_ones(10)


def test_two_runs_on_one_process_do_not_overlap(uprof, plain):
    first = uprof.attach(plain, "-f", "f", env=HEEDING)
    second = uprof.attach(plain, "-f", "f", "--returns", "sites", env=HEEDING)
    made = calls(plain, "f 10")
    assert_rows(second.stop(), "f", made)
    assert finish(first, plain).timing["f"]["returns"] == "uretprobe"
