# SPDX-License-Identifier: MIT
"""Which functions of several captures are one, and over what time their rates are."""

import itertools

import pytest
from support.made_captures import (
    STARTED,
    WINDOW,
    call,
    function,
    unwrapped,
    write_capture,
)

SECONDS = WINDOW / 1e9


def written(tmp_path, *captures, **entry):
    """Each capture maps labels to a file and a count of calls."""
    turns = itertools.count()
    return [
        write_capture(
            tmp_path / str(number),
            {
                label: function(
                    [call(1000, iteration=next(turns)) for _ in range(count)],
                    file=file,
                    **entry
                )
                for label, (file, count) in functions.items()
            },
            startedMonoNs=STARTED - number,
            finishedMonoNs=STARTED - number + WINDOW,
        )
        for number, functions in enumerate(captures)
    ]


def merged(uprof, tmp_path, *captures):
    paths = written(tmp_path, *captures)
    return {f["name"]: f for f in uprof.json("report", *paths)["functions"]}


def test_a_library_is_the_same_after_an_upgrade_renames_it(uprof, tmp_path):
    old, new = {"f": ("/lib/a.so.1.0", 10)}, {"f": ("/lib/a.so.1.1", 30)}
    [only] = merged(uprof, tmp_path, old, new).values()
    assert (only["name"], only["calls"]) == ("f", 40)
    assert only["callsPerSecond"] == pytest.approx(20 / SECONDS)


def test_versions_that_ran_side_by_side_stay_apart(uprof, tmp_path):
    both = {"f@a.so.1": ("/lib/a.so.1", 1), "f@a.so.3": ("/lib/a.so.3", 2)}
    found = merged(uprof, tmp_path, both, {"f": ("/lib/a.so.3", 4)})
    assert {n: f["calls"] for n, f in found.items()} == {"f@a.so.1": 1, "f@a.so.3": 6}


def test_a_rate_is_over_the_captures_that_probed_the_function(uprof, tmp_path):
    old = {"f": ("/lib/a-1.so", 10), "g": ("/bin/p", 10)}
    new = {"f": ("/lib/a-2.so", 30), "g": ("/bin/p", 0)}
    found = merged(uprof, tmp_path, old, new)
    rates = {name: f["callsPerSecond"] * SECONDS for name, f in found.items()}
    assert rates == pytest.approx({"f@a-1.so": 10, "f@a-2.so": 30, "g": 5})
    assert (found["f@a-1.so"]["armedNs"], found["g"]["armedNs"]) == (WINDOW, 2 * WINDOW)


A, B = "/lib/liba.so", "/lib/libb.so"


@pytest.mark.parametrize(
    "first, expected",
    [
        ({"work": (A, 1)}, {"work@liba.so": 1, "work@libb.so": 4}),
        ({"work": (A, 1), "work@libb.so": (B, 2)}, {"work": 1, "work@libb.so": 6}),
    ],
)
def test_every_view_has_the_same_functions(uprof, tmp_path, first, expected):
    paths = written(tmp_path, first, {"work": (B, 4)}, kind="step")

    def counts(key, name, count, *options):
        entries = uprof.json("report", *paths, *options)[key]
        return {entry[name]: entry[count] for entry in entries}

    assert counts("functions", "name", "calls") == expected
    assert counts("paths", "function", "calls", "--tree") == expected
    assert counts("loops", "function", "turns", "--iterations") == expected
    only_b = {"work@libb.so": expected["work@libb.so"]}
    assert counts("functions", "name", "calls", "-f", "work@libb.so") == only_b
    assert counts("paths", "function", "calls", "--tree", "-f", *only_b) == only_b


def test_a_label_that_gains_its_file_takes_no_other_label(uprof, tmp_path):
    old = {"f": (A, 1), "f@V1": (A, 2)}
    new = {"f": (B, 4), "f@liba.so": (A, 8)}
    found = merged(uprof, tmp_path, old, new)
    assert sum(f["calls"] for f in found.values()) == 15


def test_a_pid_that_is_not_one_process_is_null(uprof, tmp_path):
    one, every = (write_capture(tmp_path / str(pid), {}, pid=pid) for pid in (7, 0))
    report = uprof.json("report", one, every)
    assert [c["pid"] for c in (report["capture"], *report["captures"])] == [
        None,
        7,
        None,
    ]


@pytest.mark.parametrize(
    "limits", [(5000, 5000), (None, 5000), (5000, None), (5000, 2000, 5000)]
)
def test_a_filter_is_stated_only_if_every_capture_had_it(uprof, tmp_path, limits):
    paths = [
        write_capture(
            tmp_path / str(number),
            {"f": function([call(9000)], callsFiltered=3 if limit else 0)},
            pid=1 + number,
            slowerThanNs=limit,
        )
        for number, limit in enumerate(limits)
    ]
    is_same = len(set(limits)) == 1
    report = uprof.json("report", *paths)
    assert report["capture"]["slowerThanNs"] == (5000 if is_same else None)
    assert tuple(capture["slowerThanNs"] for capture in report["captures"]) == limits
    text = unwrapped(uprof.ok("report", *paths))
    assert ("Only calls that passed --slower-than 5.00us" in text) == is_same
    assert ("not all recorded with --slower-than 5.00us" in text) != is_same
