# SPDX-License-Identifier: MIT
"""uprof inside a pid namespace, where a test can also choose the next pid."""

import os
import shutil
import signal

import pytest
from harness import UPROF, Uprof, build
from support.hazards import (
    ask,
    assert_rows,
    breakpoints,
    calls,
    catch_up,
    each_link_kind,
    hazard,
    launch,
    only_child,
    stopped,
)

pytestmark = [pytest.mark.bpf, each_link_kind]

TRACER_PID, TARGET_PID = 400, 500


class Namespace:
    def __init__(self, spawn, folder):
        self._spawn, self._folder = spawn, folder
        holder = spawn("unshare", "-m", "-p", "-f", "--mount-proc", "cat")
        assert holder.ask("ready") == "ready"
        self._enter = [hazard("enter.c"), only_child(holder.pid)]

    def launch(self, pid, program=None):
        return launch(self._spawn, *self._enter, pid, program or hazard("family.c"))

    def attach(self, *options, function="work", env):
        """A tracer of `function`, and its own pid as we see it."""
        uprof = Uprof(self._spawn, self._folder, [*self._enter, TRACER_PID, UPROF])
        tracer = uprof.start("attach", "-f", function, *options, env=env)
        tracer.wait_until_armed()
        return tracer, only_child(tracer.process.pid)


@pytest.fixture
def namespace(spawn, tmp_path):
    return Namespace(spawn, tmp_path)


@pytest.fixture(params=[[], ["-O0"]], ids=["same_file", "other_file"])
def strange_program(request):
    return hazard("family.c", flags=request.param)


def test_ids_are_those_of_uprofs_namespace(spawn, namespace, links):
    target, outsider = namespace.launch(TARGET_PID), launch(spawn, hazard("family.c"))
    tracer, tracer_pid = namespace.attach("--pid", TARGET_PID, "--follow", env=links)
    made = calls(target, "work 10") + calls(target, "thread 10")
    ask(outsider, "work 10")
    early = calls(target, "fork 10")
    catch_up(tracer_pid)
    made += calls(target, "work 10")
    assert target.wait().returncode == 0
    capture = tracer.finish()
    assert capture.manifest["pid"] == made[0].pid == TARGET_PID
    assert_rows(capture, "work", made, perhaps=early)


def test_binary_gives_no_false_id_to_a_process_outside(
    spawn, namespace, tmp_path, links
):
    program = shutil.copy(hazard("family.c"), tmp_path)
    target, outsider = namespace.launch(TARGET_PID, program), launch(spawn, program)
    tracer, tracer_pid = namespace.attach("--binary", program, env=links)
    made = calls(target, "work 10")
    unseen = [call._replace(pid=0, tid=0) for call in calls(outsider, "work 10")]
    os.kill(tracer_pid, signal.SIGINT)
    assert_rows(tracer.finish(), "work", made, perhaps=unseen)


@pytest.mark.parametrize("last_act", ["thread_exec", "hand_over"])
def test_the_targets_pid_is_recycled(namespace, strange_program, last_act, links):
    target = namespace.launch(TARGET_PID)
    tracer, tracer_pid = namespace.attach("--pid", TARGET_PID, env=links)
    made = calls(target, "work 10")
    with stopped(tracer_pid):
        ask(target, last_act)
        assert target.wait().returncode == 0
        stranger = namespace.launch(TARGET_PID, strange_program)
        assert calls(stranger, "work 10")[0].pid == TARGET_PID
    capture = tracer.finish()
    assert list(capture.manifest["sources"]) == [str(hazard("family.c"))]
    assert_rows(capture, "work", made)
    ask(stranger, "work 10")


@pytest.mark.parametrize("child_was", ["traced", "unnoticed"])
def test_a_followed_childs_pid_is_recycled(
    namespace, strange_program, child_was, links
):
    target = namespace.launch(TARGET_PID)
    tracer, tracer_pid = namespace.attach("--pid", TARGET_PID, "--follow", env=links)
    if child_was == "traced":
        early = calls(target, "fork 10")
        catch_up(tracer_pid)
    with stopped(tracer_pid):
        if child_was == "unnoticed":
            early = calls(target, "fork 10")
        ask(target, "leave")
        stranger = namespace.launch(early[0].pid, strange_program)
        ask(stranger, "work 10")
    catch_up(tracer_pid)
    ask(stranger, "work 10")
    assert not breakpoints(only_child(stranger.pid), strange_program)
    made = calls(target, "work 10")
    os.kill(tracer_pid, signal.SIGINT)
    capture = tracer.finish()
    assert list(capture.manifest["sources"]) == [str(hazard("family.c"))]
    assert_rows(capture, "work", made, perhaps=early)


def test_a_span_does_not_pass_to_the_next_process_with_its_pid(
    namespace, tmp_path, links
):
    program = shutil.copy(build("work_queue.c"), tmp_path)
    span = ["--span", "job", "--begin", "submit", "--key", "arg0"]
    span += ["--end", "complete", "--key", "arg1"]
    tracer, tracer_pid = namespace.attach(
        "--binary", program, *span, function="submit", env=links
    )
    for line in "submit 3 50", "submit 3 50", "complete 51":
        target = namespace.launch(TARGET_PID, program)
        ask(target, line)
        assert target.wait().returncode == 0
        catch_up(tracer_pid)
    os.kill(tracer_pid, signal.SIGINT)
    capture = tracer.finish()
    assert (capture.calls("job"), capture.timing["job"]["callsOpen"]) == (0, 6)
    assert capture.errors == {"spanEndWithoutBegin": 1}
