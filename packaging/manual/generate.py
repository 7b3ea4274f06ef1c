# SPDX-License-Identifier: MIT
"""generate.py UPROF FOLDER DOCDIR: writes man pages; DOCDIR is the installed docs/."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import roff
from pages import DOCS, Layout, all_pages


def date() -> str:
    newest = max(path.stat().st_mtime for path in DOCS.glob("*.md"))
    seconds = float(os.environ.get("SOURCE_DATE_EPOCH") or newest)
    return time.strftime("%Y-%m-%d", time.gmtime(seconds))


def main(uprof: str, folder: str, docdir: str) -> None:
    tables = json.loads(subprocess.check_output([uprof, "__describe"]))
    pages = all_pages(tables)
    Path(folder).mkdir(parents=True, exist_ok=True)
    for page in pages:
        text = roff.convert(
            Layout(page, pages, docdir).markdown(),
            title=page.name.upper(),
            section=str(page.section),
            date=date(),
            source=f"uprof {tables['version']}",
            volume="uprof manual",
        )
        Path(folder, f"{page.name}.{page.section}").write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main(*sys.argv[1:])
