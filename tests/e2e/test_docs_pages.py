# SPDX-License-Identifier: MIT
"""The manual's links lead somewhere, and the commands that it names exist."""

import re
from functools import cache
from subprocess import run
from urllib.parse import urlsplit

import pytest
from harness import ROOT, UPROF
from harness.pages import Command, all_pages

PAGES = all_pages()
each_page = pytest.mark.parametrize("page", PAGES.values(), ids=PAGES)


def destination(page, link):
    return (page.path.parent / (urlsplit(link).path or page.path.name)).resolve()


def local_links(page):
    return [link for link in page.links if not urlsplit(link).scheme]


@each_page
def test_links_and_anchors_resolve(page):
    for link in local_links(page):
        path, anchor = destination(page, link), urlsplit(link).fragment
        assert path.exists() and path.is_relative_to(ROOT), link
        assert not anchor or anchor in PAGES[str(path.relative_to(ROOT))].anchors, link


def test_the_readme_links_to_every_page():
    readme = PAGES["README.md"]
    linked = {destination(readme, link) for link in local_links(readme)}
    assert {page.path for page in PAGES.values()} - linked == {readme.path}


@each_page
def test_the_sources_that_it_names_exist(page):
    folders = "bpf|examples|packaging|tests|user|vmlinux"
    for path in re.findall(rf"`((?:{folders})/[\w./-]*)`", page.path.read_text()):
        assert (ROOT / path.split("NAME")[0]).exists(), path


@cache
def help_for(*words):
    done = run([UPROF, *words, "--help"], capture_output=True, text=True, cwd="/")
    assert done.returncode == 0 and done.stdout, f"{words}: {done.stderr}"
    return done.stdout


@cache
def make_goals():
    rules = run(["make", "-pRrq", "Makefile"], capture_output=True, text=True, cwd=ROOT)
    return set(re.findall(r"^([\w-]+):(?!=)", rules.stdout, re.MULTILINE))


def arguments_of(program, command):
    """Those of each use of the program in a command line."""
    text = re.sub(r'"?\$\(pidof [\w-]+\)"?', "4242", command.text)
    words = [] if command.language == "python" else Command(text).words
    for start in (i + 1 for i, word in enumerate(words) if word == program):
        if start > 1 and not re.match(r"sudo$|do$|&&|\w+=|--\S+=", words[start - 2]):
            continue
        ends = [i for i, w in enumerate(words) if w in ("--", "|", "&&", "||", ">")]
        yield words[start : min((i for i in ends if i >= start), default=None)]


@each_page
def test_commands_pass_the_option_parser(page):
    """Every option before --help is applied, so a wrong name or value is refused."""
    for command in page.commands:
        for words in arguments_of("uprof", command):
            help_for(*words)


@each_page
def test_synopses_name_real_options(page):
    for form in page.forms:
        if match := re.search(r"\buprof ([a-z]+)(.*)", form.text):
            for option in re.findall(r"(?<![\w-])--?[a-z][\w-]*", match[2]):
                assert re.search(rf" {option}\b(?!-)", help_for(match[1])), form.text
            help_for(match[1])


@each_page
def test_make_has_the_goals(page):
    for command in page.commands + page.forms:
        for words in arguments_of("make", command):
            goals = {word for word in words if re.fullmatch(r"[a-z][a-z-]*", word)}
            assert goals <= make_goals(), command.text
