# SPDX-License-Identifier: MIT
"""Views of stack samples that are written by hand: merged, cut, hostile or damaged."""

import random

import pytest

from support import export_readers as readers
from support import made_captures as made
from harness import LONG
from support.made_captures import assert_refused, unwrapped
from support.made_stacks import TID, encode, write_stacks

MS = 10**6
PATHS = {"main;walk;walk;leaf": range(6), "main;walk": range(3), "main;[kernel]": [9]}


def figures(report):
    return {
        f["name"]: (f["selfSamples"], f["totalSamples"]) for f in report["functions"]
    }


def test_recursion_counts_once(uprof, tmp_path):
    report = uprof.json("report", write_stacks(tmp_path / "a", PATHS), "--stacks")
    expected = {"leaf": (6, 6), "walk": (3, 9), "[kernel]": (1, 1), "main": (0, 10)}
    assert list(figures(report).items()) == list(expected.items())


def test_captures_merge_by_time_and_not_by_count(uprof, tmp_path):
    slow = write_stacks(tmp_path / "a", {"main;a": range(10)}, lost={"no room": 2})
    paths = {"main;b": range(50), "main;a": range(10)}
    fast = write_stacks(tmp_path / "b", paths, frequencyHz=1000, lost={"no room": 3})
    without = made.write_capture(tmp_path / "c", {})
    report = uprof.json("report", slow, fast, without, "--stacks")
    times = {f["name"]: f["estimatedTotalNs"] for f in report["functions"]}
    assert list(times.items()) == [("a", 110 * MS), ("b", 50 * MS), ("main", 160 * MS)]
    assert report["stacks"]["lostByCause"] == {"no room": 5}
    text = unwrapped(uprof.ok("report", slow, fast, without, "--stacks"))
    assert "at several rates" in text and "1 capture recorded without --sample" in text


def test_every_view_says_what_is_missing(uprof, tmp_path):
    paths = {"main": range(5), "[unknown callers];f": [7], "[not kept];f": [8, 9]}
    facts = {"lost": {"the buffer was full": 4}, "warnings": ["no map; add a flag"]}
    capture = write_stacks(tmp_path / "a", paths, **facts)
    uprof.ok("export", capture, "--format=pprof", "-o", tmp_path / "profile")
    for text in (
        uprof.ok("report", capture),
        uprof.ok("report", capture, "--stacks"),
        uprof("export", capture, "--format=folded").stderr,
        uprof.ok("export", capture, "--format=callgrind"),
        uprof.ok("export", capture, "--format=html"),
        readers.pprof(tmp_path / "profile", "-comments"),
    ):
        for words in (
            "62.5% of the stacks are whole",
            "4 samples were lost: the buffer was full",
            "in 2 samples, [not kept] stands for",
            "no map; add a flag",
        ):
            assert words in unwrapped(text)
    assert uprof.json("report", capture)["stacks"]["samplesNotKept"] == 2


def test_within_counts_the_calls_that_it_leaves_out(uprof, tmp_path):
    def call(start, end, **columns):
        start, end = made.STARTED + start, made.STARTED + end
        return made.call(
            end - start, startMonoNs=start, endMonoNs=end, nativeTid=TID, **columns
        )

    def at(*times):
        return [made.STARTED + time for time in times]

    too_old, spared, moved = call(0, 9), call(10, 19), call(70, 79, flags=8)
    inner, outer = call(52, 54, depth=1), call(50, 59)
    calls = made.function([too_old, spared, inner, outer, moved], callsLost=4)
    paths = {"old": at(5), "spared": at(15), "in": at(50, 53, 59), "out": at(60, 75)}
    capture = write_stacks(
        tmp_path / "a",
        paths,
        {"f": calls},
        encode(paths, kept=[at(10, 19)]),
        timelineFromMonoNs=made.STARTED + 40,
    )
    report = uprof.json("report", capture, "--within", "f")
    assert figures(report) == {"in": (3, 3), "spared": (1, 1)}
    within = report["stacks"]["within"]
    assert (within["calls"], within["wallNs"]) == (3, 18)
    left_out = ("callsBeforeTimeline", "callsUnplaced", "callsWithoutRow")
    assert [within[key] for key in left_out] == [1, 1, 4]
    assert uprof.ok("report", capture, "--within", "f").count("Left out: ") == 3
    none = uprof.ok("report", capture, "--within", "f", "--slower-than", "1s")
    assert "Within 0 calls" in none


def test_names_cannot_reach_the_terminal(uprof, tmp_path):
    name = "evil\x1b[2J\nname</script>"
    capture = write_stacks(tmp_path / "a", {name: [1]}, warnings=[name], event=name)
    for command in (
        ["report", "--stacks"],
        ["report", "--stacks", "--json"],
        *(["export", f"--format={kind}"] for kind in ("folded", "callgrind", "html")),
    ):
        result = uprof(*command, capture)
        assert result.returncode == 0 and "evil" in result.stdout
        assert not readers.CONTROL_CODE.search(result.stdout + result.stderr)
        assert "name</script>" not in result.stdout or "--format=html" not in command


@pytest.mark.parametrize(
    "facts, words",
    [
        ({"samples": 11}, "totals"),
        ({"frequencyHz": 0}, "frequencyHz"),
        ({"file": None}, "file"),
        ({"data": encode(PATHS)[:-20]}, "stacks.bin is damaged"),
        ({"data": encode({";".join("f" * 600): range(10)})}, "in its stacks"),
    ],
    ids=["sum", "rate", "no file", "cut", "deep"],
)
def test_a_damaged_section_is_refused(uprof, tmp_path, facts, words):
    capture = write_stacks(tmp_path / "a", PATHS, **facts)
    assert_refused(uprof("report", capture, "--stacks"), words)


def test_no_changed_byte_crashes_a_reader(uprof, tmp_path):
    chance, whole, statuses = random.Random(1), encode(PATHS), set()
    for n in range(2000 if LONG else 100):
        data = bytearray(whole)
        data[chance.randrange(len(data))] = chance.choice([0, 1, 2, 7, 127, 255])
        capture = write_stacks(tmp_path / str(n), PATHS, data=bytes(data))
        kind = chance.choice(["pprof", "folded", "callgrind", "html"])
        export = ["export", capture, "--format", kind, "-o", tmp_path / "export"]
        statuses.add(uprof(*export).returncode)
    assert statuses == {0, 1}


def test_wrong_options_name_the_remedy(uprof, tmp_path):
    plain = made.write_capture(tmp_path / "plain", {})
    assert_refused(uprof("report", plain, "--stacks"), "--sample")
    capture = write_stacks(tmp_path / "a", PATHS)
    export = ["export", capture, "--format=folded"]
    assert_refused(uprof(*export, "--profile=calls"), "no timed calls")
    for command, words in (
        (["report", capture, "--slower-than=1ms"], "add --within"),
        (["report", capture, "--within=f", "--tree"], "different views"),
        (["export", capture, "--format=csv", "--within=f"], "use pprof"),
        ([*export, "--within=f", "--profile=calls"], "leave out --profile"),
    ):
        result = uprof(*command)
        assert result.returncode == 2 and words in result.stderr
