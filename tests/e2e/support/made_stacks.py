# SPDX-License-Identifier: MIT
"""Writes stack samples by hand, for what a short recording cannot show."""

from pathlib import Path
from typing import Any, Iterable, Mapping, Optional, Sequence

from support import made_captures as made

KINDS = {"[kernel]": 5, "[unknown callers]": 6, "[not kept]": 7}
TID = 77

# Names from the outermost, with semicolons between, and the times of their samples.
Paths = Mapping[str, Sequence[int]]


def numbers(*values: int) -> bytes:
    data = bytearray()
    for value in values:
        while value >= 128:
            data.append(value & 127 | 128)
            value >>= 7
        data.append(value)
    return bytes(data)


def table(entries: Iterable[bytes]) -> bytes:
    listed = list(entries)
    return numbers(len(listed)) + b"".join(listed)


def encode(paths: Paths, kept: Sequence[tuple[int, int]] = ()) -> bytes:
    names = list(dict.fromkeys(n for path in paths for n in path.split(";")))
    texts = [text.encode() for text in ("", "/bin/demo", *names)]
    nodes: list[bytes] = []
    leaves = {}
    for path in paths:
        for depth, name in enumerate(path.split(";")):
            nodes.append(numbers(1 if depth else len(nodes) + 1, names.index(name)))
        leaves[path] = len(nodes)
    moments = sorted((t, leaves[path]) for path, times in paths.items() for t in times)
    steps = zip([0] + [time for time, _ in moments], moments)
    functions = [(KINDS.get(name, 0), 2 + n, 0, 1, 0) for n, name in enumerate(names)]
    tables = [
        [numbers(len(text)) + text for text in texts],
        [numbers(0, 0), numbers(1, 0)],
        [numbers(*function) for function in functions],
        [numbers(1, n, 1, n, 0, 0, 0) for n in range(len(names))],
        nodes,
        [numbers(0, 0, 0, 0), numbers(TID, TID, 0, 0)],
        [numbers(1, leaves[path], len(times)) for path, times in paths.items()],
        [numbers(time - before, 1, node) for before, (time, node) in steps],
        [numbers(TID, start, end) for start, end in kept],
    ]
    return b"".join(map(table, tables))


def write_stacks(
    folder: Path,
    paths: Paths,
    functions: Optional[dict[str, Any]] = None,
    data: Optional[bytes] = None,
    **facts: Any,
) -> Path:
    """A capture, whose stacks.bin is `data` if that is given."""
    made.write_capture(folder, functions or {})
    section = {
        "event": "cpu-clock",
        "frequencyHz": 100,
        "samples": sum(map(len, paths.values())),
        "timelineFromMonoNs": 0,
        "file": made.write_listed(folder / "stacks.bin", data or encode(paths)),
        **facts,
    }
    made.set_key(folder / "manifest.json", "sections", {"stacks": section})
    return folder
