# SPDX-License-Identifier: MIT
"""Writes captures with chosen contents, from the format's description alone."""

import collections
import hashlib
import json
import math
import statistics
import struct

import pytest

from harness import Row
from harness.capture import Cut

BASE_COLUMNS = list(Row._fields)
FLAGS = ["endIsUpperBound", "endedAtTailJump", "pairingUncertain", "cpuUnknown"]
UPPER_BOUND, TAIL_JUMP, UNCERTAIN, CPU_UNKNOWN = 1, 2, 4, 8
FIRST_SAMPLE_UNREAD = 16
STARTED = 5_000_000_000
WINDOW = 2_000_000_000
OBSERVER_WIDTH = 20
RANKS = {"p50": 500, "p90": 900, "p99": 990, "p999": 999}


def call(wall, cpu=None, **columns):
    """A call that lasts `wall` ns. `columns` may name base and sample columns.

    A sample is a number, a str, bytes, a Cut, or None if it could not be read.
    """
    return {"wall": wall, "cpu": wall // 2 if cpu is None else cpu, **columns}


def function(calls=(), ring=None, samples=None, stored=True, slowest=100, **entry):
    """`samples` maps names to types, and `entry` goes into the manifest as it is,
    such as kind="span", where="arg0 > 1" or callsFiltered=3."""
    calls = list(calls)
    return {
        "calls": calls,
        "ring": len(calls) if ring is None else ring,
        "samples": samples or {},
        "stored": stored,
        "slowest": slowest,
        "entry": entry,
    }


def row_of(sequence, made):
    end = STARTED + 10**9 + sequence * 1000
    return {
        "sequence": sequence,
        "nativeTid": 43,
        "iteration": -1,
        "startMonoNs": end - made["wall"],
        "endMonoNs": end,
        "startThreadCpuNs": 1000,
        "endThreadCpuNs": 1000 + made["cpu"],
        "pid": 42,
        **made,
    }


def stored_distribution(values):
    def bucket(value):
        shift = max(value.bit_length() - 7, 0)
        return 64 * shift + (value >> shift)

    buckets = sorted(collections.Counter(map(bucket, values)).items())
    return {
        "count": len(values),
        "total": sum(values),
        "sumOfSquares": str(sum(value * value for value in values)),
        "min": min(values, default=0),
        "max": max(values, default=0),
        "buckets": " ".join(f"{index}:{count}" for index, count in buckets),
    }


def stored_statistics(calls):
    doubts = UPPER_BOUND | TAIL_JUMP | UNCERTAIN
    timed = [made for made in calls if not made.get("flags", 0) & doubts]
    split = [made for made in timed if not made.get("flags", 0) & CPU_UNKNOWN]
    return {
        "calls": len(calls),
        "raised": sum(made.get("raised", 0) for made in calls),
        "flagged": {
            name: sum(made.get("flags", 0) >> bit & 1 for made in calls)
            for bit, name in enumerate(FLAGS)
        },
        "splitWallNs": sum(made["wall"] for made in split),
        "runqueueNs": sum(made.get("runqueueNs", 0) for made in split),
        "blockedNs": sum(made.get("blockedNs", 0) for made in split),
        "wallNs": stored_distribution([made["wall"] for made in timed]),
        "cpuNs": stored_distribution([made["cpu"] for made in split]),
    }


def encode_samples(made, samples, strings):
    """The call with numbers for samples. `strings` maps (bytes, is cut) to an index."""
    made = dict(made)
    for index, name in enumerate(samples):
        value = made.get(name, 0)
        if value is None:
            made["flags"] = made.get("flags", 0) | FIRST_SAMPLE_UNREAD << index
            made[name] = 0
        elif isinstance(value, (str, bytes)):
            data = value.encode() if isinstance(value, str) else value
            made[name] = strings.setdefault(
                (data, isinstance(value, Cut)), len(strings)
            )
        elif value >= 2**63:
            made[name] = value - 2**64
    return made


def write_listed(path, data):
    if not data:
        return None
    path.write_bytes(data)
    digest = hashlib.sha256(data).hexdigest()
    return {"path": path.name, "bytes": len(data), "sha256": digest}


def slowest_dropped(calls, made):
    dropped = enumerate(calls[: max(len(calls) - made["ring"], 0)])
    rows = [row_of(*pair) for pair in dropped if not pair[1].get("flags", 0) & 7]
    return sorted(rows, key=lambda row: -row["wall"])[: made["slowest"]]


def write_ring(path, calls, ring, columns, byteorder="little"):
    """Returns the keys of `timing` that uprof and the Python observer share."""
    layout = struct.Struct(f"{'<' if byteorder == 'little' else '>'}{len(columns)}q")
    slots = [bytes(layout.size)] * ring
    for sequence in range(max(len(calls) - ring, 0), len(calls)):
        row = row_of(sequence, calls[sequence])
        slots[sequence % ring] = layout.pack(*(row.get(name, 0) for name in columns))
    data = b"".join(slots)
    if ring:
        path.write_bytes(data)
    return {
        "callsSeen": len(calls),
        "rowsRetained": min(len(calls), ring),
        "rowsDropped": max(len(calls) - ring, 0),
        "path": path.name if ring else None,
        "bytes": len(data),
        "sha256": hashlib.sha256(data).hexdigest() if ring else None,
    }


def common_keys(functions):
    return {
        "pid": 42,
        "startedMonoNs": STARTED,
        "finishedMonoNs": STARTED + WINDOW,
        "stopSignal": None,
        "sampleColumns": {name: list(f["samples"]) for name, f in functions.items()},
        "sources": {},
        "observerErrors": {},
    }


def write_capture(folder, functions, extra_columns=(), byteorder="little", **keys):
    """The nth function's rows are in n.bin. Returns the folder."""
    folder.mkdir()
    base = BASE_COLUMNS + list(extra_columns)
    timing, strings, slowest = {}, {}, b""
    for index, (label, made) in enumerate(functions.items()):
        calls = [encode_samples(c, made["samples"], strings) for c in made["calls"]]
        slow_rows = slowest_dropped(calls, made)
        columns = base + list(made["samples"])
        path = folder / f"{index}.bin"
        timing[label] = {
            **write_ring(path, calls, made["ring"], columns, byteorder),
            **dict.fromkeys(("callsFiltered", "callsLost", "callsOpen"), 0),
            "ringRows": made["ring"],
            "columnsPerRow": len(columns),
            "slowestRows": len(slow_rows),
            "slowestOffset": len(slowest),
            "samplesUnread": [
                sum(bool(c.get("flags", 0) & FIRST_SAMPLE_UNREAD << bit) for c in calls)
                for bit in range(len(made["samples"]))
            ],
            **made["entry"],
        }
        slowest += b"".join(
            row.get(name, 0).to_bytes(8, byteorder, signed=True)
            for row in slow_rows
            for name in columns
        )
        if made["stored"] and made["calls"]:
            timing[label]["statistics"] = stored_statistics(made["calls"])
    texts = b"".join(
        (len(data) | is_cut << 31).to_bytes(4, byteorder) + data
        for data, is_cut in strings
    )
    manifest = {
        **common_keys(functions),
        "strings": write_listed(folder / "strings.bin", texts),
        "slowest": write_listed(folder / "slowest.bin", slowest),
        "slowestMaximum": 100,
        "formatVersion": 1,
        "kind": "uprof",
        "program": "demo",
        "rowsPerPhaseMaximum": 16000,
        "baseColumns": base,
        "sampleTypes": {n: list(f["samples"].values()) for n, f in functions.items()},
        "binaryFormat": {"byteorder": byteorder, "scalarBytes": 8, "flags": FLAGS},
        "timing": timing,
        **keys,
    }
    (folder / "manifest.json").write_text(json.dumps(manifest))
    return folder


def write_observer_capture(folder, functions, ring):
    """In the Python observer's layout, since moved. Returns the JSON file."""
    folder.mkdir()
    timing = {}
    for index, (label, made) in enumerate(functions.items()):
        columns = BASE_COLUMNS[:8] + list(made["samples"])
        columns += [None] * (OBSERVER_WIDTH - len(columns))
        entry = write_ring(folder / f"loop.{index}.bin", made["calls"], ring, columns)
        timing[label] = entry | {"path": f"/where/it/was/{entry['path']}"}
    manifest = {
        **common_keys(functions),
        "kind": "loop",
        "rowsPerPhaseMaximum": ring,
        "baseColumns": BASE_COLUMNS[:8],
        "binaryFormat": {
            "byteorder": "little",
            "scalarBytes": 8,
            "columnsPerRow": OBSERVER_WIDTH,
        },
        "timing": timing,
    }
    (folder / "loop.json").write_text(json.dumps(manifest))
    return folder / "loop.json"


def set_key(path, keys, value):
    """Rewrites one value of the manifest at `path`; Ellipsis removes it."""
    manifest = json.loads(path.read_text())
    *parents, last = keys.split(".")
    holder = manifest
    for key in parents:
        holder = holder[key]
    if value is ...:
        del holder[last]
    else:
        holder[last] = value
    path.write_text(json.dumps(manifest))


def assert_describes(distribution, values):
    ordered = sorted(values)
    assert distribution["total"] == sum(values)
    assert (distribution["min"], distribution["max"]) == (ordered[0], ordered[-1])
    assert distribution["mean"] == pytest.approx(statistics.fmean(values))
    assert distribution["stdev"] == pytest.approx(statistics.pstdev(values))
    for key, per_mille in RANKS.items():
        exact = ordered[math.ceil(len(values) * per_mille / 1000) - 1]
        assert distribution[key] == pytest.approx(exact, rel=0.01), key


def assert_refused(result, *words):
    """One line with a cause and a remedy, and nothing that could pass for a result."""
    assert (result.returncode, result.stdout) == (1, ""), result
    assert result.stderr.count("\n") == 1 and "; " in result.stderr, result.stderr
    for word in words:
        assert word in result.stderr


def unwrapped(text):
    return " ".join(text.split())
