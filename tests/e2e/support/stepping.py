# SPDX-License-Identifier: MIT
"""The reference for branch edges: what single-stepping a target shows.

Nothing here comes from uprof. Symbols and segments are read with binutils.
"""

import functools
import shutil
import subprocess
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Callable, Iterator, NamedTuple, Sequence

from harness import Process, build

SQLITE = Path("/usr/lib/x86_64-linux-gnu/libsqlite3.so.0")

Spawn = Callable[..., Process]
Edge = tuple[str, int, str, int]  # file name and address, of the source and the target


class Branch(NamedTuple):
    # conditional, untaken, jump, call, return, indirect-call, indirect-jump or signal
    kind: str
    source: int  # run-time addresses
    target: int
    stack: int  # the stack pointer before it

    @property
    def taken(self) -> bool:
        return self.kind not in ("untaken", "signal")


class Mapping(NamedTuple):
    start: int
    end: int
    offset: int
    path: str
    bias: int  # run-time address less file address


@dataclass
class Call:
    """An outermost call: those nested in it are among its branches."""

    tid: int
    entry: int
    return_address: int
    branches: list[Branch] = field(default_factory=list)


@dataclass
class Trace:
    calls: list[Call]  # by their start
    mappings: list[Mapping]  # the executable ones
    output: list[str]  # what the commands printed

    def locate(self, address: int) -> tuple[str, int]:
        """The file's name, and the address as objdump shows it."""
        mapping = next(m for m in self.mappings if m.start <= address < m.end)
        return Path(mapping.path).name, address - mapping.bias

    def extents(self, *names: str) -> list[range]:
        """Where these functions and their cold parts are at run time."""
        found = []
        for name in names:
            mapping = next(m for m in self.mappings if name in symbols(m.path))
            for part in (name, f"{name}.cold"):
                if extent := symbols(mapping.path).get(part):
                    found += [
                        range(extent.start + mapping.bias, extent.stop + mapping.bias)
                    ]
        return found

    def branches(self, *within: str) -> Iterator[Branch]:
        """All branches, or only those whose source lies in these functions."""
        extents = self.extents(*within)
        for call in self.calls:
            for branch in call.branches:
                if not within or any(branch.source in extent for extent in extents):
                    yield branch

    def edges(self, *within: str) -> Counter[Edge]:
        return Counter(
            (*self.locate(branch.source), *self.locate(branch.target))
            for branch in self.branches(*within)
            if branch.taken
        )


def _output_of(*words: str) -> list[list[str]]:
    done = subprocess.run(words, capture_output=True, text=True)
    return [line.split() for line in done.stdout.splitlines()]


@functools.cache
def symbols(path: str) -> dict[str, range]:
    """The file addresses of each function."""
    return {
        words[7].split("@")[0]: range(
            start := int(words[1], 16), start + int(words[2], 0)
        )
        for words in _output_of("readelf", "--syms", "--wide", path)
        if len(words) >= 8 and words[3] == "FUNC" and words[6] != "UND"
    }


def plt_of(path: str) -> range:
    """The file addresses of the stubs, which lie between .init and .text."""
    starts = {
        name: int(words[words.index(name) + 2], 16)
        for words in _output_of("readelf", "--sections", "--wide", path)
        for name in (".plt", ".text")
        if name in words
    }
    return range(starts[".plt"], starts[".text"])


def _code_shift(path: str) -> int:
    """File address less file offset, in the executable segment."""
    for words in _output_of("readelf", "--segments", "--wide", path):
        if words[:1] == ["LOAD"] and any("E" in flags for flags in words[6:-1]):
            return int(words[2], 16) - int(words[1], 16)
    return 0


def mappings_of(pid: int) -> list[Mapping]:
    found = []
    for line in Path(f"/proc/{pid}/maps").read_text().splitlines():
        words = line.split(maxsplit=5)
        if "x" in words[1] and len(words) == 6:
            start, end = (int(text, 16) for text in words[0].split("-"))
            offset, path = int(words[2], 16), words[5]
            bias = start - offset - _code_shift(path)
            found.append(Mapping(start, end, offset, path, bias))
    return found


def command(target: Process, line: str) -> list[str]:
    """Returns the lines that a command prints."""
    target.send(line)
    return list(iter(target.readline, "done"))


class Stepper:
    """Single-steps the calls of up to four functions in a target that uses serve.h."""

    def __init__(
        self, spawn: Spawn, folder: Path, target: Process, *names: str
    ) -> None:
        self._target = target
        self._log = folder / f"steps-{target.pid}"
        self._trace = Trace([], mappings_of(target.pid), [])
        entries = [self._trace.extents(name)[0].start for name in names]
        program = build("branches/stepper.c")
        self._process = spawn(program, target.pid, self._log, *entries)
        self._process.expect("stepping")

    def command(self, line: str) -> None:
        self._trace.output += command(self._target, line)

    def finish(self) -> Trace:
        """Ends the target."""
        assert self._target.wait().returncode == 0, str(self._target)
        assert self._process.wait().returncode == 0, str(self._process)
        current: dict[int, Call] = {}
        for line in self._log.read_text().splitlines():
            thread, kind, *numbers = line.split()
            tid, source, target, stack = (int(n, 16) for n in (thread, *numbers))
            if kind == "enter":
                current[tid] = Call(tid, target, source)
                self._trace.calls.append(current[tid])
            elif kind != "leave":
                current[tid].branches.append(Branch(kind, source, target, stack))
        return self._trace


def step(
    spawn: Spawn, folder: Path, program: Path, names: Sequence[str], *commands: str
) -> Trace:
    """Runs `program` through the commands, and returns the calls of `names`."""
    target = spawn(program)
    target.expect("ready")
    stepper = Stepper(spawn, folder, target, *names)
    for line in commands:
        stepper.command(line)
    return stepper.finish()


def paths_program(compiler: str = "gcc", *flags: str) -> Path:
    return build("branches/paths.c", compiler=compiler, flags=flags)


def sqlite_program(folder: Path) -> Path:
    """A program in `folder` that uses a private copy of libsqlite3 beside it."""
    shutil.copy(SQLITE, folder)
    flags = [str(SQLITE), "-Wl,-rpath,$ORIGIN", "-Wl,-z,now"]
    return Path(shutil.copy(build("branches/queries.c", flags=flags), folder))
