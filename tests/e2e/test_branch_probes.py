# SPDX-License-Identifier: MIT
"""The edges that probes on branches give, against single-stepping the same calls."""

import shutil
from collections import Counter

import pytest
from support.core import command, each_method, functions
from harness import LONG, build
from harness.edges import Edges, PathFlag
from support.stepping import SQLITE, paths_program, plt_of, sqlite_program, step

pytestmark = pytest.mark.bpf

PLAIN = ("-fcf-protection=none",)
CET = ("-fcf-protection=full",)
FIXED = ("-fno-pie", "-no-pie")
BUILDS = [
    ("gcc", "-O2", *PLAIN),
    ("gcc", "-O2", *CET),
    ("gcc", "-O0", *CET),
    ("clang", "-O2", *CET),
    ("clang", "-O2", *PLAIN, *FIXED),
]
if LONG:
    BUILDS = [
        (compiler, level, *protection, *layout)
        for compiler in ("gcc", "clang")
        for level in ("-O0", "-O2", "-Os")
        for protection in (PLAIN, CET)
        for layout in ((), FIXED)
    ]
each_build = pytest.mark.parametrize("how", BUILDS, ids="".join)

CALLEES = ["outer", "middle", "inner", "twice", "rare"]


@pytest.fixture
def record(spawn, uprof, tmp_path):
    def run(program, names, commands, *options, **settings):
        """Returns the capture and what the commands printed."""
        # Another test's uretprobe on the same file would act at our probes too.
        if program.parent != tmp_path:
            program = shutil.copy(program, tmp_path)
        target = spawn(program)
        target.expect("ready")
        probes = ["--branches=probes", *functions(*names)]
        tracer = uprof.attach(target, *probes, *options, **settings)
        output = [line for text in commands for line in command(target, text)]
        capture = tracer.stop()
        assert target.wait().returncode == 0
        return capture, output

    return run


def assert_same(capture, output, trace, *within):
    """Returns the edges."""
    edges = Edges(capture)
    assert output == trace.output
    assert [site for site in edges.sites if site.unknown] == []
    assert edges.counts() == trace.edges(*within) != Counter()
    assert {
        site.at[:2]: site.not_taken for site in edges.sites if site.not_taken
    } == Counter(
        trace.locate(branch.source)
        for branch in trace.branches(*within)
        if not branch.taken
    )
    assert edges.facts["branchesLost"] == 0
    return edges


def assert_same_paths(capture, edges, trace, names, within):
    """Each outermost call has the set that the same call has in the reference."""
    extents = trace.extents(*within)
    expected = Counter(
        frozenset(
            (*trace.locate(branch.source), *trace.locate(branch.target))
            for branch in call.branches
            if branch.taken and any(branch.source in extent for extent in extents)
        )
        for call in trace.calls
    )
    paths = [
        edges.path(row) for name in names for row in capture.rows(name) if not row.depth
    ]
    assert Counter(path.edges for path in paths) == expected
    assert not any(path.flags for path in paths)


@each_method
@each_build
def test_loops_tables_pointers_recursion_and_threads(
    spawn, record, tmp_path, how, returns
):
    program = paths_program(*how)
    names = ["loops", "table", "indirect", "recurse"]
    commands = ["loops 6", "table 10", "indirect 6", "recurse 6", "threads 3 4"]
    trace = step(spawn, tmp_path, program, names, *commands)
    capture, output = record(program, names, commands, "--returns", returns)
    edges = assert_same(capture, output, trace, *names)
    assert_same_paths(capture, edges, trace, names, names)


@each_method
@each_build
def test_callees_count_only_inside_a_call(spawn, record, tmp_path, how, returns):
    program = paths_program(*how)
    names = ["outer", "tail", "with_cold"]
    commands = [
        "middle 5",
        "outer 6",
        "tail 12",
        "middle 4",
        "with_cold 15",
        "middle 3",
    ]
    trace = step(spawn, tmp_path, program, names, *commands)
    options = ["--returns", returns, "--branch-depth", 2]
    capture, output = record(program, names, commands, *options)
    assert_same(capture, output, trace, "tail", "with_cold", *CALLEES)


def test_sets_reach_two_levels_down(spawn, record, tmp_path):
    program = paths_program()
    trace = step(spawn, tmp_path, program, ["outer"], "outer 6")
    capture, output = record(program, ["outer"], ["outer 6"], "--branch-depth", 2)
    edges = assert_same(capture, output, trace, *CALLEES)
    assert_same_paths(capture, edges, trace, ["outer"], CALLEES)


def test_depth_counts_levels_of_calls(spawn, record, tmp_path):
    program = paths_program()
    trace = step(spawn, tmp_path, program, ["outer"], "outer 6")
    options = ["--branch-depth", 1]
    capture, output = record(program, ["outer"], ["outer 6"], *options)
    edges = assert_same(capture, output, trace, "outer", "middle")
    assert_same_paths(capture, edges, trace, ["outer"], ["outer", "middle"])
    assert trace.edges("inner")


@each_method
def test_perf_events_give_the_same(spawn, record, tmp_path, returns):
    program = paths_program("gcc", *CET)
    trace = step(spawn, tmp_path, program, ["middle"], "middle 8")
    options = ["--returns", returns, "--branch-depth", 1]
    older = {"UPROF_DISABLE": "uprobe_session,uprobe_multi"}
    capture, output = record(program, ["middle"], ["middle 8"], *options, env=older)
    assert "perf" in capture.manifest["linkKind"]
    edges = assert_same(capture, output, trace, "middle", "inner")
    assert_same_paths(capture, edges, trace, ["middle"], ["middle", "inner"])


@each_method
def test_functions_of_sqlite(spawn, record, tmp_path, returns):
    program = sqlite_program(tmp_path)
    names, commands = ["sqlite3_complete", "sqlite3VdbeExec"], ["complete 4", "query 1"]
    trace = step(spawn, tmp_path, program, names, *commands)
    capture, output = record(program, names, commands, "--returns", returns)
    edges = assert_same(capture, output, trace, *names)
    assert_same_paths(capture, edges, trace, names, names)
    assert len(edges.edges) > 100


def test_a_callee_in_a_library_is_reached_through_the_plt(spawn, record, tmp_path):
    program = sqlite_program(tmp_path)
    trace = step(spawn, tmp_path, program, ["complete"], "complete 4")
    options = ["--branch-depth", 1]
    capture, _ = record(program, ["complete"], ["complete 4"], *options)
    counts = Edges(capture).counts()
    assert counts <= trace.edges()
    assert trace.edges("complete", "sqlite3_complete") <= counts
    entry = trace.locate(trace.extents("sqlite3_complete")[0].start)
    assert [n for edge, n in counts.items() if edge[2:] == entry] == [4]


def forms_program():
    return build("branches/forms.c", "branches/forms.S")


@each_method
def test_rare_branches_and_shared_sites(spawn, record, tmp_path, returns):
    names = ["conditions", "counters", "countdown", "forwards"]
    commands = [f"{name} 8" for name in names]
    trace = step(spawn, tmp_path, forms_program(), names, *commands)
    capture, output = record(forms_program(), names, commands, "--returns", returns)
    edges = assert_same(capture, output, trace, *names)
    assert_same_paths(capture, edges, trace, names, names)


def test_returns_that_cannot_be_inferred(spawn, record, tmp_path):
    names, commands = ["odd_returns"], ["odd_returns 4"]
    trace = step(spawn, tmp_path, forms_program(), names, *commands)
    capture, output = record(forms_program(), names, commands, "--returns", "uretprobe")
    assert_same(capture, output, trace, *names)


def test_what_cannot_be_probed_is_listed(spawn, record, tmp_path):
    names, commands = ["prefixed", "inline_text"], ["prefixed 8", "inline_text 2"]
    trace = step(spawn, tmp_path, forms_program(), names, *commands)
    capture, output = record(forms_program(), names, commands, "--returns", "uretprobe")
    assert output == trace.output
    edges = Edges(capture)
    unknown = {site.at[:2]: site for site in edges.sites if site.unknown}
    reasons = Counter((s.at.symbol, s.unknown) for s in unknown.values())
    assert reasons["prefixed", "an instruction with a notrack or segment prefix"] == 2
    assert all(s.unknown for s in edges.sites if s.at.symbol == "inline_text")
    known = {e: n for e, n in trace.edges("prefixed").items() if e[:2] not in unknown}
    assert edges.counts() == known != {}
    for name in names:
        flags = {edges.path(row).flags for row in capture.rows(name)}
        assert flags == {PathFlag.UNKNOWN_SITE}


def test_all_of_sqlite_below_a_call(spawn, record, tmp_path):
    program, name = sqlite_program(tmp_path), "sqlite3_step"
    trace = step(spawn, tmp_path, program, [name], "query 1")
    capture, output = record(program, [name], ["query 1"], "--branch-depth", 16)
    edges = Edges(capture)
    # What libc does depends on where things lie in memory, and a PLT stub is watched
    # only from watched callers.
    stubs = plt_of(str(SQLITE))
    watched = {
        site.at[:2]
        for site in edges.sites
        if "sqlite" in site.at.file and site.at.address not in stubs
    }
    seen, expected = (
        {edge: count for edge, count in counts.items() if edge[:2] in watched}
        for counts in (edges.counts(), trace.edges())
    )
    assert output == trace.output and len(watched) > 10000
    assert seen == expected and len(seen) > 500


@each_method
def test_a_handler_of_exceptions(spawn, record, tmp_path, returns):
    between = build("hazards/c_between.c", shared=True)
    shutil.copy(between, tmp_path)
    flags = ["-Wl,-z,now", "-Wl,-rpath,$ORIGIN"]
    program = build("hazards/exceptions.cc", libraries=[between], flags=flags)
    trace = step(spawn, tmp_path, program, ["catches"], "catches 2")
    capture, output = record(program, ["catches"], ["catches 2"], "--returns", returns)
    edges = assert_same(capture, output, trace, "catches")
    assert_same_paths(capture, edges, trace, ["catches"], ["catches"])


def test_a_retpoline_hides_its_target_and_says_so(spawn, record, tmp_path):
    program = paths_program("gcc", *PLAIN, "-mindirect-branch=thunk")
    trace = step(spawn, tmp_path, program, ["indirect"], "indirect 6")
    capture, _ = record(program, ["indirect"], ["indirect 6"])
    edges = Edges(capture)
    assert edges.counts() == trace.edges("indirect")
    assert sum("retpoline" in site.unknown for site in edges.sites) == 3
