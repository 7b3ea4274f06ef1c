# SPDX-License-Identifier: MIT
"""What `uprof watch` costs between windows and for each, and holds after 1,000."""

import time
from pathlib import Path

from harness import wait_until
from harness.watcher import Metrics, Watcher
from results import Results, ratios
from session import CPUS, Loops, Session

# The noise of this comparison on a quiet machine.
NOT_MEASURABLE = 1.02
# What malloc's caches of freed blocks come to.
HEAP_SLACK_KB = 256
SPELLS = 40


def watch(session: Session, loops: Loops, *options: object) -> Watcher:
    folder = session.folder / f"watch-{time.monotonic_ns()}"
    target = ("--pid", loops.process.pid, "-f", "starts_with_push")
    return Watcher(session.uprof, folder, *target, *options)


def cpu_ns_of(watcher: Watcher) -> int:
    return int(Path(f"/proc/{watcher.process.pid}/schedstat").read_text().split()[0])


def best_ns(session: Session, loops: Loops, command: str, *args: int) -> float:
    spell_ns = session.size(5e6)
    return min(loops.work(command, spell_ns, *args).ns_each for _ in range(SPELLS))


def between_windows(session: Session, results: Results) -> None:
    loops = Loops(session)
    watcher_cpu_us = []

    def speeds() -> tuple[float, float]:
        calls = best_ns(session, loops, "push")
        return calls, best_ns(session, loops, "switches", CPUS[-1])

    def watched() -> tuple[float, float]:
        watcher = watch(session, loops, "--period", "1h", "-d", "200ms").armed()
        loops.work("repeat", 1000)
        watcher.written()
        time.sleep(0.1)
        before_ns = cpu_ns_of(watcher)
        measured = speeds()
        watcher_cpu_us.append((cpu_ns_of(watcher) - before_ns) / 1e3)
        watcher.stop()
        return measured

    rounds = session.alternate(21, {"alone": speeds, "watched": watched})
    for index, label in enumerate(("a call", "a context switch")):
        alone, beside = ([pair[index] for pair in rounds[case]] for case in rounds)
        label = f"{label}, between windows / alone"
        results.at_most(NOT_MEASURABLE, label, ratios(beside, alone), "x")
    results.at_most(0, "the watcher's CPU time meanwhile", watcher_cpu_us, "us")


def many_windows(session: Session, results: Results) -> None:
    metrics = session.folder / "watch.prom"
    options = ("--keep", 5, "--exec", "true", "--metrics-file", metrics)
    loops = Loops(session)
    watcher = watch(session, loops, "--period", "100ms", "-d", "20ms", *options)
    watcher.written()

    def windows_after_some_calls() -> float:
        loops.work("repeat", 10)
        return Metrics(metrics)("windows_total", result="written")

    last = 10 + session.size(990)
    wait_until(lambda: windows_after_some_calls() >= 10, "10 windows")
    early = watcher.holdings_between_windows()
    wait_until(lambda: windows_after_some_calls() >= last, "the windows", 30 + last)
    late = watcher.holdings_between_windows()
    watcher.stop()

    results.show("private memory after 10 windows", [early.private_kb], "kB")
    growth = f"growth by window {last:,}:"
    memory_kb = late.private_kb - early.private_kb
    results.at_most(HEAP_SLACK_KB, f"{growth} memory", [memory_kb], "kB")
    descriptors = late.descriptors - early.descriptors
    results.at_most(0, f"{growth} descriptors", [descriptors], "")
    results.at_most(0, "BPF objects between windows", [late.bpf_objects], "")
    totals = Metrics(metrics)
    windows = totals("windows_total", result="written")
    for label, name in (("CPU time", "cpu"), ("time to arm", "setup")):
        each_ms = totals(f"{name}_seconds_total") / windows * 1e3
        results.show(f"uprof's {label} for a window", [each_ms], "ms")


def run(session: Session, results: Results) -> None:
    between_windows(session, results)
    many_windows(session, results)
