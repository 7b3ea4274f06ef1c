# SPDX-License-Identifier: MIT
"""Where things are, and what this machine allows."""

import contextlib
import os
from pathlib import Path
from typing import Iterator

ROOT = Path(__file__).resolve().parents[3]
TARGETS = ROOT / "tests" / "targets"
BUILD = ROOT / os.environ.get("UPROF_TEST_BUILD", "build")
UPROF = BUILD / "uprof"
LONG = bool(os.environ.get("UPROF_TEST_LONG"))
SANITIZED = bool(os.environ.get("UPROF_TEST_SANITIZED"))

# Parallel tests share the system's files, and must not sway each other's plans.
os.environ["UPROF_IGNORE_OVERLAPS"] = "1"

NO_PRIVILEGES = "BPF tests need root"
CAPABILITIES = {
    "CAP_SYS_PTRACE": 19,
    "CAP_SYS_ADMIN": 21,
    "CAP_PERFMON": 38,
    "CAP_BPF": 39,
}
INITIAL_UID_MAP = ["0", "0", "4294967295"]


def scaled(seconds: float) -> float:
    """A timeout, stretched by UPROF_TEST_TIME_SCALE for slow machines."""
    return seconds * float(os.environ.get("UPROF_TEST_TIME_SCALE", "1"))


def missing_privileges() -> str:
    """Names what this process lacks for the BPF tests; empty if nothing."""
    uid_map = Path("/proc/self/uid_map")
    if uid_map.exists() and uid_map.read_text().split() != INITIAL_UID_MAP:
        return "privileges outside this user namespace"
    status = Path("/proc/self/status").read_text()
    held = int(status.split("CapEff:")[1].split()[0], 16)
    return ", ".join(name for name, bit in CAPABILITIES.items() if not held >> bit & 1)


@contextlib.contextmanager
def sudo_user_keeps(folder: Path) -> Iterator[None]:
    """Hides sudo from children, then gives what root made in `folder` to its user."""
    uid, gid = os.environ.pop("SUDO_UID", None), os.environ.pop("SUDO_GID", "-1")
    os.environ.pop("SUDO_USER", None)
    try:
        yield
    finally:
        if uid and int(uid) == folder.stat().st_uid:
            for path in folder.rglob("*"):
                os.chown(path, int(uid), int(gid), follow_symlinks=False)
