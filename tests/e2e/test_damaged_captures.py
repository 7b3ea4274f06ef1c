# SPDX-License-Identifier: MIT
"""A capture that is not whole is refused by name, by every command that reads one."""

import json
import os
import random

import pytest

from support.made_captures import assert_refused, call, function, set_key, write_capture


@pytest.fixture
def capture(tmp_path):
    calls = [call(100 * n + 50) for n in range(30)]
    functions = {
        "f": function(calls, ring=20, samples={"n": "signed"}, address="0x10"),
        "rows only": function(calls, ring=20, stored=False),
        "idle": function(),
    }
    return write_capture(tmp_path / "capture", functions)


@pytest.fixture
def refused(uprof, capture):
    def check(*words):
        assert_refused(uprof("report", capture), *words)
        assert_refused(uprof("export", capture, "--format", "csv"), *words)

    return check


def replace(path, make):
    path.unlink()
    make(path)


def link_outside(path):
    path.symlink_to(path.rename(path.parent.parent / "outside"))


def flip_byte(path, offset):
    data = bytearray(path.read_bytes())
    data[offset] ^= 1
    path.write_bytes(data)


FILE_DAMAGE = [
    ("0.bin", lambda path: flip_byte(path, 30), "SHA-256"),
    ("1.bin", lambda path: flip_byte(path, 0), "SHA-256"),
    ("0.bin", lambda path: os.truncate(path, 120), "cut short"),
    ("0.bin", lambda path: os.truncate(path, 1 << 36), "too long"),
    ("0.bin", os.unlink, "is missing"),
    ("0.bin", link_outside, "not a plain file"),
    ("0.bin", lambda path: replace(path, os.mkfifo), "not a plain file"),
    ("0.bin", lambda path: replace(path, os.mkdir), "not a plain file"),
    ("manifest.json", os.unlink, "not a whole capture"),
    ("manifest.json", lambda path: path.rename(path.parent / "unfinished"), "killed"),
    ("manifest.json", lambda path: replace(path, os.mkfifo), "not a plain file"),
    ("manifest.json", lambda path: os.truncate(path, 0), "cut short"),
    ("manifest.json", lambda path: os.truncate(path, 500), "cut short"),
    ("manifest.json", lambda path: os.truncate(path, 1 << 36), "may have"),
    ("manifest.json", lambda path: path.write_text("[" * 10**6), "invalid JSON"),
    ("manifest.json", lambda path: path.write_text('{"a":1,"a":1}'), "duplicate"),
    ("manifest.json", lambda path: path.write_text("[1]"), "not a capture's"),
    ("manifest.json", lambda path: path.write_bytes(b"\xff\xfe\x00"), "cut short"),
]


@pytest.mark.parametrize("name, damage, words", FILE_DAMAGE)
def test_damaged_files(capture, refused, name, damage, words):
    damage(capture / name)
    refused(name, words)


VALUE_DAMAGE = [
    ("formatVersion", 2, "newer uprof"),
    ("formatVersion", 0, "formatVersion"),
    ("formatVersion", ..., "formatVersion is missing"),
    ("kind", "other", "kind"),
    ("pid", "seven", "pid"),
    ("stopSignal", 1000, "stopSignal"),
    ("finishedMonoNs", 1, "before startedMonoNs"),
    ("baseColumns", ["nativeTid", "sequence"], "baseColumns"),
    ("binaryFormat.byteorder", "middle", "byteorder"),
    ("binaryFormat.scalarBytes", 4, "scalarBytes"),
    ("binaryFormat.flags", ["cpuUnknown"], "flags"),
    ("observerErrors", {"full": -1}, "observerErrors.full"),
    ("blindIntervals", [7], "blindIntervals"),
    ("sampleColumns.f", [1], "sampleColumns.f"),
    ("sampleTypes.f", ["float"], "sampleTypes.f"),
    ("timing", [], "timing"),
    ("timing.idle", ..., "timing.idle is missing"),
    ("timing.f.callsSeen", 31, "rowsRetained + rowsDropped"),
    ("timing.f.callsSeen", 30.5, "whole number"),
    ("timing.f.callsLost", 10**30, "too large"),
    ("timing.f.callsOpen", ..., "timing.f.callsOpen is missing"),
    ("timing.f.openCalls", [{"startMonoNs": 1}], "callsOpen"),
    ("timing.f.ringRows", 0, "rowsRetained"),
    ("timing.f.ringRows", 2**62, "rowsRetained"),
    ("timing.f.columnsPerRow", 14, "columnsPerRow"),
    ("timing.f.columnsPerRow", 2**61, "columnsPerRow"),
    ("timing.f.bytes", 8, "timing.f.bytes"),
    ("timing.f.sha256", None, "sha256"),
    ("timing.f.sha256", "abc", "sha256"),
    ("timing.f.address", "main", "address"),
    ("timing.f.path", None, "path"),
    ("timing.f.path", "../capture/0.bin", "within the capture's folder"),
    ("timing.f.path", "/dev/zero", "within the capture's folder"),
    ("timing.f.statistics.calls", 29, "differs from callsSeen"),
    ("timing.f.statistics.raised", 31, "raised"),
    ("timing.f.statistics.wallNs.max", 2000, "wallNs"),
    ("timing.f.statistics.wallNs.total", 30000, "wallNs"),
    ("timing.f.statistics.wallNs.sumOfSquares", 1, "sumOfSquares"),
    ("timing.f.statistics.cpuNs.buckets", "99999:30", "buckets"),
    ("timing.f.statistics.cpuNs.buckets", "25:1", "buckets"),
]


@pytest.mark.parametrize("keys, value, words", VALUE_DAMAGE)
def test_damaged_values(capture, refused, keys, value, words):
    set_key(capture / "manifest.json", keys, value)
    refused("manifest.json", words)


def test_books_that_balance_but_belong_to_other_rows(capture, refused):
    set_key(capture / "manifest.json", "timing.rows only.callsSeen", 35)
    set_key(capture / "manifest.json", "timing.rows only.rowsDropped", 15)
    refused("1.bin", "not in its slot")


def test_a_linked_subfolder_cannot_lead_outside(capture, refused):
    (capture / "up").symlink_to("..")
    set_key(capture / "manifest.json", "timing.f.path", "up/capture/0.bin")
    refused("is a link")


def test_things_that_are_no_capture(uprof, capture):
    assert_refused(uprof("report", "nowhere"), "nowhere", "No such file")
    assert_refused(uprof("report", capture / "0.bin"), "0.bin")
    assert_refused(uprof("report", "/dev/zero"), "not a plain file")


def all_keys(value, prefix=""):
    for key, inner in value.items():
        yield prefix + key
        if isinstance(inner, dict):
            yield from all_keys(inner, f"{prefix}{key}.")


def test_no_value_anywhere_crashes_the_reader(uprof, capture):
    manifest = capture / "manifest.json"
    whole = manifest.read_text()
    values = [..., None, True, -1, 0, 2**63 - 1, 1e300, "", "9" * 50, [], [[]], {}]
    generator = random.Random(1)
    for keys in all_keys(json.loads(whole)):
        for value in generator.sample(values, 3):
            manifest.write_text(whole)
            set_key(manifest, keys, value)
            result = uprof("report", capture)
            if result.returncode:
                assert_refused(result, "capture/")
