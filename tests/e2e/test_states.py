# SPDX-License-Identifier: MIT
"""State durations from a function."""

import json
import os
import signal
import statistics
import time

import pytest
from harness import Capture, build
from support.export_readers import stays_of
from support.hazards import stopped
from support.made_captures import assert_refused

FLIPS = ("--state", "page_flip", "--key", "pipe", "--value", "framebuffer->id")


@pytest.fixture
def target(spawn):
    process = spawn(build("states.c"))
    process.expect("ready")
    return process


def flip(target, pipe, framebuffer):
    """The target's clock before and after."""
    before, after = map(int, target.ask(f"flip {pipe} {framebuffer}").split())
    target.expect("done")
    return before, after


def by_key(report):
    return {(entry["key"], entry["state"]): entry for entry in report["states"]}


@pytest.mark.bpf
def test_page_flips_in_every_view(target, uprof):
    tracer = uprof.attach(target, *FLIPS, "--where", "pipe < 2")
    clocks = {0: [], 1: [], 2: []}
    for turn in range(7):
        for pipe in clocks:
            clocks[pipe].append(flip(target, pipe, (turn + pipe) % 2))
        time.sleep(0.002 * (1 + turn))
    capture = tracer.stop()
    assert "States of page_flip" in tracer.process.wait().stdout

    stays = stays_of(uprof, capture)
    report = uprof.json("report", capture.path, "--states")
    assert set(by_key(report)) == {(key, fb) for key in "01" for fb in (41, 42)}
    for pipe in (0, 1):
        own = [stay for stay in stays if stay["key"] == str(pipe)]
        assert [stay["open"] for stay in own] == ["0"] * 6 + ["1"]
        for turn, (stay, (before, after)) in enumerate(zip(own, clocks[pipe])):
            assert before <= int(stay["startMonoNs"]) <= after
            assert int(stay["state"]) == 41 + (turn + pipe) % 2
        starts = [int(stay["startMonoNs"]) for stay in own]
        first = [starts[turn + 1] - starts[turn] for turn in (0, 2, 4)]
        entry = by_key(report)[str(pipe), 41 + pipe]
        assert (entry["count"], entry["open"]) == (3, 1)
        assert entry["longestOpenNs"] == capture.finished - starts[-1]
        figures = entry["durationNs"]
        assert (figures["total"], figures["max"]) == (sum(first), max(first))
        assert figures["stdev"] == pytest.approx(statistics.pstdev(first))
        assert figures["p50"] == pytest.approx(statistics.median(first), rel=0.01)
    assert [entry["count"] for entry in report["overall"]] == [6, 6]

    events = json.loads(uprof.ok("export", capture.path, "--format", "trace"))
    slices = [event for event in events["traceEvents"] if event["cat"] == "state"]
    tracks = {(event["args"]["key"], event["tid"]) for event in slices}
    assert len(slices) == 14 and len(tracks) == len({tid for _, tid in tracks}) == 2
    assert "2 stays still open" in uprof.ok("report", capture.path, "--states")


@pytest.mark.bpf
def test_strings_merge_over_captures_and_a_snapshot_has_open_states(target, uprof):
    paths = []
    for _ in range(2):
        tracer = uprof.attach(
            target,
            *("--state", "page_flip", "--key", "pipe,str(framebuffer->name)"),
            *("--value", "framebuffer->id", "--where", "framebuffer"),
            *("--state", "page_flip", "--value", "str(framebuffer->name)"),
        )
        for framebuffer in (2, -1, 2):
            flip(target, 5, framebuffer)
        tracer.process.signal(signal.SIGUSR1)
        tracer.process.expect_stderr("uprof: snapshot")
        flip(target, 5, 2)
        paths.append(tracer.stop().path)
    entries = by_key(uprof.json("report", *paths, "--states"))
    assert {name: entry["count"] for name, entry in entries.items()} == {
        ("5,\033[2Jodd", -3): 4,
        ("", "\033[2Jodd"): 4,
        ("", "(unread)"): 2,
    }
    assert "\033" not in uprof.ok("report", *paths, "--states")
    early = by_key(uprof.json("report", paths[0] / "snapshot-1", "--states"))
    entry = early["5,\033[2Jodd", -3]
    assert (entry["count"], entry["open"]) == (1, 1)


@pytest.mark.bpf
def test_report_keeps_only_the_sources_asked_for(spawn, uprof):
    target = spawn(program := build("states.c"))
    target.expect("ready")
    source = f"{program}:page_flip"
    tracer = uprof.attach(target, "-f", "main", "--state", source, *FLIPS[2:])
    for framebuffer in (0, 1):
        flip(target, 0, framebuffer)
    path = tracer.stop().path
    for pattern in (source, "page_flip", "page_*"):
        assert uprof.json("report", path, "--states", "-f", pattern)["overall"]
    assert_refused(uprof("report", path, "--states", "-f", "main"), "page_flip")
    assert "States of" in uprof.ok("report", path)
    assert "States of" not in uprof.ok("report", path, "-f", "main")


@pytest.mark.bpf
def test_a_long_key_is_the_same_in_every_capture(target, uprof):
    paths = []
    for _ in range(2):
        key = ("--key", "str(framebuffer->name)")
        tracer = uprof.attach(target, "--state", "page_flip", *key, "--value", "pipe")
        flip(target, 5, 3)
        flip(target, 5, 3)
        paths.append(tracer.stop().path)
    [entry] = uprof.json("report", *paths, "--states")["states"]
    assert entry["count"] == 2 and "xxx..." in entry["key"]


@pytest.mark.bpf
def test_keys_and_states_are_bounded_and_an_exit_cuts_states_off(uprof):
    tracer = uprof.run(*FLIPS, "--max-keys", 10, "--rows", 50, "--", build("states.c"))
    tracer.process.expect("ready")
    assert tracer.process.ask("flood 2000 10") == "done"
    for pipe in range(4):
        flip(tracer.process, pipe, 0)
    capture = tracer.finish()
    report = uprof.json("report", capture.path, "--states")
    (source,) = report["sources"]
    assert (source["hits"], source["evicted"], source["inOther"]) == (2004, 4, 976)
    assert (source["endedWithProcess"], source["open"]) == (10, 0)
    assert len(report["overall"]) == 1025
    assert sum(entry["count"] for entry in report["overall"]) == 1990
    assert len(stays_of(uprof, capture)) == 50
    assert "4 stays evicted" in uprof.ok("report", capture.path, "--states")


@pytest.mark.bpf
def test_a_lost_hit_makes_no_long_duration(target, uprof):
    # Each core has a buffer, and the hit must find the one that the flood filled.
    os.sched_setaffinity(target.pid, [min(os.sched_getaffinity(0))])
    tracer = uprof.attach(target, *FLIPS, "--buffer", "4K")
    flip(target, 0, 0)
    with stopped(tracer.process.pid):
        assert target.ask("flood 500 1") == "done"
        flip(target, 0, 1)
    tracer.process.signal(signal.SIGUSR1)
    tracer.process.expect_stderr("uprof: snapshot")
    flip(target, 0, 2)
    flip(target, 0, 2)
    capture = tracer.stop()
    own = [stay for stay in stays_of(uprof, capture) if stay["key"] == "0"]
    assert [(stay["state"], stay["uncertain"]) for stay in own] == [
        ("41", "1"),
        ("-3", "0"),
        ("-3", "0"),
    ]
    entries = by_key(uprof.json("report", capture.path, "--states"))
    assert ("0", 41) not in entries and entries["0", -3]["count"] == 1
    assert "a hit may have been missed" in uprof.ok("report", capture.path, "--states")

    manifest = capture.path / "manifest.json"
    sound = manifest.read_text()
    for damage in (
        lambda facts: facts.update(stays=10**6),
        lambda facts: facts["sources"][0].update(hits=1),
        lambda facts: facts["sources"][0]["byKey"][0].update(state=9999),
        lambda facts: facts.update(sources=[]),
    ):
        damaged = json.loads(sound)
        damage(damaged["sections"]["states"])
        manifest.write_text(json.dumps(damaged))
        result = uprof("report", Capture(capture.path).path, "--states")
        assert result.returncode == 1 and "is damaged" in result.stderr


@pytest.mark.bpf
def test_a_pause_of_the_budget_makes_no_long_duration(target, uprof):
    tracer = uprof.attach(target, *FLIPS, "--budget", 1, "--rows", 10**6)
    assert target.ask("flood 300000 1") == "done"
    capture = tracer.stop()
    stays = stays_of(uprof, capture)
    (source,) = uprof.json("report", capture.path, "--states")["sources"]
    assert 0 < source["hits"] < 300000
    assert any(stay["uncertain"] == "1" for stay in stays)


@pytest.mark.parametrize(
    "options, words",
    [
        ("--pid OWN --state f --key arg0", "needs --value"),
        ("--pid OWN -f f --value arg0", "needs a --state"),
        ("--pid OWN --state f --value arg0 -a x=arg1", "no columns"),
        ("--pid OWN -f tracepoint:a:b", "give it to --state"),
        ("--state f --value arg0", "--pid"),
        ("--state tracepoint:../a:b --value x", "CATEGORY:NAME"),
        ("--state tracepoint:a:b --value x@exit", "has no return"),
    ],
)
def test_wrong_usage(uprof, options, words):
    result = uprof("attach", *options.replace("OWN", str(os.getpid())).split())
    assert result.returncode == 2 and words in result.stderr
