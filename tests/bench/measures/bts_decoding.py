# SPDX-License-Identifier: MIT
"""Cutting and de-duplicating a full BTS area, against memcpy of it."""

import struct
import subprocess
from typing import Iterator

from harness import BUILD
from results import Results, ratios
from session import Session
from support.stepping import Trace, paths_program, sqlite_program, step

PROGRAM = BUILD / "tests" / "bench" / "programs" / "bts_decode"
AREA_BYTES = 32 << 20
CALL_BYTES = 5


def records_of(trace: Trace) -> Iterator[bytes]:
    """Every record is inside a call, which is the costly case."""
    for call in trace.calls:
        yield struct.pack("<3Q", call.return_address - CALL_BYTES, call.entry, 0)
        for branch in call.branches:
            if branch.taken:
                yield struct.pack("<3Q", branch.source, branch.target, 0)


def measure(session: Session, results: Results, label: str, trace: Trace) -> None:
    data = b"".join(records_of(trace))
    path = session.folder / "records"
    path.write_bytes(data)
    files = [m for m in trace.mappings if m.path.startswith("/")]
    words = [path, AREA_BYTES, 3 if session.quick else 15, trace.calls[0].entry]
    words += [word for m in files for word in (m.path, m.start, m.end, m.bias)]
    output = subprocess.check_output([str(PROGRAM), *map(str, words)], text=True)
    rounds = [list(map(int, line.split())) for line in output.splitlines()]
    copying, decoding, calls, branches = zip(*rounds)
    copies = AREA_BYTES // len(data)
    if {*zip(calls, branches)} != {
        (copies * len(trace.calls), copies * trace.edges().total())
    }:
        raise RuntimeError(f"{label}: counted {calls} calls and {branches} branches")
    records = copies * len(data) // 24
    results.show(f"{label}, a record", [ns / records for ns in decoding], "ns")
    results.at_most(10, f"{label} / memcpy", ratios(decoding, copying), "x")


def run(session: Session, results: Results) -> None:
    spawn, folder = session.spawn, session.folder
    sqlite = step(spawn, folder, sqlite_program(folder), ["sqlite3VdbeExec"], "query 1")
    measure(session, results, "an SQLite query", sqlite)
    loops = step(spawn, folder, paths_program(), ["loops"], "loops 20")
    measure(session, results, "short calls", loops)
