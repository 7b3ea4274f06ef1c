# SPDX-License-Identifier: MIT
"""Lays out each man page as Markdown, from `uprof __describe` and docs/."""

import re
from dataclasses import dataclass, field
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import Any

from prose import Block, Table, definition, link_targets, read_blocks
from prose import literal_underscores, replace_links, table_text

DOCS = Path(__file__).resolve().parents[2] / "docs"
OVERVIEW = "commands.md"
FORMAT = "capture-format.md"
# Links to a page that two commands share lead to the first.
PROSE_OF = {
    "attach": "recording.md",
    "run": "recording.md",
    "watch": "watch.md",
    "list": "functions.md",
    "report": "report.md",
    "export": "exports.md",
    "diff": "diff.md",
    "stat": "stat.md",
    "doctor": "kernels.md",
}
# Every other page of docs/ is a topic, in section 7.
NOT_TOPICS = {"architecture.md", "install.md", "testing.md"}

Json = dict[str, Any]


@dataclass
class Page:
    name: str
    section: int
    source: str
    summary: str
    command: Json | None = None
    blocks: list[Block] = field(default_factory=list)

    def reference(self) -> str:
        return f"**{self.name}**({self.section})"


def lower_first(text: str) -> str:
    return text[0].lower() + text[1:] if re.match(r"[A-Z][a-z]*\b", text) else text


def all_pages(tables: Json) -> list[Page]:
    overview = tables["overview"]
    pages = [Page("uprof", 1, OVERVIEW, lower_first(overview["summary"]), overview)]
    for command in tables["commands"]:
        name, summary = command["name"], lower_first(command["summary"])
        pages.append(Page(f"uprof-{name}", 1, PROSE_OF[name], summary, command))
    pages.append(Page("uprof-capture", 5, FORMAT, "the files of a capture"))
    taken = NOT_TOPICS | {page.source for page in pages}
    for path in sorted(DOCS.glob("*.md")):
        if path.name not in taken:
            title = (
                path.read_text("utf-8").partition("\n")[0].lstrip("# ").replace("`", "")
            )
            pages.append(Page(f"uprof-{path.stem}", 7, path.name, lower_first(title)))
    for page in pages:
        page.blocks = read_blocks(DOCS / page.source)[1:]
    return pages


def escaped(text: str) -> str:
    return re.sub(r"[\\*_\[\]<`]", r"\\\g<0>", text)


def marked(text: str) -> str:
    """Text of --help, with its options in bold."""
    return re.sub(r"(?<![\w-])--?[a-z][\w-]*", r"**\g<0>**", escaped(text))


def form(text: str) -> str:
    """A usage, with what stands for a value in italics too."""
    return re.sub(r"\b[A-Z]+\b", r"*\g<0>*", marked(text))


def option_term(option: Json) -> str:
    value = option["value"] or ""
    letter = f"**-{option['letter']}**, " if option["letter"] else ""
    gap = " " if value and not value.startswith("[=") else ""
    return f"{letter}**--{option['name']}**{gap}{form(value)}"


def is_option_table(block: Block) -> bool:
    return isinstance(block, Table) and block.header == ["Option", "Meaning"]


def is_heading(block: Block) -> bool:
    return isinstance(block, str) and block.startswith("## ")


class Layout:
    def __init__(self, page: Page, pages: list[Page], docdir: str) -> None:
        self.page = page
        self.pages = pages
        self.docdir = docdir
        self.parts: list[str] = []
        self.cited: set[str] = set()
        self.cited_in_section: set[str] = set()

    def markdown(self) -> str:
        page = self.page
        self.section("NAME", f"{page.name} - {escaped(page.summary)}")
        if page.command:
            self.command_page(page.command)
        else:
            self.section("DESCRIPTION")
            self.prose(page.blocks)
        self.cited.add("uprof")
        if page.name == "uprof":
            self.cited |= {other.name for other in self.pages if other.section == 5}
        also = [p for p in self.pages if p.name in self.cited and p is not page]
        also.sort(key=lambda other: (other.section, other.name))
        self.section("SEE ALSO", ", ".join(other.reference() for other in also))
        return "\n\n".join(self.parts) + "\n"

    def command_page(self, command: Json) -> None:
        is_overview = self.page.name == "uprof"
        blocks = self.page.blocks
        first = next(n for n, block in enumerate(blocks) if is_heading(block))
        opening = [block for block in blocks[:first] if not self.is_repeated(block)]
        name = self.page.name.replace("-", " ")
        self.section("SYNOPSIS", f"**{name}** {form(command['usage'])}")
        self.section("DESCRIPTION")
        self.prose(opening)
        if is_overview:
            self.index("COMMANDS", 1)
        self.options(command)
        self.section("EXAMPLES")
        for example in command["examples"]:
            line = example["line"].replace("\n  ", "\n")
            self.parts += [escaped(example["purpose"]) + ":", f"```\n{line}\n```"]
        last = blocks.index("## Exit status") if is_overview else len(blocks)
        self.prose(blocks[first:last])
        if is_overview:
            self.index("TOPICS", 7)
        self.rows_for(command["name"], "EXIT STATUS", "Status")
        self.rows_for(command["name"], "ENVIRONMENT", "Variable")

    def is_repeated(self, block: Block) -> bool:
        """Whether SYNOPSIS or OPTIONS says it."""
        if isinstance(block, str):
            return bool(re.match(r"```(text)?\nuprof .*[A-Z]{4}", block))
        return is_option_table(block)

    def section(self, title: str, *parts: str) -> None:
        self.cited_in_section.clear()
        self.parts += [f"# {title}", *parts]

    def prose(self, blocks: list[Block]) -> None:
        for block in blocks:
            if isinstance(block, Table):
                self.parts.append(self.linked(table_text(block)))
            elif is_heading(block):
                words = re.split("(`[^`]*`)", block[3:])
                self.section("".join(w if "`" in w else w.upper() for w in words))
            elif block.startswith("###"):
                self.parts.append(block[1:])
            else:
                self.parts.append(self.linked(block))

    def linked(self, text: str) -> str:
        if text.startswith("```"):
            return text
        return replace_links(literal_underscores(text), self.cite)

    def cite(self, target: str) -> str:
        """Where a link leads, once in each section; or nothing."""
        path = target.partition("#")[0]
        if path in ("", self.page.source, *self.cited_in_section) or path.startswith(
            ".."
        ):
            return ""
        self.cited_in_section.add(path)
        for other in self.pages:
            if other.source == path:
                self.cited.add(other.name)
                return other.reference()
        return escaped(target if "://" in target else f"{self.docdir}/{path}")

    def index(self, title: str, section: int) -> None:
        self.section(title)
        for other in self.pages[1:]:
            if other.section == section:
                self.parts.append(definition(other.reference(), other.summary))

    def options(self, command: Json) -> None:
        self.section("OPTIONS", marked(command["note"] or ""))
        for title, options in groupby(command["options"], itemgetter("group")):
            if title != "Options":
                self.parts.append(f"## {title}")
            for option in options:
                self.cited_in_section.clear()
                self.parts.append(definition(option_term(option), self.meaning(option)))

    def meaning(self, option: Json) -> str:
        """That of --help, or of the option's own row in docs/ if that says more."""
        text = marked(option["help"])
        for names, meaning in self.option_rows():
            names_here = re.findall(r"--([\w-]+)", names)
            if option["name"] not in names_here:
                continue
            plain = replace_links(meaning, lambda target: "")
            if len(names_here) == 1 and len(plain) > len(option["help"]):
                text = literal_underscores(plain)
            citations = ", ".join(filter(None, map(self.cite, link_targets(meaning))))
            return f"{text}; see {citations}" if citations else text
        return text

    def option_rows(self) -> list[list[str]]:
        blocks = self.page.blocks
        if self.page.name == "uprof-watch":
            blocks = blocks + read_blocks(DOCS / PROSE_OF["attach"])
        tables = [b for b in blocks if isinstance(b, Table) and is_option_table(b)]
        return [row for table in tables for row in table.rows]

    def rows_for(self, command: str, title: str, first_column: str) -> None:
        """The rows of one of the overview's tables that hold for this command."""
        [table] = [
            block
            for block in self.pages[0].blocks
            if isinstance(block, Table)
            and block.header[:2] == [first_column, "Commands"]
        ]
        self.section(title)
        for term, rows in groupby(table.rows, itemgetter(0)):
            if command == "uprof":
                texts = [f"{commands}: {text}" for _, commands, text in rows]
            else:
                texts = [
                    text
                    for _, commands, text in rows
                    if (f"`{command}`" in commands) != commands.startswith("all")
                ]
            if texts:
                self.parts.append(definition(term, *map(self.linked, texts)))
