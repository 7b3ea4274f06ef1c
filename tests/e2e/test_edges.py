# SPDX-License-Identifier: MIT
"""What the sources of branches share: options, names, each call's set, the section."""

import hashlib
import json
import re
import shutil
import struct
import subprocess
from collections import Counter

import pytest
from support.core import assert_refused, command
from harness.edges import Edges
from support.stepping import paths_program, sqlite_program, step, symbols

pytestmark = pytest.mark.bpf


@pytest.fixture
def record(spawn, uprof, tmp_path):
    private = shutil.copy(paths_program(), tmp_path)

    def record(commands, *options, program=None):
        """Returns the capture, and uprof's stderr."""
        target = spawn(program or private)
        target.expect("ready")
        tracer = uprof.attach(target, "--branches=probes", *options)
        for line in commands:
            command(target, line)
        return tracer.stop(), tracer.process.wait().stderr

    return record


def test_auto_says_which_source_and_why(uprof):
    tracer = uprof.run("--branches", "-f", "loops", "--", paths_program())
    tracer.process.expect("ready")
    command(tracer.process, "loops 3")
    capture = tracer.finish()
    facts = Edges(capture).facts
    said = f"branches come from {facts['source']}, because {facts['reason']}"
    assert said in tracer.process.wait().stderr and "bts" in facts["reason"].lower()
    for view in [], ["--slowest", "1"]:
        assert "disturbed" in uprof.ok("report", capture.path, *view)
    assert uprof.json("report", capture.path)["capture"]["timingsDisturbed"] is True


def test_places_have_their_symbol_offset_and_line(record):
    edges = Edges(
        record(["table 9", "with_cold 6"], "-f", "table", "-f", "with_cold")[0]
    )
    places = [p for e in edges.edges for p in (e.source, e.target)]
    places += [site.at for site in edges.sites]
    words = ["addr2line", "-e", paths_program(), *(hex(p.address) for p in places)]
    lines = subprocess.check_output(words, text=True).splitlines()
    for place, line in zip(places, lines, strict=True):
        start = symbols(str(paths_program()))[place.symbol].start
        assert start + place.offset == place.address
        assert line.split()[0] == f"{place.source}:{place.line}"
    assert "with_cold.cold" in {place.symbol for place in places}


def test_ids_follow_first_sight_and_are_printed(record, spawn, tmp_path):
    trace = step(spawn, tmp_path, paths_program(), ["table"], "table 9")
    capture, stderr = record(["table 9"], "-f", "table", "--new-edges")
    edges = Edges(capture).edges
    assert [edge.key for edge in edges] == list(trace.edges("table"))
    end = r"(\S+):0x(\w+) \(\S+\)"
    printed = re.findall(rf"new edge (\d+) at ([\d.]+)s: {end} -> {end}", stderr)
    assert len(printed) == len(edges)
    for edge, (id, seconds, *ends) in zip(edges, printed):
        assert (int(id), ends[0], int(ends[1], 16), ends[2], int(ends[3], 16)) == (
            edge.id,
            *edge.key,
        )
        elapsed = (edge.first_seen - capture.started) / 1e9
        assert float(seconds) == pytest.approx(elapsed, abs=1e-6)


def test_a_warm_up_run_is_left_out(record):
    warm_up, _ = record(["table 3"], "-f", "table")
    whole = Edges(record(["table 9"], "-f", "table")[0]).counts()
    capture, _ = record(["table 9"], "-f", "table", "--ignore-edges", warm_up.path)
    edges, seen = Edges(capture), Edges(warm_up).counts()
    fresh = {key: count for key, count in whole.items() if key not in seen}
    assert edges.counts() == fresh != {}
    assert edges.facts["branchesIgnored"] == whole.total() - edges.counts().total()
    sizes = [len(edges.path(row).edges) for row in capture.rows("table")]
    assert sizes[:3] == [0, 0, 0] and sizes[3]

    other = paths_program("gcc", "-O1")
    options = ["-f", "table", "--ignore-edges", warm_up.path]
    capture, stderr = record(["table 3"], *options, program=other)
    assert "not the build" in stderr and Edges(capture).facts["branchesIgnored"] == 0


def test_a_file_is_left_out(record, tmp_path):
    program = sqlite_program(tmp_path)
    options = ["-f", "queries:complete", "--branch-depth", "1"]
    whole = Edges(record(["complete 2"], *options, program=program)[0]).counts()
    own = {key: n for key, n in whole.items() if "libsqlite3.so.0" not in key}
    assert 0 < len(own) < len(whole)
    for name in "libsqlite3", tmp_path / "libsqlite3.so.0":
        ignoring = [*options, "--ignore-edges-in", name, "--ignore-edges-in", "absent"]
        capture, stderr = record(["complete 2"], *ignoring, program=program)
        edges = Edges(capture)
        assert edges.counts() == own
        assert "libsqlite3.so.0" not in {site.at.file for site in edges.sites}
        assert re.findall(r"in (\S+) left nothing out", stderr) == ["absent"]


def test_only_retained_and_slowest_calls_keep_a_set(record, spawn, tmp_path):
    trace = step(spawn, tmp_path, paths_program(), ["table"], "table 9")
    sets = [
        frozenset(type(trace)([c], trace.mappings, []).edges("table"))
        for c in trace.calls
    ]
    limits = ["--rows", "10", "--keep-slowest", "5"]
    capture, _ = record(["table 3000"], "-f", "table", "-a", "key=arg0", *limits)
    edges = Edges(capture)
    retained = zip(capture.rows("table"), capture.samples("table"))
    for row, samples in [*retained, *capture.slowest("table")]:
        assert edges.path(row) == (sets[min(samples["key"], 8)], 0)
    assert edges.facts["paths"] == 15 and edges.facts["calls"] == 3000
    assert edges.facts["ids"] <= sum(map(len, set(sets)))
    takers = Counter(key for call in range(3000) for key in sets[min(call, 8)])
    assert {edge.key: edge.calls for edge in edges.edges} == takers


@pytest.mark.parametrize(
    "options, phrase",
    [
        (["--branches=lbr"], "auto, bts or probes"),
        (["--branches", "--aux-size", "3M"], "power of two"),
        (["--new-edges"], "needs --branches"),
        (["--branches", "--branch-depth", "99"], "99"),
    ],
)
def test_wrong_usage(uprof, options, phrase):
    assert_refused(
        uprof("attach", "--binary", paths_program(), "-f", "loops", *options), 2, phrase
    )


def test_a_capture_to_ignore_must_have_sound_edges(record, uprof, tmp_path):
    sound, _ = record(["table 9"], "-f", "table")
    facts = sound.manifest["sections"]["edges"]
    paths = 96 * facts["edges"] + 88 * facts["sites"]
    ids = paths + 32 * facts["paths"]

    def refused(phrase, offset=None, **changes):
        copy = shutil.copytree(sound.path, tmp_path / "damaged", dirs_exist_ok=True)
        data = bytearray((copy / "edges.bin").read_bytes())
        if offset is not None:
            struct.pack_into("<I", data, offset, 0xFFFFFF00)
        (copy / "edges.bin").write_bytes(data)
        file = facts["file"] | {"sha256": hashlib.sha256(data).hexdigest()}
        sections = changes.pop("sections", {"edges": facts | {"file": file} | changes})
        (copy / "manifest.json").write_text(
            json.dumps(sound.manifest | {"sections": sections})
        )
        options = ["-f", "table", "--branches", "--ignore-edges", copy]
        result = uprof("run", *options, "-o", tmp_path / "none", "--", paths_program())
        assert_refused(result, 125, "--ignore-edges", phrase)

    refused("has no edges", sections={})
    refused("edges.edges", edges=1 << 40)
    refused("edges.file", ids=0, paths=0)
    refused("edges.edges", offset=8)  # a file's number
    refused("edges.edges", offset=12)  # a symbol
    refused("edges.sites", offset=96 * facts["edges"] + 80)  # a kind
    refused("edges.paths", offset=paths + 24)  # where a set starts
    refused("edges.paths", offset=ids)
    refused("edges.textBytes", offset=facts["file"]["bytes"] - 4)
