# SPDX-License-Identifier: MIT
"""Captures of format 1 stay readable. Truth is what tests/stored/shop.c counted."""

import csv
import gzip
import io
import json
import os
import re
import shutil
import sys

import pytest

import harness
from harness import ROOT, Capture
from support import export_readers as readers
from support.stored import FIRST, STORED, VIEWS, copy_stored, key_paths, manifests, show

TRUTH = json.loads((FIRST / "truth.json").read_text())
SHOP = TRUTH["whole"]
WHOLE, WINDOW = FIRST / "whole", FIRST / "window"
NOBODY = 65534


def by_name(entries, key="name"):
    return {entry[key]: entry for entry in entries}


def entries_of(function):
    fates = ("calls", "callsFiltered", "callsLost", "callsOpen")
    return sum(function[fate] for fate in fates)


def test_every_view_opens_without_privileges(public_dir):
    program = shutil.copy(harness.UPROF, public_dir)
    folder = copy_stored(public_dir)
    for path in (public_dir / "uprof", folder, *folder.rglob("*")):
        path.chmod(0o755)
    user = {} if os.geteuid() else {"user": NOBODY, "group": NOBODY, "extra_groups": []}
    for view in VIEWS:
        status, output, errors = show(view, folder, program, **user)
        # One of stat's commands failed, and diff says so.
        assert status == ("stat.json" in view) and output, (view, errors)
        assert b"; copy the whole capture" not in errors


@pytest.mark.parametrize("capture", [WHOLE, WHOLE / "snapshot-1"], ids=["all", "snap"])
def test_the_books_are_the_shops_counts(uprof, capture):
    functions = by_name(uprof.json("report", capture)["functions"])
    calls = SHOP["calls"]
    assert {name: entries_of(functions[name]) for name in calls} == calls
    assert entries_of(functions["never"]) == 0
    assert functions["check"]["calls"] == SHOP["oddChecks"]
    assert functions["decline"]["raised"] == calls["decline"]
    assert functions["linger"]["callsOpen"] == calls["linger"]
    assert functions["tick"]["callsLost"] > 0
    assert functions["ticket"]["calls"] == calls["finish"]
    assert functions["order"]["rowsRetained"] == 8
    assert functions["order"]["samplesUnread"]["item"] == calls["order"] // 6
    pages = sum(number % 4 for number in range(calls["touch"]))
    assert functions["touch"]["counters"]["page-faults"]["total"] == pages
    kinds = [functions[name]["kind"] for name in ("job", "turn", "ticket", "order")]
    assert kinds == ["step", "cycle", "span", "function"]


def test_what_the_capture_says_of_itself(uprof):
    [facts] = uprof.json("report", WHOLE)["captures"]
    assert (facts["program"], facts["pid"]) == ("shop", SHOP["pid"])
    assert facts["comment"] == "Every kind of content, thé"
    assert (facts["stopSignal"], facts["blindIntervals"]) == (2, 1)
    assert "bufferFull" in by_name(facts["errors"], "cause")
    [snapshot] = uprof.json("report", WHOLE / "snapshot-1")["captures"]
    assert snapshot["snapshot"].startswith("stall took")
    [snapshot] = uprof.json("report", WINDOW / "snapshot-1")["captures"]
    assert "SIGUSR1" in snapshot["snapshot"]


def order_arguments(number):
    item = ["x" * 4096 + "...", None, r"caf\xe9", "thé", 'a,"b"', ""][number % 6]
    change = number - 10
    return change, 2**64 - 1 - number, item, 2 * change


def test_retained_rows_have_their_arguments(uprof):
    text = uprof.ok("export", WHOLE, "--format", "csv")
    rows = list(csv.DictReader(io.StringIO(text)))
    orders = [row for row in rows if row["function"] == "order"]
    assert [int(row["sequence"]) for row in orders] == list(range(4, 12))
    for number, row in enumerate(orders, 4):
        change, mask, item, doubled = order_arguments(number)
        assert int(row["iteration"]) == number
        assert [int(row[name]) for name in ("change", "mask")] == [change, mask]
        assert int(row["doubled"]) == int(row["returnValue"]) == doubled
        assert row["item"] == (item or "")
    assert orders[5]["code"] == r"thé\x00"
    for name in ("decline", "forward"):
        assert {row["wallNs"] for row in rows if row["function"] == name} == {""}


def test_slowest_calls_outlast_the_ring(uprof):
    calls = uprof.json("report", WHOLE, "--slowest", 50, "-f", "order")["calls"]
    assert len(calls) == 8 + 3
    for call in calls:
        change, _, item, _ = order_arguments(call["sequence"])
        assert (call["args"]["change"], call["args"]["item"]) == (change, item)
        assert call["argsCut"] == ["item"] * (call["sequence"] % 6 == 0)
    [stall] = uprof.json("report", WHOLE, "--slowest", 1, "-f", "stall")["calls"]
    assert 500e6 <= stall["blockedNs"] <= stall["wallNs"] <= SHOP["stallNs"]


def test_groups_paths_and_iterations(uprof):
    groups = uprof.json("report", WHOLE, "--by", "page-faults", "-f", "touch")["groups"]
    assert {group["value"]: group["calls"] for group in groups} == dict.fromkeys(
        range(4), 2
    )
    paths = uprof.json("report", WHOLE, "--tree")["paths"]
    job = by_name(paths, "function")["job"]
    inside = {path["function"] for path in paths if path["parent"] == job["id"]}
    assert inside == {"submit", "order", "check", "touch", "finish"}
    loops = by_name(uprof.json("report", WHOLE, "--iterations")["loops"], "function")
    assert (loops["job"]["turns"], loops["turn"]["turns"]) == (8, SHOP["calls"]["turn"])
    [turn] = uprof.json("report", WHOLE, "--iteration", 9)["iterations"]
    assert by_name(turn["calls"], "function")["order"]["args"]["item"] == "thé"


def test_states(uprof):
    report = uprof.json("report", WHOLE, "--states")
    assert [source["hits"] for source in report["sources"]] == [6, 2]
    assert {
        (state["key"], state["stateName"] or state["state"], state["count"])
        for state in report["states"]
    } == {
        *((key, place, 1) for key in "01" for place in ("packed", "sent")),
        *((key, "arrived", 0) for key in "01"),
        ("8080", "TCP_LISTEN", 1),
        ("8080", "TCP_CLOSE", 0),
    }
    text = uprof.ok("export", WHOLE, "--format", "states-csv")
    stays = list(csv.DictReader(io.StringIO(text)))
    assert [stay["open"] for stay in stays] == list("00001101")


def test_stack_samples_agree_with_the_shops_clock(uprof):
    report = uprof.json("report", WHOLE, "--within", "compute", "--inlined")
    functions = by_name(report["functions"])
    for name in ("generated", "inlined"):
        function = functions[f"{name}_loop"]
        assert function["kind"] == name
        spent = SHOP[f"{name}Ns"]
        assert function["estimatedTotalNs"] == pytest.approx(spent, rel=0.2)
    assert report["stacks"]["lostByCause"]["bufferFull"] > 0
    assert "is damaged" in report["stacks"]["warnings"][0]


def test_edges(uprof):
    report = uprof.json("report", WHOLE, "--edges")
    [site] = [
        site
        for site in report["sites"]
        if (site["fromSymbol"], site["kind"]) == ("check", "conditional")
    ]
    odd = SHOP["oddChecks"]
    assert (site["taken"], site["notTaken"]) == (SHOP["calls"]["check"] - odd, odd)
    calls = [edge for edge in report["edges"] if edge["kind"] == "call"]
    into = {edge["toSymbol"]: edge["count"] for edge in calls}
    assert into["order"] == into["touch"] == SHOP["calls"]["job"]


def test_a_window_under_a_budget(uprof):
    report = uprof.json("report", WINDOW)
    functions, shop = by_name(report["functions"]), TRUTH["window"]
    assert report["captures"][0]["budget"]["percent"] == 1
    stall, tick = functions["stall"], functions["tick"]
    assert (stall["calls"], entries_of(stall)) == (1, shop["calls"]["stall"])
    assert 30e6 <= stall["wallNs"]["max"] <= shop["stallNs"]
    assert stall["estimate"] is None and tick["estimate"]["pauses"] > 0
    assert 0 < entries_of(tick) < shop["calls"]["tick"]
    merged = by_name(uprof.json("report", WHOLE, WINDOW)["functions"])
    assert merged["stall"]["calls"] == SHOP["calls"]["stall"] + 1
    compared = uprof.json("diff", "--base", WHOLE, "--new", WINDOW)["functions"]
    stall = by_name(compared)["stall"]
    assert (stall["base"]["calls"], stall["new"]["calls"]) == (2, 1)


def test_exports_hold_the_same_calls_and_samples(uprof, tmp_path):
    def export(name, *options):
        uprof.ok("export", WHOLE, "--format", name, *options, "-o", tmp_path / name)
        return tmp_path / name

    capture = Capture(WHOLE)
    stall_ns = sum(row.wallNs for row in capture.rows("stall"))
    slices = readers.trace_events(export("trace"), "X")
    assert sum(s["dur"] * 1000 for s in slices if s["name"] == "stall") == stall_ns
    stacks = readers.folded_stacks(export("folded"))
    assert sum(stacks.values()) == capture.manifest["sections"]["stacks"]["samples"]
    assert any(stack.endswith(";compute;spin;generated_loop") for stack in stacks)
    assert b"generated_loop" in gzip.decompress(export("pprof").read_bytes())
    assert "generated_loop" in export("callgrind").read_text()
    assert "Every kind of content" in export("html").read_text()


def test_a_saved_stat_result(tmp_path):
    view = "diff --base stat.json --new stat-again.json --json"
    commands = by_name(json.loads(show(view, copy_stored(tmp_path))[1])["functions"])
    measures = by_name(commands["./shop 1"]["measures"], "measure")
    assert measures[".text bytes"]["base"] == TRUTH["textBytes"]
    assert {"wall", "callgrind instructions", "page-faults"} < measures.keys()
    assert commands["./shop 2"]["verdict"] == "no change"


def test_nothing_of_the_recording_machine_is_stored():
    allowed = rb"/tmp/demo/|/tmp/perf-\d+\.map|/usr/lib/x86_64-linux-gnu/"
    for path in STORED.glob("*/**/*.*"):
        if path.suffix in (".json", ".bin"):
            for found in re.findall(
                rb"(?<![\w.])/[a-z]{3,}/[\w./-]*", path.read_bytes()
            ):
                assert re.match(allowed, found), path
    assert {manifest["host"] for manifest in manifests()} == {"example"}


def test_every_stored_key_is_documented():
    page = (ROOT / "docs" / "capture-format.md").read_text()
    named = set(re.findall(r"\w+", " ".join(re.findall(r"`([^`\n]+)`", page))))
    keys = {path.rpartition(".")[2] for path in key_paths(manifests())} - {"*"}
    assert keys - named == set()


def test_the_writer_has_no_content_that_is_not_stored():
    """On failure, give the new content to record.py and store a further folder."""
    sources = [path.read_text() for path in (ROOT / "user").rglob("*.[ch]")]
    writes = r"recording_set_section\(|manifest_build_\w+\(|to_json\(const struct dis"
    writers = [text for text in sources if re.search(writes, text)]
    writers += [path.read_text() for path in ROOT.glob("user/capture/format.[ch]")]
    code = re.sub(
        r'json_pack\(\s*"[^"]*"|open\w*\(.*|#include .*', "", "".join(writers)
    )
    words = set(re.findall(r'"([a-z]\w*(?:\.bin)?)"', code))
    assert {"callsSeen", "pauses", "byKey", "gapCount", "watcher", "cycle"} < words
    stored = set(re.findall(r'"([\w.]+)"', json.dumps(manifests())))
    # A byte order, a cause of trouble and the claim: no reader has to parse these.
    assert words - stored == {"big", "processOnOldFile", "unfinished"}


@pytest.mark.bpf
@pytest.mark.skipif(not harness.LONG, reason="part of make test-long")
def test_a_new_recording_has_no_key_that_is_not_stored(spawn, tmp_path):
    result = spawn(sys.executable, STORED / "record.py", tmp_path / "new").wait(100)
    assert result.returncode == 0, result.stderr
    assert set(key_paths(manifests(tmp_path))) <= set(key_paths(manifests()))
