# SPDX-License-Identifier: MIT
"""A reader of captures that shares no code with uprof, and checks all that it reads."""

import hashlib
import json
import struct
from pathlib import Path
from typing import Any, Iterator, NamedTuple


class Row(NamedTuple):
    """The base columns, named as the format names them."""

    sequence: int
    nativeTid: int
    iteration: int
    startMonoNs: int
    endMonoNs: int
    startThreadCpuNs: int
    endThreadCpuNs: int
    raised: int
    pid: int
    depth: int
    runqueueNs: int
    blockedNs: int
    returnValue: int
    flags: int

    @property
    def wallNs(self) -> int:
        return self.endMonoNs - self.startMonoNs

    @property
    def cpuNs(self) -> int:
        return self.endThreadCpuNs - self.startThreadCpuNs


FATES = ("callsSeen", "callsFiltered", "callsLost", "callsOpen")


class Capture:
    """Opening one checks the format and the books of every function."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.manifest: dict[str, Any] = json.loads((path / "manifest.json").read_text())
        self.timing: dict[str, dict[str, Any]] = self.manifest["timing"]
        self.errors: dict[str, int] = self.manifest["observerErrors"]
        self.started = int(self.manifest["startedMonoNs"])
        self.finished = int(self.manifest["finishedMonoNs"])
        self._check_manifest()
        self._rows = {label: self._read_ring(label) for label in self.timing}

    def rows(self, label: str) -> list[Row]:
        """The retained rows, oldest first."""
        self._books(label)
        return self._rows[label]

    def calls(self, label: str) -> int:
        """Calls that made a row, retained or not."""
        return int(self._books(label)["callsSeen"])

    def entries(self, label: str) -> int:
        """Calls of any fate, which must equal the target's own count."""
        return sum(self._books(label)[fate] for fate in FATES)

    def exact_calls(self, label: str) -> int:
        """As calls(), and checks that none was lost, filtered or left open."""
        assert self.entries(label) == self.calls(label), (
            self._books(label),
            self.errors,
        )
        return self.calls(label)

    def _books(self, label: str) -> dict[str, Any]:
        assert label in self.timing, f"{label} is not among {list(self.timing)[:20]}"
        return self.timing[label]

    def _check_manifest(self) -> None:
        manifest = self.manifest
        assert (manifest["formatVersion"], manifest["kind"]) == (1, "uprof")
        assert tuple(manifest["baseColumns"][: len(Row._fields)]) == Row._fields
        assert manifest["binaryFormat"]["byteorder"] == "little"
        assert manifest["binaryFormat"]["scalarBytes"] == 8
        assert {"pid", "stopSignal", "sampleTypes", "sources"} <= manifest.keys()
        assert 0 < self.started <= self.finished
        assert all(count >= 0 for count in self.errors.values())

    def _read_ring(self, label: str) -> list[Row]:
        books = self.timing[label]
        seen, retained = books["callsSeen"], books["rowsRetained"]
        assert all(books[key] >= 0 for key in (*FATES, "rowsDropped")), label
        assert seen == retained + books["rowsDropped"], label
        assert retained == min(seen, books["ringRows"]), label
        assert books["ringRows"] <= self.manifest["rowsPerPhaseMaximum"], label
        if books["path"] is None:
            assert retained == 0, label
            return []

        slots = list(self._read_slots(label))
        assert retained <= len(slots) <= books["ringRows"], label
        sequences = range(seen - retained, seen)
        rows = [slots[sequence % books["ringRows"]] for sequence in sequences]
        previous_end = self.started
        for sequence, row in zip(sequences, rows):
            assert row.sequence == sequence, (label, row)
            assert self.started <= row.startMonoNs <= row.endMonoNs, (label, row)
            assert previous_end <= row.endMonoNs <= self.finished, (label, row)
            assert row.raised in (0, 1) and row.depth >= 0, (label, row)
            previous_end = row.endMonoNs
        return rows

    def _read_slots(self, label: str) -> Iterator[Row]:
        books = self.timing[label]
        samples = self.manifest["sampleColumns"].get(label, [])
        columns = len(self.manifest["baseColumns"]) + len(samples)
        assert books["columnsPerRow"] == columns, label
        assert not Path(books["path"]).is_absolute(), label
        data = (self.path / books["path"]).read_bytes()
        assert len(data) == books["bytes"], label
        assert hashlib.sha256(data).hexdigest() == books["sha256"], label
        for values in struct.iter_unpack(f"<{columns}q", data):
            yield Row(*values[: len(Row._fields)])
