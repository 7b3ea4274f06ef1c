# SPDX-License-Identifier: MIT
"""Edges in report, diff and the exports, against the target's source and objdump."""

import csv
import gzip
import io
import json
import re
import subprocess

import pytest
from support.core import command
from harness import TARGETS, Processes, Uprof, build

pytestmark = pytest.mark.bpf

SOURCE = "branches/requests.c"
REQUESTS, PERIOD = 400, 40
SLOW = REQUESTS // PERIOD
ODD = sum((i // 2 + i // 7) % 2 for i in range(1, REQUESTS + 1))


def program(*flags):
    """At -O2 the compiler would copy some branches."""
    return build(SOURCE, flags=["-O1", *flags])


def line_of(mark):
    lines = (TARGETS / SOURCE).read_text().splitlines()
    return 1 + next(n for n, line in enumerate(lines) if f"/* {mark} */" in line)


def branch_at(mark, entries):
    """The conditional branch of the marked line."""
    [found] = [
        entry
        for entry in entries
        if entry["kind"] == "conditional" and entry["fromLine"] == line_of(mark)
    ]
    return found


@pytest.fixture(scope="module")
def captures(tmp_path_factory):
    folder = tmp_path_factory.mktemp("edges")
    with Processes(folder) as processes:
        uprof = Uprof(processes.spawn, folder)

        def record(period, *options, flags=()):
            target = processes.spawn(program(*flags))
            target.expect("ready")
            tracer = uprof.attach(target, "-f", "handle", *options)
            command(target, f"requests {REQUESTS} {period}")
            tracer.stop()
            return tracer.output

        probes = "--branches=probes"
        yield {
            "slow": record(PERIOD, probes),
            "wrapped": record(PERIOD, probes, "--rows", 30, "--keep-slowest", 20),
            "fast": record(0, probes),
            "rebuilt": record(0, probes, flags=["-DPADDED"]),
            "plain": record(0),
        }


def test_edges_have_the_addresses_of_objdump(uprof, captures):
    report = uprof.json("report", "--edges", captures["slow"])
    listing = subprocess.check_output(["objdump", "-d", program()], text=True)
    assert report["source"] == "probes"
    assert [edge["id"] for edge in report["edges"]] == list(range(len(report["edges"])))
    for mark, count in ("slow", SLOW), ("harmless", ODD):
        edge = branch_at(mark, report["edges"])
        assert (edge["count"], edge["calls"], edge["executed"]) == (
            count,
            count,
            REQUESTS,
        )
        assert edge["fromFile"] == edge["toFile"] == str(program())
        target = rf"{edge['to'][2:]} <handle\+{edge['toOffset']:#x}>"
        assert re.search(rf"\n +{edge['from'][2:]}:.*\tj\w+ +{target}", listing)
    never = branch_at("never", report["sites"])
    assert (never["taken"], never["notTaken"]) == (0, REQUESTS)


def test_the_text_shows_ratios_and_branches_never_taken(uprof, captures):
    text = uprof.ok("report", "--edges", captures["slow"])
    slow = rf"handle\+0x\w+ \(requests.c:{line_of('slow')}\)"
    assert re.search(rf"{SLOW} +{SLOW} +2\.5% +conditional +{slow}", text), text
    never = text.split("never taken\n")[1].splitlines()[0]
    assert f"requests.c:{line_of('never')})" in never and f"{REQUESTS} times" in never
    assert "more; see --top" in uprof.ok(
        "report", "--edges", "--top", 1, captures["slow"]
    )


@pytest.mark.parametrize("name", ["slow", "wrapped"])
def test_the_slow_branch_sets_slow_calls_apart(uprof, captures, name):
    report = uprof.json("report", "--edges", captures[name])
    [function] = report["contrasts"]
    first = function["edges"][0]
    assert first["id"] == branch_at("slow", report["edges"])["id"]
    assert first["callsWith"] == SLOW and first["slowerShare"] > 0.9
    assert first["medianWithNs"] > 20e6 > first["medianWithoutNs"]


def test_slowest_calls_and_exports_carry_the_sets(uprof, captures):
    capture = captures["slow"]
    slow = branch_at("slow", uprof.json("report", "--edges", capture)["edges"])["id"]
    wanted = [(n + 1) % PERIOD == 0 for n in range(REQUESTS)]

    calls = uprof.json("report", "--slowest", REQUESTS, capture)["calls"]
    calls.sort(key=lambda call: call["sequence"])
    assert [slow in call["edges"] for call in calls] == wanted
    assert uprof.ok("report", "--slowest", 3, capture).count("  edges: ") == 3

    rows = csv.DictReader(io.StringIO(uprof.ok("export", capture, "--format", "csv")))
    sets = [list(map(int, row["edges"].split())) for row in rows]
    assert sets == [call["edges"] for call in calls]

    events = json.loads(uprof.ok("export", capture, "--format", "trace"))["traceEvents"]
    events = sorted((e for e in events if e["ph"] == "X"), key=lambda e: e["ts"])
    assert [event["args"]["edges"] for event in events] == sets
    assert '["edges","' in uprof.ok("export", capture, "--format", "html").replace(
        " ", ""
    )


def test_merged_captures_share_ids(uprof, captures):
    both = captures["fast"], captures["slow"]
    edges = uprof.json("report", "--edges", *both)["edges"]
    assert branch_at("harmless", edges)["count"] == 2 * ODD
    calls = uprof.json("report", "--slowest", 2 * REQUESTS, *both)["calls"]
    for mark, count in ("slow", SLOW), ("harmless", 2 * ODD):
        wanted = branch_at(mark, edges)["id"]
        assert sum(wanted in call["edges"] for call in calls) == count


def test_callgrind_carries_the_jumps(uprof, captures, tmp_path):
    edge = branch_at("slow", uprof.json("report", "--edges", captures["slow"])["edges"])
    path = tmp_path / "callgrind.out"
    uprof.ok("export", captures["slow"], "--format", "callgrind", "-o", path)
    jump = f"jcnd={SLOW}/{REQUESTS} {edge['to']} {edge['toLine']}"
    assert f"{jump}\n{edge['from']} {line_of('slow')}\n" in path.read_text()
    done = subprocess.run(["callgrind_annotate", path], capture_output=True, text=True)
    assert done.returncode == 0 and "handle" in done.stdout
    assert "malformed" not in done.stderr and "WARNING" not in done.stderr


def test_callgrind_jumps_keep_a_name_that_starts_with_a_bracket(spawn, uprof, tmp_path):
    renamed, path = tmp_path / "renamed", tmp_path / "callgrind.out"
    rename = "--redefine-sym=handle=_ZN12_GLOBAL__N_16handleEll"
    subprocess.run(["objcopy", rename, program(), renamed], check=True)
    target = spawn(renamed)
    target.expect("ready")
    tracer = uprof.attach(target, "-f", "*handle", "--branches=probes")
    command(target, "requests 10 0")
    uprof.ok("export", tracer.stop().path, "--format", "callgrind", "-o", path)
    words = ["callgrind_annotate", "--threshold=100", path]
    shown = subprocess.run(words, capture_output=True, text=True, check=True).stdout
    names = set(re.findall(r":([^:\n]*\(anonymous namespace\)::handle)", shown))
    assert "jcnd=" in path.read_text() and names == {"(anonymous namespace)::handle"}


@pytest.mark.parametrize(
    "form", ["csv", "folded", "html", "trace", "pprof", "callgrind"]
)
def test_exports_say_that_times_are_disturbed(uprof, captures, tmp_path, form):
    for name in "slow", "plain":
        path = tmp_path / name
        result = uprof("export", captures[name], "--format", form, "-o", path)
        assert ("Times are disturbed" in result.stderr) == (name == "slow")
        if form not in ("csv", "folded"):
            data = path.read_bytes()
            data = gzip.decompress(data) if form == "pprof" else data
            assert (b"Times are disturbed" in data) == (name == "slow")


def test_diff_gives_no_verdict_on_disturbed_times(uprof, captures):
    sides = "--base", captures["plain"], "--new", captures["fast"]
    [function] = json.loads(uprof("diff", "--json", *sides).stdout)["functions"]
    assert function["verdict"] == "cannot tell"
    assert any("disturbed by --branches" in note for note in function["notes"])


def changes(uprof, base, new):
    result = uprof("diff", "--json", "--base", base, "--new", new)
    return json.loads(result.stdout)["edges"]


@pytest.mark.parametrize("base", ["fast", "rebuilt"])
def test_diff_lists_edges_gained_and_lost(uprof, captures, base):
    forward = changes(uprof, captures[base], captures["slow"])
    assert branch_at("slow", forward["gained"])["count"] == SLOW
    assert {edge["count"] for edge in forward["gained"]} == {SLOW}
    assert forward["lost"] == [] and forward["shared"] > 0
    assert forward["matchedBySymbol"] == (base == "rebuilt")
    assert changes(uprof, captures["slow"], captures[base])["lost"] == forward["gained"]
    text = uprof("diff", "--base", captures[base], "--new", captures["slow"]).stdout
    assert "Edges gained" in text and "Edges lost" not in text


def test_a_capture_without_edges(uprof, captures):
    result = uprof("report", "--edges", captures["plain"])
    assert result.returncode == 1 and "--branches" in result.stderr
    assert changes(uprof, captures["plain"], captures["slow"]) is None
    text = uprof.ok("report", "--edges", captures["plain"], captures["slow"])
    assert "Only 1 of the 2 captures" in text
