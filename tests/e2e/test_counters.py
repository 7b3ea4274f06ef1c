# SPDX-License-Identifier: MIT
"""--counter gives each call its own thread's counts."""

import csv
import io
import json
import os
import re

import pytest
from harness import Capture, build, wait_until
from support.perf_peer import has_pmu, require_pmu

pytestmark = pytest.mark.bpf

each_method = pytest.mark.parametrize("returns", ["uretprobe", "sites"])

# As in linux/perf_event.h.
HARDWARE, SOFTWARE = 0, 1
SOFTWARE_EVENTS = {
    "cpu-clock": 0,
    "task-clock": 1,
    "page-faults": 2,
    "context-switches": 3,
    "cpu-migrations": 4,
    "minor-faults": 5,
    "major-faults": 6,
}
# The first comes from the task's own fields, the second from per-CPU perf events.
FAULTS = ["page-faults", "page-faults:u"]


def counting(events):
    return ["--counter", ",".join(events)]


def start(spawn):
    target = spawn(build("counters.c"))
    target.expect("ready")
    return target


def ask(target, *commands):
    for command in commands:
        assert target.ask(command) == "done"


def calls(capture, function):
    return list(zip(capture.rows(function), capture.samples(function)))


def assert_faults(samples, expected):
    """Some kernels keep a few context switches from tracers, which makes a gap."""
    from_task, from_event = ([counts[event] for counts in samples] for event in FAULTS)
    assert from_task == expected
    assert all(count in (pages, None) for count, pages in zip(from_event, expected))
    assert from_event.count(None) < len(expected)


@each_method
def test_a_fault_at_the_start_is_counted_or_noted(spawn, uprof, returns):
    target = start(spawn)
    probes = ["-f", "loads_first", "-f", "locks_first", "--returns", returns]
    tracer = uprof.attach(target, *probes, *counting(["page-faults"]))
    ask(target, "access_first 5")
    exact = tracer.stop()
    # The first call also faults in the kernel's page for probes.
    assert exact.samples("loads_first")[1:] == [{"page-faults": 1}] * 4
    assert not exact.timing["loads_first"].get("note")
    assert "page fault" in exact.timing["locks_first"]["note"]

    tracer = uprof.attach(target, *probes)
    ask(target, "access_first 5")
    fast = tracer.stop()
    [listed] = uprof.json("list", "--pid", target.pid, "loads_first")["functions"]
    assert listed["note"] == fast.timing["loads_first"]["note"]
    assert "page fault" in listed["note"]
    compared = uprof("diff", "--base", exact.path, "--new", fast.path, "--json")
    noted = {
        function["name"]
        for function in json.loads(compared.stdout)["functions"]
        if any("different notes" in note for note in function["notes"])
    }
    assert noted == {"loads_first"}


@each_method
def test_fresh_pages_are_counted_exactly(spawn, uprof, returns):
    target = start(spawn)
    ask(target, "touch 2 2", "descend 200")
    probes = ["-f", "touch", "-a", "pages=arg0", "-f", "descend", "--returns", returns]
    tracer = uprof.attach(target, *probes, *counting([*FAULTS, "cs", "migrations"]))
    # The first call also faults in the kernel's page for probes.
    ask(target, "touch 1", "touch 0", "touch 300 20", "threads 4", "descend 50")
    capture = tracer.stop()

    touches = calls(capture, "touch")
    assert list(touches[0][1]) == ["pages", *FAULTS, "cs", "migrations"]
    settled = [counts for _, counts in touches if counts["pages"] != 1]
    assert len(settled) == 2 + 4 * 3
    assert_faults(settled, [counts["pages"] for counts in settled])
    assert settled[1]["cs"] >= 20
    assert settled[1]["migrations"] >= 20 or len(os.sched_getaffinity(0)) == 1
    assert_faults(capture.samples("descend"), list(range(1, 51)))


def test_pages_that_the_kernel_faults_in_count_as_in_getrusage(spawn, uprof):
    target = start(spawn)
    tracer = uprof.attach(target, "-f", "populate", *counting(FAULTS))
    ask(target, "populate 1", "populate 64")
    row, counts = calls(tracer.stop(), "populate")[1]
    assert counts["page-faults"] == row.returnValue == 64
    assert counts["page-faults:u"] in (0, None)


def test_failed_faults_count_in_no_call_and_major_ones_do(spawn, uprof):
    target = start(spawn)
    ask(target, "trespass 1", "read_page 1")
    probes = ["-f", "trespass", "-f", "read_page"]
    tracer = uprof.attach(target, *probes, *counting([*FAULTS, "major-faults"]))
    ask(target, "trespass 9", "read_page 9")
    capture = tracer.stop()
    assert_faults(capture.samples("trespass")[1:], [0] * 8)
    assert_faults(capture.samples("read_page"), [1] * 9)
    for row, counts in calls(capture, "read_page"):
        assert counts["major-faults"] == row.returnValue


def test_software_counters_agree_with_perf_events(spawn, uprof):
    target = start(spawn)
    tracer = uprof.attach(target, "-f", "wander", *counting([*SOFTWARE_EVENTS, "cs:k"]))
    ask(target, "wander 1 0")
    ask(target, *[f"wander {SOFTWARE} {event}" for event in SOFTWARE_EVENTS.values()])
    wanders = calls(tracer.stop(), "wander")[5:]

    for number, event in enumerate(SOFTWARE_EVENTS):
        own = wanders[5 * number : 5 * number + 5]
        own = [call for call in own if call[1][event] is not None]
        # A preemption may fall between the probe and the target's own reading.
        row, counts = min(own, key=lambda c: abs(c[1][event] - c[0].returnValue))
        tolerance = 0.25 if event.endswith("clock") else 0
        assert counts[event] == pytest.approx(row.returnValue, rel=tolerance), event
    for row, counts in wanders:
        assert counts["cpu-clock"] == counts["task-clock"] == row.cpuNs
        assert counts["cs:k"] in (counts["context-switches"], None)
    assert any(counts["cs:k"] for _, counts in wanders)


@each_method
def test_what_cannot_be_known_is_unknown(spawn, uprof, returns):
    target = start(spawn)
    probes = ["-f", "escape", "-f", "touch", "--returns", returns]
    probes += ["-f", "change_threads"] if returns == "sites" else []
    tracer = uprof.attach(target, *probes, *counting(FAULTS))
    ask(target, "escape 0", "escape 7", "touch 5", "change_threads")
    capture = tracer.stop()
    unknown = dict.fromkeys(FAULTS)
    assert capture.samples("escape")[1:] == [unknown]
    assert [counts["page-faults"] for counts in capture.samples("touch")[1:]] == [7, 5]
    if returns == "sites":
        assert capture.samples("change_threads") == [unknown]
        report = uprof.json("report", tracer.output, "-f", "change_threads")
        assert report["functions"][0]["counters"]["page-faults"]["total"] is None


def test_reports_cover_calls_that_left_the_ring(uprof, tmp_path):
    options = ["-f", "touch", "--rows=2", "--counter=page-faults"]
    tracer = uprof.run(*options, "--", build("counters.c"))
    tracer.process.expect("ready")
    ask(tracer.process, "touch 1000", "touch 10", "touch 20", "touch 30")
    tracer.process.close_stdin()
    tracer.finish()

    totals = uprof.json("report", tracer.output)["functions"][0]["counters"]
    total, most = totals["page-faults"]["total"], totals["page-faults"]["max"]
    assert total == most + 60 and 1000 <= most < 1010
    line = rf"touch +page-faults +{total:,} +[\d.]+ +{most:,} +4\n"
    assert re.search(line, uprof.ok("report", tracer.output))
    assert re.search(line, tracer.process.stderr)
    slowest = uprof.json("report", tracer.output, "--slowest=4")["calls"]
    assert sum(call["args"]["page-faults"] for call in slowest) == total
    assert re.search(r"\b30\b", uprof.ok("report", tracer.output, "--by=page-faults"))
    table = uprof.ok("export", tracer.output, "--format=csv")
    rows = csv.DictReader(io.StringIO(table))
    assert [row["page-faults"] for row in rows] == ["20", "30"]

    manifest = json.loads((tracer.output / "manifest.json").read_text())
    manifest["timing"]["touch"]["counters"]["page-faults"]["total"] = 5
    (tracer.output / "manifest.json").write_text(json.dumps(manifest))
    assert "disagree" in uprof("report", tracer.output).stderr


def test_watch_counts_and_its_windows_add_up(spawn, uprof, tmp_path):
    target = start(spawn)
    options = ["--period=1s", "-d", "900ms", "-o", "windows", "--budget=none"]
    options += ["-f", "touch", *counting(FAULTS)]
    watcher = uprof.spawn("watch", "--pid", target.pid, *options)
    while len(list(tmp_path.glob("windows/*/manifest.json"))) < 2:
        assert watcher.alive(), watcher
        ask(target, "touch 40 40")
    watcher.popen.terminate()
    watcher.wait()
    windows = [path.parent for path in tmp_path.glob("windows/*/manifest.json")]
    rows = [row for path in windows for row in Capture(path).samples("touch")]
    [merged] = uprof.json("report", *windows)["functions"]
    for event in FAULTS:
        counts = [row[event] for row in rows if row[event] is not None]
        assert min(counts) == 40 and merged["counters"][event]["total"] == sum(counts)


@pytest.mark.parametrize("event, number", [("instructions:u", 1), ("branches:u", 4)])
def test_hardware_counters_agree_with_perf_events(spawn, uprof, event, number):
    require_pmu()
    target = start(spawn)
    tracer = uprof.attach(target, "-f", "wander", "--counter", event)
    ask(target, f"wander {HARDWARE} {number}")
    wanders = calls(tracer.stop(), "wander")
    errors = [
        counts[event] / row.returnValue - 1
        for row, counts in wanders
        if counts[event] is not None
    ]
    assert errors and max(map(abs, errors)) < 0.01


def test_more_events_than_the_pmu_holds_are_not_multiplexed(spawn, uprof):
    require_pmu()
    target = start(spawn)
    # Each spelling takes a counter of its own, and two runs need more than any PMU has.
    events = ["instructions"[:n].upper() + "instructions"[n:] + ":u" for n in range(8)]
    options = ["--pid", target.pid, "-f", "wander", *counting(events)]
    runs = [uprof.start("attach", *options).process for _ in range(2)]
    wait_until(
        lambda: any("no free counter" in run.stderr for run in runs), "a refusal"
    )


def test_a_hardware_event_without_a_pmu_is_refused(uprof, tmp_path):
    if has_pmu():
        pytest.skip("this machine has a PMU")
    done = uprof("run", "-f", "main", "--counter=cycles", "--", build("counters.c"))
    assert done.returncode == 125 and "cannot count cycles" in done.stderr
    assert "no PMU" in done.stderr and not done.stdout and not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "options, cause",
    [
        (["-f", "f", "--counter=cycels"], "did you mean cycles"),
        (["-f", "f", "-a", "cs=1", "--counter=cs"], "both -a and --counter"),
        (["-f", "f", *[f"-ac{n}=1" for n in range(12)], "--counter=cs"], "12 columns"),
        (["--span=s", "--begin=f", "--end=g", "--counter=cs"], "not for spans"),
    ],
)
def test_wrong_usage(spawn, uprof, options, cause):
    done = uprof("attach", "--pid", start(spawn).pid, *options)
    assert done.returncode == 2 and cause in done.stderr
