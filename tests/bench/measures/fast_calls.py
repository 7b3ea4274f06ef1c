# SPDX-License-Identifier: MIT
"""The share of a workload's calls that would take no single-step.

Callgrind counts the runs of each instruction, and `uprof list` says which are probed.
"""

import json
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any, NamedTuple

from harness import TARGETS, build
from results import Results
from session import Session

CALLGRIND = ["valgrind", "--tool=callgrind", "--dump-instr=yes", "--dump-line=no"]
CALLGRIND += ["--compress-pos=no", "--compress-strings=no", "--skip-plt=no"]
# Go's preemption signals are more than valgrind can take.
ENVIRONMENT = {"GODEBUG": "asyncpreemptoff=1", "GOMAXPROCS": "1"}


class Workload(NamedTuple):
    command: list[object]
    files: list[str]  # the starts of their names
    returns: str = "auto"


def workloads() -> list[Workload]:
    sql = TARGETS / "workloads" / "orders.sql"
    script = [".parameter set @rounds 3", f".read '{sql}'"]
    sqlite = ["sqlite3", "-bail", "-init", "/dev/null", ":memory:", *script]
    tour = build("workloads/library_tour.cc")
    return [
        Workload([tour, 10], ["library_tour", "libstdc++"]),
        Workload([*sqlite], ["libsqlite3"], "proven"),
        Workload(["gofmt", TARGETS / "hazards" / "goroutines.go"], ["gofmt"]),
    ]


def executions(session: Session, command: list[object]) -> dict[Path, Counter[int]]:
    """For each file, by address."""
    profile = session.folder / "callgrind.out"
    output = f"--callgrind-out-file={profile}"
    result = session.spawn(*CALLGRIND, output, *command, env=ENVIRONMENT).wait(600)
    if result.returncode != 0:
        raise RuntimeError(f"callgrind failed: {result.stderr}")
    counts: dict[Path, Counter[int]] = defaultdict(Counter)
    file, previous = Path(), ""
    for line in profile.read_text(errors="replace").splitlines():
        if line.startswith("ob="):
            file = Path(line.removeprefix("ob="))
        # The line after a call has the cost of all that the callee ran.
        elif line.startswith("0x") and not previous.startswith("calls="):
            address, count = line.split()[:2]
            counts[file][int(address, 16)] += int(count)
        previous = line
    return counts


def calls_and_fast_ones(
    function: dict[str, Any], counts: Counter[int]
) -> tuple[int, int]:
    sites = [(site, counts[int(site["address"], 16)]) for site in function["sites"]]
    calls = sum(count for site, count in sites if site["role"] == "entry")
    steps = sum(count for site, count in sites if not site["emulated"])
    return calls, max(calls - steps, 0)


def run(session: Session, results: Results) -> None:
    for command, names, returns in workloads()[: 1 if session.quick else None]:
        counts = executions(session, command)
        for name in names:
            [file] = (file for file in counts if file.name.startswith(name))
            options = ["--json", "--returns", returns, file]
            listing = json.loads(session.uprof.spawn("list", *options).wait(300).stdout)
            each = [calls_and_fast_ones(f, counts[file]) for f in listing["functions"]]
            calls, fast = map(sum, zip(*each))
            note = f"{fast} of {calls}"
            results.show(f"{name}, {returns}", [100 * fast / calls], "%", note)
