# SPDX-License-Identifier: MIT
"""Runs the guests side by side, after the host's run has built the targets."""

import os
import shutil
import subprocess
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Callable
from xml.etree import ElementTree

from harness import BUILD, LONG, NO_PRIVILEGES, Unavailable, missing_privileges

from . import disk
from .cases import choose, missing, share_of
from .guest import ENVIRONMENT, FOLDER, PYTEST, Guest

SERIES = ["6.1", "6.12"]
NO_TESTS_COLLECTED = 5

Outcome = Callable[[ElementTree.Element], str]


def collect(flags: list[str]) -> list[str]:
    """The names of the BPF cases that these pytest flags select."""
    command = [*PYTEST, "tests/e2e", "-m", "bpf", *flags]
    done = subprocess.run(
        [*command, "--collect-only", "--verbosity=-1"],
        env=os.environ | ENVIRONMENT,
        stdout=subprocess.PIPE,
        text=True,
    )
    if done.returncode not in (0, NO_TESTS_COLLECTED):
        raise RuntimeError(f"pytest cannot list the cases:\n{done.stdout}")
    return [line for line in done.stdout.splitlines() if ".py::" in line]


def large_programs() -> list[Path]:
    """What only the cases of the long form use."""
    java = disk.installed("java")
    servers = [BUILD / "unpacked" / name for name in ("nginx", "redis")]
    programs = [java, *map(disk.installed, ("javac", "wrk"))]
    return [*programs, java.resolve().parents[1], *servers]


def make_disk(folder: Path, shares: dict[Guest, list[str]]) -> Path:
    tree = disk.Tree(folder / "root")
    disk.add_tests(tree, [FOLDER / "pycache", *(large_programs() if LONG else [])])
    for guest, cases in shares.items():
        guest.install(tree, [f"tests/e2e/{case}" for case in cases])
    disk.make_image(tree, folder / "disk.img")
    shutil.rmtree(tree.root)
    return folder / "disk.img"


def run_guest(guest: Guest, image: Path, cases: int, outcome: Outcome) -> Counter[str]:
    """A case with no result has failed."""
    started = time.monotonic()
    results = guest.run(image)
    counts = Counter(map(outcome, results))
    counts["failed"] += max(cases - len(results), 0) + counts.pop("unprivileged", 0)
    log = guest.console.read_text(errors="replace")
    if not counts["failed"]:
        log = "".join(line for line in log.splitlines(True) if line.startswith("SKIP"))
    if not results:
        log += "\nThe guest hung or crashed, so all its cases count as failed.\n"
    summary = ", ".join(f"{kind}: {n}" for kind, n in sorted(counts.items()))
    seconds = time.monotonic() - started
    print(f"{log}Linux {guest.release}: {summary} ({seconds:.0f} s)", flush=True)
    return counts


def available_guests() -> list[Guest]:
    if missing_privileges():
        print(f"Older kernels: skipped, as {NO_PRIVILEGES} to build their targets here")
        return []
    guests = []
    for series in SERIES:
        try:
            guests.append(Guest(series))
        except Unavailable as reason:
            print(f"Linux {series}: skipped, as {reason}")
    return guests


def run_kernels(flags: list[str], outcome: Outcome, deal_out: bool) -> Counter[str]:
    FOLDER.mkdir(exist_ok=True)
    known = collect(flags)
    cases = choose(known, LONG)
    gone = [] if flags else missing(known)
    for name in gone:
        print(f"FAILED: tests/kernels/cases.py names {name}, which does not exist")
    guests = available_guests() if cases else []
    counts = Counter(failed=len(gone), skipped=len(cases) * (len(SERIES) - len(guests)))
    if not guests:
        return counts

    shares = {
        guest: share_of(cases, number, len(guests)) if deal_out else cases
        for number, guest in enumerate(guests)
    }
    sizes = " and ".join(str(len(share)) for share in shares.values())
    print(f"Running {sizes} cases in the guests; see {FOLDER}/*.log", flush=True)
    with tempfile.TemporaryDirectory(dir=FOLDER) as folder:
        image = make_disk(Path(folder), shares)
        with ThreadPoolExecutor() as pool:
            runs = [
                pool.submit(run_guest, guest, image, len(share), outcome)
                for guest, share in shares.items()
                if share
            ]
        return sum((run.result() for run in runs), counts)
