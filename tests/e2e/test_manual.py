# SPDX-License-Identifier: MIT
"""--help, the man pages, completion and docs/ tell of the same commands and options."""

import os
import re
import shutil
import subprocess
import sys

import pytest
from harness import ROOT, UPROF
from support.core import NOBODY

COMMANDS = "attach run watch list report export diff stat doctor".split()
DOCS = ROOT / "docs"
OPTION = r"(?<![\w-])--[a-z][a-z-]*"
HELP_ROW = re.compile(
    r"^  (?:-\w,|   ) (--[a-z-]+)(?:\[=| (?! )|)(\S*?)\]?(?: |$)", re.M
)
# Above the kernel's largest pid, so that no example can reach a process.
NO_PID = str(2**22 + 1)


def output_of(*command, **settings):
    result = subprocess.run(
        command, capture_output=True, text=True, env=os.environ | settings
    )
    assert (result.returncode, result.stderr) == (0, ""), command
    return result.stdout


def help_of(*command):
    return output_of(UPROF, *command, "--help")


def options_of(*command):
    """Each option in the help, with the name of its value."""
    return dict(HELP_ROW.findall(help_of(*command).partition("\nExamples:")[0]))


def examples_of(*command):
    return re.findall(r"^  # .*\n((?:  .*\n)+)", help_of(*command), re.M)


def offered(line):
    lines = output_of(UPROF, "__complete", line, "").splitlines()[3:]
    return {line.split("\t")[1] for line in lines}


@pytest.fixture(scope="module")
def pages(tmp_path_factory):
    """Each page as man shows it in 80 columns, which it must do without a warning."""
    folder = tmp_path_factory.mktemp("man")
    output_of(
        sys.executable,
        "-B",
        ROOT / "packaging/manual/generate.py",
        UPROF,
        folder,
        "/docs",
    )
    names = output_of("lexgrog", *folder.iterdir())
    assert all(f'{path}: "{path.stem} - ' in names for path in folder.iterdir())
    show = ["groff", "-k", "-man", "-ww", "-Tutf8", "-rLL=78n", "-P-cbou"]
    return {
        path.name: output_of(*show, path, LC_ALL="C.UTF-8") for path in folder.iterdir()
    }


def section(page, title):
    return re.search(rf"^{title}\n((?:(?: .*)?\n)+)", page, re.M)[1]


def test_the_man_pages_agree_with_help_and_cite_only_each_other(pages):
    assert "manifest.json" in pages["uprof-capture.5"]
    for command in COMMANDS:
        page = pages[f"uprof-{command}.1"]
        terms = re.findall(
            r"^ {7}(?:-\w, )?(--[a-z-]+)", section(page, "OPTIONS"), re.M
        )
        assert set(options_of(command)) <= set(terms), command
        for example in examples_of(command):
            assert " ".join(example.split()) in " ".join(
                section(page, "EXAMPLES").split()
            )
        for title in (
            "SYNOPSIS",
            "DESCRIPTION",
            "EXIT STATUS",
            "ENVIRONMENT",
            "SEE ALSO",
        ):
            assert section(page, title).strip(), (command, title)
        assert f"uprof-{command}(1)" in section(pages["uprof.1"], "COMMANDS")
    for name, page in pages.items():
        for cited in re.findall(r"(uprof[a-z-]*)\((\d)\)", page):
            assert ".".join(cited) in pages, name
        assert not re.search(
            r"\.md[#)]\S*\)\)|\]\(\S+\.md|^ *\|.*\|$|```", page, re.M
        ), name


def test_help_fits_a_terminal_and_completion_offers_the_same():
    assert re.findall(r"^  ([a-z]+)  +[A-Z]", help_of(), re.M) == COMMANDS
    assert offered("uprof ") == {*COMMANDS, "help"}
    for command in [[], *([name] for name in COMMANDS)]:
        text = help_of(*command)
        assert text == output_of(UPROF, "help", *command)
        assert max(map(len, text.splitlines())) < 80
        names = {
            name.rstrip("=") for name in offered(" ".join(["uprof", *command, "--"]))
        }
        assert names == set(options_of(*command))


def test_each_word_that_help_gives_as_a_value_is_offered_and_accepted(uprof):
    tried = 0
    for command in COMMANDS:
        for option, value in options_of(command).items():
            for word in filter(str.islower, value.split("|")):
                assert word in offered(f"uprof {command} {option}=")
                assert uprof.ok(command, f"{option}={word}", "--help").startswith(
                    "usage"
                )
                tried += 1
    assert tried > 50


def test_the_docs_have_every_option_and_no_other():
    known = {option for command in COMMANDS for option in options_of(command)}
    texts = {path.name: path.read_text() for path in DOCS.glob("*.md")}
    assert known - set(re.findall(OPTION, "".join(texts.values()))) <= {"--help"}
    for name, text in texts.items():
        for table in re.findall(r"^\| (?:Option|View) \|.*\n((?:\|.*\n)+)", text, re.M):
            cells = "".join(row.split(" | ")[0] for row in table.splitlines())
            assert set(re.findall(OPTION, cells)) <= known, name
    for command, name in (
        ("attach", "recording"),
        ("run", "recording"),
        ("stat", "stat"),
    ):
        rows = "".join(re.findall(r"^\|.*", texts[f"{name}.md"], re.M))
        assert set(options_of(command)) - set(re.findall(OPTION, rows)) <= {
            "--help",
            "--verbose",
        }


def test_each_variable_that_uprof_reads_is_in_the_manual():
    source = "".join(path.read_text() for path in (ROOT / "user").rglob("*.c"))
    read = set(re.findall(r'(?:getenv|\bsetting)\("(\w+)"\)', source))
    only_for_warnings_or_completion = {"NODE_OPTIONS", "HUGETLB_ELFMAP", "HOME"}
    listed = (DOCS / "commands.md").read_text().partition("## Environment")[2]
    assert "NO_COLOR" in read
    assert read - set(re.findall(r"`(\w+)`", listed)) <= only_for_warnings_or_completion


def test_every_example_is_accepted(spawn, public_dir):
    """Without privileges, programs or captures, each gets as far as missing those."""
    shutil.copy(UPROF, public_dir)
    nobody = (
        {"user": NOBODY, "group": NOBODY, "extra_groups": []}
        if os.geteuid() == 0
        else {}
    )
    stand_ins = (
        f'sudo() {{ "$@"; }}; pidof() {{ echo {NO_PID}; }}; jq() {{ read -rd ""; :; }}'
    )
    settings = {"PATH": str(public_dir), "USER": "nobody"}
    for command in [[], *([name] for name in COMMANDS)]:
        assert examples_of(*command), command
        for example in examples_of(*command):
            line = example.replace("4242", NO_PID).replace("/usr/bin/", "./")
            script = ["/bin/bash", "-o", "pipefail", "-c", f"{stand_ins}; {line}"]
            result = spawn(*script, cwd=public_dir, env=settings, **nobody).wait()
            assert result.returncode in (0, 1, 125), (example, result.stderr)
            assert "--help" not in result.stderr, example


@pytest.mark.parametrize(
    "words, advice",
    [
        ("reprot", "did you mean report"),
        ("help expotr", "did you mean export"),
        ("record", "did you mean attach or run"),
        ("--pid 1", "give a command before '--pid'"),
        ("report --jsno", "did you mean --json"),
        ("attach --dur=1s", "did you mean --duration"),
        ("report --format csv", "belongs to 'uprof export'"),
    ],
)
def test_a_mistyped_name_gets_near_ones(uprof, words, advice):
    result = uprof(*words.split())
    assert (result.returncode, result.stdout) == (2, "")
    assert advice in result.stderr


def test_the_version_is_the_makefiles(uprof):
    [version] = re.findall(r"^VERSION +:= (\S+)", (ROOT / "Makefile").read_text(), re.M)
    assert uprof.ok("--version") == f"uprof {version}\n"
