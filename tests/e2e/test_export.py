# SPDX-License-Identifier: MIT
"""`uprof export --format csv`, read back with Python's csv module."""

import csv
import io
import os
import resource

import pytest

from support import made_captures as made
from harness.capture import Cut
from support.made_captures import (
    BASE_COLUMNS,
    assert_refused,
    call,
    function,
    write_capture,
)

CPU_COLUMNS = {"startThreadCpuNs", "endThreadCpuNs", "runqueueNs", "blockedNs", "cpuNs"}
CALLS = [call(1000 + n, returnValue=-(n**5), depth=n % 3) for n in range(5000)]


@pytest.fixture
def capture(tmp_path):
    functions = {"b": function(CALLS, ring=3000), "a": function(CALLS[:2], ring=9)}
    return write_capture(tmp_path / "capture", functions | {"idle": function()})


def export(uprof, capture, *options, **spawn_options):
    return uprof("export", capture, "--format", "csv", *options, **spawn_options)


def exported(uprof, capture):
    result = export(uprof, capture)
    assert result.returncode == 0, result.stderr
    return list(csv.DictReader(io.StringIO(result.stdout), strict=True))


def test_every_retained_row_comes_in_order(uprof, capture):
    def expected(label, sequence):
        row = made.row_of(sequence, CALLS[sequence])
        return {
            "function": label,
            **{name: str(row.get(name, 0)) for name in BASE_COLUMNS},
            "wallNs": str(row["wall"]),
            "cpuNs": str(row["cpu"]),
        }

    rows = exported(uprof, capture)
    assert list(rows[0]) == ["function", *BASE_COLUMNS, "wallNs", "cpuNs"]
    assert rows[:2] == [expected("a", n) for n in range(2)]
    assert rows[2:] == [expected("b", n) for n in range(2000, 5000)]
    assert "3,002 of 5,002 calls" in export(uprof, capture).stderr


@pytest.mark.parametrize(
    "columns, empty",
    [
        ({}, set()),
        ({"raised": 1}, {"returnValue"}),
        ({"flags": made.CPU_UNKNOWN}, CPU_COLUMNS),
        ({"flags": made.UNCERTAIN}, CPU_COLUMNS | {"wallNs"}),
        ({"flags": made.UPPER_BOUND}, CPU_COLUMNS | {"wallNs", "returnValue"}),
        ({"flags": made.TAIL_JUMP}, CPU_COLUMNS | {"wallNs", "returnValue"}),
        ({"flags": made.FIRST_SAMPLE_UNREAD << 1}, {"y"}),
    ],
)
def test_unknown_is_empty(uprof, tmp_path, columns, empty):
    entry = function([call(10, **columns)], samples={"x": "signed", "y": "signed"})
    (row,) = exported(uprof, write_capture(tmp_path / "capture", {"f": entry}))
    assert {name for name, value in row.items() if not value} == empty


def test_sample_columns_are_matched_by_name_and_typed(uprof, tmp_path):
    first = [call(10, size=-1, low=-(2**63), future=7)]
    functions = {
        "f": function(first, samples={"size": "unsigned", "low": "signed"}),
        "g": function([call(10, size=3)], samples={"pid": "signed", "size": "signed"}),
    }
    rows = exported(uprof, write_capture(tmp_path / "capture", functions, ["future"]))
    assert list(rows[0])[-6:] == ["future", "wallNs", "cpuNs", "size", "low", "pid_"]
    assert [list(row.values())[-6:] for row in rows] == [
        ["7", "10", "5", str(2**64 - 1), str(-(2**63)), ""],
        ["0", "10", "5", "3", "", "42"],
    ]


@pytest.mark.parametrize(
    "name, shown",
    [
        ('operator""_km(long, é)', 'operator""_km(long, é)'),
        ("=SUM(A1,A2)", "'=SUM(A1,A2)"),
        (" @risk", "' @risk"),
        ("-[View draw]", "'-[View draw]"),
        ("+x", "'+x"),
        ("\t=a\r\n\x1b[2J", r"\x09=a\x0d\x0a\x1b[2J"),
    ],
)
def test_names_stay_text(uprof, tmp_path, name, shown):
    entry = function([call(10)], samples={name: "signed"})
    (row,) = exported(uprof, write_capture(tmp_path / "capture", {name: entry}))
    assert row["function"] == list(row)[-1] == shown


def test_a_file_gets_what_stdout_would(uprof, capture, tmp_path):
    expected = export(uprof, capture).stdout
    (tmp_path / "old.csv").write_text("old" * 10**6)
    (tmp_path / "old.csv").chmod(0o600)
    (tmp_path / "link.csv").symlink_to("old.csv")
    for name in ("new.csv", "link.csv"):
        assert export(uprof, capture, "-o", name).stdout == ""
    assert (tmp_path / "new.csv").read_text() == expected
    assert (tmp_path / "old.csv").read_text() == expected
    assert (tmp_path / "old.csv").stat().st_mode & 0o777 == 0o600
    assert len(os.listdir(tmp_path)) == 4
    for name in ("-", "/dev/stdout"):
        assert export(uprof, capture, "-o", name).stdout == expected


def test_the_capture_is_never_the_output(uprof, capture, tmp_path):
    before = {path: path.read_bytes() for path in capture.iterdir()}
    (tmp_path / "link").symlink_to(capture / "0.bin")
    for path in (*before, "link"):
        assert_refused(export(uprof, capture, "-o", path), "part of the capture")
    assert {path: path.read_bytes() for path in capture.iterdir()} == before


def test_a_failed_write_keeps_the_earlier_file(uprof, capture, tmp_path):
    def limit_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    (tmp_path / "calls.csv").write_text("earlier")
    result = export(uprof, capture, "-o", "calls.csv", preexec_fn=limit_size)
    assert_refused(result, "calls.csv", "ulimit -f")
    assert (tmp_path / "calls.csv").read_text() == "earlier"
    assert sorted(os.listdir(tmp_path)) == ["calls.csv", "capture"]


def test_places_that_cannot_be_written(uprof, capture):
    with open("/dev/full", "w") as full:
        assert_refused(export(uprof, capture, stdout=full), "No space left")
    assert_refused(export(uprof, capture, "-o", "no/such.csv"), "folder is missing")
    assert_refused(export(uprof, capture, "-o", "."), "Is a directory")


def test_usage_errors(uprof, capture):
    for words in ([capture], ["--format", "csv"], [capture, "--format", "xls"]):
        assert uprof("export", *words).returncode == 2


def test_strings_are_text_and_their_files_are_kept(uprof, tmp_path):
    texts = ["=1+1", 'a,"b"', b"\x1b[2J\n\0\xff", Cut('"' * 4096), "", None]
    calls = [call(10, text=text) for text in ["dropped", *texts]]
    functions = {"f": function(calls, ring=len(texts), samples={"text": "string"})}
    capture = write_capture(tmp_path / "capture", functions)
    shown = ["'=1+1", 'a,"b"', r"\x1b[2J\x0a\x00\xff", '"' * 4096 + "...", "", ""]
    assert [row["text"] for row in exported(uprof, capture)] == shown
    *_, empty, unread = export(uprof, capture).stdout.splitlines()
    assert empty.endswith(',""') and unread.endswith(",")
    for name in ("strings.bin", "slowest.bin"):
        result = export(uprof, capture, "-o", capture / name)
        assert_refused(result, "part of the capture")
