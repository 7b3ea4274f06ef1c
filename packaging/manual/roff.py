# SPDX-License-Identifier: MIT
"""Markdown to a man page, through lowdown."""

import re
import subprocess

# Only plain Markdown: docs/ has text such as 2^53 and <int> that extensions would take.
LOWDOWN = """lowdown -s -Tman --out-no-smarty --parse-no-autolink --parse-no-super
    --parse-no-strike --parse-no-footnotes""".split()

# Hyphenation and justification would garble the names of options and keys.
RAGGED = ".nh\n.ad l\n.ds AD l\n.nr HY 0\n"


def literal(match: re.Match[str]) -> str:
    """What is to be typed has minus signs and straight quotes, so that it can be pasted."""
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
    # A terminal has no font C, so code would look like any other word.
    text = re.sub(r"\\fC|\\f\(C[BI]", r"\\fB", text)
    text = re.sub(r"\\fB.*?\\f[RI]|^\.EX$.*?^\.EE$", literal, text, flags=re.M | re.S)
    text = re.sub(r"^\.EX$.*?^\.EE$", ".RS 4\n\\g<0>\n.RE", text, flags=re.M | re.S)
    text = re.sub(r"^(\.S[HS])\n", r"\1 ", text, flags=re.M)
    text = re.sub(
        r"^\.SH NAME\n\.LP\n(.*?) - ", RAGGED + r".SH NAME\n\1 \\- ", text, flags=re.M
    )
    return text
