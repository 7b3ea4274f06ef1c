# SPDX-License-Identifier: MIT
"""Targets that load code or confine themselves, before or after attach."""

import shutil

import pytest
from harness import wait_until
from support.hazards import (
    DECLINES_URETPROBES,
    KERNEL,
    PAIRING_UNCERTAIN,
    ask,
    assert_rows,
    breakpoints,
    calls,
    catch_up,
    each_link_kind,
    finish,
    hazard,
    launch,
    odd_ones,
    outcomes,
    stopped,
    wait_for_revoked_probes_to_go,
)

pytestmark = pytest.mark.bpf

HARMFUL = {
    "throws": (["plugin_throws.cc"], odd_ones(10)),
    "ucontext": (["plugin_switches.c", "coroutine_ucontext.c"], list(range(10))),
    "by_hand": (
        ["plugin_switches.c", "coroutine_by_hand.c", "switch_stack.S"],
        list(range(10)),
    ),
}
BOTH_FUNCTIONS = ["-f", "f", "-f", "identity"]
SECCOMP_SEES_URETPROBES = {"UPROF_DISABLE": "uretprobe_seccomp"}

this_and_an_older_kernel = pytest.mark.parametrize(
    "kernel", [{}, SECCOMP_SEES_URETPROBES], ids=["this", "older"]
)


@pytest.fixture
def plugin(tmp_path):
    return shutil.copy(hazard("plugin.c", shared=True), tmp_path)


def host_of(spawn, kind):
    sources, expected = HARMFUL[kind]
    return launch(spawn, hazard("host.c"), hazard(*sources, shared=True)), expected


@each_link_kind
def test_a_library_named_by_path_is_armed_beforehand(spawn, uprof, plugin, links):
    target = launch(spawn, hazard("host.c"), plugin)
    options = ["-f", f"{plugin}:plugin_work", "--returns", "proven"]
    tracer = uprof.attach(target, *options, env=links)
    with stopped(tracer.process.pid):
        made = calls(target, "load 10")
        ask(target, "unload")
        made += calls(target, "load 10")
    assert_rows(finish(tracer, target), "plugin_work", made)


def test_a_library_named_by_path_with_default_options(spawn, uprof, plugin):
    target = launch(spawn, hazard("host.c"), plugin)
    tracer = uprof.attach(target, "-f", f"{plugin}:plugin_work")
    made = calls(target, "load 10")
    assert_rows(finish(tracer, target), "plugin_work", made)


@each_link_kind
def test_a_library_named_by_name_is_armed_on_load(spawn, uprof, plugin, links):
    target = launch(spawn, hazard("host.c"), plugin)
    tracer = uprof.attach(target, "-f", "libplugin.so:plugin_work", env=links)
    with stopped(tracer.process.pid):
        early = calls(target, "load 10")
    catch_up(tracer.process.pid)
    made = calls(target, "work 10")
    ask(target, "unload")
    early += calls(target, "load 10")
    catch_up(tracer.process.pid)
    made += calls(target, "work 10")
    capture = finish(tracer, target)
    assert_rows(capture, "plugin_work", made, perhaps=early)
    assert "blind" in uprof.ok("report", capture.path).lower()


@each_link_kind
def test_run_sees_the_first_call_of_a_loaded_library(uprof, plugin, links):
    command = ["--", hazard("host.c"), plugin]
    tracer = uprof.run("-f", "libplugin.so:plugin_work", *command, env=links)
    tracer.process.expect("ready")
    made = calls(tracer.process, "load 10")
    capture = tracer.finish()
    assert_rows(capture, "plugin_work", made)
    assert capture.manifest["blindIntervals"] == []


@pytest.mark.parametrize("kind", HARMFUL)
def test_proven_is_unaffected_by_a_harmful_library(spawn, uprof, kind):
    target, expected = host_of(spawn, kind)
    tracer = uprof.attach(target, "-f", "f", "--returns", "proven")
    with stopped(tracer.process.pid):
        ask(target, "load 0 10")
    assert outcomes(finish(tracer, target), "f") == expected


@each_link_kind
def test_run_leaves_no_window_for_a_harmful_library(uprof, links):
    sources, expected = HARMFUL["throws"]
    command = ["--", hazard("host.c"), hazard(*sources, shared=True)]
    tracer = uprof.run("-f", "f", *command, env=links)
    tracer.process.send("load 0 10")
    assert outcomes(tracer.finish(), "f") == expected


@each_link_kind
@pytest.mark.parametrize("kind", HARMFUL)
def test_auto_judges_a_harmful_library(spawn, uprof, kind, links):
    target, expected = host_of(spawn, kind)
    tracer = uprof.attach(target, "-f", "f", env=links)
    before = [call.before for call in calls(target, "f 10")]
    ask(target, "load")
    if links or not DECLINES_URETPROBES:
        wait_for_revoked_probes_to_go(tracer.process.pid)
    catch_up(tracer.process.pid)
    ask(target, "drive 10")
    capture = finish(tracer, target)
    assert outcomes(capture, "f") == before + expected
    assert capture.timing["f"]["returns"] == "sites"


@pytest.mark.skipif(
    not DECLINES_URETPROBES, reason="this kernel cannot decline a uretprobe"
)
@pytest.mark.parametrize("kind", HARMFUL)
def test_auto_leaves_no_window_while_it_judges(spawn, uprof, kind):
    target, _ = host_of(spawn, kind)
    tracer = uprof.attach(target, "-f", "f")
    with stopped(tracer.process.pid):
        ask(target, "load 0 10")
    capture = finish(tracer, target)
    assert capture.entries("f") == 10
    assert capture.errors.get("codeUnjudged", 0) == 10 - capture.calls("f")


@each_link_kind
@pytest.mark.parametrize("extra", [[], ["--budget", "100"]], ids=["plain", "budget"])
def test_a_later_signal_handler_overrules_a_proof_in_each_process(
    spawn, uprof, links, extra
):
    host = hazard("host.c", flags=["-rdynamic"])
    target = launch(spawn, host, hazard("plugin_interrupts.c", shared=True))
    ask(target, "fork")
    options = ["--follow", "--returns", "proven", "-f", "awaits", "-f", "identity"]
    tracer = uprof.attach(target, *options, *extra, env=links)
    assert "2 by uretprobe" in tracer.process.stderr
    made = calls(target, "f 10") + calls(target, "worker 10")
    ask(target, "load")
    catch_up(tracer.process.pid)
    ask(target, "interrupt 10")
    made += calls(target, "f 10") + calls(target, "worker 10")
    capture = finish(tracer, target)
    assert outcomes(capture, "awaits") == [1] * 20
    assert capture.timing["awaits"]["returns"] == "sites"
    assert_rows(capture, "identity", made)
    assert capture.timing["identity"]["returns"] == "uretprobe"


def open_span_across_blind_interval(spawn, uprof):
    host = hazard("host.c", flags=["-rdynamic"])
    target = launch(spawn, host, hazard("plugin_interrupts.c", shared=True))
    span = ["--span", "job", "--begin", "identity", "--end", "awaits"]
    tracer = uprof.attach(target, *span)
    ask(target, "f 1")
    ask(target, "load")
    catch_up(tracer.process.pid)
    return target, tracer


def test_only_a_span_across_a_blind_interval_is_uncertain(spawn, uprof):
    target, tracer = open_span_across_blind_interval(spawn, uprof)
    for line in ("interrupt 1", "f 1", "interrupt 1"):
        ask(target, line)
    rows = finish(tracer, target).rows("job")
    assert [row.flags & PAIRING_UNCERTAIN for row in rows] == [PAIRING_UNCERTAIN, 0]


def test_a_span_stays_uncertain_if_its_process_exits_at_once(spawn, uprof):
    target, tracer = open_span_across_blind_interval(spawn, uprof)
    target.send("interrupt 1")
    assert target.wait().returncode == 0
    [row] = tracer.finish().rows("job")
    assert row.flags & PAIRING_UNCERTAIN


@pytest.mark.skipif(not DECLINES_URETPROBES, reason="this kernel declines no call")
def test_two_spans_with_declined_marks_do_not_pass_for_one(spawn, uprof, plugin):
    target = launch(spawn, hazard("host.c"), plugin)
    span = ["--span", "job", "--begin", "f", "--end", "call_plugin"]
    tracer = uprof.attach(target, *span)
    ask(target, "f 1")
    with stopped(tracer.process.pid):
        for line in ("load", "work 1", "f 1"):
            ask(target, line)
    catch_up(tracer.process.pid)
    for line in ("work 1", "f 1", "work 1"):
        ask(target, line)
    capture = finish(tracer, target)
    assert capture.manifest["blindIntervals"] == []
    flags = [row.flags & PAIRING_UNCERTAIN for row in capture.rows("job")]
    assert flags == [PAIRING_UNCERTAIN, 0]


@pytest.mark.skipif(KERNEL < (6, 10), reason="a slow removal makes for a single pause")
def test_a_spans_ends_are_paused_together_after_one_changes_method(spawn, uprof):
    target, _ = host_of(spawn, "throws")
    span = ["--span", "job", "--begin", "f", "--end", "identity"]
    tracer = uprof.attach(target, *span, "--budget", 1)
    ask(target, "load")
    catch_up(tracer.process.pid)
    ask(target, "f 20000")
    capture = finish(tracer, target)
    assert capture.timing["f"]["returns"] != capture.timing["identity"]["returns"]
    budgets = capture.manifest["sections"]["budget"]["functions"]
    assert budgets["f"]["pauses"] == budgets["identity"]["pauses"] != []


@each_link_kind
def test_a_harmless_library_leaves_the_uretprobe(spawn, uprof, plugin, links):
    target = launch(spawn, hazard("host.c"), plugin)
    tracer = uprof.attach(target, "-f", "f", env=links)
    made = calls(target, "f 10")
    with stopped(tracer.process.pid):
        ask(target, "load")
        unjudged = calls(target, "f 10")
    catch_up(tracer.process.pid)
    made += calls(target, "f 10")
    capture = finish(tracer, target)
    assert_rows(capture, "f", made, perhaps=unjudged)
    assert capture.entries("f") == 30
    assert capture.timing["f"]["returns"] == "uretprobe"


def assert_both_have_rows(capture, made):
    assert_rows(capture, "f", made)
    assert_rows(capture, "identity", made)
    return {books["returns"] for books in capture.timing.values()}


@this_and_an_older_kernel
def test_a_seccomp_filter_that_kills_on_uretprobe(spawn, uprof, kernel):
    target = launch(spawn, hazard("host.c"))
    ask(target, "confine")
    tracer = uprof.attach(target, *BOTH_FUNCTIONS, env=kernel)
    made = calls(target, "f 10")
    methods = assert_both_have_rows(finish(tracer, target), made)
    assert methods == {"sites"} or not kernel


@this_and_an_older_kernel
def test_proven_is_unaffected_by_a_later_seccomp_filter(spawn, uprof, kernel):
    target = launch(spawn, hazard("host.c"))
    tracer = uprof.attach(target, *BOTH_FUNCTIONS, "--returns", "proven", env=kernel)
    with stopped(tracer.process.pid):
        made = calls(target, "f 10") + calls(target, "confine 10")
    methods = assert_both_have_rows(finish(tracer, target), made)
    assert methods == {"sites"} or not kernel


def test_auto_judges_a_later_seccomp_filter(spawn, uprof):
    program = hazard("host.c")
    target = launch(spawn, program)
    tracer = uprof.attach(target, *BOTH_FUNCTIONS, env=SECCOMP_SEES_URETPROBES)
    made = calls(target, "f 10")
    entries = set(breakpoints(target.pid, program))
    ask(target, "confine")
    wait_until(lambda: set(breakpoints(target.pid, program)) - entries, "exit sites")
    wait_for_revoked_probes_to_go(tracer.process.pid)
    made += calls(target, "f 10")
    assert assert_both_have_rows(finish(tracer, target), made) == {"sites"}


@pytest.mark.skipif(KERNEL < (6, 14), reason="seccomp may see this kernel's uretprobes")
def test_auto_needs_no_time_for_a_seccomp_filter_on_a_new_kernel(spawn, uprof):
    target = launch(spawn, hazard("host.c"))
    tracer = uprof.attach(target, *BOTH_FUNCTIONS)
    with stopped(tracer.process.pid):
        made = calls(target, "confine 10")
    assert assert_both_have_rows(finish(tracer, target), made) == {"uretprobe"}


def test_a_shadow_stack(spawn, uprof):
    target = spawn(hazard("host.c"), env={"SHADOW_STACK": "1"})
    if target.readline() == "refused":
        pytest.skip("this processor or kernel has no user shadow stacks")
    target.expect("ready")
    tracer = uprof.attach(target, "-f", "f")
    made = calls(target, "f 10")
    assert_rows(finish(tracer, target), "f", made)
