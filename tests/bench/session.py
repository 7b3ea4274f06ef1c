# SPDX-License-Identifier: MIT
"""What a measure works with: its processes, its sizes, and rounds that alternate."""

import os
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Callable, Mapping, TypeVar

from harness import Process, Processes, Uprof, build

T = TypeVar("T")

LOOPS = Path(__file__).resolve().parent / "programs" / "loops.c"
CPUS = sorted(os.sched_getaffinity(0))


@dataclass
class Work:
    """As the target counted and timed it."""

    operations: int
    ns: int

    @property
    def ns_each(self) -> float:
        return self.ns / self.operations


class Loops:
    """A running programs/loops.c."""

    def __init__(self, session: "Session") -> None:
        # With this linker, a function's address is also its offset in the file.
        flags = ["-fPIE", "-pie", "-fuse-ld=bfd"]
        built = build(
            LOOPS, LOOPS.with_name("protected.S"), "first_instructions.S", flags=flags
        )
        # Tracers of one file share its probes, and would pay for each other.
        program = shutil.copy(built, tempfile.mkdtemp(dir=session.folder))
        self.process: Process = session.spawn(program)
        self.process.expect("ready")

    def work(self, command: str, *args: int) -> Work:
        line = self.process.ask(" ".join(map(str, [command, *args])), timeout=600)
        self.process.expect("done")
        return Work(*map(int, line.split()))


class Session:
    def __init__(self, processes: Processes, quick: bool) -> None:
        self.spawn = processes.spawn
        self.folder = processes.folder
        self.uprof = Uprof(self.spawn, self.folder)
        self.quick = quick

    def size(self, full: float) -> int:
        """A count or a time, which a quick run cuts to a hundredth."""
        return int(full / 100 if self.quick else full)

    def alternate(
        self, rounds: int, cases: Mapping[str, Callable[[], T]]
    ) -> dict[str, list[T]]:
        """Runs each case once a round, in an order that reverses, to cancel drift."""
        results: dict[str, list[T]] = {name: [] for name in cases}
        order = list(cases)
        for _ in range(1 if self.quick else rounds):
            for name in order:
                results[name].append(cases[name]())
            order.reverse()
        return results
