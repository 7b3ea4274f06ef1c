# SPDX-License-Identifier: MIT
"""Several processes in one capture: --follow, run and --binary."""

import shutil

import pytest
from support.hazards import (
    answer,
    ask,
    assert_rows,
    breakpoints,
    calls,
    catch_up,
    each_link_kind,
    finish,
    hazard,
    launch,
    logged,
    outcomes,
    stopped,
)

pytestmark = [pytest.mark.bpf, each_link_kind]


@pytest.fixture
def program(tmp_path):
    return shutil.copy(hazard("family.c"), tmp_path)


@pytest.fixture
def other_program(tmp_path):
    return shutil.copy(hazard("family.c", flags=["-O0"]), tmp_path / "other")


def test_follow_takes_in_children_and_execs(spawn, uprof, program, links):
    target, stranger = launch(spawn, program), launch(spawn, program)
    tracer = uprof.attach(target, "--follow", "-f", "work", env=links)
    made, early = calls(target, "work 10"), []
    for command in "fork", "spawn", "exec", "thread_exec":
        with stopped(tracer.process.pid):
            early += calls(target, f"{command} 10")
        catch_up(tracer.process.pid)
        made += calls(target, "work 10")
    ask(stranger, "work 10")
    assert not breakpoints(stranger.pid, program)
    for _ in range(2):
        ask(target, "leave")
        made += calls(target, "work 10")
    assert len({call.pid for call in made}) == 3
    assert_rows(finish(tracer, target), "work", made, perhaps=early)


def test_follow_takes_in_existing_descendants(spawn, uprof, program, links):
    target = launch(spawn, program)
    ask(target, "fork")
    ask(target, "spawn")
    tracer = uprof.attach(target, "--follow", "-f", "work", env=links)
    made = calls(target, "work 10")
    for _ in range(2):
        ask(target, "leave")
        made += calls(target, "work 10")
    assert len({call.pid for call in made}) == 3
    assert_rows(finish(tracer, target), "work", made)


def test_follow_states_what_it_missed_of_brief_children(spawn, uprof, program, links):
    target = launch(spawn, program)
    tracer = uprof.attach(target, "--follow", "-f", "work", env=links)
    early = []
    with stopped(tracer.process.pid):
        for command in "fork", "spawn":
            early += calls(target, f"{command} 10")
            early += calls(target, "fork 10")
            ask(target, "leave")
            ask(target, "leave")
    catch_up(tracer.process.pid)
    made = calls(target, "work 10")
    assert_rows(finish(tracer, target), "work", made, perhaps=early)


def test_follow_probes_another_program(spawn, uprof, program, other_program, links):
    target = launch(spawn, program, other_program)
    tracer = uprof.attach(target, "--follow", "-f", "work", env=links)
    in_first = calls(target, "work 10")
    with stopped(tracer.process.pid):
        early = calls(target, "spawn 10")
    catch_up(tracer.process.pid)
    in_other = calls(target, "work 10")
    capture = finish(tracer, target)
    labels = {books["file"]: label for label, books in capture.timing.items()}
    assert_rows(capture, labels[program], in_first)
    assert_rows(capture, labels[str(other_program)], in_other, perhaps=early)


def test_a_followed_child_has_no_row_for_its_parents_call(spawn, uprof, program, links):
    target = launch(spawn, program)
    tracer = uprof.attach(target, "--follow", "-f", "forks", env=links)
    ask(target, "fork_inside 5")
    assert outcomes(finish(tracer, target), "forks") == list(range(5))


def test_run_is_never_blind_to_its_own_command(uprof, program, other_program, links):
    tracer = uprof.run("-f", "work", "--", program, other_program, 10, env=links)
    in_first = logged(answer(tracer.process))
    in_other = calls(tracer.process, "exec 10") + calls(tracer.process, "exec 10")
    capture = tracer.finish()
    labels = {books["file"]: label for label, books in capture.timing.items()}
    assert_rows(capture, labels[program], in_first)
    assert_rows(capture, labels[str(other_program)], in_other)
    assert capture.manifest["blindIntervals"] == []


def test_run_follows_children(uprof, program, links):
    tracer = uprof.run("-f", "work", "--", program, env=links)
    tracer.process.expect("ready")
    made, early = [], []
    for command in "fork", "spawn":
        early += calls(tracer.process, f"{command} 10")
        catch_up(tracer.process.pid)
        made += calls(tracer.process, "work 10")
    assert_rows(tracer.finish(), "work", made, perhaps=early)


def test_binary_sees_every_user_of_the_file(spawn, uprof, program, tmp_path, links):
    present = launch(spawn, program)
    twin = launch(spawn, shutil.copy(program, tmp_path / "twin"))
    options = ["--binary", program, "-f", "work"]
    tracer = uprof.start("attach", *options, env=links).wait_until_armed()
    assert "every process" in tracer.process.stderr
    with stopped(tracer.process.pid):
        made = calls(present, "work 10")
        future = spawn(program, program, 10)
        made += logged(answer(future))
        for command in "fork", "spawn", "exec", "thread_exec", "thread", "hand_over":
            made += calls(future, f"{command} 10")
        ask(twin, "work 10")
    assert future.wait().returncode == 0
    capture = finish(tracer, present)
    assert len(made) == 80
    assert_rows(capture, "work", made)
    assert capture.manifest["blindIntervals"] == []
