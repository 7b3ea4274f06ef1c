# SPDX-License-Identifier: MIT
"""What the tests of stack sampling share."""

import collections
from pathlib import Path
from typing import Callable, Sequence

from harness import Process, build
from harness.stacks import Stacks

RATE = 2000
SAMPLE = f"--sample={RATE}"
BROKEN = "[unknown callers]"
KERNEL = "[kernel]"

Paths = collections.Counter[tuple[str, ...]]


def frames_program(compiler: str = "gcc", *flags: str) -> Path:
    sources = ("unwinding/frames.c", "unwinding/frames.S")
    return build(*sources, compiler=compiler, flags=flags)


def start_frames(
    spawn: Callable[..., Process], program: Path | None = None, **options: object
) -> Process:
    target = spawn(program or frames_program(), **options)
    target.expect("ready")
    return target


def through(stacks: Stacks, name: str) -> Paths:
    """The paths that have this function, without the kernel's mark."""
    paths: Paths = collections.Counter()
    for path, count in stacks.paths().items():
        if name in path:
            paths[tuple(frame for frame in path if frame != KERNEL)] += count
    return paths


def whole_share(paths: Paths) -> float:
    return 1 - sum(n for path, n in paths.items() if path[0] == BROKEN) / paths.total()


def from_main(path: Sequence[str]) -> tuple[str, ...]:
    """A whole stack of the main thread, less what comes before the command."""
    assert path[0] == "_start", path
    return tuple(name for name in path[path.index("main") + 1 :] if name != "serve")
