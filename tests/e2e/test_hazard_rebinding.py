# SPDX-License-Identifier: MIT
"""Processes that bind an imported name to other code than the first one did."""

import pytest
from support.hazards import (
    DECLINES_URETPROBES,
    ask,
    both_policies,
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

each_import = pytest.mark.parametrize("function", ["calls_library", "calls_c_library"])
BEFORE_AND_AFTER = [*range(10), *odd_ones(10)]


def thrower():
    return hazard("rebound_thrower.cc", shared=True)


def host(*first):
    leaf = hazard("rebound_leaf.c", shared=True)
    callers = hazard("rebound_callers.c", shared=True, libraries=[leaf])
    return hazard("rebound_host.cc", libraries=[callers, *first, leaf])


def started(spawn, function):
    return launch(spawn, host(), function, thrower())


@both_policies
@each_import
@pytest.mark.parametrize("how", ["preloaded", "linked"])
def test_a_followed_program_binds_otherwise(spawn, uprof, function, returns, how):
    other = host(thrower()) if how == "linked" else host()
    preload = f"LD_PRELOAD={thrower()}" if how == "preloaded" else ""
    script = f"{host()} {function} && {preload} {other} {function}"
    shell = launch(spawn, "sh", "-c", script)
    tracer = uprof.attach(shell, "--follow", "--returns", returns, "-f", function)
    assert ask(shell, "call 10") == ["0"]
    assert ask(shell, "exit") == []
    catch_up(tracer.process.pid)
    assert ask(shell, "call 10") == ["5"]
    assert outcomes(finish(tracer, shell), function) == BEFORE_AND_AFTER


@both_policies
@each_import
def test_a_followed_exec_leaves_no_window(spawn, uprof, function, returns):
    shell = launch(spawn, "sh", "-c", f"{host()} {function} {thrower()} && true")
    tracer = uprof.attach(shell, "--follow", "--returns", returns, "-f", function)
    with stopped(tracer.process.pid):
        ask(shell, "exec 1")
        assert ask(shell, "call 10") == ["5"]
    assert outcomes(finish(tracer, shell), function) == odd_ones(10)


def self_contained_host():
    leaf = hazard("rebound_leaf.c", shared=True)
    callers = hazard("rebound_callers.c", flags=["-c"])
    return hazard("rebound_host.cc", libraries=[callers, leaf])


@each_import
def test_the_followed_program_itself_keeps_the_uretprobe_until_rebound(
    spawn, uprof, function
):
    for preloads, caught, method in [(0, "0", "uretprobe"), (1, "5", "sites")]:
        target = launch(spawn, self_contained_host(), function, thrower())
        tracer = uprof.attach(target, "--follow", "-f", function)
        ask(target, f"exec {preloads}")
        wait_for_revoked_probes_to_go(tracer.process.pid)
        catch_up(tracer.process.pid)
        assert ask(target, "call 10") == [caught]
        capture = finish(tracer, target)
        assert capture.exact_calls(function) == 10
        assert capture.timing[function]["returns"] == method


@each_import
def test_another_followed_program_gets_sites(spawn, uprof, function):
    program = f"{self_contained_host()} {function}"
    script = f"{program} && LD_PRELOAD={thrower()} {program}"
    options = ["--follow", "-f", f"{self_contained_host()}:{function}"]
    tracer = uprof.run(*options, "--", "sh", "-c", script)
    assert "0 by uretprobe, 1 by exit sites" in tracer.process.stderr
    tracer.process.expect("ready")
    assert ask(tracer.process, "exit") == []
    assert ask(tracer.process, "call 10") == ["5"]
    tracer.process.close_stdin()
    [timing] = tracer.finish().timing.values()
    assert timing["returns"] == "sites"


@both_policies
@each_import
def test_run_leaves_no_window_at_an_exec(uprof, function, returns):
    command = ["--", host(), function, thrower()]
    tracer = uprof.run("--returns", returns, "-f", function, *command)
    tracer.process.expect("ready")
    assert ask(tracer.process, "call 10") == ["0"]
    ask(tracer.process, "exec 1")
    assert ask(tracer.process, "call 10") == ["5"]
    assert outcomes(tracer.finish(), function) == BEFORE_AND_AFTER


@both_policies
def test_an_exec_leaves_no_window_for_another_library(spawn, uprof, returns):
    if returns == "auto" and not DECLINES_URETPROBES:
        pytest.skip("this kernel cannot decline a uretprobe")
    target = started(spawn, "calls_library")
    tracer = uprof.attach(target, "--returns", returns, "-f", "calls_library")
    with stopped(tracer.process.pid):
        ask(target, "exec 1")
        assert ask(target, "call 10") == ["5"]
    assert finish(tracer, target).entries("calls_library") == 10


@each_link_kind
@each_import
def test_a_new_binding_undoes_a_proof(spawn, uprof, function, links):
    target = started(spawn, function)
    tracer = uprof.attach(target, "-f", function, "-f", "calls_nothing", env=links)
    for preloads, caught in enumerate(["0", "5"]):
        ask(target, f"exec {preloads}")
        wait_for_revoked_probes_to_go(tracer.process.pid)
        catch_up(tracer.process.pid)
        assert ask(target, "call 10") == [caught]
    capture = finish(tracer, target)
    assert outcomes(capture, function) == BEFORE_AND_AFTER
    assert capture.timing[function]["returns"] == "sites"
    assert capture.timing["calls_nothing"]["returns"] == "uretprobe"


@each_import
def test_an_exec_that_binds_alike_keeps_the_uretprobe(spawn, uprof, function):
    target = started(spawn, function)
    tracer = uprof.attach(target, "-f", function)
    ask(target, "exec 0")
    catch_up(tracer.process.pid)
    ask(target, "call 10")
    capture = finish(tracer, target)
    assert outcomes(capture, function) == list(range(10))
    assert capture.timing[function]["returns"] == "uretprobe"


@both_policies
def test_a_replaced_abort_is_not_trusted(spawn, uprof, returns):
    target = launch(spawn, host(thrower()), "asserts")
    tracer = uprof.attach(target, "--returns", returns, "-f", "asserts")
    assert ask(target, "call 10") == ["5"]
    assert outcomes(finish(tracer, target), "asserts") == odd_ones(10)
