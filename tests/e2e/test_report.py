# SPDX-License-Identifier: MIT
"""`uprof report`, on captures whose contents are known."""

import contextlib
import json
import os
import pty
import random
import re
import shutil
import termios

import pytest

import harness
from support import made_captures as made
from support.hazards import hazard
from support.made_captures import (
    assert_describes,
    call,
    function,
    unwrapped,
    write_capture,
)

LONG_NAME = "ns::Table<" + "std::pair<int, long>, " * 12 + "char>::insert(int)"


def spread(count):
    generator = random.Random(count)
    return [int(generator.lognormvariate(10, 1.5)) for _ in range(count)]


@pytest.fixture
def capture(tmp_path):
    functions = {
        "busy": function(map(call, spread(3000)), ring=100),
        "brief": function([call(900)] * 7, probeCostNs=600, probeCostInRowNs=250),
        "slow": function([call(10**6)] * 2, probeCostNs=600, probeCostInRowNs=250),
        LONG_NAME: function([call(5000, raised=1)]),
        "idle": function(),
    }
    return write_capture(tmp_path / "capture", functions, comment="after the fix")


def by_name(uprof, capture):
    return {
        entry["name"]: entry for entry in uprof.json("report", capture)["functions"]
    }


def table_row(text, name):
    lines = text.splitlines()
    titles = next(line for line in lines if line.startswith("function ")).split()
    cells = next(line for line in lines if line.startswith(name + " ")).split()
    return dict(zip(titles + ["marks"], cells))


def test_stored_statistics_cover_calls_that_the_ring_dropped(uprof, capture):
    busy = by_name(uprof, capture)["busy"]
    assert (busy["calls"], busy["rowsRetained"]) == (3000, 100)
    assert (busy["covers"], busy["callsPerSecond"]) == ("all calls", 1500)
    assert_describes(busy["wallNs"], spread(3000))
    assert_describes(busy["cpuNs"], [wall // 2 for wall in spread(3000)])
    assert "Figures cover all calls" in uprof.ok("report", capture)


@pytest.mark.parametrize("byteorder", ["little", "big"])
@pytest.mark.parametrize("ring", [1, 2500, 4000, 5000])
def test_without_statistics_the_rows_are_used(uprof, tmp_path, ring, byteorder):
    functions = {"f": function(map(call, spread(4000)), ring=ring, stored=False)}
    capture = write_capture(tmp_path / "capture", functions, ["future"], byteorder)
    found = by_name(uprof, capture)["f"]
    assert found["calls"] == 4000
    assert found["covers"] == ("retained rows" if ring < 4000 else "all calls")
    assert_describes(found["wallNs"], spread(4000)[-ring:])
    assert ("only the retained rows" in uprof.ok("report", capture)) == (ring < 4000)


def test_functions_come_by_total_time_with_idle_ones_last(uprof, capture):
    found = by_name(uprof, capture)
    assert list(found) == ["busy", "slow", "brief", LONG_NAME, "idle"]
    assert (found["idle"]["calls"], found["idle"]["wallNs"]["p50"]) == (0, None)
    assert found[LONG_NAME]["raised"] == 1


def test_histogram_bins_hold_exactly_their_calls(uprof, capture):
    bins = by_name(uprof, capture)["busy"]["histogram"]
    assert sum(each["count"] for each in bins) == 3000
    for each in bins:
        inside = [each["fromNs"] <= wall < each["belowNs"] for wall in spread(3000)]
        assert each["count"] == sum(inside)
    text = uprof.ok("report", capture, env={"LC_ALL": "C"})
    assert re.search(rf" {max(each['count'] for each in bins):,} #{{40}}\n", text)


def test_the_table_fits_100_columns(uprof, capture):
    text = uprof.ok("report", capture)
    assert text.startswith("demo (pid 42), traced for 2.00s\ncomment: after the fix\n")
    row = table_row(text, "slow")
    assert (row["calls"], row["rate"], row["total"]) == ("2", "1/s", "2.00ms")
    assert (row["p99"], row["CPU"]) == ("1.00ms", "50%")
    assert [line for line in text.splitlines() if len(line) > 100] == [LONG_NAME]


def test_durations_near_the_probe_cost_are_marked(uprof, capture):
    found = by_name(uprof, capture)
    assert found["brief"]["nearProbeCost"] and not found["slow"]["nearProbeCost"]
    text = uprof.ok("report", capture)
    assert table_row(text, "brief")["marks"] == "!?"
    assert "marks" not in table_row(text, "slow")
    assert "about 600ns a call, or 5.40us in all" in text


@pytest.mark.parametrize("stored", [True, False])
def test_flagged_calls_are_counted_but_not_timed(uprof, tmp_path, stored):
    doubts = (made.UPPER_BOUND, made.TAIL_JUMP, made.UNCERTAIN)
    calls = [call(10**8, flags=flag) for flag in doubts]
    calls += [call(3000, flags=made.CPU_UNKNOWN, blockedNs=999)]
    calls += [call(1000, 400, runqueueNs=300, blockedNs=200)]
    capture = write_capture(tmp_path / "capture", {"f": function(calls, stored=stored)})
    found = by_name(uprof, capture)["f"]
    assert (found["calls"], found["flagged"]) == (5, dict.fromkeys(made.FLAGS, 1))
    assert_describes(found["wallNs"], [3000, 1000])
    assert_describes(found["cpuNs"], [400])
    text = uprof.ok("report", capture)
    assert "40% CPU, 30% waiting for a core, 20% blocked, 10% other" in text
    assert "5 calls, 3 left out of the times, 1 without CPU time" in text
    for words in ("upper bound", "tail jump", "uncertain pairing", "unknown CPU"):
        assert words in text


def test_calls_without_rows_are_accounted_for(uprof, tmp_path):
    functions = {
        "lossy": function([call(10)], callsLost=1200, callsFiltered=5),
        "main": function(callsOpen=1, openCalls=[{"startMonoNs": made.STARTED}]),
    }
    capture = write_capture(
        tmp_path / "capture",
        functions,
        observerErrors={"bufferFull": 1200, "harmless": 0},
        observerAdvice={"bufferFull": "trace fewer functions"},
        blindIntervals=[
            {"pid": 9, "startMonoNs": 0, "endMonoNs": 7000, "cause": "exec"}
        ],
    )
    text = unwrapped(uprof.ok("report", capture))
    assert "1,200 calls lost (lossy: 1,200)" in text
    assert "the buffer full (1,200 times): trace fewer functions" in text
    assert "1 blind interval (7.00us in all; cause: exec)" in text
    assert "1 call still open at the end (main: 1)" in text
    assert "the oldest had run for 2.00s" in text
    assert "5 calls filtered out" in text
    assert "harmless" not in text and "no calls to" not in text


def report_of_errors(uprof, tmp_path, causes):
    functions = {"f": function([call(10)])}
    errors = dict.fromkeys(causes, 7)
    capture = write_capture(tmp_path / "capture", functions, observerErrors=errors)
    return unwrapped(uprof.ok("report", capture))


def test_every_documented_cause_is_told_in_words(uprof, tmp_path):
    pages = [harness.ROOT / "docs/recording.md", harness.ROOT / "docs/arguments.md"]
    tables = [page.read_text().split("| Cause |")[1].split("\n\n")[0] for page in pages]
    causes = set(re.findall(r"`([a-z]+[A-Z]\w+)`", "".join(tables)))
    assert {"bufferFull", "spanEvicted"} < causes
    text = report_of_errors(uprof, tmp_path, [*causes, "fromNewerUprof"])
    assert text.count("(7 times)") == len(causes) + 1
    assert [cause for cause in causes if cause in text] == []
    assert "warning: fromNewerUprof" in text


def test_a_call_under_way_at_the_start_is_no_warning(uprof, tmp_path):
    text = report_of_errors(uprof, tmp_path, ["returnWithoutEntry"])
    assert "note: a call that was already under way" in text and "warning" not in text


def test_idle_functions_are_summarised(uprof, tmp_path):
    functions = {f"f{n:04}": function() for n in range(1000)}
    functions["tiny"] = function(note="it was inlined")
    capture = write_capture(tmp_path / "capture", functions)
    text = uprof.ok("report", capture)
    assert len(text.splitlines()) < 10
    assert "no calls to tiny: it was inlined" in text and "and 995 more" in text
    assert len(by_name(uprof, capture)) == 1001


def test_names_never_become_control_codes(uprof, tmp_path):
    name = "a\x1b[2J\r\x7f\x9b\u202e%s%n"
    entry = function([call(10)], note=name, file=name, returns=name, callsLost=1)
    capture = write_capture(
        tmp_path / "capture",
        {name: entry, name + "2": function(note=name)},
        observerErrors={name: 1},
        **dict.fromkeys(("program", "comment", "host", "startedAt"), name),
    )
    for options in ([], ["--json"]):
        assert uprof.ok("report", capture, *options).replace("\n", "").isprintable()
    assert name in by_name(uprof, capture)


def on_terminal(uprof, capture, **env):
    master, slave = pty.openpty()
    termios.tcsetwinsize(slave, (24, 72))
    env = {"TERM": "xterm", "NO_COLOR": "", **env}
    process = uprof.spawn("report", capture, stdout=slave, env=env)
    os.close(slave)
    text = b""
    with open(master, "rb", buffering=0) as terminal, contextlib.suppress(OSError):
        while block := terminal.read(4096):
            text += block
    assert process.wait().returncode == 0
    return text.decode()


def test_a_terminal_gets_colour_and_its_width(uprof, capture):
    plain = on_terminal(uprof, capture, NO_COLOR="1")
    coloured = on_terminal(uprof, capture)
    assert coloured != plain == re.sub(r"\x1b\[\d+m", "", coloured)
    assert [line for line in plain.splitlines() if len(line) > 72] == [LONG_NAME]


def reversed_keys(value):
    if not isinstance(value, dict):
        return value
    return {key: reversed_keys(value[key]) for key in reversed(value)}


def respell(replacement):
    return lambda text: re.sub(r'(?<=": )(\d+)(?=[,}])', replacement, text).encode()


REWRITES = {
    "reordered": lambda text: json.dumps(reversed_keys(json.loads(text))).encode(),
    "crlf": lambda text: text.replace(', "', ',\r\n\t"').encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "decimals": respell(r"\1.0"),
    "exponents": respell(lambda match: f"{int(match[1]):.15e}"),
    "strings": respell(r'"\1"'),
    "unknown keys": lambda text: f'{{"new": [{10**30}, {{}}], {text[1:]}'.encode(),
}


@pytest.mark.parametrize("rewrite", REWRITES)
def test_a_rewritten_manifest_reads_the_same(uprof, capture, rewrite):
    def outputs():
        commands = (["report"], ["report", "--json"], ["export", "--format", "csv"])
        return [uprof.ok(*command, capture) for command in commands]

    before = outputs()
    manifest = capture / "manifest.json"
    rewritten = REWRITES[rewrite](manifest.read_text())
    assert rewritten != manifest.read_bytes()
    manifest.write_bytes(rewritten)
    assert outputs() == before


def test_a_moved_capture_opens_by_folder_or_file(uprof, capture, tmp_path):
    before = uprof.ok("report", capture)
    moved = capture.rename(tmp_path / "moved")
    assert uprof.ok("report", "moved/") == before
    assert uprof.ok("report", "manifest.json", cwd=moved) == before


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root, to become another user")
def test_reading_needs_no_privileges(spawn, uprof, capture, public_dir):
    program = shutil.copy(harness.UPROF, public_dir)
    copy = shutil.copytree(capture, public_dir / "capture")
    for path in (program, copy, *copy.iterdir()):
        os.chown(path, 65534, 65534)
    owner = spawn(program, "report", copy, user=65534, cwd=public_dir).wait()
    assert owner.stdout == uprof.ok("report", capture)
    copy.chmod(0o700)
    other = spawn(program, "report", copy, user=12345, cwd=public_dir).wait()
    made.assert_refused(other, "Permission denied", "the user who recorded it")


def test_usage_errors(uprof, capture):
    for operands in ([], [capture, "--jsno"]):
        assert uprof("report", *operands).returncode == 2


def test_the_same_capture_twice_is_refused(uprof, capture):
    result = uprof("report", capture, capture)
    assert (result.returncode, result.stdout) == (1, "")
    assert "the same capture" in result.stderr


def test_a_counter_whose_mean_rounds_to_1000_has_no_exponent(uprof, tmp_path):
    calls = [made.call(1000, faults=count) for count in (999, 1000, 1000)]
    totals = {"faults": {"total": 2999, "max": 1000}}
    function = made.function(calls, samples={"faults": "unsigned"}, counters=totals)
    text = uprof.ok("report", made.write_capture(tmp_path / "made", {"f": function}))
    assert re.search(r"faults +2,999 +1,000 +1,000 +3\n", text), text


@pytest.mark.parametrize("fate", ["callsFiltered", "callsLost"])
def test_the_total_probe_cost_has_functions_without_rows(uprof, tmp_path, fate):
    functions = {
        "request": function([call(10**8)] * 20, probeCostNs=2000),
        "tiny": function(probeCostNs=5000, **{fate: 200_000}),
        "idle": function(probeCostNs=9000),
    }
    text = unwrapped(uprof.ok("report", write_capture(tmp_path / "a", functions)))
    assert "about 2.00us to 5.00us a call, or 1.00s in all" in text


def test_the_manual_has_each_key_that_every_view_starts_with(uprof, capture):
    manual = (harness.ROOT / "docs" / "report.md").read_text()
    report = uprof.json("report", capture)
    for key in (*report["capture"], *report["coverage"], '"armed time"'):
        assert f"`{key}`" in manual


def test_costs_that_read_the_same_make_no_range(uprof, tmp_path):
    functions = {
        name: function([call(10**6)], probeCostNs=cost)
        for name, cost in (("f", 8191), ("g", 8193))
    }
    text = uprof.ok("report", write_capture(tmp_path / "a", functions))
    assert "about 8.19us a call, or" in text


@pytest.mark.bpf
def test_advice_names_no_blind_interval_that_is_not_there(uprof):
    plugin = hazard("plugin_throws.cc", shared=True)
    tracer = uprof.run("-f", "load", "--", hazard("host.c"), plugin)
    tracer.process.send("load")
    capture = tracer.finish()
    assert capture.errors == {"probesChanged": 1}
    said = "blind" in uprof.ok("report", capture.path)
    assert said == bool(capture.manifest["blindIntervals"])
