# SPDX-License-Identifier: MIT
"""What a new user meets: a terminal of 80 columns, and the usual mistakes."""

import contextlib
import os
import pty
import re
import shutil
import subprocess
import termios

import pytest
from harness import ROOT, UPROF, build

CAPTURE = ROOT / "tests/stored/1/whole"
COLOUR = "\033["


def on_terminal(spawn, *words, through=None, **settings):
    """What the screen gets: stdout and stderr, the first through a filter if given."""
    terminal, inner = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 80))
    settings = {"TERM": "xterm", "NO_COLOR": "", **settings}
    shell = ["sh", "-c", f'"$@" | {through}', "sh"] if through else []
    streams = {"stdin": subprocess.DEVNULL, "stdout": inner, "stderr": inner}
    process = spawn(*shell, UPROF, *words, env=settings, **streams)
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
        ("report CAPTURE --edges", "conditional"),
        ("export CAPTURE --format folded -o /dev/null", "stack samples"),
    ],
)
def test_a_table_fits_80_columns_and_honours_no_color(spawn, words, shown):
    stand_ins = {"PROGRAM": build("calls.c"), "CAPTURE": CAPTURE}
    words = [stand_ins.get(word, word) for word in words.split()]
    text = on_terminal(spawn, *words, NO_COLOR="1")
    assert shown in text and COLOUR not in text
    assert max(map(len, text.splitlines())) <= 80, text


@pytest.mark.parametrize(
    "words", [["report", CAPTURE], ["stat", "-r", 2, "-c", "true", "-c", "true"]]
)
def test_a_table_fits_the_terminal_through_a_pager(spawn, words):
    text = on_terminal(spawn, *words, through="cat")
    assert "mean" in text and COLOUR not in text
    assert max(map(len, text.splitlines())) <= 80, text


def test_a_file_gets_the_same_table_from_any_terminal(spawn, uprof, tmp_path):
    terminal, inner = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 80))
    with open(terminal), open(inner), open(tmp_path / "saved", "w") as saved:
        spawn(UPROF, "report", CAPTURE, stdout=saved, stderr=inner).wait()
    assert (tmp_path / "saved").read_text() == uprof.ok("report", CAPTURE)


def test_a_long_error_is_wrapped_only_on_a_terminal(spawn, uprof):
    [whole] = uprof("attach", "4242").stderr.splitlines()
    lines = on_terminal(spawn, "attach", "4242").splitlines()
    assert len(whole) > 80 >= max(map(len, lines))
    assert (
        "uprof: " + " ".join(x.removeprefix("uprof:").strip() for x in lines) == whole
    )
    for quoted in re.findall("'.*?'", whole):
        assert any(quoted in line for line in lines)


@pytest.mark.bpf
def test_status_is_wrapped_on_a_terminal_but_the_armed_line_is_not(spawn, tmp_path):
    program = shutil.copy(build("calls.c"), tmp_path / ("long" * 10))
    words = ["run", "-f", "main", "--branches", "--", program]
    lines = re.findall("uprof: .*?(?=\r)", on_terminal(spawn, *words, NO_COLOR="1"))
    [armed] = [line for line in lines if len(line) > 80]
    assert re.fullmatch(r"uprof: armed .* by exit sites", armed)
    assert any(line.startswith("uprof:   ") for line in lines)


def test_a_caret_stays_under_a_long_expression_on_a_terminal(spawn):
    where = "arg0 == 1 && " * 7 + "$"
    words = ["attach", "--pid", os.getpid(), "-f", "f", "--where", where]
    *_, quote, caret = on_terminal(spawn, *words).splitlines()
    assert quote.endswith(where) and caret.index("^") == quote.index("$")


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


def test_list_gives_a_long_name_its_own_line_only_on_a_terminal(spawn, uprof, tmp_path):
    space = "a_namespace_with_a_name_that_is_too_long_for_the_column"
    (tmp_path / "long.cc").write_text(
        f"namespace {space} {{ int f() {{ return 0; }} }}\nint main() {{}}\n"
    )
    assert spawn("g++", "-o", "long", "long.cc").wait().returncode == 0
    name = f"{space}::f"
    words = ["list", tmp_path / "long", name]
    head, alone, cells, *_ = on_terminal(spawn, *words, NO_COLOR="1").splitlines()
    assert alone == name
    assert len(cells) - len(cells.lstrip()) == head.index("RETURNS")
    assert uprof.ok(*words).splitlines()[1].split()[:2] == [name, cells.split()[0]]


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
        (["report", CAPTURE, "tree"], 2, "write --tree"),
        (["report", UPROF], 1, "is a program or library"),
        (["report", CAPTURE.parent / "stat.json"], 1, "only 'uprof diff' reads"),
        (["report", CAPTURE, "--tree", "--top", 3], 2, "--top is for --stacks"),
        (["report", CAPTURE, "--tree", "--inlined"], 2, "--tree and --inlined are"),
        (["export", CAPTURE, "csv"], 2, "write --format csv"),
        (["run", "true", "-f", "main"], 125, "before the command"),
        (["run", "-p", 4242], 125, "belongs to 'uprof attach'"),
        (["attach", "--json"], 2, "'uprof list', 'uprof report'"),
        (["list", "python3"], 1, "PATH is not searched"),
    ],
)
def test_a_usual_mistake_gets_its_own_advice(uprof, words, status, advice):
    result = uprof(*words)
    assert (result.returncode, result.stdout) == (status, "")
    assert advice in result.stderr
