# SPDX-License-Identifier: MIT
"""What scripts depend on, as lines of "where: name name...".

To pin what has been added, as root in tests/e2e:
python3 -m support.surface > ../stored/surface.txt
"""

import json
import re
import tempfile
from collections import defaultdict
from pathlib import Path

from harness import UPROF
from support.stored import JSON_VIEWS, copy_stored, key_paths, show

Surface = dict[str, set[str]]

COMMANDS = "attach run watch list report export diff stat doctor".split()
CSV_VIEWS = ["export whole --format csv", "export whole --format states-csv"]
# What these print depends on privileges.
LIVE_VIEWS = [
    "doctor",
    "list uprof main",
    "stat -r 2 --tool time --tool size -e page-faults -c true -c false",
]


def output_of(view: str, folder: Path) -> str:
    return show(view, folder)[1].decode()


def json_keys(views: list[str], folder: Path) -> Surface:
    surface: Surface = defaultdict(set)
    for view in views:
        for path in key_paths(json.loads(output_of(f"{view} --json", folder))):
            parent, _, key = path.rpartition(".")
            surface[f"{view} --json | {parent or '.'}"].add(key)
    return surface


def reading_surface(folder: Path) -> Surface:
    stored = copy_stored(folder)
    surface = json_keys(JSON_VIEWS, stored)
    for command in COMMANDS:
        text = output_of(f"{command} --help", stored)
        options = re.findall(r"(?m)^ +(?:(-\w), )?(--[\w-]+)", text)
        surface[command] = {name for names in options for name in names if name}
    for view in CSV_VIEWS:
        surface[view] = set(output_of(view, stored).splitlines()[0].split(","))
    return surface


def live_surface(folder: Path) -> Surface:
    (folder / "uprof").symlink_to(UPROF)
    return json_keys(LIVE_VIEWS, folder)


def parse(text: str) -> Surface:
    lines = (line.split(": ") for line in text.splitlines())
    return {where: set(names.split()) for where, names in lines}


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        surface = reading_surface(Path(folder)) | live_surface(Path(folder))
    for where, names in surface.items():
        print(f"{where}: {' '.join(sorted(names))}")


if __name__ == "__main__":
    main()
