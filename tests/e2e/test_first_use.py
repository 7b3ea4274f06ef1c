# SPDX-License-Identifier: MIT
"""What a new user meets: a terminal of 80 columns, and the usual mistakes."""

import contextlib
import os
import pty
import re
import termios

import pytest
from harness import ROOT, UPROF, build

CAPTURE = ROOT / "tests/stored/1/whole"
COLOUR = "\033["


def on_terminal(spawn, *words, **settings):
    terminal, inner = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 80))
    settings = {"TERM": "xterm", "NO_COLOR": "", **settings}
    process = spawn(UPROF, *words, stdout=inner, env=settings)
    os.close(inner)
    text = b""
    with open(terminal, "rb", buffering=0) as screen, contextlib.suppress(OSError):
        while chunk := screen.read(65536):
            text += chunk
    process.wait()
    return text.decode()


@pytest.mark.parametrize(
    "words, shown",
    [
        ("doctor", "uprobe_multi"),
        ("list PROGRAM", "leaf"),
        ("stat -r 2 true", "max"),
        ("stat -c true -c true", "ratio"),
        ("report CAPTURE --slowest 3", "on thread"),
        ("report CAPTURE --by thread", "order: "),
        ("report CAPTURE --iterations", "slowest turn"),
    ],
)
def test_a_table_fits_80_columns_and_honours_no_color(spawn, words, shown):
    stand_ins = {"PROGRAM": build("calls.c"), "CAPTURE": CAPTURE}
    words = [stand_ins.get(word, word) for word in words.split()]
    text = on_terminal(spawn, *words, NO_COLOR="1")
    assert shown in text and COLOUR not in text
    assert max(map(len, text.splitlines())) <= 80, text


def test_a_terminal_gets_colour_unless_it_is_dumb(spawn):
    assert COLOUR in on_terminal(spawn, "report", CAPTURE)
    assert COLOUR not in on_terminal(spawn, "report", CAPTURE, TERM="dumb")


def test_list_keeps_each_row_on_one_line_in_a_pipe(spawn, uprof):
    program = build("calls.c")
    listed = uprof.json("list", program)
    rows = [row for row in uprof.ok("list", program).splitlines() if row[0] != " "]
    assert len(rows) == 1 + len(listed["functions"]) + len(listed["skipped"])
    wrapped = re.sub(r"\033\[\d+m", "", on_terminal(spawn, "list", program))
    assert wrapped.split() == uprof.ok("list", program).split()


@pytest.mark.parametrize(
    "words, status, advice",
    [
        (["attach", "4242"], 2, "give a process with --pid"),
        (["attach", "--binary", "x", "main"], 2, "a function goes after -f"),
        (["attach", "--binary", "x", "--sample", "999"], 2, "write --sample=999"),
        (["run", "--branches", "bts", "true"], 125, "write --branches=bts"),
        (["list", "4242"], 2, "give --pid 4242"),
        (["stat", "sleep 1"], 2, "goes after -c"),
        (["report", "."], 1, "./* if it holds captures"),
    ],
)
def test_a_usual_mistake_gets_its_own_advice(uprof, words, status, advice):
    result = uprof(*words)
    assert (result.returncode, result.stdout) == (status, "")
    assert advice in result.stderr
