# SPDX-License-Identifier: MIT
"""Which functions of several captures are one, and over what time their rates are."""

import pytest
from support.made_captures import STARTED, WINDOW, call, function, write_capture

SECONDS = WINDOW / 1e9


def merged(uprof, tmp_path, *captures):
    """Each capture maps labels to a file and a count of calls."""
    paths = [
        write_capture(
            tmp_path / str(number),
            {
                label: function([call(1000)] * count, file=file)
                for label, (file, count) in functions.items()
            },
            startedMonoNs=STARTED - number,
            finishedMonoNs=STARTED - number + WINDOW,
        )
        for number, functions in enumerate(captures)
    ]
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
