# SPDX-License-Identifier: MIT
"""Made captures whose calls have chosen places in time."""

from support.made_captures import STARTED, call, function, write_capture


def at(start, end, depth=0, **columns):
    """A call between two times, in ns after the capture began."""
    times = {"startMonoNs": STARTED + start, "endMonoNs": STARTED + end}
    return call(end - start, depth=depth, **times, **columns)


def timed(start, wall, **columns):
    """The same by its duration."""
    return at(start, start + wall, **columns)


def rows(*calls, **keys):
    return function(sorted(calls, key=lambda made: made["endMonoNs"]), **keys)


def still_open(start, depth=0):
    """The keys for rows() that give its function one open call."""
    row = {"nativeTid": 43, "pid": 42, "depth": depth, "startMonoNs": STARTED + start}
    return {"callsOpen": 1, "openCalls": [row]}


def capture_in(folder, **functions):
    return write_capture(folder / f"made-{len(list(folder.iterdir()))}", functions)
