# SPDX-License-Identifier: MIT
"""One recording of a real program, and the questions that `report` answers from it."""

import ctypes
import os
import shutil

import pytest
from support.core import start
from harness import Redis

pytestmark = pytest.mark.bpf

NAMED = ["-f", "work", "-a", "id=arg0", "-a", "name=str(arg2)"]
LIBC = "/usr/lib/x86_64-linux-gnu/libc.so.6"
SQLITE = "/usr/lib/x86_64-linux-gnu/libsqlite3.so.0"
COUNT_TO = (
    "with recursive c(n) as (select 1 union all select n + 1 from c limit {}) "
    "select {} from c;"
)


def record(spawn, uprof, line, *options):
    target = start(spawn, "work_queue.c")
    tracer = uprof.attach(target, *options)
    target.send(line)
    target.expect("done", timeout=100)
    return tracer.stop()


def calls_by(uprof, *args):
    return {g["value"]: g["calls"] for g in uprof.json("report", *args)["groups"]}


def test_slow_calls_keep_their_strings_after_the_ring_wraps(spawn, uprof):
    capture = record(spawn, uprof, "work 5000 1000", *NAMED, "--rows", 50)
    assert capture.timing["work"]["rowsDropped"] == 4950
    calls = uprof.json("report", capture.path, "--slowest", 100)["calls"]
    assert [c["wallNs"] for c in calls] == [
        r.wallNs for r, _ in capture.slowest("work")
    ]
    assert all(c["args"]["name"] == f"work {c['sequence']}" for c in calls)
    slept = {c["args"]["id"] for c in calls if c["blockedNs"] > 20e6}
    assert slept == set(range(0, 5000, 1000))


def test_a_million_distinct_strings_stay_under_the_cap(spawn, uprof):
    limits = ["--rows", 1_000_000, "--memory", "8M"]
    capture = record(spawn, uprof, "work 1000000 1000000", *NAMED, *limits)
    assert capture.entries("work") == 1_000_000
    assert capture.calls("work") > 200_000
    assert capture.manifest["strings"]["bytes"] < 2 << 20
    assert len(capture.strings) <= len(capture.rows("work")) + 100
    assert all(s["name"] == f"work {s['id']}" for s in capture.samples("work"))
    calls = uprof.json("report", capture.path, "--slowest", 100)["calls"]
    assert "work 0" in [c["args"]["name"] for c in calls]


def test_different_captures_merge_and_functions_can_be_chosen(spawn, uprof):
    first = record(spawn, uprof, "work 3", *NAMED)
    other = ["-f", "turn", "-f", "work", "-a", "name=str(arg2)"]
    second = record(spawn, uprof, "work 5 5", *other)
    third = record(spawn, uprof, "turns 4", "-f", "turn")
    paths = [first.path, second.path, third.path]
    found = {f["name"]: f for f in uprof.json("report", *paths)["functions"]}
    assert {name: f["calls"] for name, f in found.items()} == {"work": 8, "turn": 4}
    rows = first.rows("work") + second.rows("work")
    assert found["work"]["wallNs"]["total"] == sum(row.wallNs for row in rows)
    expected = {f"work {n}": 2 if n < 3 else 1 for n in range(5)}
    assert calls_by(uprof, *paths, "--by", "name") == expected
    by_process = calls_by(uprof, *paths, "--by", "process", "-f", "t*")
    assert by_process == {third.manifest["pid"]: 4}
    calls = uprof.json("report", *paths, "--slowest", 99, "-f", "work")["calls"]
    assert [c["wallNs"] for c in calls] == sorted(row.wallNs for row in rows)[::-1]
    assert [c["capture"] for c in calls if c["blockedNs"] > 20e6] == [1]


def test_a_total_includes_the_whole_probe_cost_of_its_callees(spawn, uprof):
    capture = record(spawn, uprof, "turns 50", "-f", "turn", "-f", "work")
    turn, work = capture.timing["turn"], capture.timing["work"]
    # Of each turn's three calls to work, one comes after it.
    cost = 50 * (turn["probeCostInRowNs"] + 2 * work["probeCostNs"])
    [found] = uprof.json("report", capture.path, "-f", "turn")["functions"]
    within = min(cost, found["wallNs"]["total"])
    assert found["includedProbeCost"] == {"knownNs": within, "mostNs": within}


def test_three_causes_of_slow_redis_commands_are_told_apart(spawn, uprof):
    redis = Redis(spawn, "--enable-debug-command", "yes")
    core = {min(os.sched_getaffinity(0))}
    os.sched_setaffinity(redis.server.pid, core)
    redis.ask("DEBUG", "POPULATE", 500_000)
    probe = ["-f", "call", "-a", "command=str(*(*(*(arg0+80))+8))"]
    tracer = uprof.attach(redis.server, "--cycle", "beforeSleep", *probe, "--rows", 500)
    redis.ask("KEYS", "*nothing*")
    redis.ask("DEBUG", "SLEEP", 0.2)
    rival = spawn("sh", "-c", "echo ready; while :; do :; done")
    os.sched_setaffinity(rival.pid, core)
    rival.expect("ready")
    os.setpriority(os.PRIO_PROCESS, redis.server.pid, 5)
    redis.ask("EVAL", "for i = 1, 10000000 do end", 0)
    rival.kill()
    redis.benchmark(2000)
    capture = tracer.stop()

    report = uprof.json("report", capture.path, "--slowest", 20, "-f", "call")
    assert report["coverage"]["covers"] == "all calls"
    calls = {c["args"]["command"]: c for c in reversed(report["calls"])}
    keys, sleep, crowded = calls["KEYS"], calls["DEBUG"], calls["EVAL"]
    assert 0 <= keys["iteration"] < sleep["iteration"] < crowded["iteration"]
    # The machine may have rivals of its own, so waiting for a core is never ruled out.
    assert keys["cpuNs"] > 5e6 and keys["blockedNs"] < keys["cpuNs"] / 10
    assert sleep["blockedNs"] > 190e6 and sleep["cpuNs"] < 20e6
    assert crowded["runqueueNs"] > max(crowded["cpuNs"] / 2, 10 * crowded["blockedNs"])
    assert 'command = "KEYS"' in uprof.ok("report", capture.path, "--slowest", 20)


def test_sqlite_steps_group_by_their_sql(uprof, tmp_path):
    copy = shutil.copy(SQLITE, tmp_path)
    many, one = COUNT_TO.format(3000, "n"), COUNT_TO.format(3000, "sum(n)")
    # A statement keeps its text in a private field, whose place depends on the release.
    offset = sql_offset(copy)
    tracer = uprof.run(
        *["-f", f"{copy}:sqlite3_step", "-a", f"sql=str(*(arg0+{offset}))", "--"],
        *["/usr/bin/sqlite3", "-init", "/dev/null", ":memory:", many, one],
        env={"LD_LIBRARY_PATH": str(tmp_path)},
    )
    found = calls_by(uprof, tracer.finish().path, "--by", "sql")
    assert (found[many], found[one]) == (3001, 2)


def sql_offset(library):
    """Finds the pointer that sqlite3_sql() returns among a statement's words."""
    sqlite = ctypes.CDLL(library)
    sqlite.sqlite3_sql.restype = ctypes.c_void_p
    database, statement = ctypes.c_void_p(), ctypes.POINTER(ctypes.c_void_p)()
    assert not sqlite.sqlite3_open(b":memory:", ctypes.byref(database))
    prepare = sqlite.sqlite3_prepare_v2
    assert not prepare(database, b"select 1", -1, ctypes.byref(statement), None)
    text = sqlite.sqlite3_sql(statement)
    return 8 * next(word for word in range(64) if statement[word] == text)


def test_malloc_groups_by_size(uprof, tmp_path):
    copy = shutil.copy(LIBC, tmp_path)
    private = {"LD_LIBRARY_PATH": str(tmp_path)}
    script = (
        "import ctypes; libc = ctypes.CDLL(None)\n"
        "for size in [12345] * 70 + [54321] * 3: libc.malloc(size)"
    )
    probe = ["-f", f"{copy}:malloc", "-a", "size=arg0"]
    tracer = uprof.run(
        *probe, "--", "/usr/bin/python3", "-I", "-S", "-c", script, env=private
    )
    found = calls_by(uprof, tracer.finish().path, "--by", "size")
    assert (found[12345], found[54321]) == (70, 3)
