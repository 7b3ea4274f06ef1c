# SPDX-License-Identifier: MIT
"""What the tests of `uprof watch` share."""

from pathlib import Path
from typing import Any

from harness import Capture, Process, Uprof, scaled
from harness.watcher import Watcher

# A window that lasts until the test stops the watcher.
ONE_WINDOW = ("--period", "1h", "-d", "1h")


def ms(milliseconds: float) -> str:
    return f"{scaled(milliseconds)}ms"


def every(period_ms: float, duration_ms: float) -> tuple[str, ...]:
    return ("--period", ms(period_ms), "-d", ms(duration_ms))


BRISK = every(250, 40)


def watch_ticks(
    uprof: Uprof, folder: Path, target: Process, *args: object, **options: Any
) -> Watcher:
    """`target` runs paced.c."""
    return Watcher(uprof, folder, "--pid", target.pid, "-f", "tick", *args, **options)


def mark(capture: Capture) -> dict[str, Any]:
    facts: dict[str, Any] = capture.manifest["sections"]["watch"]
    return facts
