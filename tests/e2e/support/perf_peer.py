# SPDX-License-Identifier: MIT
"""perf stat, as a second opinion on counts."""

import subprocess
from pathlib import Path
from typing import Sequence

from harness import Unavailable


def perf_stat(events: Sequence[str], *target: object) -> dict[str, float]:
    """The count of each event that perf could count; clocks are in nanoseconds."""
    command = ["perf", "stat", "-x,", "-e", ",".join(events), *map(str, target)]
    try:
        done = subprocess.run(command, capture_output=True, text=True)
    except FileNotFoundError:
        raise Unavailable("perf is not installed") from None
    counts = parse_perf_stat(done.stderr)
    if done.returncode and "not supported" not in done.stderr:
        raise Unavailable(f"perf stat does not work here: {done.stderr[:200]}")
    return counts


def parse_perf_stat(text: str) -> dict[str, float]:
    rows = [line.split(",") for line in text.splitlines() if line[:1].isdigit()]
    return {
        row[2].split(":")[0]: float(row[0]) * (1e6 if row[1] == "msec" else 1)
        for row in rows
    }


def has_pmu() -> bool:
    return any(Path("/sys/bus/event_source/devices").glob("cpu*/events/instructions"))


def require_pmu() -> None:
    if not has_pmu():
        raise Unavailable("this machine has no PMU")
