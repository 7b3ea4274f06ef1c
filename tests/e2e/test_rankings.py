# SPDX-License-Identifier: MIT
"""`report --slowest`, `--by` and included probe cost, on captures of known contents."""

import random
import re

import pytest

from support import made_captures as made
from harness.capture import Cut
from support.made_captures import assert_describes, assert_refused, call, function
from support.made_captures import unwrapped, write_capture
from support.made_timelines import timed

VIEWS = [[], ["--slowest", 9], ["--by", "name"]]
NAMED = {"name": "string"}
COST = {"probeCostNs": 1000, "probeCostInRowNs": 400}


def shuffled(count):
    return random.Random(count).sample(range(1000, 1000 + count), count)


def slowest(uprof, *args):
    return uprof.json("report", *args)["calls"]


def groups(uprof, *args):
    return {group["value"]: group for group in uprof.json("report", *args)["groups"]}


def test_the_slowest_come_from_all_functions_and_outlive_the_ring(uprof, tmp_path):
    calls = [call(2 * wall, name=f"n{wall}") for wall in shuffled(3000)]
    flagged = [call(10**8, flags=made.UPPER_BOUND)]
    functions = {
        "even": function(calls, ring=700, samples=NAMED),
        "odd": function([call(7997), *flagged, call(5)]),
    }
    capture = write_capture(tmp_path / "capture", functions)
    found = slowest(uprof, capture, "--slowest", 3)
    assert [(c["function"], c["wallNs"], c["args"]) for c in found] == [
        ("even", 7998, {"name": "n3999"}),
        ("odd", 7997, {}),
        ("even", 7996, {"name": "n3998"}),
    ]
    found = slowest(uprof, capture, "--slowest", 100, "-f", "even")
    assert [c["wallNs"] for c in found] == list(range(7998, 7798, -2))
    assert "ranking covers all calls" in uprof.ok("report", capture, "--slowest", 100)


def test_a_ranking_longer_than_what_was_kept_says_so(uprof, tmp_path):
    calls = [call(wall) for wall in range(100, 0, -1)]
    capture = write_capture(tmp_path / "c", {"f": function(calls, ring=5, slowest=3)})
    for wanted, covers in ((3, "all calls"), (4, "retained rows")):
        report = uprof.json("report", capture, "--slowest", wanted)
        assert (report["coverage"]["covers"], report["certainRanks"]) == (covers, 3)
    assert "after the first 3" in uprof.ok("report", capture, "--slowest", 4)


def test_wall_time_is_split_except_in_spans(uprof, tmp_path):
    split = call(1000, 400, runqueueNs=300, blockedNs=200, iteration=7)
    functions = {
        "f": function([split]),
        "request": function([call(900, flags=made.CPU_UNKNOWN)], kind="span"),
    }
    capture = write_capture(tmp_path / "capture", functions, threadNames={"43": "io"})
    keys = ("cpuNs", "runqueueNs", "blockedNs", "otherNs", "iteration")
    found = [[c[k] for k in keys] for c in slowest(uprof, capture, "--slowest", 5)]
    assert found == [[400, 300, 200, 100, 7], [None, None, None, None, -1]]
    text = unwrapped(uprof.ok("report", capture, "--slowest", 5))
    assert "400ns 300ns 200ns 100ns 7 1.00s f on thread 43 (io)" in text


def test_the_python_observer_knows_no_waits(uprof, tmp_path):
    functions = {"f": function([call(900, 300), call(500), call(700, 300)])}
    capture = made.write_observer_capture(tmp_path / "capture", functions, ring=2)
    report = uprof.json("report", capture, "--slowest", 1)
    [found] = report["calls"]
    assert (found["wallNs"], found["blockedNs"], found["otherNs"]) == (700, None, None)
    assert (report["coverage"]["covers"], report["certainRanks"]) == (
        "retained rows",
        0,
    )
    assert groups(uprof, capture, "--by", "process")[42]["calls"] == 2


def test_groups_hold_exactly_their_rows(uprof, tmp_path):
    names = ["a", "", None, Cut("a")]
    walls = shuffled(1000)
    calls = [call(wall, name=names[wall % 4]) for wall in walls]
    calls += [call(10**8, name="a", flags=made.TAIL_JUMP)]
    functions = {
        "f": function(calls, samples=NAMED),
        "other": function([call(5)] * 9, ring=1),
    }
    capture = write_capture(tmp_path / "capture", functions)
    found = groups(uprof, capture, "--by", "name")
    assert list(found) == ["a...", None, "", "a"]
    for rest, value in enumerate(reversed(found)):
        assert found[value]["calls"] == 250 + (value == "a")
        assert found[value]["cut"] == (value == "a...")
        assert_describes(found[value]["wallNs"], [w for w in walls if w % 4 == rest])
    text = uprof.ok("report", capture, "--by", "name")
    assert "(unread)" in text and "cover all calls seen (1,001)" in text
    assert "only the retained rows" in uprof.ok("report", capture, "--by", "thread")


@pytest.mark.parametrize(
    "by, column",
    [
        ("thread", "nativeTid"),
        ("process", "pid"),
        ("iteration", "iteration"),
        ("returnValue", "returnValue"),
    ],
)
def test_base_columns_group_too(uprof, tmp_path, by, column):
    calls = [call(10, **{column: value}) for value in (5, 6, 5)]
    both = [write_capture(tmp_path / h, {"f": function(calls)}, host=h) for h in "ab"]
    found = uprof.json("report", *both, "--by", by)["groups"]
    apart = {(0, 5, 2), (0, 6, 1), (1, 5, 2), (1, 6, 1)}
    together = {(None, 5, 4), (None, 6, 2)}
    expected = together if by == "returnValue" else apart
    assert {(g["capture"], g["value"], g["calls"]) for g in found} == expected


def test_an_unknown_column_lists_those_there_are(uprof, tmp_path):
    capture = write_capture(
        tmp_path / "c", {"f": function([call(1)], samples={"n": "signed"})}
    )
    assert_refused(uprof("report", capture, "--by", "m"), "'m'", "from n, thread")


def test_any_value_stays_exact_and_inert(uprof, tmp_path):
    samples = {"name": "string", "big": "unsigned", "low": "signed"}
    calls = [
        call(9, name=b'\x1b[2J\x7f"\0\xff\xc2\x9b', big=2**64 - 1, low=-(2**60))
    ]
    capture = write_capture(tmp_path / "c", {"f\x1b": function(calls, samples=samples)})
    [found] = slowest(uprof, capture, "--slowest", 1)
    assert found["args"] == {
        "name": '\x1b[2J\x7f"\\x00\\xff\x9b',
        "big": str(2**64 - 1),
        "low": str(-(2**60)),
    }
    for column, value in found["args"].items():
        assert list(groups(uprof, capture, "--by", column)) == [value]
    for view in VIEWS:
        for form in ([], ["--json"]):
            text = uprof.ok("report", capture, *view, *form, env={"LC_ALL": "C"})
            assert re.fullmatch(r"[ -~\n]+", text)


@pytest.mark.parametrize("view", VIEWS)
def test_every_view_says_what_was_lost(uprof, tmp_path, view):
    lossy = function([call(9, name="a")], samples=NAMED, callsLost=3, callsFiltered=4)
    both = [write_capture(tmp_path / h, {"f": lossy}, host=h) for h in "ab"]
    text = uprof.ok("report", *both, *view)
    assert "6 calls lost" in text and "8 calls filtered out" in text
    coverage = uprof.json("report", *both, *view)["coverage"]
    assert (coverage["callsLost"], coverage["callsFiltered"]) == (6, 8)


def queries(folder, ring):
    """A query of 1,000 probed steps, whose cost puts it above one with none."""
    steps = [timed(1000 + 1100 * n, 500, depth=2) for n in range(1000)]
    outer = [timed(0, 1_200_000, name="many"), timed(2 * 10**6, 900_000, name="few")]
    functions = {
        "query": function(outer, samples=NAMED, **COST),
        "fetch": function([timed(500, 1_150_000, depth=1)], **COST),
        "step": function(steps, ring=ring, **COST),
    }
    return write_capture(folder, functions)


@pytest.mark.parametrize("ring", [1000, 10])
def test_a_rank_that_callees_probes_could_explain_is_flagged(uprof, tmp_path, ring):
    capture = queries(tmp_path / "capture", ring)
    known, whole = 400 + 1000 * (1 + ring), 400 + 1000 * 1001
    for view, key in ((["--by", "name"], "groups"), (["--slowest", 2], "calls")):
        many, few = uprof.json("report", capture, "-f", "query", *view)[key]
        assert many["includedProbeCost"] == {"knownNs": known, "mostNs": whole}
        assert few["includedProbeCost"] == {"knownNs": 400, "mostNs": 400}
        assert (many["rankInDoubt"], few["rankInDoubt"]) == (True, False)
        text = uprof.ok("report", capture, "-f", "query", *view)
        assert "? Probe cost could" in text
        assert ("+ It may be more" in text) == (ring < 1000)
    query, _, step = uprof.json("report", capture)["functions"]
    assert query["includedProbeCost"] == {"knownNs": known + 400, "mostNs": whole + 400}
    assert step["includedProbeCost"] == {"knownNs": 400_000, "mostNs": 400_000}
    assert query["rankInDoubt"] == (ring < 1000)
