# SPDX-License-Identifier: MIT
"""A probed file is overwritten in place. The new code checks its own result."""

import os
import shutil
import subprocess

import pytest
from support.core import NOBODY, assert_refused
from harness import UPROF, Capture, Uprof, build, wait_until
from harness.watcher import Watcher
from support.watching import every

pytestmark = pytest.mark.bpf


def version(number, *flags):
    return build("overwritten.c", flags=["-O2", f"-DVERSION={number}", *flags])


@pytest.fixture
def program(tmp_path):
    return shutil.copy(version(1), tmp_path / "service")


def overwrite(path, source):
    """The timeout is under the kernel's own for a lease."""
    subprocess.run(["cp", source, path], check=True, timeout=40)


def ask_once(spawn, program):
    service = spawn(program)
    service.expect("ready")
    assert service.ask("ask 3") == "done"
    assert service.wait().returncode == 0


def assert_ended_early(tracer):
    capture = tracer.finish()
    assert "is being overwritten" in tracer.process.stderr
    assert capture.errors["fileOverwritten"] == 1
    return capture


@pytest.mark.parametrize("budget", ["none", "50"])
def test_binary(spawn, uprof, program, budget):
    options = ("--binary", program, "-f", "answer", "--budget", budget)
    tracer = uprof.start("attach", *options).wait_until_armed()
    ask_once(spawn, program)
    overwrite(program, version(2))
    ask_once(spawn, program)
    capture = assert_ended_early(tracer)
    assert capture.calls("answer") == 3
    digest = subprocess.check_output(["sha256sum", version(1)], text=True).split()[0]
    assert capture.manifest["sources"] == {str(program): digest}


def test_a_library_that_is_loaded_again(spawn, uprof, tmp_path):
    library = shutil.copy(version(1, "-shared", "-fPIC"), tmp_path / "plugin.so")
    host = spawn(version(1), library)
    host.expect("ready")
    tracer = uprof.attach(host, "-f", f"{library}:answer", "--returns", "sites")
    assert host.ask("ask 3") == "done"
    overwrite(library, version(2, "-shared", "-fPIC"))
    assert host.ask("ask 3") == "done"
    assert assert_ended_early(tracer).calls("answer") == 3


def test_a_command_that_upgrades_its_own_program(uprof, program):
    script = 'echo ask 1 | "$0" && cp "$1" "$0" && exec "$0"'
    command = ("sh", "-c", script, program, version(2))
    tracer = uprof.run("-f", f"{program}:answer", "--", *command)
    for _ in range(2):
        tracer.process.expect("ready")
    assert tracer.process.ask("ask 3") == "done"
    tracer.process.close_stdin()
    assert_ended_early(tracer)


def test_a_file_without_probes_is_read_anew(uprof, tmp_path):
    program = shutil.copy("/bin/sleep", tmp_path / "service")
    script = '"$0" 0.5 && cp "$1" "$0" && exec "$0"'
    tracer = uprof.run("-f", "answer", "--", "sh", "-c", script, program, version(1))
    tracer.process.expect("ready")
    assert tracer.process.ask("ask 3") == "done"
    tracer.process.close_stdin()
    assert tracer.finish().calls("answer") == 3


def test_a_summary_that_nobody_reads_holds_up_no_writer(spawn, program, tmp_path):
    fill = "dd if=/dev/zero of=full oflag=nonblock 2>&-"
    script = f'mkfifo full; exec 3<>full; {fill}; exec "$@" >&3'
    uprof = Uprof(spawn, tmp_path, ["sh", "-c", script, "sh", UPROF])
    tracer = uprof.start("attach", "--binary", program, "-f", "answer", cwd=tmp_path)
    tracer.wait_until_armed()
    overwrite(program, version(2))
    ask_once(spawn, program)
    assert tracer.process.alive()


def test_without_a_lease_the_capture_still_ends(spawn, program, tmp_path):
    os.chown(program, NOBODY, NOBODY)
    uprof = Uprof(spawn, tmp_path, ["setpriv", "--bounding-set=-lease", UPROF])
    tracer = uprof.start("attach", "--binary", program, "-f", "answer")
    tracer.wait_until_armed()
    # Under a lease, this would fail.
    os.close(os.open(program, os.O_WRONLY | os.O_NONBLOCK))
    overwrite(program, version(2))
    assert_ended_early(tracer)


def test_a_file_that_is_open_for_writing_is_refused(uprof, program):
    with open(program, "ab"):
        result = uprof("attach", "--binary", program, "-f", "answer", "-d", "1ms")
    assert_refused(result, 1, "open for writing")


def test_watch_goes_on_with_the_new_code(spawn, uprof, program, tmp_path):
    options = ("--binary", program, "-f", "answer", *every(1000, 1000))
    watcher = Watcher(uprof, tmp_path / "out", *options).armed()
    overwrite(program, version(2))
    service = spawn(program)
    service.expect("ready")
    assert service.ask("ask 3") == "done"

    def has_calls():
        assert service.ask("ask 1") == "done"
        return any(Capture(path).calls("answer") for path in watcher.paths())

    wait_until(has_calls, "a window with the new code")
    assert "is being overwritten" in watcher.stop().stderr
