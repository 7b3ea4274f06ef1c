# SPDX-License-Identifier: MIT
"""The trace, pprof, folded and callgrind exports."""

import gzip
import json
import os
import pty
import resource
from decimal import Decimal

import pytest

from support import core
from support import export_readers as read
from support import made_captures as made
from support.made_captures import assert_refused, call, function

TREE_FORMATS = ["pprof", "folded", "callgrind"]
FORMATS = ["trace", *TREE_FORMATS]
COMMENT = "before the fix, build 7"


def at(start, end, depth=0, **columns):
    """A call with these times, in ns since the capture began."""
    times = {"startMonoNs": made.STARTED + start, "endMonoNs": made.STARTED + end}
    return call(end - start, depth=depth, **times, **columns)


def by_last_frame(paths):
    sums = {}
    for path, value in paths.items():
        name = path.split(";")[-1]
        sums[name] = sums.get(name, 0) + value
    return sums


@pytest.fixture
def export(uprof, tmp_path):
    def to_file(capture, name):
        uprof.ok("export", capture, "--format", name, "-o", tmp_path / name)
        return tmp_path / name

    return to_file


@pytest.fixture
def write(tmp_path):
    return lambda functions, **keys: made.write_capture(
        tmp_path / "capture", functions, **keys
    )


def serving(**cost):
    """Two threads that serve at once. One `parse` ends just as its caller does."""
    return {
        "serve": function([at(2000, 8000, nativeTid=44), at(1000, 11000)], **cost),
        "parse": function(
            [
                at(1500, 3500, 1, n=-1, text="GET"),
                at(3000, 4000, 1, n=2**53 + 1, text=None, nativeTid=44),
                at(7000, 11000, 1, n=3, text="PUT", iteration=5),
            ],
            samples={"n": "signed", "text": "string"},
            **cost,
        ),
        "copy": function([at(7002, 7504, 2), at(12000, 12300)], **cost),
    }


SELF_NS = {"serve": 9000, "serve;parse": 6498, "serve;parse;copy": 502, "copy": 300}
CALLS = {"serve": 2, "serve;parse": 3, "serve;parse;copy": 1, "copy": 1}


@pytest.fixture
def server(write):
    return write(serving(), comment=COMMENT, threadNames={"43": "io", "44": "worker"})


def test_devtools_finds_names_nesting_and_arguments(export, server):
    threads = read.devtools_threads(export(server, "trace"))
    names = {tid: (t["process"], t["name"]) for tid, t in threads.items()}
    assert names == {43: ("demo", "io"), 44: ("demo", "worker")}
    assert [(c["path"], c["ns"]) for c in threads[43]["calls"]] == [
        (["serve"], 10000),
        (["serve", "parse"], 2000),
        (["serve", "parse"], 4000),
        (["serve", "parse", "copy"], 502),
        (["copy"], 300),
    ]
    put, unread = threads[43]["calls"][2]["args"], threads[44]["calls"][1]["args"]
    assert put.items() >= {"n": 3, "text": "PUT", "iteration": 5, "cpuNs": 2000}.items()
    assert (unread["n"], unread["text"]) == (str(2**53 + 1), None)


def test_trace_times_are_exact(export, server):
    trace = export(server, "trace")
    assert read.trace_paths(trace) == CALLS
    copy = next(e for e in read.trace_events(trace, "X") if e["name"] == "copy")
    assert (copy["ts"], copy["dur"]) == (Decimal("7.002"), Decimal("0.502"))


def test_overlapping_calls_are_async_events(export, write):
    times = [(1000, 5000), (3000, 8000), (4000, 9000)]
    trace = export(write({"task": function(at(*pair) for pair in times)}), "trace")
    slices = [(e["ts"], e["ts"] + e["dur"]) for e in read.trace_events(trace, "X")]
    pairs = [(begin["ts"], end["ts"]) for begin, end in read.trace_pairs(trace)]
    assert read.trace_paths(trace) == {"task": 1}
    assert sorted(slices + pairs) == [(1, 5), (3, 8), (4, 9)]


def test_a_sample_keeps_a_name_that_the_trace_also_uses(export, write):
    calls = function([at(0, 100, cpuNs=9)], samples={"cpuNs": "signed"})
    (event,) = read.trace_events(export(write({"f": calls}), "trace"), "X")
    assert (event["args"]["cpuNs"], event["args"]["uprof cpuNs"]) == (9, 50)


def test_an_open_call_lasts_to_the_end(uprof, export, write):
    begun = {"startMonoNs": made.STARTED + 1000, "nativeTid": 43, "pid": 42, "depth": 0}
    main = function(callsOpen=1, openCalls=[begun])
    capture = write({"main": main, "f": function([at(2000, 3000, 1)])})
    outer, _ = read.trace_events(export(capture, "trace"), "X")
    assert outer["args"] == {"open": True}
    assert outer["dur"] * 1000 == made.WINDOW - 1000
    assert uprof("export", capture, "--format", "trace").stderr == ""
    stacks = read.folded_stacks(export(capture, "folded"))
    assert stacks == {"main": made.WINDOW - 2000, "main;f": 1000}


def test_pprof_has_self_time_by_path_and_thread(export, server):
    profile = export(server, "pprof")
    assert b"nanoseconds" in gzip.decompress(profile.read_bytes())
    assert read.pprof_sums(profile, "wall") == SELF_NS
    assert read.pprof_sums(profile, "cpu") == {p: ns // 2 for p, ns in SELF_NS.items()}
    assert read.pprof_sums(profile, "calls") == CALLS
    worker = [s for s in read.pprof_samples(profile) if s.labels["thread"] == "worker"]
    assert {(s.path, s.labels["tid"], s.values["wall"]) for s in worker} == {
        ("serve", "44", 5000),
        ("serve;parse", "44", 1000),
    }
    assert "Type: wall" in read.pprof(profile, "-top")


def test_pprof_counts_calls_that_change_threads_once(uprof, write, tmp_path):
    moved = {"flags": made.CPU_UNKNOWN}
    tasks = [at(1000, 8000, **moved), at(2000, 9000, nativeTid=44, **moved)]
    capture = write({"task": function(tasks), "f": function([at(3000, 7000, 1)])})
    result = uprof("export", capture, "--format", "pprof", "-o", "moved")
    assert read.pprof_sums(tmp_path / "moved", "wall") == {
        "task": 10000,
        "task;f": 4000,
    }
    assert not any(sample.labels for sample in read.pprof_samples(tmp_path / "moved"))
    assert "no thread labels" in result.stderr


def test_pprof_is_not_written_to_a_terminal(uprof, server):
    with_keyboard, terminal = pty.openpty()
    with open(with_keyboard, "rb"), open(terminal, "wb") as screen:
        result = uprof("export", server, "--format", "pprof", stdout=screen)
    assert_refused(result, "terminal", "-o FILE")


def test_folded_stacks_sum_to_the_outermost_calls(export, server):
    stacks = read.folded_stacks(export(server, "folded"))
    assert stacks == SELF_NS and sum(stacks.values()) == 10000 + 6000 + 300


def test_callgrind_has_self_and_inclusive_costs_and_call_counts(export, server):
    profile = export(server, "callgrind")
    assert read.callgrind_costs(profile) == {"(all)": 0, **by_last_frame(SELF_NS)}
    inclusive = read.callgrind_costs(profile, inclusive="yes")
    assert inclusive == {"(all)": 16300, "serve": 16000, "parse": 7000, "copy": 802}
    assert "parse (3x)" in read.annotate(profile, "--tree=calling")


def test_probe_cost_is_taken_out_and_shown(export, write):
    capture = write(serving(probeCostNs=100, probeCostInRowNs=30))
    # Its own calls cost a path 30 ns each, and those of its callees the other 70.
    cost = {"serve": 270, "serve;parse": 160, "serve;parse;copy": 30, "copy": 30}
    net = {path: SELF_NS[path] - cost[path] for path in cost}
    assert read.folded_stacks(export(capture, "folded")) == net
    assert read.pprof_sums(export(capture, "pprof"), "wall") == net
    assert read.pprof_sums(export(capture, "pprof"), "probe_cost") == cost
    shown = read.callgrind_costs(export(capture, "callgrind"), "Probe")
    assert shown == {"(all)": 0, **by_last_frame(cost)}


def test_the_comment_is_shown(uprof, export, server):
    (mark,) = read.trace_events(export(server, "trace"), "I")
    assert mark["name"] == COMMENT
    assert COMMENT in read.pprof(export(server, "pprof"), "-comments")
    assert COMMENT in read.annotate(export(server, "callgrind"))
    assert COMMENT in uprof("export", server, "--format", "folded").stderr


def test_a_wrapped_ring_is_owned_up_to(uprof, export, write):
    capture = write({"f": function([call(100)] * 50, ring=10, callsLost=3)})
    notes = {
        name: uprof("export", capture, "--format", name, "-o", name).stderr
        for name in FORMATS
    }
    assert "10 of 53 calls" in notes.pop("trace")
    notes["in pprof"] = read.pprof(export(capture, "pprof"), "-comments")
    notes["in callgrind"] = read.annotate(export(capture, "callgrind"))
    for text in notes.values():
        assert "The ring of f" in text and "3 calls lost" in text
    (mark,) = read.trace_events(export(capture, "trace"), "I")
    assert "incomplete" in mark["name"] and mark["args"] == {"ring": "f"}


def test_any_bytes_stay_text(uprof, export, write):
    odd = '(7) a;b "c" \\ é\nfn=d\r\x1b[2J\x7f\x9b'
    calls = [at(0, 900, text=odd.encode() + b"\xff")]
    functions = {odd: function(calls, samples={"text": "string"}, file=odd, symbol=odd)}
    capture = write(functions, comment=odd, program=odd, threadNames={"43": odd})
    trace, profile, folded, callgrind = (export(capture, name) for name in FORMATS)
    (thread,) = read.devtools_threads(trace).values()
    assert thread["name"] == thread["process"] == odd
    assert thread["calls"][0]["path"] == [odd]
    assert thread["calls"][0]["args"]["text"].endswith("\\xff")
    (shown,) = read.pprof_sums(profile, "wall")
    assert shown.startswith('(7) a;b "c"') and "é\\x0afn=d\\x0d\\x1b[2J" in shown
    assert read.folded_stacks(folded) == {shown.replace(";", ":"): 900}
    assert read.callgrind_costs(callgrind) == {"(all)": 0, shown: 900}
    texts = [path.read_bytes().decode() for path in (trace, folded, callgrind)]
    texts += [read.pprof(profile, "-raw")]
    texts += [uprof("export", capture, "--format", "folded").stderr]
    assert not read.CONTROL_CODE.search("".join(texts))


def test_an_observers_calls_nest_by_time(export, tmp_path):
    functions = {
        name: function(made_function["calls"])
        for name, made_function in serving().items()
    }
    capture = made.write_observer_capture(tmp_path / "loop", functions, ring=8)
    trace, profile, folded, callgrind = (export(capture, name) for name in FORMATS)
    assert read.trace_paths(trace) == CALLS
    assert {t["pid"] for t in read.devtools_threads(trace).values()} == {42}
    assert read.folded_stacks(folded) == read.pprof_sums(profile, "wall") == SELF_NS
    assert {sample.labels["pid"] for sample in read.pprof_samples(profile)} == {"42"}
    assert read.callgrind_costs(callgrind)["parse"] == SELF_NS["serve;parse"]


def test_a_capture_without_calls(export, write):
    capture = write({"f": function()})
    assert json.loads(export(capture, "trace").read_text())["traceEvents"] == []
    assert read.pprof_samples(export(capture, "pprof")) == []
    assert read.folded_stacks(export(capture, "folded")) == {}
    assert "f" not in read.callgrind_costs(export(capture, "callgrind"))


@pytest.mark.parametrize("name", FORMATS)
def test_a_full_disk_is_reported(uprof, server, name):
    with open("/dev/full", "w") as full:
        result = uprof("export", server, "--format", name, stdout=full)
    assert_refused(result, "No space left")


@pytest.mark.unsanitized("no cap on memory leaves room for the shadow")
def test_exports_need_less_memory_than_the_rows(uprof, write):
    capture = write({"f": function([call(100)] * 100_000, stored=False)})
    limit = (capture / "0.bin").stat().st_size * 3 // 4

    def limit_memory():
        resource.setrlimit(resource.RLIMIT_DATA, (limit, limit))

    for name in FORMATS:
        words = ["export", capture, "--format", name, "-o", os.devnull]
        uprof.ok(*words, preexec_fn=limit_memory)


@pytest.mark.bpf
@core.each_method
def test_a_real_recursive_program(spawn, uprof, export, returns):
    target = core.start(spawn, "work_queue.c")
    probes = ["--step", "turn", "-f", "work", "-a", "name=str(arg2)"]
    tracer = uprof.attach(target, *probes, "--returns", returns)
    core.command(target, "turns 20 1")
    capture = tracer.stop()
    trace, profile, folded, callgrind = (export(capture.path, f) for f in FORMATS)
    calls = {"turn": 20, "turn;turn": 20, "turn;work": 40, "turn;turn;work": 40}
    calls["work"] = 20
    assert read.trace_paths(trace) == read.pprof_sums(profile, "calls") == calls

    thread = read.devtools_threads(trace)[target.pid]
    with open(f"/proc/{target.pid}/comm") as comm:
        assert thread["name"] == comm.read().strip()
    works = [c for c in thread["calls"] if c["path"][-1] == "work"]
    assert [c["ns"] for c in works] == [row.wallNs for row in capture.rows("work")]
    last_turn = [(len(c["path"]), c["args"].get("iteration")) for c in works[-5:]]
    assert last_turn == [(2, 38), (3, 39), (3, 39), (2, 38), (1, None)]
    assert [c["args"]["name"] for c in works[-3:]] == ["after", "after", "between"]

    rows = capture.rows("turn") + capture.rows("work")
    net = read.folded_stacks(folded)
    cost = sum(read.pprof_sums(profile, "probe_cost").values())
    assert net == read.pprof_sums(profile, "wall")
    assert sum(net.values()) + cost == sum(r.wallNs for r in rows if r.depth == 0)
    in_turns = sum(ns for path, ns in net.items() if path.startswith("turn"))
    assert read.callgrind_costs(callgrind, inclusive="yes")["turn"] == in_turns


@pytest.mark.bpf
def test_real_spans_are_async_events(spawn, uprof, export):
    target = core.start(spawn, "work_queue.c")
    begin = ["--begin", "submit", "--key", "arg0", "-a", "name=str(arg1)"]
    end = ["--end", "complete", "--key", "arg1"]
    tracer = uprof.attach(target, "--span", "job", *begin, *end)
    core.command(target, "hand_over 5")
    capture = tracer.stop()
    trace = export(capture.path, "trace")
    pairs = read.trace_pairs(trace)
    assert {b["args"]["name"]: (e["ts"] - b["ts"]) * 1000 for b, e in pairs} == {
        samples["name"]: row.wallNs
        for row, samples in zip(capture.rows("job"), capture.samples("job"))
    }
    assert [begin["cat"] for begin, _ in pairs] == ["span"] * 5
    assert read.trace_paths(trace) == {"submit": 5, "complete": 5}
    assert len(read.devtools_threads(trace)) == 2
    result = uprof("export", capture.path, "--format", "folded")
    assert "job" not in result.stdout and "5 spans left out" in result.stderr
