# SPDX-License-Identifier: MIT
"""Calls that are left without returning: exceptions, panics, longjmp, exits."""

import shutil

import pytest
from support.core import each_method, functions
from support.hazards import (
    RAISED,
    ask,
    assert_rows,
    both_policies,
    calls,
    catch_up,
    children,
    default_and_sites,
    each_link_kind,
    finish,
    hazard,
    launch,
    listed,
    odd_ones,
    only_child,
    outcomes,
    stopped,
    trace,
)

pytestmark = pytest.mark.bpf


def exceptions(compiler="gcc", flags=()):
    between = hazard("c_between.c", shared=True)
    return hazard("exceptions.cc", compiler=compiler, flags=flags, libraries=[between])


@pytest.mark.parametrize(
    "compiler, flags",
    [
        ("gcc", "-O2"),
        ("clang", "-O0"),
        ("clang", "-O2"),
        ("gcc", "-static-libstdc++ -static-libgcc"),
    ],
)
def test_an_exception_passes_through(spawn, uprof, compiler, flags):
    target = launch(spawn, exceptions(compiler, flags.split()))
    capture = trace(uprof, target, "f 10", *functions("f", "callee"))
    assert outcomes(capture, "f") == outcomes(capture, "callee") == odd_ones(10)


@pytest.mark.parametrize("function", ["with_cleanup", "rethrows", "c_between"])
def test_an_exception_passes_other_kinds_of_frame(spawn, uprof, function):
    target = launch(spawn, exceptions())
    capture = trace(uprof, target, f"{function} 10", "-f", function)
    assert outcomes(capture, function) == odd_ones(10)


def test_run_judges_a_program_before_its_first_exception(uprof):
    tracer = uprof.run("-f", "c_between", "--", exceptions())
    tracer.process.send("c_between 10")
    assert outcomes(tracer.finish(), "c_between") == odd_ones(10)


@each_link_kind
@pytest.mark.parametrize("child_first", [False, True], ids=["later", "earlier"])
def test_a_child_may_throw_through_its_parents_library(
    spawn, uprof, tmp_path, child_first, links
):
    between = hazard("c_between.c", shared=True)
    shutil.copy(between, tmp_path)
    launcher = hazard("c_launcher.c", libraries=[between])
    private = {"LD_LIBRARY_PATH": str(tmp_path)}
    child = f"exec {exceptions()}"
    target = launch(spawn, launcher, f"echo ready; read line; {child}", env=private)
    if child_first:
        ask(target, "start")
    tracer = uprof.attach(target, "--follow", "-f", "c_between", env=links)
    assert f"{int(not child_first)} by uretprobe" in tracer.process.stderr
    if not child_first:
        ask(target, "start")
    catch_up(tracer.process.pid)
    with stopped(tracer.process.pid):
        ask(target, "go on")
        ask(target, "c_between 10")
    assert outcomes(finish(tracer, target), "c_between") == odd_ones(10)


@each_link_kind
def test_a_child_that_is_throwing_survives_the_attach(spawn, uprof, tmp_path, links):
    between = hazard("c_between.c", shared=True)
    shutil.copy(between, tmp_path)
    launcher = hazard("c_launcher.c", libraries=[between])
    private = {"LD_LIBRARY_PATH": str(tmp_path)}
    target = launch(spawn, launcher, f"exec {exceptions()}", env=private)
    ask(target, "start")
    child = only_child(target.pid)
    target.send(f"c_between {10**15}")
    # The revoked links take only moments to close, so one attach may be lucky.
    for _ in range(8):
        tracer = uprof.attach(target, "--follow", "-f", "c_between", env=links)
        tracer.stop()
        assert children(target.pid) == [child]


def test_binary_assumes_the_worst_of_a_c_librarys_users(spawn, uprof, tmp_path):
    library = shutil.copy(hazard("c_between.c", shared=True), tmp_path)
    tracer = uprof.start("attach", "--binary", library, "-f", "c_between")
    tracer.wait_until_armed()
    target = launch(spawn, exceptions(), env={"LD_LIBRARY_PATH": str(tmp_path)})
    ask(target, "c_between 10")
    assert outcomes(finish(tracer, target), "c_between") == odd_ones(10)


@each_method
def test_a_function_that_catches_has_not_raised(spawn, uprof, returns):
    target = launch(spawn, exceptions())
    capture = trace(uprof, target, "catches 10", "-f", "catches", "--returns", returns)
    assert outcomes(capture, "catches") == odd_ones(10, -1)


def test_a_raised_row_ends_no_later_than_the_call_that_caught(spawn, uprof):
    target = launch(spawn, exceptions())
    capture = trace(uprof, target, "catches 10", *functions("catches", "f"))
    assert outcomes(capture, "f") == odd_ones(10)
    for outer, inner in zip(capture.rows("catches"), capture.rows("f"), strict=True):
        assert outer.startMonoNs <= inner.startMonoNs
        assert inner.endMonoNs <= outer.endMonoNs
        assert (outer.depth, inner.depth) == (0, 1)


@each_link_kind
@pytest.mark.parametrize("how", ["exit", "cancel"])
def test_a_leaving_thread_runs_its_destructors(spawn, uprof, how, links):
    target = launch(spawn, exceptions())
    capture = trace(uprof, target, f"{how} 10", "-f", "f", env=links)
    assert outcomes(capture, "f") == odd_ones(10)


def test_a_new_thread_takes_the_stack_of_one_that_left_inside_calls(spawn, uprof):
    """Before Linux 6.16, it runs while the old thread's calls are being closed."""
    target = launch(spawn, exceptions())
    capture = trace(uprof, target, "exit 400", *functions("f", "callee"))
    assert outcomes(capture, "f") == outcomes(capture, "callee") == odd_ones(400)
    assert {row.depth for row in capture.rows("f")} == {0}
    assert {row.depth for row in capture.rows("callee")} == {1}


@pytest.mark.parametrize("cancels", [0, 1])
def test_a_thread_that_leaves_in_a_callback_unlocks_its_stream(spawn, uprof, cancels):
    target = launch(spawn, hazard("custom_stream.c"))
    capture = trace(uprof, target, f"leave {cancels}", "-f", "stream_write")
    assert outcomes(capture, "stream_write") == [RAISED]


@both_policies
def test_cpp_that_cannot_be_unwound_keeps_the_uretprobe(spawn, uprof, returns):
    target = launch(spawn, exceptions())
    options = [*functions("arithmetic", "f"), "--returns", returns]
    capture = trace(uprof, target, "f 10", *options)
    assert capture.timing["arithmetic"]["returns"] == "uretprobe"
    assert capture.timing["f"]["returns"] == "sites"
    assert outcomes(capture, "arithmetic") == list(range(10))
    assert outcomes(capture, "f") == odd_ones(10)
    assert {row.depth for row in capture.rows("arithmetic")} == {0}


def test_forcing_an_unsafe_uretprobe_gets_a_warning(spawn, uprof):
    target = launch(spawn, exceptions())
    found = listed(uprof, target, "--returns", "uretprobe", "f", "arithmetic")
    assert found["f"]["warnings"] and not found["arithmetic"]["warnings"]
    tracer = uprof.attach(target, "--returns", "uretprobe", "-f", "f")
    assert found["f"]["warnings"][0] in tracer.process.stderr
    finish(tracer, target)


@both_policies
def test_a_rust_panic_passes_through(spawn, uprof, returns):
    target = launch(spawn, hazard("panics.rs"))
    names = [f"panics::{name}" for name in ("arithmetic", "callee", "f", "catches")]
    capture = trace(uprof, target, "go", *functions(*names), "--returns", returns)
    expected = [list(range(10)), odd_ones(10), odd_ones(10), odd_ones(10, -1)]
    assert [outcomes(capture, name) for name in names] == expected
    assert capture.timing["panics::arithmetic"]["returns"] == "uretprobe"


def test_a_uretprobe_above_a_caught_panic(spawn, uprof):
    target = launch(spawn, hazard("panics.rs"))
    options = ["-f", "panics::catches", "--returns", "uretprobe"]
    capture = trace(uprof, target, "go", *options)
    assert outcomes(capture, "panics::catches") == odd_ones(10, -1)


@pytest.mark.parametrize("returns", ["auto", "uretprobe", "sites"])
@pytest.mark.parametrize("from_handler", [0, 1])
def test_longjmp_raises_and_later_rows_are_exact(spawn, uprof, from_handler, returns):
    target = launch(spawn, hazard("leaving.c"))
    options = [*functions("f", "inner", "later"), "--returns", returns]
    tracer = uprof.attach(target, *options)
    ask(target, f"longjmp 200 {from_handler}")
    later = calls(target, "later 10")
    capture = finish(tracer, target)
    assert outcomes(capture, "f") == outcomes(capture, "inner") == odd_ones(200)
    assert {row.depth for row in capture.rows("f")} == {0}
    assert_rows(capture, "later", later)


@default_and_sites
def test_the_function_that_longjmp_lands_in_returns(spawn, uprof, returns):
    target = launch(spawn, hazard("leaving.c"))
    options = [*functions("lands", "f"), "--returns", returns]
    capture = trace(uprof, target, "longjmp 200", *options)
    assert outcomes(capture, "lands") == odd_ones(200, -1)
    assert outcomes(capture, "f") == odd_ones(200)


@each_method
def test_a_longjmp_with_no_call_after_it_is_not_left_open(spawn, uprof, returns):
    target = launch(spawn, hazard("leaving.c"))
    capture = trace(uprof, target, "longjmp 2", "-f", "f", "--returns", returns)
    assert outcomes(capture, "f") == [0, RAISED]


@each_link_kind
@each_method
def test_the_exit_of_a_thread_or_the_process_raises(spawn, uprof, returns, links):
    target = launch(spawn, hazard("leaving.c"))
    options = [*functions("f", "inner"), "--returns", returns]
    tracer = uprof.attach(target, *options, env=links)
    ask(target, "threads 10")
    target.send("exit")
    assert target.wait().returncode == 0
    capture = tracer.finish()
    assert outcomes(capture, "f") == odd_ones(10) + [0, RAISED]
    assert outcomes(capture, "inner") == odd_ones(10) + [0, RAISED]
