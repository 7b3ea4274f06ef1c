# SPDX-License-Identifier: MIT
"""Markdown to a man page, through lowdown."""

import re
import subprocess

# Only plain Markdown: docs/ has text such as 2^53 and <int> that extensions would take.
LOWDOWN = """lowdown -s -Tman --out-no-smarty --parse-no-autolink --parse-no-super
    --parse-no-strike --parse-no-footnotes""".split()

# Hyphenation and justification would garble the names of options and keys.
RAGGED = ".nh\n.ad l\n.ds AD l\n.nr HY 0\n"
MOVE_UP = r"\.if n \\\n\.sp -1v?\n\.if t \\\n\.sp -0\.25v\n"
COLUMNS, MARGIN, CODE_INDENT = 80, 7, 4


def indented(match: re.Match[str]) -> str:
    """Code is set in, or else as far out as it needs to be."""
    widest = max(map(len, re.sub(r"\\(\(..|[^&])", "x", match[0]).splitlines()))
    indent = max(-MARGIN, min(CODE_INDENT, COLUMNS - MARGIN - widest))
    return f".RS {indent}\n{match[0]}\n.RE"


def literal(match: re.Match[str]) -> str:
    """What is typed has minus signs and straight quotes, so that it can be pasted."""
    return match[0].replace("-", r"\-").replace("'", r"\(aq").replace("`", r"\(ga")


def convert(markdown: str, **title: str) -> str:
    metadata = [word for item in title.items() for word in ("-M", "=".join(item))]
    text = subprocess.run(
        [*LOWDOWN, *metadata],
        input=markdown,
        stdout=subprocess.PIPE,
        encoding="utf-8",
        check=True,
    ).stdout
    text = re.sub(r"^\.EX$.*?^\.EE$", indented, text, flags=re.M | re.S)
    # lowdown closes a gap by moving up a line, which fails at the top of a page.
    text = re.sub(
        rf'^\.LP\n(.*)\n{MOVE_UP}\.IP "" 5n$', r".TP 5n\n\1\n.br", text, flags=re.M
    )
    text = re.sub(MOVE_UP, "", text)
    # A terminal has no font C, so code would look like any other word.
    text = re.sub(r"\\fC|\\f\(C[BI]", r"\\fB", text)
    text = re.sub(r"\\fB.*?\\f[RI]|^\.EX$.*?^\.EE$", literal, text, flags=re.M | re.S)
    text = re.sub(r"^(\.S[HS])\n", r"\1 ", text, flags=re.M)
    text = re.sub(
        r"^\.SH NAME\n\.LP\n(.*?) - ", RAGGED + r".SH NAME\n\1 \\- ", text, flags=re.M
    )
    return text
