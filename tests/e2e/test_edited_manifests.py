# SPDX-License-Identifier: MIT
"""An editor, jq or a later uprof may rewrite a manifest, and no view changes."""

import datetime
import hashlib
import json
import re
import struct
import subprocess

import pytest

from support.made_captures import assert_refused, set_key
from support.stored import FIRST, MAPS, VIEWS, copy_stored, show

NUMBER = re.compile(r'"(?:[^"\\]|\\.)*"|(\d[\d.e+-]*)')
UNKNOWN = {"x-note": ["kept by hand", 10**30, -0.5, {"path": None}]}


def jq(*arguments):
    return lambda text: subprocess.check_output(["jq", *arguments], input=text.encode())


def indented(text, **options):
    return json.dumps(json.loads(text), indent="\t", **options)


def respelled(spell):
    def number(match):
        return spell(match[1]) if match[1] else match[0]

    return lambda text: NUMBER.sub(number, text).encode()


def in_local_time(text):
    def moment(match):
        zone = datetime.timezone(-datetime.timedelta(hours=3, minutes=30))
        return datetime.datetime.fromisoformat(match[0]).astimezone(zone).isoformat()

    return re.sub(r"[\d-]{10}T[\d:.]+Z", moment, text)


def reversed_with_unknown_keys(value, key=""):
    if isinstance(value, list):
        return [reversed_with_unknown_keys(item) for item in value]
    if not isinstance(value, dict):
        return value
    known = {name: reversed_with_unknown_keys(value[name], name) for name in value}
    return ({} if MAPS.fullmatch(key) else UNKNOWN) | dict(reversed(known.items()))


EDITS = {
    "jq sorts": jq("--sort-keys", "--ascii-output", "."),
    "notepad": lambda text: indented(text).replace("\n", "\r\n").encode("utf-8-sig"),
    "powershell": lambda text: indented(in_local_time(text), ensure_ascii=False).encode(
        "utf-16"
    ),
    "reversed, with unknown keys": lambda text: json.dumps(
        reversed_with_unknown_keys(json.loads(text))
    ).encode(),
    "exponents": respelled(lambda digits: f"{float(digits):.16e}"),
    "quoted numbers": respelled(lambda digits: f'"{digits}"'),
}


def views_of(folder, views=VIEWS):
    return {view: show(view, folder) for view in views}


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    return views_of(copy_stored(tmp_path_factory.mktemp("original")))


@pytest.mark.parametrize("edit", EDITS)
def test_no_view_changes(original, tmp_path, edit):
    folder = copy_stored(tmp_path)
    for path in folder.rglob("*.json"):
        path.write_bytes(EDITS[edit](path.read_text()))
    for view, result in views_of(folder).items():
        assert result == original[view], view


def test_jq_after_years_of_uptime(tmp_path):
    """Past 2^53, jq 1.6 prints the fewest digits that give the same double."""
    folder = copy_stored(tmp_path)
    manifest = folder / "window" / "manifest.json"
    content = json.loads(manifest.read_text())
    length = content["finishedMonoNs"] - content["startedMonoNs"]
    set_key(manifest, "startedMonoNs", 2**57 + 32 * 12345)
    set_key(manifest, "finishedMonoNs", 2**57 + 32 * (12346 + length // 32))
    views = [view for view in VIEWS if view.split()[1] == "window"]
    before = views_of(folder, views)
    manifest.write_bytes(jq(".")(manifest.read_text()))
    assert views_of(folder, views) == before
    assert {status for status, _, _ in before.values()} == {0}


def test_an_edited_copy_is_still_the_same_capture(uprof, tmp_path):
    copy = copy_stored(tmp_path) / "window"
    manifest = copy / "manifest.json"
    manifest.write_bytes(jq('.comment = "mine"')(manifest.read_text()))
    assert_refused(uprof("report", FIRST / "window", copy), "count twice")


def add_column_and_flag(folder, manifest):
    """Gives every row a fifteenth base column and bit 16."""

    def widen(data, columns):
        rows = struct.iter_unpack(f"<{columns}q", data)
        wider = ((*row[:13], row[13] | 1 << 16, 77, *row[14:]) for row in rows)
        return b"".join(struct.pack(f"<{columns + 1}q", *row) for row in wider)

    def store(entry, data):
        (folder / entry["path"]).write_bytes(data)
        entry.update(bytes=len(data), sha256=hashlib.sha256(data).hexdigest())

    old_slowest, slowest = (folder / "slowest.bin").read_bytes(), b""
    for entry in manifest["timing"].values():
        columns = entry["columnsPerRow"]
        entry["columnsPerRow"] += 1
        if entry["path"]:
            store(entry, widen((folder / entry["path"]).read_bytes(), columns))
        if rows := entry.get("slowestRows"):
            part = old_slowest[entry["slowestOffset"] :][: rows * columns * 8]
            entry["slowestOffset"] = len(slowest)
            slowest += widen(part, columns)
    store(manifest["slowest"], slowest)
    manifest["baseColumns"].append("cpu")
    manifest["binaryFormat"]["flags"].append("migrated")


def test_what_a_later_uprof_may_add_is_passed_over(original, tmp_path):
    folder = copy_stored(tmp_path)
    path = folder / "whole" / "manifest.json"
    manifest = json.loads(path.read_text())
    add_column_and_flag(path.parent, manifest)
    absent = {"path": "heap.bin", "bytes": 2**40, "sha256": "0" * 64}
    manifest["sections"] |= {"heap": {"file": absent}, "remark": "no object"}
    manifest["uprofVersion"] = "1.99.0"
    path.write_text(json.dumps(manifest))
    csv = "export whole --format csv"
    for view, result in views_of(folder).items():
        assert view == csv or result == original[view], view
    header, first = show(csv, folder)[1].decode().splitlines()[:2]
    assert dict(zip(header.split(","), first.split(",")))["cpu"] == "77"


@pytest.mark.parametrize(
    "name, view",
    [
        ("whole/manifest.json", "report whole"),
        ("whole/manifest.json", "export whole --format csv"),
        ("whole/manifest.json", "diff --base window --new whole"),
        ("stat.json", "diff --base stat.json --new stat-again.json"),
    ],
)
def test_a_later_version_is_refused_whatever_it_holds(uprof, tmp_path, name, view):
    folder = copy_stored(tmp_path)
    kind = json.loads((folder / name).read_text())["kind"]
    (folder / name).write_text(json.dumps({"formatVersion": 2, "kind": kind}))
    assert_refused(uprof(*view.split(), cwd=folder), name, "newer uprof")


def test_a_slip_in_a_stat_result_is_pointed_out(uprof, tmp_path):
    folder = copy_stored(tmp_path)
    (folder / "stat.json").write_text('{\n"commands": [],\n}')
    sides = "--base stat.json --new stat-again.json".split()
    assert_refused(uprof("diff", *sides, cwd=folder), "stat.json", "line 3")
