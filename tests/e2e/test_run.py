# SPDX-License-Identifier: MIT
"""`uprof run` traces a command from its start, and otherwise stays out of its way."""

import os
import pwd
import shutil
import signal
from pathlib import Path

import pytest
from support.core import (
    NOBODY,
    assert_refused,
    command,
    each_build,
    each_method,
    functions,
)
from support.core import values
from harness import build, wait_until

pytestmark = pytest.mark.bpf


def run_calls(uprof, *options, program=None):
    """Returns the tracer of calls.c after ten calls, and the pid of calls.c."""
    tracer = uprof.run(*options, "-f", "leaf", "--", program or build("calls.c"))
    tracer.process.expect("ready")
    command(tracer.process, "leaf 10")
    [tid] = command(tracer.process, "hold")
    return tracer, int(status_of(tid)["Tgid"][0])


def status_of(pid):
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return {line.split(":")[0]: line.split()[1:] for line in lines}


@each_build
@each_method
def test_the_first_and_last_calls_are_counted(uprof, compiler, level, returns):
    how = {"compiler": compiler, "flags": [level]}
    library = build("startup_library.c", shared=True, **how)
    program = build("startup.c", libraries=[library], **how)
    probes = functions("in_library", "in_program", "main")
    capture = uprof.run("--returns", returns, *probes, "--", program).finish()

    assert values(capture.rows("in_library")) == [1, 2, 3, 4]
    assert values(capture.rows("in_program")) == [1, 2]
    assert [row.depth for row in capture.rows("in_program")] == [0, 1]
    assert capture.exact_calls("main") == 1
    assert capture.manifest["stopSignal"] is None


def test_a_static_program(uprof):
    program = build("startup.c", "startup_library.c", flags=["-static"])
    capture = uprof.run("-f", "in_library", "--", program).finish()
    assert sorted(values(capture.rows("in_library"))) == [1, 2, 3, 4]


def test_stdin_and_stdout_belong_to_the_command(uprof):
    tracer = uprof.run("-f", "leaf", "--", build("calls.c"))
    tracer.process.send("leaf 321")
    capture = tracer.finish()
    assert capture.exact_calls("leaf") == 321
    assert tracer.process.stdout == "ready\ndone\n"
    rows = [line.split() for line in tracer.process.stderr.splitlines()]
    assert any("leaf" in row and "321" in row for row in rows), tracer.process.stderr


def test_the_command_inherits_nothing_of_uprof(spawn, uprof):
    def inheritance(pid):
        status, proc = status_of(pid), Path(f"/proc/{pid}")
        return (
            [status[key] for key in ("SigBlk", "SigIgn", "TracerPid", "Umask")],
            [status["Cpus_allowed"], os.getpriority(os.PRIO_PROCESS, pid)],
            sorted(os.listdir(proc / "fd")),
            [(proc / name).read_bytes() for name in ("environ", "limits", "cmdline")],
        )

    plain = spawn(build("calls.c"))
    plain.expect("ready")
    command(plain, "hold")
    _, pid = run_calls(uprof)
    assert inheritance(pid) == inheritance(plain.pid)


def test_the_command_is_found_on_path(uprof):
    program = build("calls.c")
    path = {"PATH": f"{program.parent}:{os.environ['PATH']}"}
    tracer = uprof.run("-f", "leaf", "--", program.name, env=path)
    tracer.process.send("leaf 3")
    assert tracer.finish().exact_calls("leaf") == 3


@pytest.mark.parametrize("status", [1, 2, 42])
def test_the_status_is_the_commands(uprof, status):
    tracer, pid = run_calls(uprof)
    tracer.process.send(f"exit {status}")
    capture = tracer.finish(status)
    assert (capture.manifest["pid"], capture.exact_calls("leaf")) == (pid, 10)


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGUSR1])
def test_a_command_that_a_signal_ends(uprof, number):
    tracer, pid = run_calls(uprof)
    os.kill(pid, number)
    assert tracer.finish(128 + number).exact_calls("leaf") == 10


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_to_the_whole_group_leaves_a_capture(uprof, number):
    """As a terminal sends it."""
    tracer, _ = run_calls(uprof)
    os.killpg(tracer.process.pid, number)
    assert tracer.finish(128 + number).exact_calls("leaf") == 10


def test_the_command_outlives_the_duration(uprof):
    tracer = uprof.run("-f", "leaf", "-d", "50ms", "--", build("calls.c"))
    wait_until((tracer.output / "manifest.json").exists, "the capture")
    tracer.process.expect("ready")
    command(tracer.process, "leaf 10")
    tracer.process.send("exit 7")
    assert tracer.finish(7).exact_calls("leaf") == 0


def test_the_command_survives_sigkill_of_uprof(uprof):
    tracer, _ = run_calls(uprof)
    tracer.process.signal(signal.SIGKILL)
    tracer.process.popen.wait()
    assert command(tracer.process, "leaf 10") == []


def test_a_missing_command_gives_127(uprof, tmp_path):
    result = uprof("run", "-f", "leaf", "--", "./absent")
    assert_refused(result, 127, "absent")
    assert not list(tmp_path.iterdir())


def test_a_command_that_cannot_be_executed_gives_126(uprof, tmp_path):
    shutil.copyfile(build("calls.c"), tmp_path / "plain")
    assert_refused(uprof("run", "-f", "leaf", "--", "./plain"), 126, "plain")
    assert os.listdir(tmp_path) == ["plain"]


@pytest.mark.parametrize(
    "options, phrase",
    [
        (["-f", "laef"], "laef"),
        (["-f", "leaf", "--rows", "many"], "--rows"),
        (["-f", "leaf", "-o", "/proc/absent/capture"], "/proc/absent"),
        (["-f", "leaf", "--user", "no-such-user"], "no-such-user"),
    ],
)
def test_a_failure_of_uprof_gives_125_and_runs_nothing(
    uprof, tmp_path, options, phrase
):
    assert_refused(uprof("run", *options, "--", build("calls.c")), 125, phrase)
    assert not list(tmp_path.iterdir())


def test_the_command_runs_as_another_user(uprof, public_dir):
    user = pwd.getpwuid(NOBODY)
    program = shutil.copy(build("calls.c"), public_dir)
    tracer, pid = run_calls(uprof, "--user", user.pw_name, program=program)
    status = status_of(pid)
    assert status["Uid"] == [str(user.pw_uid)] * 4
    assert status["Gid"] == [str(user.pw_gid)] * 4
    assert "0" not in status["Groups"]
    assert int(status["CapPrm"][0], 16) == 0
    assert tracer.finish().exact_calls("leaf") == 10


def test_descendants_that_outlive_the_command_are_named(uprof, tmp_path):
    script = "exec 3<&0; read line <&3 & kill -TRAP $$"
    tracer = uprof.run("-f", "libc:getppid", "--", "sh", "-c", script)
    assert "1 of its descendants" in tracer.process.expect_stderr("uprof: warning")
    assert "SIGTRAP" in tracer.process.expect_stderr("uprof: warning")


def test_a_command_that_would_copy_the_probes_is_refused(uprof):
    result = uprof("run", "-f", "main", "--", "node", "--use-largepages=on")
    assert_refused(result, 125, "--use-largepages=on", "without")
