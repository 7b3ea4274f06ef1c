# SPDX-License-Identifier: MIT
"""Runs make, for the tests of what it builds and installs."""

import fcntl
from pathlib import Path
from typing import Callable

from harness import BUILD, ROOT, Process, Result

Spawn = Callable[..., Process]

# The make that started the tests must not pass its own options on.
FRESH_MAKE = {"MAKEFLAGS": "", "MAKELEVEL": ""}


def make_in(spawn: Spawn, tree: Path, *args: object, timeout: float = 100) -> Result:
    return spawn("make", *args, cwd=tree, env=FRESH_MAKE).wait(timeout)


def make(spawn: Spawn, *args: object) -> Result:
    """In this tree, with the objects under test, for which the tests take turns."""
    with open(BUILD / "make.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        return make_in(spawn, ROOT, f"BUILD={BUILD}", *args)


def made(spawn: Spawn, *args: object) -> None:
    result = make(spawn, *args)
    assert result.returncode == 0, result
