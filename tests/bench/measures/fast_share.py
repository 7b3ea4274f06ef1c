# SPDX-License-Identifier: MIT
"""The share of a file's functions that get a fast entry, and the whole fast path."""

import json
from pathlib import Path
from typing import Any

from harness import library_path, unpack
from results import Results
from session import Session

LIBRARIES = Path("/usr/lib/x86_64-linux-gnu")
POLICIES = ["auto", "proven", "sites"]


def redis_root() -> Path:
    return unpack("redis", "redis-server", "redis-tools")


def files() -> list[Path]:
    return [
        redis_root() / "usr/bin/redis-server",
        unpack("nginx", "nginx") / "usr/sbin/nginx",
        Path("/usr/bin/python3"),
        LIBRARIES / "libc.so.6",
        LIBRARIES / "libsqlite3.so.0",
        LIBRARIES / "libstdc++.so.6",
    ]


def listed(session: Session, file: Path, returns: str) -> list[dict[str, Any]]:
    # A file whose libraries cannot be found gets no uretprobe.
    words = ["list", "--json", "--returns", returns, str(file)]
    result = session.uprof.spawn(*words, env=library_path(redis_root())).wait(300)
    if result.returncode != 0:
        raise RuntimeError(f"cannot list {file}: {result.stderr}")
    return list(json.loads(result.stdout)["functions"])


def has_fast_entry(function: dict[str, Any]) -> bool:
    return all(s["emulated"] for s in function["sites"] if s["role"] == "entry")


def has_fast_path(function: dict[str, Any]) -> bool:
    return bool(function["cost"] == "fast")


def run(session: Session, results: Results) -> None:
    for file in files()[: 1 if session.quick else None]:
        listings = {returns: listed(session, file, returns) for returns in POLICIES}
        for label, test, functions in (
            ("fast entry", has_fast_entry, listings["auto"]),
            *((f"fast path, {r}", has_fast_path, listings[r]) for r in POLICIES),
        ):
            fast = sum(map(test, functions))
            share, note = 100 * fast / len(functions), f"{fast} of {len(functions)}"
            results.show(f"{file.name}, {label}", [share], "%", note)
