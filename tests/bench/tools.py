# SPDX-License-Identifier: MIT
"""uprof and its peers, behind one interface. Each is armed once it is constructed."""

import json
import re
import shutil
import signal
import subprocess
from pathlib import Path
from typing import Sequence

from harness import BUILD, Process, wait_until
from session import Loops, Session

EPOLL_WAIT = "232 "


class Miscount(Exception):
    """A tool did not see the calls that it was timed on, so its time means nothing."""


class Tool:
    name: str
    process: Process

    def __init__(
        self, session: Session, target: Process, functions: Sequence[str]
    ) -> None:
        raise NotImplementedError

    def stop(self) -> None:
        """Returns when the tool has written its results and left."""
        self.process.signal(signal.SIGINT)
        self._wait()

    def _wait(self) -> None:
        if self.process.wait(120).returncode != 0:
            raise RuntimeError(f"failed: {self.process}")

    def counted(self) -> int:
        """After stop(), the calls that the tool's probes saw."""
        raise NotImplementedError

    def delivered(self) -> int:
        """After stop(), the calls that are in the tool's results."""
        return self.counted()

    def check(self, calls: int) -> None:
        if self.counted() != calls:
            raise Miscount(f"{self.name} counted {self.counted()} of {calls} calls")


class Uprof(Tool):
    name = "uprof"
    options: Sequence[str] = ()

    def __init__(
        self, session: Session, target: Process, functions: Sequence[str]
    ) -> None:
        probes = [word for function in functions for word in ("-f", function)]
        self._tracer = session.uprof.attach(target, *self.options, *probes)
        self.process = self._tracer.process

    def total(self, *keys: str) -> int:
        manifest = json.loads((self._tracer.output / "manifest.json").read_text())
        return sum(books[key] for books in manifest["timing"].values() for key in keys)

    def counted(self) -> int:
        return self.total("callsSeen", "callsLost")

    def delivered(self) -> int:
        return self.total("callsSeen")


class UprofSites(Uprof):
    name = "uprof --returns sites"
    options = ("--returns", "sites")


class Funclatency(Tool):
    """Takes one function, and keeps only a histogram."""

    name = "funclatency"

    def __init__(
        self, session: Session, target: Process, functions: Sequence[str]
    ) -> None:
        [function] = functions
        program = shutil.which(self.name, path="/usr/sbin") or self.name
        self.process = session.spawn(
            "stdbuf", "-oL", program, "-p", target.pid, f":{function}"
        )
        self.process.expect("Tracing")

    def counted(self) -> int:
        buckets = re.findall(r"\d+ -> \d+ *: (\d+)", self.process.stdout)
        return sum(map(int, buckets))


class Bpftrace(Tool):
    """Prints a row for each call, to a file."""

    name = "bpftrace"

    # With this in its environment, bpftrace prints it once every probe is attached.
    ARMED = "__BPFTRACE_NOTIFY_PROBES_ATTACHED"
    SCRIPT = """
        ENTRIES { @start[tid] = nsecs; }
        RETURNS /@start[tid]/ {
            printf("row %d %llu %llu %lld\\n", tid, @start[tid], nsecs, retval);
            delete(@start[tid]);
            @calls = count();
        }
    """

    def __init__(
        self, session: Session, target: Process, functions: Sequence[str]
    ) -> None:
        program = Path(f"/proc/{target.pid}/exe").readlink()
        script = self.SCRIPT
        for word, kind in (("ENTRIES", "uprobe"), ("RETURNS", "uretprobe")):
            probes = ", ".join(f'{kind}:"{program}":{name}' for name in functions)
            script = script.replace(word, probes)
        self._output = session.folder / "bpftrace.txt"
        options = ["-p", target.pid, "-o", self._output, "-e", script]
        self.process = session.spawn(self.name, *options, env={self.ARMED: "1"})
        self.process.expect_stderr(self.ARMED)

    def stop(self) -> None:
        """bpftrace 0.17 can miss a SIGINT, and one that comes as it prints ends it."""
        wait_until(self._interrupt_if_idle, "bpftrace to end", timeout=120)
        self._wait()

    def _interrupt_if_idle(self) -> bool:
        """True once it has ended."""
        if not self.process.alive():
            return True
        if Path(f"/proc/{self.process.pid}/syscall").read_text().startswith(EPOLL_WAIT):
            self.process.signal(signal.SIGINT)
        return False

    def counted(self) -> int:
        total = re.search(rb"\n@calls: (\d+)", self._output.read_bytes())
        return int(total[1]) if total else 0

    def delivered(self) -> int:
        return self._output.read_bytes().count(b"row ")


class EmptyPair(Tool):
    """programs/empty_pair.c, on one function of programs/loops.c."""

    name = "empty pair"

    def __init__(
        self, session: Session, target: Process, functions: Sequence[str]
    ) -> None:
        [function] = functions
        symbols = subprocess.check_output(["nm", f"/proc/{target.pid}/exe"], text=True)
        [address] = re.findall(rf"^(\w+) T {function}$", symbols, re.MULTILINE)
        loader = BUILD / "tests/bench/programs/empty_pair"
        self.process = session.spawn(loader, target.pid, f"0x{address}")
        self.process.expect("armed")

    def stop(self) -> None:
        self._wait()

    def counted(self) -> int:
        return min(map(int, self.process.stdout.split()[-2:]))


PEERS: Sequence[type[Tool]] = (Funclatency, Bpftrace)
TOOLS: Sequence[type[Tool]] = (Uprof, Funclatency, Bpftrace)


def ns_a_call(session: Session, kind: type[Tool], first_instruction: str) -> float:
    """By the target's clock, for a function that takes about 2 ns untraced."""
    loops = Loops(session)
    tool = kind(session, loops.process, [f"starts_with_{first_instruction}"])
    warm_up = loops.work(first_instruction, session.size(50e6))
    timed = loops.work(first_instruction, session.size(250e6))
    tool.stop()
    loops.process.wait()
    tool.check(warm_up.operations + timed.operations)
    # Dropping a row is cheaper than keeping it. That may flatter a peer, but not uprof.
    if isinstance(tool, Uprof) and tool.delivered() != tool.counted():
        raise Miscount(f"{tool.name} lost {tool.counted() - tool.delivered()} rows")
    return timed.ns_each
