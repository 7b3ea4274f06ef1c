# SPDX-License-Identifier: MIT
"""Turns single-stepped calls into what BTS would record under uprof's probes."""

import functools
import random
import re
import struct
import subprocess
from pathlib import Path
from typing import Iterator, NamedTuple, Sequence

from support.bts_kernel import Record
from harness import build
from support.stepping import Branch, Call, Edge, Mapping, Trace, mappings_of

KERNEL = 0xFFFFFFFF81E00BA7
DIRECT = ("conditional", "untaken", "jump", "call")


def single_calls_program(compiler: str = "gcc", level: str = "-O2") -> Path:
    flags = [level, "-Wl,--allow-multiple-definition", "-Wl,-z,now"]
    sources = ["branches/single_calls.c", "branches/paths.c"]
    return build(*sources, compiler=compiler, flags=flags)


class Instruction(NamedTuple):
    length: int
    text: str


@functools.cache
def instruction_at(path: str, address: int) -> Instruction:
    bounds = [f"--start-address={address}", f"--stop-address={address + 16}"]
    listing = subprocess.check_output(
        ["objdump", "-d", "--insn-width=16", *bounds, path], text=True
    )
    code, text = re.findall(r"^ *[0-9a-f]+:\t(.*)\t(.*)$", listing, re.MULTILINE)[0]
    return Instruction(len(code.split()), text)


def breakpoints(pid: int, mapping: Mapping) -> Iterator[int]:
    """Where the process's code differs from its file's."""
    size = mapping.end - mapping.start
    with open(f"/proc/{pid}/mem", "rb") as memory, open(mapping.path, "rb") as file:
        memory.seek(mapping.start)
        file.seek(mapping.offset)
        live, stored = memory.read(size), file.read(size)
    if live[: len(stored)] != stored:
        for match in re.finditer(b"\xcc", live[: len(stored)]):
            if stored[match.start()] != 0xCC:
                yield mapping.start + match.start()


class Replayer:
    """For a live process of the program in `trace`, once it has made a probed call."""

    def __init__(
        self, trace: Trace, pid: int, names: Sequence[str], uretprobes: bool
    ) -> None:
        self._trace = trace
        self._live = Trace([], mappings_of(pid), [])
        self._bias = {m.path: m.bias for m in self._live.mappings}
        files = [m for m in self._live.mappings if m.path.startswith("/")]
        self._probes = sorted(at for m in files for at in breakpoints(pid, m))
        assert self._probes
        entries = [self._live.extents(name)[0].start for name in names]
        self._hijacking = set(entries if uretprobes else [])
        # The kernel makes this page only for a uretprobe or a single step.
        self._page = self._bias.get("[uprobes]", 0)
        self._random = random.Random(1)

    def records(self, call: Call) -> list[Record]:
        """From the call instruction to the return."""
        entry = self._moved(call.entry)
        records = list(self._way_in(self._moved(call.return_address) - 5, entry))
        position = entry
        slots = {call.branches[-1].stack} if entry in self._hijacking else set()
        signals: list[tuple[int, int]] = []  # where each resumes, and its depth
        depth = 0
        for stepped in call.branches:
            source, target = map(self._moved, (stepped.source, stepped.target))
            branch = stepped._replace(source=source, target=target)
            records += self._run(position, source)
            depth += branch.kind.endswith("call") - (branch.kind == "return")
            is_hijacked = branch.kind == "return" and branch.stack in slots
            records += self._branch(branch, is_hijacked)
            position = target
            if is_hijacked:
                slots.remove(branch.stack)
            if branch.taken and target in self._hijacking:
                slots.add(branch.stack - 8 * branch.kind.endswith("call"))
            if branch.kind == "signal":
                signals.append((source, depth))
            elif signals and depth < signals[-1][1]:
                position, depth = signals.pop()
                records.append((KERNEL, position))
        return records

    def idle_records(self, call: Call) -> list[Record]:
        """Branches outside any call, which must not count."""
        inner = [b for b in call.branches if b.kind == "conditional"]
        moved = [(self._moved(b.source), self._moved(b.target)) for b in inner[:3]]
        entry = self._moved(call.entry)
        return [r for r in moved if r[1] != entry] + [(KERNEL, entry + 0x100001)]

    def _moved(self, address: int) -> int:
        old = next(m for m in self._trace.mappings if m.start <= address < m.end)
        return address - old.bias + self._bias[old.path]

    def _instruction(self, address: int) -> Instruction:
        mapping = next(m for m in self._live.mappings if m.start <= address < m.end)
        return instruction_at(mapping.path, address - mapping.bias)

    def _way_in(self, caller: int, entry: int) -> Iterator[Record]:
        words = self._instruction(caller).text.split()
        if words[-1].endswith("@plt>"):
            stub = caller - self._live.locate(caller)[1] + int(words[1], 16)
            yield caller, stub
            caller = stub
        yield caller, entry

    def _run(self, start: int, end: int) -> Iterator[Record]:
        """The traps of probes that are no branches, and now and then an interrupt."""
        for probe in (at for at in self._probes if start <= at < end):
            instruction = self._instruction(probe)
            if not instruction.text.startswith(("push", "nop")):
                yield KERNEL, self._page + 0x80
            yield KERNEL, probe + instruction.length
        if self._random.random() < 0.1:
            yield KERNEL, end

    def _branch(self, branch: Branch, is_hijacked: bool) -> Iterator[Record]:
        source, target = branch.source, self._page if is_hijacked else branch.target
        is_probed = source in self._probes
        if branch.kind == "signal" or (is_probed and branch.kind in DIRECT):
            yield KERNEL, target
        elif is_probed:
            yield KERNEL, self._page + 0x80
            # The copy in the slot may or may not leave a record.
            if self._random.random() < 0.5:
                yield self._page + 0x80, target
            yield KERNEL, target
        elif branch.taken:
            yield source, target
        if is_hijacked and self._random.random() < 0.5:
            yield KERNEL, branch.target
        elif is_hijacked:  # from Linux 6.11 on, the trampoline makes a system call
            yield KERNEL, self._page + 13
            yield self._page + 16, branch.target


def call_sets(trace: Trace, names: Sequence[str]) -> dict[str, list[frozenset[Edge]]]:
    """The edges of each of their calls that returned, in order of the ends."""
    named = {trace.extents(name)[0].start: name for name in names}
    sets: dict[str, list[frozenset[Edge]]] = {name: [] for name in names}
    for call in trace.calls:
        running: list[tuple[int, int, set[Edge]]] = [
            (call.entry, call.branches[-1].stack, set())
        ]
        for branch in call.branches:
            while running[-1][1] < branch.stack:
                running.pop()
            if branch.taken:
                edge = (*trace.locate(branch.source), *trace.locate(branch.target))
                for _, _, edges in running:
                    edges.add(edge)
            while (
                branch.kind == "return" and running and running[-1][1] == branch.stack
            ):
                entry, _, edges = running.pop()
                sets[named[entry]].append(frozenset(edges))
            if branch.target in named and branch.kind not in ("conditional", "untaken"):
                slot = branch.stack - 8 * branch.kind.endswith("call")
                running.append((branch.target, slot, set()))
    return sets


def perf_data(pid: int, mappings: Sequence[Mapping], area: bytes) -> bytes:
    """A perf.data file that holds one thread's BTS area."""
    pmu, identifier = 8, 1

    def event(kind: int, body: bytes, misc: int = 0) -> bytes:
        body += bytes(-len(body) % 8)
        return struct.pack("<IHH", kind, misc, 8 + len(body)) + body

    def named(kind: int, body: bytes, name: str) -> bytes:
        body += name.encode() + bytes(8 - len(name.encode()) % 8)
        return event(kind, body + struct.pack("<IIQ", pid, pid, identifier), misc=2)

    ip_tid_address_identifier = 1 | 2 | 8 | 1 << 16
    sample_id_all = 1 << 18
    attr = struct.pack(
        "<IIQQQQQ", pmu, 128, 0, 1, ip_tid_address_identifier, 0, sample_id_all
    )
    attr = attr.ljust(128, b"\0") + struct.pack("<QQ", 104, 8)
    # perf leaves out a buffer's last record.
    area += bytes(24)
    data = event(70, struct.pack("<II6Q", 2, 0, pmu, 0, 1, 0, 0, 0))
    data += named(3, struct.pack("<II", pid, pid), "target")
    for m in mappings:
        span = struct.pack("<IIQQQ", pid, pid, m.start, m.end - m.start, m.offset)
        data += named(1, span, m.path)
    data += event(71, struct.pack("<QQQIIiI", len(area), 0, 0, 0, pid, -1, 0)) + area
    sections = (112, len(attr), 112 + len(attr), len(data), 0, 0)
    header = b"PERFILE2" + struct.pack("<8Q", 104, len(attr), *sections) + bytes(32)
    return header + struct.pack("<Q", identifier) + attr + data
