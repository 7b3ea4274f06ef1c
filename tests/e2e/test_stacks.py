# SPDX-License-Identifier: MIT
"""Stack samples of real programs, against their own clocks, perf and pprof."""

import collections
import re
import shutil
import signal
import subprocess
from types import SimpleNamespace

import pytest

from support import export_readers as readers
from harness import TARGETS, Processes, Unavailable, Uprof, build, wait_until
from harness.stacks import Stacks, names
from support.made_captures import assert_refused, unwrapped

pytestmark = pytest.mark.bpf

HZ = 997
MS = 10**6
UNPADDED = ["-pthread", "-falign-functions=1", "-fno-reorder-functions"]
SOURCE = (TARGETS / "time_split.c").read_text().splitlines()


def line_of(mark):
    return 1 + next(n for n, text in enumerate(SOURCE) if f"line: {mark}" in text)


def spent(target, command):
    """The CPU time of each function, by the target's clock."""
    target.send(command)
    lines = iter(target.readline, "done")
    return {name: int(ns) for name, ns in map(str.split, lines)}


def record(spawn, uprof, program, command, *options):
    target = spawn(program)
    target.expect("ready")
    tracer = uprof.attach(target, f"--sample={HZ}", *options)
    truth = spent(target, command)
    capture = tracer.stop()
    return SimpleNamespace(
        capture=capture,
        path=capture.path,
        stacks=Stacks(capture),
        truth=truth,
        pid=target.pid,
        summary=tracer.process.stdout,
    )


@pytest.fixture(scope="module")
def program():
    return build("time_split.c", flags=UNPADDED)


@pytest.fixture(scope="module")
def recorder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stacks")
    with Processes(folder) as processes:
        uprof = Uprof(processes.spawn, folder)
        yield lambda *args: record(processes.spawn, uprof, *args)


@pytest.fixture(scope="module")
def split(recorder, program):
    return recorder(program, "split 900", "--comment", "before the fix")


@pytest.fixture(scope="module")
def requests(recorder, program):
    """The ring keeps 20 of the calls, so that most are only among the slowest."""
    return recorder(program, "requests 100", "-f", "handle", "--rows", 20)


def by_name(report):
    return {function["name"]: function for function in report["functions"]}


def symbol_addresses(path):
    lines = map(str.split, readers.output_of("nm", "--defined-only", path).splitlines())
    return {name: int(address, 16) for address, _, name in lines}


def test_shares_match_the_targets_own_clock(uprof, split, program):
    report = uprof.json("report", split.path, "--stacks")
    functions, facts = by_name(report), report["stacks"]
    assert facts["samples"] == split.stacks.samples > 400
    assert facts["samplesWhole"] >= 0.98 * facts["samples"]
    assert facts["estimatedCpuNs"] == pytest.approx(sum(split.truth.values()), rel=0.25)
    assert sum(f["selfSamples"] for f in report["functions"]) == facts["samples"]
    for name, ns in split.truth.items():
        share = functions[name]["totalSamples"] / facts["samples"]
        assert share == pytest.approx(ns / sum(split.truth.values()), abs=0.06), name
        assert functions[name]["totalSamples"] == split.stacks.total(name)
        assert functions[name]["file"] == str(program)
        assert int(functions[name]["address"], 16) == symbol_addresses(program)[name]
    assert max(path.count("descend") for path in split.stacks.paths()) == 6


def test_a_call_at_the_very_end_keeps_its_functions_name(split, program):
    stacks = [s for _, s, _ in split.stacks.totals if "never_returns" in names(s)]
    callers = {stack[names(stack).index("never_returns") - 1] for stack in stacks}
    [caller] = callers
    assert caller.function.name == "ends_in_a_call"
    assert caller.address + 1 in symbol_addresses(program).values()


def test_the_text_ranks_by_self_and_by_total(uprof, split):
    def ranked(text):
        return re.findall(r"(?m)^ *\S+% +[\d,]+ +\S+% +[\d,]+  (\S+)", text)

    text = uprof.ok("report", split.path, "--stacks", "--top", 3)
    assert ranked(text)[:3] == ["heavy", "light", "descend"]
    assert "heavy" in ranked(text)[3:] and "of them outer callers" in text
    every = ranked(uprof.ok("report", split.path, "--top", 1000))
    assert every.index("_start") < every.index("main") < every.index("ends_in_a_call")
    assert f"{split.stacks.samples:,} stack samples at {HZ} Hz" in text
    for brief in (split.summary, uprof.ok("report", split.path)):
        assert ranked(brief)[0] == "heavy" and "No calls" not in brief
    inlined = uprof.ok("report", split.path, "--inlined")
    assert ranked(inlined)[0] == "churn" and "churn (inlined)" in inlined
    assert set(ranked(uprof.ok("report", split.path, "--stacks", "-f", "l?ght"))) == {
        "light"
    }


def test_go_tool_pprof_reads_lines_inlines_and_labels(uprof, split, program, tmp_path):
    path = tmp_path / "cpu.pb.gz"
    uprof.ok("export", split.path, "--format", "pprof", "-o", path)
    assert path.read_bytes()[:2] == b"\x1f\x8b"
    top = readers.pprof(path, "-top", "-sample_index=samples", "-nodefraction=0")
    totals = dict(
        (name, int(count)) for count, name in re.findall(r"% +(\d+) +\S+% +(\S+)", top)
    )
    for name in split.truth:
        assert totals[name] == split.stacks.total(name)
    assert "File: time_split" in top and "before the fix" in top
    raw = readers.pprof(path, "-raw")
    notes = readers.output_of("readelf", "-n", program)
    build_id = re.search(r"Build ID: (\w+)", notes)[1]
    assert re.search(rf"(?m)^1: \S+ {program} {build_id} \[FN\]\[FL\]\[LN\]\[IN\]", raw)
    frames = [
        rf"{name} \S+/time_split\.c:{line_of(name)}\b.*"
        for name in ("churn", "burn", "heavy")
    ]
    assert re.search(r"\n +".join(frames), raw)
    assert f"Period: {10**9 // HZ}" in raw
    for label in ("process:[time_split]", "thread:[time_split]", f"tid:[{split.pid}]"):
        assert label in raw


def test_lines_agree_with_addr2line(split, program):
    ours = [place for place in split.stacks.locations if place.file == str(program)]
    assert len(ours) > 10
    for location in ours:
        # addr2line gives these to whichever symbol comes before them.
        if location.places[0].function.name.startswith("[PLT"):
            continue
        lines = readers.output_of(
            "llvm-addr2line", "-fi", "-e", program, hex(location.address)
        ).splitlines()
        expected = [
            (name, int(re.search(r":(\d+)", where)[1]))
            for name, where in zip(lines[::2], lines[1::2])
        ]
        assert [(p.function.name, p.line) for p in location.places] == expected


def test_folded_and_callgrind_hold_every_sample(uprof, split, tmp_path):
    path = tmp_path / "export"
    uprof.ok("export", split.path, "--format", "folded", "-o", path)
    paths = split.stacks.paths()
    assert readers.folded_stacks(path) == {";".join(p): n for p, n in paths.items()}
    uprof.ok("export", split.path, "--format", "callgrind", "-o", path)
    costs = readers.callgrind_costs(path, "Samples", inclusive="yes")
    for name in ("main", *split.truth):
        assert costs[name] == split.stacks.total(name)


def test_perf_finds_the_same_top_functions(spawn, uprof, split, program, tmp_path):
    if not shutil.which("perf"):
        raise Unavailable("perf is not installed")
    target = spawn(program)
    target.expect("ready")
    data = tmp_path / "perf.data"
    options = ["-F", HZ, "--call-graph", "dwarf", "--no-buildid-cache", "--delay=1"]
    perf = spawn("perf", "record", *options, "-p", target.pid, "-o", data)
    wait_until(lambda: "Events enabled" in perf.stderr or not perf.alive(), "perf")
    if not perf.alive():
        raise Unavailable(f"perf does not work here: {perf.stderr[:200]}")
    spent(target, "split 900")
    perf.signal(signal.SIGINT)
    perf.wait()
    flags = ["--stdio", "--no-children", "-g", "none", "--sort", "sym", "-i", data]
    text = spawn("perf", "report", *flags).wait().stdout
    theirs = re.findall(r"(?m)^ +([\d.]+)% +\[\.\] (\S+)", text)[:4]
    report = uprof.json("report", split.path, "--stacks")
    ours = [f for f in report["functions"] if f["kind"] == "symbol"][:4]
    assert [name for _, name in theirs] == [function["name"] for function in ours]
    for (percent, _), function in zip(theirs, ours):
        share = 100 * function["selfSamples"] / report["stacks"]["samples"]
        assert share == pytest.approx(float(percent), abs=8)
    size = sum(file.stat().st_size for file in split.path.iterdir())
    assert size <= data.stat().st_size / 20


@pytest.mark.parametrize("has_debug_file", [False, True])
def test_a_stripped_file(recorder, program, tmp_path, has_debug_file):
    """One symbol stays, which must not lend its name to the functions after it."""
    copy, debug = tmp_path / "stripped", tmp_path / "stripped.debug"
    link = [f"--add-gnu-debuglink={debug}"] if has_debug_file else []
    subprocess.run(["objcopy", "--only-keep-debug", program, debug], check=True)
    subprocess.run(["objcopy", "-S", "-K", "heavy", *link, program, copy], check=True)
    recorded = recorder(copy, "split 300")
    stacks, addresses = recorded.stacks, symbol_addresses(program)
    for name, ns in recorded.truth.items():
        is_named = has_debug_file or name == "heavy"
        samples = stacks.total(name if is_named else f"stripped+{addresses[name]:#x}")
        share = ns / sum(recorded.truth.values())
        assert samples and samples / stacks.samples == pytest.approx(share, abs=0.1)
    assert ("churn" in {f.name for f in stacks.functions}) == has_debug_file


def test_cxx_names_are_readable_and_overloads_apart(recorder):
    stacks = recorder(build("sampled_names.cc"), "work 60").stacks
    for name in (
        "shop::Till::ring(int)",
        "shop::Till::ring(double)",
        "shop::count<long>",
    ):
        assert stacks.total(name), stacks.paths()


def samples_in(requests, slower_than):
    rows = [r for r, _ in requests.capture.slowest("handle") if r.wallNs > slower_than]
    paths = collections.Counter(
        names(moment.stack)
        for moment in requests.stacks.timeline
        for row in rows
        if moment.thread.tid == row.nativeTid
        and row.startMonoNs <= moment.time <= row.endMonoNs
    )
    return rows, paths


def test_within_keeps_one_functions_samples(uprof, requests):
    report = uprof.json("report", requests.path, "--within", "handle")
    functions, within = by_name(report), report["stacks"]["within"]
    assert requests.stacks.total("bystander") and "bystander" not in functions
    for name in ("usual_path", "rare_path"):
        assert functions[name]["totalSamples"] == requests.stacks.total(name)
    assert (within["calls"], within["callsWithoutRow"]) == (100, 0)
    assert within["cpuNs"] == pytest.approx(requests.truth["handle"], rel=0.2)
    assert within["wallNs"] - within["cpuNs"] >= 0.95 * 10 * 30 * MS


def test_within_keeps_the_slow_calls(uprof, requests, tmp_path):
    rows, paths = samples_in(requests, 50 * MS)
    slow = [requests.path, "--within", "handle", "--slower-than", "50ms"]
    report = uprof.json("report", *slow)
    functions = by_name(report)
    assert report["stacks"]["within"]["calls"] == len(rows) >= 10
    assert report["functions"][0]["name"] == "rare_path"
    assert functions["rare_path"]["totalSamples"] == requests.stacks.total("rare_path")
    text = unwrapped(uprof.ok("report", *slow))
    assert f"{paths.total():,} stack samples of {requests.stacks.samples:,}" in text
    assert f"Within {len(rows)} calls of handle slower than 50.0ms" in text
    assert "Time off the CPU has no samples" in text

    path = tmp_path / "slow"
    uprof.ok("export", *slow, "--format", "folded", "-o", path)
    assert readers.folded_stacks(path) == {";".join(p): n for p, n in paths.items()}
    uprof.ok("export", *slow, "--format", "pprof", "-o", path)
    top = readers.pprof(path, "-top", "-sample_index=samples")
    assert f"of {paths.total()} total" in top and "slower than 50.0ms" in top


def test_an_export_says_which_profile_it_holds(uprof, requests):
    stacks = uprof("export", requests.path, "--format", "folded")
    assert "Wrote the stack samples" in stacks.stderr and ";main;" in stacks.stdout
    calls = uprof("export", requests.path, "--format=folded", "--profile=calls")
    assert "Wrote the timed calls" in calls.stderr
    assert re.fullmatch(r"handle \d+\n", calls.stdout)
    assert re.search(r"(?ms)^handle .*rare_path", requests.summary)


def test_views_of_calls_explain_a_capture_of_samples(uprof, split):
    for view in (["--tree"], ["--slowest", 3], ["--iterations"], ["--by", "thread"]):
        assert_refused(uprof("report", split.path, *view), "use --stacks")
    assert_refused(uprof("report", split.path, "--within", "heavy"), "-f 'heavy'")
    diff = uprof("diff", "--base", split.path, "--new", split.path)
    assert_refused(diff, "only stack samples", "-diff_base")
    assert (
        "holds no stack samples" in uprof("export", split.path, "--format=csv").stderr
    )
