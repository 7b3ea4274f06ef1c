# SPDX-License-Identifier: MIT
"""Reads a page of docs/, and refits its tables and links for 80 columns of text."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

WIDEST_GRID = 68
CODE_SPAN = r"`[^`]+`"
LINK = re.compile(
    rf"{CODE_SPAN}|(!?)\[((?:{CODE_SPAN}|[^\[\]`])*)\]\(([^)\s]+)\)('s\b|)"
)
BLOCK = re.compile(r"^```.*?^```$|^(?:(?!```)[^\n]+\n?)+", re.MULTILINE | re.DOTALL)


@dataclass
class Table:
    header: list[str]
    rows: list[list[str]]


Block = str | Table


def read_blocks(path: Path) -> list[Block]:
    """Its headings, paragraphs, lists, code and tables, in order."""
    texts = [text.rstrip("\n") for text in BLOCK.findall(path.read_text("utf-8"))]
    return [parse_table(text) if text.startswith("|") else text for text in texts]


def parse_table(text: str) -> Table:
    header, _, *rows = (
        [
            cell.strip().replace("\\|", "|")
            for cell in re.split(r"(?<!\\)\|", line)[1:-1]
        ]
        for line in text.splitlines()
    )
    return Table(header, rows)


def link_targets(text: str) -> list[str]:
    return [match[3] for match in LINK.finditer(text) if match[3]]


def replace_links(text: str, cite: Callable[[str], str]) -> str:
    """Each link becomes its words, and then what `cite` says of its target."""

    def replace(match: re.Match[str]) -> str:
        is_image, words, target, ending = match.groups()
        if not target:
            return match[0]
        if is_image:
            return ""
        citation = cite(target)
        return words + ending + (f" (see {citation})" if citation else "")

    return LINK.sub(replace, text)


def literal_underscores(text: str) -> str:
    """lowdown would take those of CLOCK_THREAD_CPUTIME_ID for emphasis."""
    return re.sub(rf"({CODE_SPAN}|\]\(\S+\))|_", lambda match: match[1] or r"\_", text)


def definition(term: str, *lines: str) -> str:
    return f"{term}\n: " + "  \n".join(lines)


def table_text(table: Table) -> str:
    """A grid if it fits; otherwise each row is a term, with its cells under it."""
    return as_grid(table) or as_definitions(table)


def as_grid(table: Table) -> str | None:
    rows = [table.header, *table.rows]
    if any(link_targets(cell) for row in rows for cell in row):
        return None
    rows = [[re.sub(r"`|\*\*", "", cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*rows)]
    rows.insert(1, ["-" * width for width in widths])
    lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
    if max(map(len, lines)) > WIDEST_GRID:
        return None
    return "\n".join(["```", *lines, "```"])


def as_definitions(table: Table) -> str:
    first, *others = table.header
    entries = []
    for term, *cells in table.rows:
        lines = [
            f"*{title}:* {cell}" if title and len(others) > 1 else cell
            for title, cell in zip(others, cells)
            if cell
        ]
        entries.append(definition(term or "(none)", *lines) if lines else term)
    # Without its header, a row can be a riddle.
    caption = " / ".join(
        filter(None, [first, *others] if len(others) == 1 else [first])
    )
    return "\n\n".join([f"*{caption}:*", *entries] if caption else entries)
