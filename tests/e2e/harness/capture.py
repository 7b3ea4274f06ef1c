# SPDX-License-Identifier: MIT
"""A reader of captures that shares no code with uprof, and checks all that it reads."""

import hashlib
import json
import struct
from pathlib import Path
from typing import Any, Iterator, NamedTuple, Optional, Union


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


class Cut(str):
    """The start of a string that was longer than what was kept."""


# Strings are decoded as UTF-8 with surrogateescape; an unread sample is None.
Samples = dict[str, Optional[Union[int, str]]]
Call = tuple[Row, Samples]

FIRST_SAMPLE_UNREAD = 16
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
        self.strings = list(self._read_strings())
        self._slowest_file = self._read_file(self.manifest.get("slowest"))
        self._calls = {label: self._read_ring(label) for label in self.timing}
        self._rows = {
            label: [row for row, _ in calls] for label, calls in self._calls.items()
        }

    def rows(self, label: str) -> list[Row]:
        """The retained rows, oldest first."""
        self._books(label)
        return self._rows[label]

    def samples(self, label: str) -> list[Samples]:
        """The samples of each of rows(), by name."""
        self._books(label)
        return [samples for _, samples in self._calls[label]]

    def slowest(self, label: str) -> list[Call]:
        """The slowest of all calls seen, retained or not, slowest first."""
        books = self._books(label)
        start = books.get("slowestOffset", 0)
        size = books.get("slowestRows", 0) * books["columnsPerRow"] * 8
        dropped = list(self._decode(label, self._slowest_file[start : start + size]))
        assert all(row.sequence < books["rowsDropped"] for row, _ in dropped), label
        timed = [call for call in dropped + self._calls[label] if not call[0].flags & 7]
        timed.sort(key=lambda call: -call[0].wallNs)
        return timed[: self.manifest["slowestMaximum"]]

    def unread(self, label: str) -> dict[str, int]:
        """For each sample column, the calls seen in which it could not be read."""
        counts = self._books(label).get("samplesUnread", [])
        return dict(zip(self.manifest["sampleColumns"][label], counts))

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

    def _read_ring(self, label: str) -> list[Call]:
        books = self.timing[label]
        seen, retained = books["callsSeen"], books["rowsRetained"]
        assert all(books[key] >= 0 for key in (*FATES, "rowsDropped")), label
        assert seen == retained + books["rowsDropped"], label
        assert retained == min(seen, books["ringRows"]), label
        assert books["ringRows"] <= self.manifest["rowsPerPhaseMaximum"], label
        if books["path"] is None:
            assert retained == 0, label
            return []

        slots = list(self._decode(label, self._read_file(books)))
        assert retained <= len(slots) <= books["ringRows"], label
        sequences = range(seen - retained, seen)
        rows = [slots[sequence % books["ringRows"]] for sequence in sequences]
        previous_end = self.started
        for sequence, (row, _) in zip(sequences, rows):
            assert row.sequence == sequence, (label, row)
            assert self.started <= row.startMonoNs <= row.endMonoNs, (label, row)
            assert previous_end <= row.endMonoNs <= self.finished, (label, row)
            assert row.raised in (0, 1) and row.depth >= 0, (label, row)
            previous_end = row.endMonoNs
        return rows

    def _read_file(self, entry: Optional[dict[str, Any]]) -> bytes:
        if entry is None:
            return b""
        assert not Path(entry["path"]).is_absolute(), entry
        data: bytes = (self.path / entry["path"]).read_bytes()
        assert len(data) == entry["bytes"], entry
        assert hashlib.sha256(data).hexdigest() == entry["sha256"], entry
        return data

    def _read_strings(self) -> Iterator[str]:
        data = self._read_file(self.manifest.get("strings"))
        offset = 0
        while offset < len(data):
            is_cut, length = divmod(struct.unpack_from("<I", data, offset)[0], 1 << 31)
            offset += 4 + length
            assert length <= 4096 and offset <= len(data)
            text = data[offset - length : offset].decode(errors="surrogateescape")
            yield Cut(text) if is_cut else text

    def _decode(self, label: str, data: bytes) -> Iterator[Call]:
        names = self.manifest["sampleColumns"].get(label, [])
        types = self.manifest["sampleTypes"].get(label, [])
        base = len(self.manifest["baseColumns"])
        assert self.timing[label]["columnsPerRow"] == base + len(names), label
        for values in struct.iter_unpack(f"<{base + len(names)}q", data):
            row = Row(*values[: len(Row._fields)])
            samples: Samples = {}
            for index, name in enumerate(names):
                value = values[base + index]
                if row.flags & FIRST_SAMPLE_UNREAD << index:
                    samples[name] = None
                elif types[index] == "string":
                    assert 0 <= value < len(self.strings), (label, row)
                    samples[name] = self.strings[value]
                else:
                    samples[name] = (
                        value % 2**64 if types[index] == "unsigned" else value
                    )
            yield row, samples
