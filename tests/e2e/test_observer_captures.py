# SPDX-License-Identifier: MIT
"""Captures in the layout of the in-process Python observer."""

import csv
import io

import pytest

from support import made_captures as made
from support.made_captures import assert_describes, assert_refused, call, function

WALLS = [1000 * n + 7 for n in range(1, 41)]


@pytest.fixture
def manifest(tmp_path):
    wrapped = [call(wall, n=n, raised=int(n % 4 == 0)) for n, wall in enumerate(WALLS)]
    functions = {
        "wrapped": function(wrapped, samples={"n": "signed"}),
        "unfilled": function(map(call, WALLS[:5])),
        "unused": function(),
    }
    return made.write_observer_capture(tmp_path / "moved", functions, ring=16)


def test_figures_come_from_the_retained_rows(uprof, manifest):
    wrapped, unfilled, unused = uprof.json("report", manifest)["functions"]
    assert (wrapped["calls"], wrapped["raised"]) == (40, 4)
    assert (wrapped["covers"], unfilled["covers"]) == ("retained rows", "all calls")
    assert_describes(wrapped["wallNs"], WALLS[-16:])
    assert_describes(unfilled["wallNs"], WALLS[:5])
    assert (wrapped["splitNs"]["blocked"], wrapped["splitNs"]["other"]) == (None, None)
    assert (unused["name"], unused["calls"]) == ("unused", 0)


def test_the_report_says_what_it_cannot_know(uprof, manifest):
    text = made.unwrapped(uprof.ok("report", manifest))
    assert "only the retained rows" in text and "21 of 45 calls" in text
    assert "off the CPU" in text and "blocked" not in text


@pytest.mark.parametrize("view", [["--slowest", 3], ["--by", "n"], ["--tree"]])
def test_no_advice_names_an_option_of_recording(uprof, manifest, view):
    text = uprof.ok("report", manifest, *view)
    assert "retained rows" in made.unwrapped(text)
    assert "--rows" not in text and "--keep-slowest" not in text


def test_export_leaves_the_missing_columns_empty(uprof, manifest):
    text = uprof.ok("export", manifest, "--format", "csv")
    rows = list(csv.DictReader(io.StringIO(text)))
    assert [row["n"] for row in rows] == [""] * 5 + [str(n) for n in range(24, 40)]
    assert [int(row["wallNs"]) for row in rows] == WALLS[:5] + WALLS[-16:]
    assert {row[name] for row in rows for name in made.BASE_COLUMNS[8:]} == {""}


def test_only_the_file_beside_the_manifest_is_read(uprof, manifest, tmp_path):
    elsewhere = (manifest.parent / "loop.0.bin").rename(tmp_path / "loop.0.bin")
    made.set_key(manifest, "timing.wrapped.path", str(elsewhere))
    assert_refused(uprof("report", manifest), "moved/loop.0.bin is missing")


def test_unused_slots_are_checked_too(uprof, manifest):
    path = manifest.parent / "loop.2.bin"
    path.write_bytes(path.read_bytes()[:-1] + b"\1")
    assert_refused(uprof("report", manifest), "loop.2.bin", "SHA-256")


def test_the_folder_points_to_the_json_file(uprof, manifest):
    assert_refused(uprof("report", manifest.parent), "JSON file of a Python observer")
