# SPDX-License-Identifier: MIT
"""What uprof could not see makes no filter, span, stay or turn look whole."""

import pytest
from support.core import command, each_method, start
from support.export_readers import stays_of
from support.hazards import PAIRING_UNCERTAIN

pytestmark = pytest.mark.bpf

SITES = ["--returns", "sites"]
RAISE = -1


@pytest.fixture
def target(spawn):
    return start(spawn, "missed_hits.c")


def obey(target, *lines):
    for line in lines:
        command(target, line)


@pytest.mark.parametrize("columns", [[], ["-a", "next=arg1"]], ids=["plain", "sampled"])
def test_slower_than_owns_up_to_a_call_that_ends_at_a_tail_jump(target, uprof, columns):
    options = ["-f", "set_state", *columns, "--slower-than", "1h", *SITES]
    tracer = uprof.attach(target, *options)
    obey(target, "set 1", "set 2 1000", "set 3")
    capture = tracer.stop()
    assert capture.timing["set_state"]["callsFiltered"] == 3
    assert capture.errors == {"filteredAtTailJump": 1}
    assert "it may have been slow" in " ".join(tracer.process.stdout.split())


@pytest.mark.parametrize("sleep_us", [1000, RAISE], ids=["jumps", "raises"])
def test_a_stay_is_uncertain_if_a_hit_did_not_return(target, uprof, sleep_us):
    state = ["--state", "set_state", "--key", "arg0", "--value", "*(arg0)@exit"]
    tracer = uprof.attach(target, *state, *SITES)
    obey(target, "set 1", f"set 2 {sleep_us}", "set 3", "set 4")
    capture = tracer.stop()
    stays = [(stay["state"], stay["uncertain"]) for stay in stays_of(uprof, capture)]
    assert stays == [("1", "1"), ("3", "0"), ("4", "0")]
    assert capture.errors == {"markWithoutReturn": 1}


def test_a_hit_that_raised_unnoticed_is_counted_at_the_end(target, uprof):
    state = ["--state", "set_state", "--key", "arg0", "--value", "*(arg0)@exit"]
    tracer = uprof.attach(target, *state, *SITES)
    obey(target, "set 1", f"set 2 {RAISE}")
    capture = tracer.stop()
    assert [stay["uncertain"] for stay in stays_of(uprof, capture)] == ["1"]
    assert capture.errors == {"markWithoutReturn": 1}


@each_method
@pytest.mark.parametrize(
    "condition, kept",
    [(["--where", "arg1 < 5"], 0), (["--where", "arg1"], 1), (["--slower-than=1h"], 0)],
    ids=["rejected", "accepted", "quick"],
)
def test_filters_judge_a_call_that_raised_unnoticed(
    target, uprof, returns, condition, kept
):
    tracer = uprof.attach(target, "-f", "set_state", *condition, "--returns", returns)
    obey(target, f"set 9 {RAISE}")
    capture = tracer.stop()
    timing = capture.timing["set_state"]
    assert (len(capture.rows("set_state")), timing["callsFiltered"]) == (kept, 1 - kept)
    assert timing["callsOpen"] == timing["callsLost"] == 0


def test_a_hit_that_its_filter_rejects_is_not_missed(target, uprof):
    state = ["--state", "set_state", "--key", "arg0", "--value", "*(arg0)@exit"]
    tracer = uprof.attach(target, *state, "--where", "arg1 < 5", *SITES)
    obey(target, "set 1", "set 9 1000", "set 2", "set 3 1000", "set 4")
    obey(target, f"set 9 {RAISE}")
    capture = tracer.stop()
    stays = [(stay["state"], stay["uncertain"]) for stay in stays_of(uprof, capture)]
    assert stays == [("1", "0"), ("2", "1"), ("4", "0")]
    assert capture.errors == {"markWithoutReturn": 1}


def test_a_begin_is_missed_at_a_tail_jump_but_not_if_it_raises(target, uprof):
    ends = ["--begin", "set_state", "-a", "status=ret", "--end", "end"]
    tracer = uprof.attach(target, "--span", "job", *ends, *SITES)
    obey(target, f"set 1 {RAISE}", "set 2 1000", "set 3", "end")
    capture = tracer.stop()
    assert capture.calls("job") == 1 and capture.errors == {"markWithoutReturn": 1}


def test_two_spans_with_unread_keys_do_not_pass_for_one(target, uprof):
    ends = ["--begin", "begin", "--key", "*(arg0)", "--end", "end"]
    tracer = uprof.attach(target, "--span", "job", *ends)
    obey(target, "begin 1", "end 0", "begin 0", "end 1", "begin 1", "end 1")
    flags = [row.flags & PAIRING_UNCERTAIN for row in tracer.stop().rows("job")]
    assert flags == [PAIRING_UNCERTAIN, 0]


def test_lost_cycles_leave_a_gap_in_the_turns(spawn, uprof):
    target = start(spawn, "work_queue.c")
    options = ["--cycle", "nest", "-f", "work", "--returns", "uretprobe"]
    tracer = uprof.attach(target, *options)
    obey(target, "nest 70", "work 1", "nest 1", "work 1")
    capture = tracer.stop()
    assert [row.iteration for row in capture.rows("work")] == [-1, 70]
    assert capture.errors == {"nestedTooDeep": 6}
    assert sorted(row.iteration for row in capture.rows("nest")) == [*range(64), 70]
    turns = uprof.json("report", capture.path, "--iterations")["iterations"]
    assert [t["iteration"] for t in turns if t["durationNs"] is None] == [63, 70]


def test_pausing_a_cycle_leaves_another_threads_step_whole(target, uprof):
    loops = ["--cycle", "tick", "--step", "turn", "-f", "phase"]
    tracer = uprof.attach(target, *loops, "--budget", 3)
    obey(target, "turn 1500")
    capture = tracer.stop()
    assert capture.manifest["sections"]["budget"]["functions"]["tick"]["pauses"]
    assert [row.iteration for row in capture.rows("phase")] == [0, 0]
