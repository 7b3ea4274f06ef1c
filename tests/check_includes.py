# SPDX-License-Identifier: MIT
"""Checks that includes under user/ point one way, and keep libraries in one layer."""

import re
import sys
from pathlib import Path

USER = Path(__file__).resolve().parents[1] / "user"

# A layer may include these, all that they may include, and base.
BELOW: dict[str, list[str]] = {
    "cli": ["choice", "stat", "watch", "export"],
    "stat": ["record", "report"],
    "choice": ["record", "analysis"],
    "watch": ["record"],
    "record": ["record/branches", "record/snapshots", "record/stacks"],
    "record/branches": ["record/bts", "record/budget"],
    "record/bts": ["record/edges", "record/rows"],
    "record/edges": ["record/mappings"],
    "record/stacks": ["record/mappings"],
    "record/mappings": ["record/session"],
    "record/snapshots": ["record/processes"],
    "record/budget": ["record/processes"],
    "record/processes": ["record/probes"],
    "record/probes": ["record/states"],
    "record/states": ["record/rows"],
    "record/rows": ["record/governor"],
    "record/governor": ["record/session"],
    "record/session": ["record/target", "plan", "kernel", "capture"],
    "record/target": [],
    "plan": ["symbols"],
    "export": ["report"],
    "report": ["analysis", "output"],
    "output": ["capture"],
    "analysis": ["capture"],
    "kernel": ["arch"],
    "capture": [],
    "symbols": ["arch"],
    "arch": [],
    "base": [],
}

# The first pattern that matches a header names the only folders that may include it.
CONFINED = {
    r"record/(record|checkup|target/.*)\.h": [
        "cli",
        "choice",
        "stat",
        "watch",
        "record",
    ],
    r"record/session/.*(options|settings)\.h": ["cli", "record"],
    r"record/governor/last_second\.h": ["watch", "record"],
    r"record/.*": ["record"],
    r"bpf/events\.h": ["kernel", "record"],
    r"bpf/counter_events\.h": ["kernel", "record"],
    r"bpf/bytecode\.h": ["kernel", "record", "plan"],
    r"bpf/branch_events\.h": ["kernel", "record"],
    r"bpf/branch_steps\.h": ["kernel", "record", "plan", "arch"],
    r"bpf/.*|.*\.skel\.h": ["kernel"],
    r"Zydis/.*": ["arch"],
}

INCLUDE = re.compile(r'\s*#\s*include\s*["<]([^">]+)')


def reachable(layer: str) -> set[str]:
    return {layer, "base"}.union(*map(reachable, BELOW[layer]))


def layer_of(path: str) -> str:
    """Each folder of record/ is a layer. Others belong to the folder at their top."""
    folder = path.rpartition("/")[0]
    return folder if folder.startswith("record/") else folder.split("/")[0]


def allowed(layer: str, header: str) -> bool:
    for pattern, folders in CONFINED.items():
        if re.fullmatch(pattern, header):
            if layer.split("/")[0] not in folders:
                return False
            break
    if header.split("/")[0] in ("..", "user"):
        return False
    folder = layer_of(header)
    return folder not in BELOW or folder in reachable(layer)


def violations(path: Path) -> list[str]:
    layer = layer_of(str(path.relative_to(USER))) or "cli"
    name = path.relative_to(USER.parent)
    if layer not in BELOW:
        return [f"{name}: {layer}/ is not a layer; add it to {Path(__file__).name}"]
    return [
        f"{name}:{number}: {layer}/ may not include {match[1]}"
        for number, line in enumerate(path.read_text().splitlines(), 1)
        if (match := INCLUDE.match(line)) and not allowed(layer, match[1])
    ]


def main() -> int:
    found = [text for path in sorted(USER.rglob("*.[ch]")) for text in violations(path)]
    for text in found:
        print(text, file=sys.stderr)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
