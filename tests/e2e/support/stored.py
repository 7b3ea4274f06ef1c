# SPDX-License-Identifier: MIT
"""The captures in tests/stored, and every way of looking at them."""

import json
import re
import shutil
import subprocess
from pathlib import Path
from typing import Any, Iterator

from harness import ROOT, UPROF, scaled

STORED = ROOT / "tests" / "stored"
FIRST = STORED / "1"

JSON_VIEWS = [
    "report whole",
    "report whole --slowest 200",
    "report whole --by item",
    "report whole --by thread",
    "report whole --tree",
    "report whole --iterations --deadline 50us",
    "report whole --iteration 6",
    "report whole --stacks --inlined",
    "report whole --within compute",
    "report whole --states",
    "report whole --edges",
    "report whole/snapshot-1",
    "report window",
    "report whole window",
    "diff --base whole --new window",
    "diff --base stat.json --new stat-again.json",
]
FORMATS = ("csv", "states-csv", "trace", "html", "pprof", "folded", "callgrind")
VIEWS = [
    *JSON_VIEWS,
    *(f"{view} --json" for view in JSON_VIEWS),
    *(f"export whole --format {name}" for name in FORMATS),
    *(f"export whole --format {name} --profile calls" for name in FORMATS[4:]),
    *(f"export window --format {name}" for name in ("trace", "html")),
]

# The keys of these objects are data, such as labels and causes.
MAPS = re.compile(
    r"(timing|sampleColumns|sampleTypes|sources|threadNames|observerErrors"
    r"|observerAdvice|counters|lost|lostByCause|functions|args|samplesUnread|params)$"
)


def copy_stored(folder: Path) -> Path:
    copy = Path(shutil.copytree(FIRST, folder / "stored"))
    shutil.copy(copy / "stat.json", copy / "stat-again.json")
    return copy


def show(
    view: str, folder: Path, program: object = UPROF, **options: Any
) -> tuple[int, bytes, bytes]:
    done = subprocess.run(
        [str(program), *view.split()],
        cwd=folder,
        capture_output=True,
        timeout=scaled(30),
        **options,
    )
    return done.returncode, done.stdout, done.stderr


def key_paths(value: Any, path: str = "") -> Iterator[str]:
    """Each key as a.b[].c, with * for one that is data."""
    if isinstance(value, list):
        for item in value:
            yield from key_paths(item, f"{path}[]")
    elif isinstance(value, dict):
        for key, inner in value.items():
            inner_path = f"{path}.{'*' if MAPS.search(path) else key}"
            yield inner_path
            yield from key_paths(inner, inner_path)


def manifests(folder: Path = STORED) -> list[Any]:
    return [json.loads(path.read_text()) for path in folder.rglob("manifest.json")]
