# SPDX-License-Identifier: MIT
"""`report --iterations` and `--iteration N`."""

import statistics

import pytest
from support.core import command, functions, start
from harness import Redis
from support.made_captures import (
    CPU_UNKNOWN,
    UPPER_BOUND,
    assert_describes,
    assert_refused,
)
from support.made_captures import unwrapped, write_observer_capture
from support.made_timelines import at, capture_in, rows, still_open


def view(uprof, *args):
    return uprof.json("report", "--iterations", *args)


def column(report, key):
    return [turn[key] for turn in report["iterations"]]


def text(uprof, *args):
    return unwrapped(uprof.ok("report", *args))


def calls_of(uprof, number, *args):
    [turn] = uprof.json("report", "--iteration", number, *args)["iterations"]
    return turn["calls"]


def outline(calls):
    return [" " * call["depth"] + call["function"] for call in calls]


@pytest.fixture
def steps(tmp_path):
    spans = [(0, 100), (1000, 1500), (2100, 2400), (3000, 3310)]
    return capture_in(
        tmp_path,
        tick=rows(*(at(*t, iteration=n) for n, t in enumerate(spans)), kind="step"),
        solve=rows(
            at(1010, 1210, 1, iteration=1, what=b"\x1b[2J\xff"),
            at(1020, 1100, 2, iteration=1, what=None),
            at(1300, 1350, 1, iteration=1, what="last"),
            at(1600, 1700, what="outside"),
            samples={"what": "string"},
        ),
        send=rows(at(3010, 3020, 1, iteration=3), probeCostNs=20, probeCostInRowNs=5),
    )


def test_steps(uprof, steps):
    report = view(uprof, steps, "--deadline", "300ns")
    [loop] = report["loops"]
    assert_describes(loop["durationNs"], [100, 500, 300, 310])
    assert loop["jitterNs"] == pytest.approx(statistics.pstdev([1000, 1100, 900]))
    assert (loop["missed"], loop["missedWithinProbeCost"]) == (2, 1)
    assert column(report, "periodNs") == [1000, 1100, 900, None]
    assert column(report, "missed") == [False, True, False, True]
    assert column(report, "phases")[1] == {"solve": {"calls": 3, "wallNs": 250}}
    assert report["rowsOutside"] == 1
    shown = text(uprof, steps, "--iterations", "--deadline", "300ns")
    assert "missed by 2 of 4 timed turns (50%), at worst by 200ns" in shown
    assert "1 43 1.00us 500ns 200ns solve 250ns" in shown


def test_captures_add_up_and_a_selection_picks_phases(uprof, steps, tmp_path):
    other = capture_in(
        tmp_path,
        send=rows(at(10, 20, 1, iteration=0)),
        tick=rows(at(0, 50, iteration=0), kind="step"),
    )
    report = view(uprof, steps, other, "-f", "send")
    [loop] = report["loops"]
    assert (loop["turns"], loop["periodNs"]["count"], loop["missed"]) == (5, 3, None)
    assert [(p["function"], p["calls"]) for p in loop["phases"]] == [("send", 2)]
    assert column(report, "capture") == [0, 0, 0, 0, 1]
    assert outline(calls_of(uprof, 1, steps, "-f", "tick")) == ["tick"]


def test_a_cycle_lasts_until_the_next_on_its_thread(uprof, tmp_path):
    turns = [(0, 0, 43), (1, 50, 44), (2, 200, 43), (3, 450, 44), (5, 900, 43)]
    made = [at(t, t + 5, iteration=n, nativeTid=tid) for n, t, tid in turns]
    capture = capture_in(tmp_path, poll=rows(*made, kind="cycle", callsLost=1))
    # The lost turn 4 may have been what ended turn 2.
    assert column(view(uprof, capture), "durationNs") == [200, 400, None, None, None]
    assert "Not timed: 3 turns" in text(uprof, capture, "--iterations")
    assert_refused(uprof("report", capture, "--iteration", 4), "filtered, lost")


def test_raised_and_open_steps_are_not_judged(uprof, tmp_path):
    raised = at(0, 900, iteration=0, flags=UPPER_BOUND, raised=1)
    capture = capture_in(tmp_path, tick=rows(raised, kind="step", **still_open(1000)))
    [loop] = view(uprof, capture, "--deadline", "1ns")["loops"]
    assert (loop["turns"], loop["missed"], loop["turnsOpen"]) == (1, 0, 1)
    assert "1 turn still running" in text(uprof, capture, "--iterations")
    [call] = calls_of(uprof, 0, capture)
    assert (call["wallNs"], call["remark"]) == (None, "raised")


def test_overwritten_phases_are_not_taken_for_zero(uprof, tmp_path):
    ticks = [at(100 * n, 100 * n + 50, iteration=n) for n in range(10)]
    work = [at(100 * n + 10, 100 * n + 20, 1, iteration=n) for n in range(10)]
    capture = capture_in(
        tmp_path,
        tick=rows(*ticks, kind="step", ring=8, slowest=0),
        work=rows(*work, ring=4),
    )
    report = view(uprof, capture)
    assert column(report, "whole") == [False] * 5 + [True] * 3
    assert report["coverage"]["covers"] == "retained rows"
    assert "Phases cover the newest 3 turns" in text(uprof, capture, "--iterations")
    assert "Calls may be missing" in text(uprof, capture, "--iteration", 2)
    assert_refused(uprof("report", capture, "--iteration", 1), "from 2 to 9", "--rows")


@pytest.mark.parametrize("tick_ring, kept", [(10, "1 call"), (2, "2 calls")])
def test_a_turn_lists_its_calls_among_the_slowest(uprof, tmp_path, tick_ring, kept):
    ticks = [at(100 * n, 100 * n + 50 + (n == 3), iteration=n) for n in range(10)]
    work = [
        at(100 * n + 10, 100 * n + (40 if n == 3 else 20), 1, iteration=n, n=n)
        for n in range(10)
    ]
    capture = capture_in(
        tmp_path,
        tick=rows(*ticks, kind="step", ring=tick_ring, slowest=1),
        work=rows(*work, ring=2, slowest=2, samples={"n": "signed"}),
    )
    calls = calls_of(uprof, 3, capture)
    assert outline(calls) == ["tick", " work"]
    assert (calls[1]["wallNs"], calls[1]["args"]) == (30, {"n": 3})
    assert outline(calls_of(uprof, 3, capture, "-f", "tick")) == ["tick"]
    shown = text(uprof, capture, "--iteration", 3)
    assert f"{kept} kept among the slowest" in shown and "may be missing" in shown


def test_filtered_turns_give_no_share_of_misses(uprof, tmp_path):
    slow = rows(at(0, 900, iteration=3), kind="step", callsFiltered=5)
    capture = capture_in(tmp_path, tick=slow)
    assert view(uprof, capture)["loops"][0]["turnsFiltered"] == 5
    shown = text(uprof, capture, "--iterations", "--deadline", "100ns")
    assert "missed by 1 of 1 timed turn, at worst" in shown
    assert "Not counted: 5 turns filtered out" in shown
    for options in ([], ["--iterations"], ["--slowest", 1], ["--tree"]):
        shown = text(uprof, capture, *options)
        assert "passed the filters (1 of 6)" in shown and "all calls" not in shown


def test_phases_of_untimed_turns_are_said_to_be_left_out(uprof, steps, tmp_path):
    ticks = [at(100 * n, 100 * n + 50, iteration=n, flags=UPPER_BOUND) for n in (0, 1)]
    work = rows(at(10, 20, 1, iteration=0))
    capture = capture_in(tmp_path, tick=rows(*ticks, kind="step"), work=work)
    assert "the calls of 1 untimed turn;" in text(uprof, capture, "--iterations")
    assert "untimed" not in text(uprof, steps, "--iterations")


def test_one_turn(uprof, steps):
    calls = calls_of(uprof, 1, steps)
    assert outline(calls) == ["tick", " solve", "  solve", " solve"]
    assert [call["startNs"] for call in calls] == [0, 10, 20, 300]
    assert [c["args"]["what"] for c in calls[1:]] == ["\x1b[2J\\xff", None, "last"]
    shown = text(uprof, steps, "--iteration", 1)
    assert r'solve what="\x1b[2J\xff"' in shown and "what=(unread)" in shown


def test_a_span_is_listed_but_is_no_phase(uprof, tmp_path):
    capture = capture_in(
        tmp_path,
        tick=rows(at(0, 100, iteration=0), kind="step"),
        request=rows(at(5, 900, iteration=0, flags=CPU_UNKNOWN), kind="span"),
        work=rows(at(10, 20, 1, iteration=0)),
    )
    assert list(column(view(uprof, capture), "phases")[0]) == ["work"]
    assert outline(calls_of(uprof, 0, capture)) == ["tick", "request", " work"]


def test_the_observers_steps_are_inferred(uprof, tmp_path):
    made = {
        "rare": rows(*(at(100 * n + 5, 100 * n + 9, iteration=n) for n in (0, 5))),
        "update": rows(*(at(100 * n, 100 * n + 50, iteration=n) for n in range(6))),
    }
    capture = write_observer_capture(tmp_path / "observer", made, ring=4)
    report = view(uprof, capture)
    assert [loop["function"] for loop in report["loops"]] == ["update"]
    assert (column(report, "iteration"), report["rowsWithoutTurn"]) == ([2, 3, 4, 5], 1)
    assert outline(calls_of(uprof, 5, capture)) == ["update", " rare"]


def test_refusals(uprof, tmp_path, steps):
    plain = capture_in(tmp_path, work=rows(at(0, 10)))
    assert_refused(uprof("report", plain, "--iterations"), "--step", "--cycle")
    assert_refused(uprof("report", plain, "--iteration", 0), "--step", "--cycle")
    idle = capture_in(tmp_path, tick=rows(kind="step"))
    assert_refused(uprof("report", idle, "--iterations"), "tick has no row")
    for words, hint in [
        (["--deadline", "1ms"], "add --iterations"),
        (["--iteration=-1"], "--iteration"),
        (["--iterations", "--tree"], "different views"),
    ]:
        result = uprof("report", steps, *words)
        assert (result.returncode, result.stdout) == (2, "") and hint in result.stderr


@pytest.mark.bpf
def test_planted_misses_of_a_control_loop(spawn, uprof):
    target = start(spawn, "control_loop.c")
    probes = [*functions("plan", "act", "sense"), "-a", "sensor=arg0"]
    tracer = uprof.attach(target, "--step", "tick", *probes)
    clocks = [list(map(int, line.split())) for line in command(target, "loop 40 20000")]
    capture = tracer.stop().path
    turns = view(uprof, capture, "--deadline", "20ms")["iterations"]
    for number, (turn, (before, after)) in enumerate(zip(turns, clocks, strict=True)):
        assert turn["phases"]["plan"]["wallNs"] < turn["durationNs"] <= after - before
        assert turn["phases"]["sense"]["calls"] == 3
        if number % 10 == 3:
            assert turn["missed"] and turn["phases"]["plan"]["wallNs"] >= 20_000_000
        elif after - before <= 20_000_000:
            assert not turn["missed"]
    calls = calls_of(uprof, 13, capture)
    assert outline(calls) == ["tick", " sense", " sense", " plan", " act", "  sense"]
    assert [call["args"]["sensor"] for call in calls if call["args"]] == [0, 1, 2]


@pytest.mark.bpf
def test_a_turn_lists_the_turns_inside_it(spawn, uprof):
    target = start(spawn, "work_queue.c")
    tracer = uprof.attach(target, "--step", "turn", "-f", "work")
    command(target, "turns 1 1")
    calls = calls_of(uprof, 0, tracer.stop().path)
    assert outline(calls) == ["turn", " work", " turn", "  work", "  work", " work"]


@pytest.mark.bpf
def test_the_event_loop_of_redis(spawn, uprof):
    redis = Redis(spawn)
    tracer = uprof.attach(redis.server, "--cycle", "beforeSleep", "-f", "call")
    redis.benchmark(2000)
    capture = tracer.stop()
    report = view(uprof, capture.path)
    starts = [row.startMonoNs for row in capture.rows("beforeSleep")]
    periods = [later - earlier for earlier, later in zip(starts, starts[1:])]
    assert column(report, "durationNs") == [*periods, None]
    inside = sum(p["call"]["calls"] for p in column(report, "phases") if "call" in p)
    assert inside + report["rowsOutside"] == capture.calls("call") >= 2000


@pytest.mark.parametrize("filtered", [0, 1000])
def test_a_turns_probe_cost_owns_up_to_calls_without_rows(uprof, tmp_path, filtered):
    capture = capture_in(
        tmp_path,
        tick=rows(at(0, 900, iteration=0), kind="step", probeCostNs=10),
        solve=rows(at(10, 90, 1, iteration=0), probeCostNs=10),
        tiny=rows(callsFiltered=filtered, probeCostNs=10),
    )
    shown = text(uprof, "--iterations", capture, "-f", "solve")
    assert "Probe cost: an estimated" in shown
    assert ("It may be more" in shown) == bool(filtered)
