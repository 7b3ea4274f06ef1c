# SPDX-License-Identifier: MIT
"""`report` and its views on 10 million rows, against `cat` of the same files."""

import json
import signal
import subprocess
import time
from functools import partial
from pathlib import Path

from harness import UPROF, build
from results import Results, ratios
from session import Session

ROWS_PER_TURN = 4
VIEWS: list[list[str]] = [
    [],
    ["--slowest", "10"],
    ["--by", "name"],
    ["--by", "thread"],
    ["--tree"],
    ["--iterations"],
    ["--iteration", "7"],
]


def record(session: Session, rows: int) -> tuple[Path, int]:
    """Nested calls with iterations and a string. Returns the capture and its rows."""
    target = session.spawn(build("work_queue.c"))
    target.expect("ready")
    probes = ["--step", "turn", "-f", "work", "-a", "name=str(arg2)"]
    tracer = session.uprof.attach(target, *probes, "--rows", rows, "--memory", "4G")
    target.send(f"turns {rows // ROWS_PER_TURN}")
    target.expect("done", timeout=600)
    # Tracer.stop() would load every row into Python.
    tracer.process.signal(signal.SIGINT)
    if tracer.process.wait(600).returncode:
        raise RuntimeError(str(tracer.process))
    timing = json.loads((tracer.output / "manifest.json").read_text())["timing"]
    return tracer.output, sum(books["rowsRetained"] for books in timing.values())


def seconds(*command: str | Path) -> float:
    start = time.monotonic()
    subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
    return time.monotonic() - start


def run(session: Session, results: Results) -> None:
    small, small_rows = record(session, session.size(1e6))
    large, large_rows = record(session, session.size(1e7))
    results.show("rows retained", [large_rows], "rows")
    for view in VIEWS:
        cases = {
            "cat": partial(seconds, "cat", *list(large.iterdir())),
            "large": partial(seconds, UPROF, "report", large, *view),
            "small": partial(seconds, UPROF, "report", small, *view),
        }
        cat, on_large, on_small = session.alternate(3, cases).values()
        label = " ".join(["report", *view])
        growth = [r * small_rows / large_rows for r in ratios(on_large, on_small)]
        results.show(label, on_large, "s")
        results.at_most(20, f"{label} / cat", ratios(on_large, cat), "x")
        results.at_most(1.5, f"{label}, a row at 10M / at 1M", growth, "x")
