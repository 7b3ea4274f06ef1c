# SPDX-License-Identifier: MIT
"""A reader of a capture's branch edges that shares no code with uprof."""

import struct
from collections import Counter
from enum import IntFlag
from pathlib import Path
from typing import Any, NamedTuple, Optional

from .capture import Capture, Row

KINDS = (
    *("conditional", "jump", "indirect jump", "call", "indirect call"),
    *("return", "other"),
)
PLACE = "Q5I4x"

Key = tuple[str, int, str, int]  # file name and address, of the source and the target


class PathFlag(IntFlag):
    HAS_GAP = 1
    UNKNOWN_SITE = 2
    NOT_MATCHED = 4
    NOT_KEPT = 8
    CHANGED_THREAD = 16


class Place(NamedTuple):
    file: str  # without its folder
    address: int
    symbol: str  # these two are empty if unknown
    source: str
    offset: int
    line: int


class Edge(NamedTuple):
    id: int
    source: Place
    target: Place
    taken: int
    calls: int
    first_seen: int
    kind: str

    @property
    def key(self) -> Key:
        return (*self.source[:2], *self.target[:2])


class Site(NamedTuple):
    at: Place
    target: Optional[Place]
    taken: int
    not_taken: int
    kind: str
    unknown: str


class CallPath(NamedTuple):
    edges: frozenset[Key]
    flags: PathFlag


class Edges:
    """Opening one checks the format."""

    def __init__(self, capture: Capture) -> None:
        self.facts: dict[str, Any] = capture.manifest["sections"]["edges"]
        self.source: str = self.facts["source"]
        self._rest = capture._read_file(self.facts["file"])
        edges = self._take("edges", f"<{PLACE}{PLACE}QQqI4x")
        sites = self._take("sites", f"<{PLACE}{PLACE}QQII")
        paths = self._take("paths", "<qq4I")
        self._ids = [id for (id,) in self._take("ids", "<I")]
        assert len(self._rest) == self.facts["textBytes"] and self._rest[-1] == 0

        self.edges = [self._edge(id, edge) for id, edge in enumerate(edges)]
        self.sites = [self._site(site) for site in sites]
        self._paths = {(tid, start, end): rest for start, end, tid, *rest in paths}
        assert list(self._paths) == sorted(self._paths)
        assert all(0 <= edge.calls <= self.facts["calls"] for edge in self.edges)

    def counts(self) -> Counter[Key]:
        counts = Counter({edge.key: edge.taken for edge in self.edges})
        assert len(counts) == len(self.edges), "an edge is listed twice"
        return counts

    def path(self, row: Row) -> CallPath:
        """What a retained or slowest call took."""
        flags, first, count = self._paths[row.nativeTid, row.startMonoNs, row.endMonoNs]
        ids = self._ids[first : first + count]
        assert len(ids) == count and ids == sorted(set(ids))
        return CallPath(frozenset(self.edges[id].key for id in ids), PathFlag(flags))

    def _take(self, key: str, layout: str) -> list[tuple[int, ...]]:
        size = self.facts[key] * struct.calcsize(layout)
        part, self._rest = self._rest[:size], self._rest[size:]
        return list(struct.iter_unpack(layout, part))

    def _text(self, offset: int) -> str:
        return self._rest[offset : self._rest.index(0, offset)].decode()

    def _place(self, fields: tuple[int, ...]) -> Place:
        address, file, symbol, offset, source, line = fields
        name = Path(self.facts["files"][file]["path"]).name
        return Place(
            name, address, self._text(symbol), self._text(source), offset, line
        )

    def _edge(self, id: int, fields: tuple[int, ...]) -> Edge:
        taken, calls, first_seen, kind = fields[12:]
        source, target = self._place(fields[:6]), self._place(fields[6:12])
        return Edge(id, source, target, taken, calls, first_seen, KINDS[kind])

    def _site(self, fields: tuple[int, ...]) -> Site:
        taken, not_taken, kind, unknown = fields[12:]
        at, target = self._place(fields[:6]), self._place(fields[6:12])
        direct = target if target.address else None
        return Site(at, direct, taken, not_taken, KINDS[kind], self._text(unknown))
