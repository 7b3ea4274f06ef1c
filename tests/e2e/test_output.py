# SPDX-License-Identifier: MIT
"""Where the capture goes, who can read it, and what a terminal shows."""

import os
import pty
import re
import select
import signal
import stat
import termios

import pytest
from support.core import AS_NOBODY, NOBODY, assert_refused, command, public_uprof, start
from harness import Capture, build, wait_until

pytestmark = pytest.mark.bpf

SUDO = {"SUDO_UID": str(NOBODY), "SUDO_GID": str(NOBODY), "SUDO_USER": "nobody"}
COLOUR = re.compile(r"\x1b\[[0-9;]*[1-9][0-9;]*m")


def record(spawn, uprof, **options):
    target = start(spawn)
    tracer = uprof.attach(target, "-f", "leaf", **options)
    command(target, "leaf 100")
    capture = tracer.stop()
    target.wait()
    return capture


def owners_and_modes(folder):
    statuses = [path.lstat() for path in (folder, *folder.iterdir())]
    return {(s.st_uid, s.st_gid, stat.filemode(s.st_mode)) for s in statuses}


def test_only_its_owner_can_read_a_capture(spawn, uprof, public_dir):
    uprof = public_uprof(spawn, public_dir)
    capture = record(spawn, uprof, umask=0)
    modes = {mode for _, _, mode in owners_and_modes(capture.path)}
    assert modes == {"drwx------", "-rw-------"}
    result = uprof("report", capture.path, **AS_NOBODY)
    assert_refused(result, 1, capture.path, "permission")


def test_under_sudo_the_invoking_user_owns_and_reads_it(spawn, public_dir):
    uprof = public_uprof(spawn, public_dir)
    capture = record(spawn, uprof, env=SUDO)
    assert owners_and_modes(capture.path) == {
        (NOBODY, NOBODY, "drwx------"),
        (NOBODY, NOBODY, "-rw-------"),
    }
    moved = capture.path.rename(public_dir / "moved")
    [leaf] = uprof.json("report", moved, **AS_NOBODY)["functions"]
    assert (leaf["name"], leaf["calls"]) == ("leaf", 100)


def test_default_names_hold_the_program_and_never_collide(uprof, tmp_path):
    for _ in range(3):
        result = uprof("run", "-f", "main", "--", build("calls.c"))
        assert result.returncode == 0, result
    folders = list(tmp_path.iterdir())
    assert len(folders) == 3
    assert any(folder.name in result.stderr for folder in folders)
    for folder in folders:
        assert re.match(r"uprof-calls-\d", folder.name)
        assert Capture(folder).exact_calls("main") == 1


class Terminal:
    def __init__(self):
        self.master, self.slave = pty.openpty()
        termios.tcsetwinsize(self.slave, (24, 120))
        self.shown = ""

    def read(self):
        while select.select([self.master], [], [], 0)[0]:
            self.shown += os.read(self.master, 65536).decode(errors="replace")
        return self.shown

    def wait_for(self, pattern):
        return wait_until(lambda: re.search(pattern, self.read()), pattern)


@pytest.fixture
def terminal():
    terminal = Terminal()
    yield terminal
    print(repr(terminal.shown))
    os.close(terminal.master)
    os.close(terminal.slave)


def attach_on(terminal, uprof, target, **env):
    streams = {"stdout": terminal.slave, "stderr": terminal.slave}
    options = ["--pid", target.pid, "-f", "leaf"]
    tracer = uprof.start("attach", *options, env={"TERM": "xterm", **env}, **streams)
    terminal.wait_for("uprof: armed")
    return tracer


def test_a_terminal_shows_calls_rate_and_losses(spawn, uprof, terminal):
    target = start(spawn)
    tracer = attach_on(terminal, uprof, target)
    for total in (321, 642):
        command(target, "leaf 321")
        terminal.wait_for(rf"\r[^\r\n]*\b{total} calls[^\r\n]*/s[^\r\n]*\b0 lost")
    assert tracer.stop().exact_calls("leaf") == 642


def test_no_color_is_honoured(spawn, uprof, terminal):
    target = start(spawn)
    tracer = attach_on(terminal, uprof, target, NO_COLOR="1")
    command(target, "leaf 321")
    terminal.wait_for("321")
    tracer.process.signal(signal.SIGINT)
    wait_until(lambda: terminal.read() and not tracer.process.alive(), "uprof to end")
    assert not COLOUR.search(terminal.read())


def test_a_pipe_gets_no_live_line_and_no_colour(spawn, uprof):
    target = start(spawn)
    tracer = uprof.attach(target, "-f", "leaf", "-d", "1.1s")
    command(target, "leaf 100")
    tracer.finish()
    assert not re.search("[\r\x1b]", tracer.process.stdout + tracer.process.stderr)


def test_a_name_is_escaped_in_the_live_line(uprof, terminal):
    options = ["--name", "a\x1b]0;b\nc", "-c", "sleep 600"]
    uprof.spawn("stat", *options, stderr=terminal.slave)
    terminal.wait_for(r"runs done[^\n]*: a\\x1b]0;b\\x0ac")
