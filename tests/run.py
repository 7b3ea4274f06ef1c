# SPDX-License-Identifier: MIT
"""Runs the unit and end-to-end tests, then the older kernels, and counts them all."""

import argparse
import os
import re
import subprocess
import sys
from collections import Counter
from functools import partial
from pathlib import Path
from typing import Callable
from xml.etree import ElementTree

from harness import BUILD, NO_PRIVILEGES, ROOT, SANITIZED, scaled
from harness.environment import sudo_user_keeps
from harness.sanitizers import SanitizerLog
from kernels.suite import NO_TESTS_COLLECTED, run_kernels

UNIT_SECONDS = 300
MAX_WORKERS = 6


def run_unit_test(program: Path) -> Counter[str]:
    """A test that starts and neither passes nor is skipped has failed, or crashed."""
    done = subprocess.run(
        ["timeout", str(scaled(UNIT_SECONDS)), program],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
    )
    started = done.stdout.count("[ RUN      ]")
    passed = done.stdout.count("[       OK ]")
    skipped = sum(
        map(int, re.findall(r"\[  SKIPPED \].* (\d+) test\(s\)", done.stdout))
    )
    failed = max(started - passed - skipped, int(done.returncode != 0 or not started))
    if failed or skipped:
        print(done.stdout)
    print(f"{program.name}: {'FAILED' if failed else 'ok'} ({started} run)", flush=True)
    return Counter(passed=passed, failed=failed, skipped=skipped)


def run_pytest(flags: list[str], require_bpf: bool) -> Counter[str]:
    results = BUILD / "e2e-results.xml"
    results.unlink(missing_ok=True)
    command = [sys.executable, "-B", "-m", "pytest", "tests/e2e", "--durations=10"]
    done = subprocess.run([*command, f"--junitxml={results}", *flags])
    counts: Counter[str] = Counter()
    if results.exists():
        cases = ElementTree.parse(results).iter("testcase")
        counts.update(outcome(case, require_bpf) for case in cases)
    if require_bpf and counts["unprivileged"]:
        print("BPF tests were skipped, which counts as failing: run them as root")
        counts["failed"] += counts.pop("unprivileged")
    if done.returncode not in (0, NO_TESTS_COLLECTED) and not counts["failed"]:
        counts["failed"] = 1
    return counts


def run_end_to_end(flags: list[str], require_bpf: bool) -> Counter[str]:
    # Tests often wait for the kernel, so there are more workers than cores.
    workers = min(len(os.sched_getaffinity(0)) + 1, MAX_WORKERS)
    counts = run_pytest(["-m", "not alone", "-n", str(workers), *flags], require_bpf)
    counts += run_pytest(["-m", "alone", *flags], require_bpf)
    if not counts:
        print("No end-to-end test matches PYTEST_FLAGS")
        counts["failed"] = 1
    return counts


def outcome(case: ElementTree.Element, require_bpf: bool) -> str:
    if case.find("failure") is not None or case.find("error") is not None:
        return "failed"
    skip = case.find("skipped")
    if skip is None:
        return "passed"
    if require_bpf and NO_PRIVILEGES in skip.get("message", ""):
        return "unprivileged"
    return "skipped"


def run_sanitized(run: Callable[[], Counter[str]]) -> Counter[str]:
    """Each report is a failure, whatever its test made of it."""
    log = SanitizerLog()
    os.environ.update(log.environment)
    counts = run()
    if reports := log.reports():
        print(f"{log.text()}\nThe sanitizers made {reports} reports")
    return counts + Counter(failed=reports)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--require-bpf", action="store_true")
    parser.add_argument("--deal-out", action="store_true")
    parser.add_argument("--unit", type=Path, nargs="*", default=[], metavar="PROGRAM")
    parser.add_argument("pytest_flags", nargs="*")
    options = parser.parse_args()
    programs = [program.resolve() for program in options.unit]
    os.chdir(ROOT)

    def run_here() -> Counter[str]:
        counts: Counter[str] = sum(map(run_unit_test, programs), Counter())
        return counts + run_end_to_end(options.pytest_flags, options.require_bpf)

    with sudo_user_keeps(BUILD):
        if SANITIZED:
            counts = run_sanitized(run_here)
        else:
            judge = partial(outcome, require_bpf=True)
            counts = run_here()
            counts += run_kernels(options.pytest_flags, judge, options.deal_out)
        summary = ", ".join(f"{counts[k]} {k}" for k in ("passed", "failed", "skipped"))
        (BUILD / "test-summary").write_text(summary + "\n")
    print(summary)
    return 1 if counts["failed"] else 0


if __name__ == "__main__":
    sys.exit(main())
