# SPDX-License-Identifier: MIT
"""`attach --pid` with no function named."""

import shlex
import signal

import pytest
from harness import Redis, build
from support.hazards import launch

pytestmark = pytest.mark.bpf

SHORT = ["-d", "1s"]


def timed(capture):
    entries = capture.manifest["timing"].items()
    return {name for name, entry in entries if entry["callsSeen"]}


def repeating_command(tracer):
    return shlex.split(tracer.process.stdout.splitlines()[-1])


def test_busy_functions_that_return_are_timed(spawn, uprof, tmp_path):
    target = launch(spawn, build("service.c"), "requests")
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    tracer = uprof.attach(target, *SHORT, env={"TMPDIR": str(scratch)})
    capture = tracer.finish()
    chosen = {"handle_request", "parse_request", "store_request"}
    assert set(capture.manifest["timing"]) == timed(capture) == chosen
    assert tracer.process.stderr.count("uprof: armed") == 1
    assert not list(scratch.iterdir())

    _, *words = repeating_command(tracer)
    assert "--returns proven --budget 2" in " ".join(words)
    again = uprof.start(*words).finish()
    assert set(again.manifest["timing"]) == chosen
    assert target.alive()


def test_a_stripped_program_is_timed_by_address(spawn, uprof):
    target = launch(spawn, build("service.c", flags=["-s"]), "requests")
    tracer = uprof.attach(target, *SHORT)
    assert len(timed(tracer.finish())) == 3
    assert sum("0x" in word for word in repeating_command(tracer)) == 3


def test_each_pattern_gives_one_function_that_has_times(spawn, uprof):
    target = launch(spawn, build("namesakes.cc"))
    tracer = uprof.attach(target, *SHORT, "--returns", "sites")
    names = set(tracer.finish().manifest["timing"])
    namesakes = [name for name in names if name.startswith("shop::work")]
    assert namesakes
    assert len(names) == repeating_command(tracer).count("-f")
    # Its calls get times only if the function that it jumps to is probed too.
    assert "hand_over" not in names or len(namesakes) == 2


def test_builtins_that_v8_may_copy_are_never_probed(spawn, uprof):
    script = "console.log('ready'); setInterval(() => {}, 1000)"
    target = launch(spawn, "node", "-e", script)
    result = uprof("attach", "--pid", target.pid, *SHORT, "-f", "Builtins_ArrayFrom")
    if "no function" in result.stderr and "V8" not in result.stderr:
        pytest.skip("this node has no symbols for its builtins")
    assert result.returncode == 1
    assert "V8 may copy" in result.stderr


def test_redis_under_load_shows_the_command_path(spawn, uprof):
    redis = Redis(spawn)
    redis.flood()
    names = timed(uprof.attach(redis.server, *SHORT).finish())
    assert "readQueryFromClient" in names
    assert names & {"processInputBuffer", "processCommand", "call"}
    assert not names & {"main", "aeMain"}
    assert redis.ask("ping").strip() == "PONG"


def test_an_idle_process_is_called_idle(spawn, uprof, tmp_path):
    target = launch(spawn, build("calls.c"))
    result = uprof("attach", "--pid", target.pid)
    assert result.returncode == 1
    assert "is idle" in result.stderr
    assert f"uprof attach --pid {target.pid} -f NAME" in result.stderr
    assert not list(tmp_path.iterdir())


def test_a_function_that_never_returns_is_named_instead(spawn, uprof):
    target = launch(spawn, build("service.c"), "one_loop")
    result = uprof("attach", "--pid", target.pid)
    assert result.returncode == 1
    assert "most of its time is in serve_forever" in result.stderr


def test_a_signal_while_choosing_leaves_nothing(spawn, uprof, tmp_path):
    target = launch(spawn, build("service.c"), "requests")
    process = uprof.spawn("attach", "--pid", target.pid, env={"TMPDIR": str(tmp_path)})
    process.expect_stderr("uprof: trying")
    process.signal(signal.SIGINT)
    assert process.wait().returncode == 0
    assert "stopped before" in process.stderr
    assert not list(tmp_path.iterdir())
