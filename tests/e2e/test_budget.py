# SPDX-License-Identifier: MIT
"""--budget. The target counts its calls, and times itself under a breakpoint."""

import json
import os
import re
import shutil
from typing import NamedTuple

import pytest
from support.core import assert_refused, code_of, each_method, functions
from harness import Capture, Redis, build, scaled, wait_until

EMULATED = scaled(1) > 1
# An emulated trap is so dear that a smaller budget has no room for the rare functions.
TIGHT_PERCENT = 25 if EMULATED else 2
CUT = {"cutByBudget"}
SEPARATE_FUNCTIONS = ["-O2", "-fno-ipa-icf", "-fno-ipa-cp"]


class Work(NamedTuple):
    calls: int
    rare_calls: int
    worst_percent: float  # of any second, spent with a breakpoint on `hot`
    cpu_seconds: float
    unstalled_percent: float  # that second, with each call as quick as the quick ones


@pytest.fixture
def program(tmp_path):
    """A copy, as one test's uretprobe would also take the returns of another's."""
    built = build("budget.c", flags=SEPARATE_FUNCTIONS)
    return shutil.copy(built, tmp_path / "budget")


@pytest.fixture
def target(spawn, program):
    process = spawn(program)
    process.expect("ready")
    return process


def work(target, workload, milliseconds, threads=1, parameter=0):
    answer = target.ask(f"{workload} {milliseconds} {threads} {parameter}")
    calls, rare_calls, worst, cpu_ns, unstalled = map(int, answer.split())
    return Work(calls, rare_calls, worst / 100, cpu_ns / 1e9, unstalled / 100)


def section(capture):
    return capture.manifest["sections"]["budget"]


def pauses(capture, label):
    return section(capture)["functions"][label]["pauses"]


def reported(uprof, *captures):
    report = uprof.json("report", *(capture.path for capture in captures))
    return {entry["name"]: entry for entry in report["functions"]}


def assert_kept(done, capture, percent):
    """The target's figures have the function's own work in them too."""
    assert_metered(done, capture)
    if not EMULATED:
        assert done.worst_percent <= 1.5 * percent


def assert_metered(done, capture):
    """A guest books as CPU time what its host takes away, so stalls are left out."""
    assert done.worst_percent > 0
    assert done.unstalled_percent <= 1.5 * section(capture)["worstSecondPercent"]


def assert_rows_begin_while_armed(capture, label):
    """A call that found the gate open may read the clock just after it has closed."""
    listed = pauses(capture, label)
    starts = [row.startMonoNs for row in capture.rows(label)]
    late = [s for s in starts if any(begin < s < end for begin, end in listed)]
    assert len(late) <= 2 * len(listed) < len(starts)


@pytest.mark.bpf
@each_method
@pytest.mark.usefixtures("quick_removal")
def test_a_hot_function_is_paused_and_rare_ones_stay_exact(target, uprof, returns):
    code = code_of(target)
    options = ["--budget", f"{TIGHT_PERCENT}%", "--returns", returns]
    tracer = uprof.attach(target, *functions("hot", "rare*"), *options)
    done = work(target, "mixed", 2500, threads=2)
    capture = tracer.stop()
    assert code_of(target) == code
    assert_kept(done, capture, TIGHT_PERCENT)
    for label in ("rare", "rare_and_long"):
        assert capture.exact_calls(label) == done.rare_calls
        assert not pauses(capture, label)
    assert not any(r.raised or r.flags for n in capture.timing for r in capture.rows(n))
    assert capture.errors.keys() <= CUT
    assert capture.errors.get("cutByBudget", 0) == capture.timing["hot"]["callsLost"]
    assert_rows_begin_while_armed(capture, "hot")

    listed = pauses(capture, "hot")
    paused_ns = sum(end - begin for begin, end in listed)
    hot, rare = (reported(uprof, capture)[name] for name in ("hot", "rare"))
    assert len(listed) > 1 or EMULATED
    assert hot["armedNs"] == capture.finished - capture.started - paused_ns
    assert (hot["covers"], hot["calls"]) == ("armed time", capture.calls("hot"))
    assert (rare["covers"], rare["estimate"]) == ("all calls", None)
    # The probes slow it many times over, which no scaling can undo.
    assert hot["estimate"]["slowedByProbes"]
    assert hot["calls"] < hot["estimate"]["calls"] < done.calls
    assert "pausing hot" in tracer.process.stderr
    assert re.search(r"^hot +[\d.]+% +~[\d,]+\+", tracer.process.stdout, re.M)


@pytest.mark.bpf
@each_method
def test_the_meter_covers_what_the_target_lost(target, uprof, returns):
    """The budget is so small that even a starved guest overspends it."""
    tracer = uprof.attach(target, "-f", "hot", "--budget", 2, "--returns", returns)
    done = work(target, "mixed", 1200)
    capture = tracer.stop()
    assert pauses(capture, "hot")
    assert_metered(done, capture)
    if done.unstalled_percent > 3:
        assert "cannot keep --budget" in tracer.process.stderr
    else:
        assert done.calls > 5 * capture.calls("hot")


@pytest.mark.bpf
@pytest.mark.usefixtures("quick_removal")
def test_after_the_main_thread_exits_a_pause_is_final(spawn, tmp_path, uprof):
    """Static, as any other test's probe on the shared loader would force a relink."""
    built = build("budget.c", flags=[*SEPARATE_FUNCTIONS, "-static"])
    target = spawn(shutil.copy(built, tmp_path))
    target.expect("ready")
    tracer = uprof.attach(target, *functions("hot", "rare"), "--budget", 5)
    assert target.ask("leave 0 0 0") == "ready"
    done = work(target, "mixed", 1500)
    tracer.process.expect_stderr("uprof: warning: hot stays disarmed")
    capture = tracer.stop()
    assert "main thread has exited" in tracer.process.stderr
    assert_kept(done, capture, 5)
    assert pauses(capture, "hot")[-1][1] == capture.finished
    assert capture.exact_calls("rare") == done.rare_calls


@pytest.mark.bpf
@pytest.mark.usefixtures("quick_removal")
def test_a_thousand_functions_stay_exact_beside_a_hot_one(target, uprof):
    tracer = uprof.attach(target, *functions("hot", "cold_*"), "--budget", 5)
    done = work(target, "wide", 1500)
    capture = tracer.stop()
    assert_kept(done, capture, 5)
    assert pauses(capture, "hot")
    assert {capture.exact_calls(f"cold_{n:03}") for n in range(1000)} == {1}


@pytest.mark.bpf
def test_a_function_within_the_budget_is_never_paused(target, uprof):
    tracer = uprof.attach(target, "-f", "hot", "--budget", 10)
    done = work(target, "paced", 1200, parameter=int(scaled(500)))
    capture = tracer.stop()
    assert capture.exact_calls("hot") == done.calls and not pauses(capture, "hot")
    assert "paus" not in tracer.process.stdout + tracer.process.stderr.split("wrote")[0]


@pytest.mark.bpf
@pytest.mark.usefixtures("quick_removal")
def test_estimates_are_near_the_truth_and_labelled_everywhere(target, uprof):
    tracer = uprof.attach(target, "-f", "hot", "--budget", 0.5)
    done = work(target, "paced", 3000, parameter=40)
    capture = tracer.stop()
    hot = reported(uprof, capture)["hot"]
    assert hot["calls"] < 0.7 * done.calls
    # On a loaded machine the target runs in fits, and the margin must own up to that.
    estimate = hot["estimate"]
    error = abs(estimate["calls"] - done.calls) / estimate["calls"]
    assert error < 0.15 + 2 * estimate["marginPercent"] / 100
    assert estimate["calls"] > 1.3 * hot["calls"]
    if done.cpu_seconds > 2.7:
        assert estimate["marginPercent"] < 50
    seconds = (capture.finished - capture.started) / 1e9
    assert hot["callsPerSecond"] == pytest.approx(
        hot["estimate"]["calls"] / seconds, 0.01
    )
    path = shutil.copytree(capture.path, capture.path.with_name("copy"))
    elsewhere = {**capture.manifest, "host": "another", "pid": 1}
    (path / "manifest.json").write_text(json.dumps(elsewhere))
    copy = Capture(path)
    twice = reported(uprof, capture, copy)["hot"]
    assert twice["armedNs"] == 2 * hot["armedNs"]
    assert twice["estimate"]["scale"] == pytest.approx(hot["estimate"]["scale"])

    for view in ([], ["--tree"], ["--slowest", 3]):
        assert "budget paused" in uprof.ok("report", capture.path, *view)
        text = json.dumps(uprof.json("report", capture.path, *view))
        assert "budget paused" in text or '"functionsPaused": 1' in text
    diff = uprof.json("diff", "--base", capture.path, "--new", copy.path)
    assert any("budget paused" in note for note in diff["functions"][0]["notes"])
    for name in ("csv", "trace", "pprof", "folded", "callgrind", "html"):
        path = capture.path.with_name(name)
        result = uprof("export", capture.path, "--format", name, "-o", path)
        assert result.returncode == 0 and "budget paused" in result.stderr, name
    assert "hot was armed" in capture.path.with_name("html").read_text()
    events = json.loads(capture.path.with_name("trace").read_text())["traceEvents"]
    marked = [event for event in events if event["cat"] == "pause"]
    assert len(marked) == 2 * len(pauses(capture, "hot"))

    section(capture)["functions"]["hot"]["pauses"].reverse()
    (capture.path / "manifest.json").write_text(json.dumps(capture.manifest))
    assert_refused(uprof("report", capture.path), 1, "pauses is out of order")


@pytest.mark.bpf
@each_method
@pytest.mark.usefixtures("quick_removal")
def test_calls_open_at_a_pause_are_never_mispaired(target, uprof, returns):
    probe = ["-f", "echo", "-a", "number=arg0", "-a", "nap=arg1", "--returns", returns]
    tracer = uprof.attach(target, *probe, "--budget", 3, "--rows", 1_000_000)
    work(target, "echoes", 1500, threads=6, parameter=250_000)
    capture = tracer.stop()
    books = capture.timing["echo"]
    assert capture.errors == {"cutByBudget": books["callsLost"]}
    assert books["callsOpen"] == 0
    for row, samples in zip(capture.rows("echo"), capture.samples("echo")):
        assert row.returnValue == samples["number"] and row.wallNs >= samples["nap"]
        assert not (row.raised or row.flags or row.depth)


@pytest.mark.bpf
@pytest.mark.usefixtures("quick_removal")
def test_few_rows_under_a_filter_have_a_wide_margin(target, uprof):
    tracer = uprof.attach(target, "-f", "hot", "--where", "arg0 < 3", "--budget", 0.5)
    work(target, "paced", 3000, parameter=40)
    hot = reported(uprof, tracer.stop())["hot"]
    estimate = hot["estimate"]
    assert hot["calls"] <= 3 and estimate["scale"] > 1.3
    # Two standard errors of 3 rows, if over 23% of the calls were missed.
    margin = estimate["marginPercent"]
    assert margin is None or margin > 50


@pytest.mark.bpf
@pytest.mark.usefixtures("quick_removal")
def test_a_pause_joins_no_two_spans_or_iterations(target, uprof):
    span = ["--span", "job", "--begin", "opening", "--key", "arg0", "-a", "first=arg1"]
    span += ["--end", "closing", "--key", "arg0", "-a", "last=arg1"]
    turns = ["--cycle", "turn", "-a", "n=arg0", "-f", "witness", "-a", "n=arg0"]
    tracer = uprof.attach(target, *span, *turns, "--budget", 3, "--rows", 1_000_000)
    done = work(target, "turns", 1500, parameter=100_000)
    capture = tracer.stop()
    assert pauses(capture, "job") == pauses(capture, "closing") != []
    assert capture.calls("job") > 100
    assert all(job["first"] == job["last"] for job in capture.samples("job"))
    assert capture.timing["job"]["callsOpen"] == 0
    assert reported(uprof, capture)["job"]["estimate"]["scale"] > 1

    rows = zip(capture.rows("turn"), capture.samples("turn"))
    number_of = {row.iteration: samples["n"] for row, samples in rows}
    assert capture.exact_calls("witness") == done.rare_calls
    for row, samples in zip(capture.rows("witness"), capture.samples("witness")):
        assert number_of.get(row.iteration, samples["n"]) == samples["n"]
    assert any(row.iteration == -1 for row in capture.rows("witness"))

    starts = {row.iteration: row.startMonoNs for row in capture.rows("turn")}
    longest = max(
        starts[i + 1] - starts[i]
        for i in starts
        if number_of.get(i + 1) == number_of[i] + 1
    )
    [loop] = uprof.json("report", capture.path, "--iterations")["loops"]
    assert loop["durationNs"]["max"] <= longest


@pytest.mark.bpf
@pytest.mark.usefixtures("quick_removal")
@pytest.mark.parametrize("mode", ["follow", "binary"])
def test_later_processes_and_filtered_calls_obey_it(program, target, uprof, mode):
    where = (
        ["--binary", program] if mode == "binary" else ["-p", target.pid, "--follow"]
    )
    options = ["-f", "hot", "--where", "arg0 == -1", "--budget", 2]
    tracer = uprof.start("attach", *where, *options).wait_until_armed()
    work(target, "mixed", 100)
    done = work(target, "mixed", 1500, threads=0)
    capture = tracer.stop()
    assert_kept(done, capture, 2)
    assert capture.timing["hot"]["callsFiltered"] > 0 == capture.calls("hot")


@pytest.mark.bpf
def test_slow_removal_keeps_the_budget_or_says_that_it_cannot(target, uprof):
    env = {"UPROF_DISABLE": "uprobe_multi,uprobe_session"}
    probes = ["-f", "hot", "-a", "value=arg0", "-f", "rare"]
    tracer = uprof.attach(target, *probes, "--budget", 2, env=env)
    done = work(target, "mixed", 2000)
    is_broken = done.worst_percent > 4 and not EMULATED
    if is_broken:
        # That is decided once the probes are out, and other tracers' removals go first.
        wait_until(lambda: "hot stays disarmed" in tracer.process.stderr, "giving up")
    capture = tracer.stop()
    assert "cannot be kept if a function is very hot" in tracer.process.stderr
    assert pauses(capture, "hot")
    if not EMULATED:
        assert capture.exact_calls("rare") == done.rare_calls
    if is_broken:
        assert "cannot keep --budget" in tracer.process.stderr
        assert "budget was not kept" in tracer.process.stdout
        assert not uprof.json("report", capture.path)["capture"]["budget"]["kept"]


@pytest.mark.bpf
def test_without_a_budget_a_cost_of_a_tenth_is_a_warning(target, uprof):
    tracer = uprof.attach(target, *functions("rare", "hot"), "--slower-than", "1s")
    work(target, "paced", 400, parameter=int(scaled(1000)))
    assert "--budget" not in tracer.process.stderr
    target.send("flat 20000 1 0")
    tracer.process.expect_stderr("uprof: warning: the probes are costing")
    said = r"an estimated (\d+)%(?: or more)? of its time, most of it in hot"
    assert 10 <= int(re.search(said, tracer.process.stderr)[1]) < 100
    assert "budget" not in tracer.stop().manifest.get("sections", {})


@pytest.mark.bpf
@pytest.mark.usefixtures("quick_removal")
def test_redis_with_malloc_traced(spawn, uprof):
    redis = Redis(spawn)
    probes = functions("malloc", "infoCommand")
    tracer = uprof.attach(redis.server, *probes, "--budget", 1)
    redis.benchmark(30_000)
    assert redis.commands_processed() >= 30_000
    capture = tracer.stop()
    assert capture.exact_calls("infoCommand") == 1
    assert any(pauses(capture, n) for n in capture.timing if n.startswith("malloc"))
    assert not any(row.raised for n in capture.timing for row in capture.rows(n))


@pytest.mark.parametrize("value", ["0", "101", "-1", "2x", "nan", ""])
def test_a_bad_percentage_is_refused(uprof, value):
    result = uprof("attach", "-p", os.getpid(), "-f", "f", "--budget", value)
    assert_refused(result, 2, "--budget", "percentage")
