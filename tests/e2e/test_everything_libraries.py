# SPDX-License-Identifier: MIT
"""Every function of a private copy of a large file, while real work runs through it."""

import shutil
from pathlib import Path
from typing import NamedTuple

import pytest
from harness import LONG, TARGETS, build

pytestmark = [pytest.mark.bpf, pytest.mark.timeout(1200 if LONG else 120)]

ROUNDS = 10 if LONG else 1
WORKLOADS = TARGETS / "workloads"
LIBRARIES = Path("/usr/lib/x86_64-linux-gnu")
PYTHON = Path("/usr/bin/python3")

# The calls that are running when a process exits, with and without libc's debug file.
AT_EXIT = dict.fromkeys(["__libc_start_main", "exit", "_exit"], 1)
AT_EXIT_IF_NAMED = dict.fromkeys(["__libc_start_call_main", "__run_exit_handlers"], 1)
THROWN = {
    "__cxa_throw": 2 * ROUNDS,
    "std::__throw_invalid_argument": ROUNDS,
    "std::__throw_out_of_range_fmt": ROUNDS,
}


class Case(NamedTuple):
    file: Path
    workload: str
    raised: dict = {}
    raised_if_named: dict = {}
    is_repeatable: bool = False  # two runs make the same calls


def libc(workload, threads=0):
    if_named = AT_EXIT_IF_NAMED | ({"start_thread": threads} if threads else {})
    return Case(LIBRARIES / "libc.so.6", workload, AT_EXIT, if_named)


CASES = {
    "libc-tour": libc("tour", threads=2 * ROUNDS),
    "libstdc++-tour": Case(LIBRARIES / "libstdc++.so.6", "tour", THROWN),
    "libsqlite3-sqlite": Case(LIBRARIES / "libsqlite3.so.0", "sqlite", {}, {}, True),
    "python3-python": Case(PYTHON, "python"),
}
if LONG:
    CASES["libc-sqlite"] = libc("sqlite")
    CASES["libc-python"] = libc("python", threads=2 * ROUNDS)


def command_for(workload, copy):
    if workload == "tour":
        return [build("workloads/library_tour.cc"), ROUNDS]
    if workload == "sqlite":
        script = [f".parameter set @rounds {ROUNDS}", f".read '{WORKLOADS}/orders.sql'"]
        return ["/usr/bin/sqlite3", "-bail", "-init", "/dev/null", ":memory:", *script]
    python = copy if copy.name == PYTHON.name else PYTHON
    return [python, "-I", "-S", WORKLOADS / "library_tour.py", 2 * ROUNDS]


def raised_calls(capture):
    statistics = {label: books["statistics"] for label, books in capture.timing.items()}
    return {label: s["raised"] for label, s in statistics.items() if s and s["raised"]}


@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_the_output_is_unchanged_and_the_books_balance(spawn, uprof, tmp_path, case):
    copy = Path(shutil.copy(case.file, tmp_path))
    command = command_for(case.workload, copy)
    private = {"LD_LIBRARY_PATH": str(tmp_path)}
    untraced = spawn(*command, env=private).wait()
    assert untraced.returncode == 0 and untraced.stdout, untraced

    counts = []
    for returns in "sites", "auto":
        options = ["-f", f"{copy}:*", "--returns", returns, "--rows", 1000]
        tracer = uprof.run(*options, "--", *command, env=private)
        capture = tracer.finish(timeout=500 if LONG else 50)
        assert tracer.process.stdout == untraced.stdout

        calls = {label: capture.exact_calls(label) for label in capture.timing}
        called = sum(map(bool, calls.values()))
        print(f"{returns}: {len(calls)} probed, {called} called", sum(calls.values()))
        assert len(calls) > 1000 and called > 50
        named = {k: n for k, n in case.raised_if_named.items() if k in calls}
        assert raised_calls(capture) == case.raised | named, returns
        assert not any(capture.errors.values()), (capture.errors, returns)
        assert not capture.manifest["blindIntervals"]
        counts.append(calls)
    assert counts[0] == counts[1] or not case.is_repeatable
