# SPDX-License-Identifier: MIT
"""Reads the manual's Markdown: its commands, links and headings."""

import re
import shlex
from dataclasses import dataclass
from pathlib import Path
from typing import Iterator

from markdown_it import MarkdownIt
from markdown_it.token import Token

from .environment import ROOT

SHELLS = ("sh", "bash", "shell", "console")
# In running text or an unmarked block, only these are taken for commands.
INLINE_COMMAND = re.compile(r"(sudo |make |uprof [a-z-]|-f \S+ -(a|-where) )")
PLACEHOLDER = re.compile(r"(?<![\w$-])[A-Z]+(?![\w=])|\.\.\.|\[options\]")
MENTION = re.compile(r"(sudo )?make .*|uprof( [a-z]+)?( --[\w-]+)*")


@dataclass(frozen=True)
class Command:
    """`text` is as typed, with continued lines joined."""

    text: str
    language: str = "sh"
    shown: str = ""  # the output that the page gives for it

    @property
    def words(self) -> list[str]:
        return shlex.split(self.text, comments=True)

    @property
    def program(self) -> str:
        """The first word that is neither sudo's nor a variable's."""
        return next(w for w in self.words if not re.match(r"sudo$|--|\w+=", w))


class Page:
    """`commands` can be typed as they stand, in order. `forms` have placeholders, or
    only name a command, as in "`uprof list` shows"."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.name = str(path.relative_to(ROOT))
        self.commands: list[Command] = []
        self.forms: list[Command] = []
        self.links: list[str] = []
        self.anchors: set[str] = set()
        tokens = MarkdownIt().enable("table").parse(path.read_text())
        for index, token in enumerate(tokens):
            if token.type in ("fence", "code_block"):
                self._read_block(token.info, token.content)
            elif token.type == "heading_open":
                self._add_anchor(tokens[index + 1].children or [])
            for child in token.children or []:
                self._read_inline(child)

    def _add_anchor(self, parts: list[Token]) -> None:
        """By GitHub's rules, which number a repeated heading."""
        title = "".join(part.content for part in parts).lower()
        anchor = first = re.sub(r"[^\w -]", "", title).replace(" ", "-")
        repeats = 0
        while anchor in self.anchors:
            repeats += 1
            anchor = f"{first}-{repeats}"
        self.anchors.add(anchor)

    def _read_inline(self, token: Token) -> None:
        if token.type in ("link_open", "image"):
            self.links.append(str(token.attrGet("href") or token.attrGet("src")))
        elif token.type == "code_inline" and INLINE_COMMAND.match(token.content):
            self._add_command_or_form(token.content)

    def _add_command_or_form(self, text: str) -> None:
        is_form = PLACEHOLDER.search(re.sub(r"'[^']*'", "", text))
        is_form = is_form or MENTION.fullmatch(text)
        (self.forms if is_form else self.commands).append(Command(text))

    def _read_block(self, language: str, content: str) -> None:
        if language == "python":
            self.commands.append(Command(content, language))
            return
        content = re.sub(r" *\\\n *", " ", content)
        if content.startswith("$ "):
            for part in re.split(r"^\$ ", content, flags=re.MULTILINE)[1:]:
                text, _, shown = part.partition("\n")
                self.commands.append(Command(_without_comment(text), shown=shown))
        elif language in SHELLS:
            self.commands += map(Command, _statements(content))
        else:
            for text in filter(INLINE_COMMAND.match, content.splitlines()):
                self._add_command_or_form(text)


def _without_comment(line: str) -> str:
    return re.sub(r"(^|\s+)# .*", "", line)


def _statements(script: str) -> Iterator[str]:
    """A loop is one statement, as its body is indented."""
    lines = "\n".join(map(_without_comment, script.splitlines()))
    for statement in re.split(r"\n(?![ \t]|done\b|fi\b)", lines):
        if statement.strip():
            yield statement.strip()


def all_pages() -> dict[str, Page]:
    paths = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
    return {page.name: page for page in map(Page, paths)}
