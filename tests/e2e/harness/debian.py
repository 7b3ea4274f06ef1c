# SPDX-License-Identifier: MIT
"""The distribution's servers and kernels, unpacked under build/ and never installed."""

import contextlib
import fcntl
import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Iterator

from .environment import BUILD

UNPACKED = BUILD / "unpacked"


class Unavailable(Exception):
    """This distribution has no such package. A test that meets this is skipped."""


def unpack(name: str, *packages: str, libraries: bool = True) -> Path:
    """Returns build/unpacked/NAME, which holds the packages' files as / would.

    A package may be a regular expression, which takes the match with the highest
    numbers. `libraries` adds those that the packages need and this machine lacks.
    """
    root = UNPACKED / name
    if root.exists():
        return root
    if not shutil.which("apt-get"):
        raise Unavailable(f"{name} comes from a Debian package, and apt-get is missing")
    with unpacking():
        try:
            _fetch(root, packages, libraries)
        except (RuntimeError, Unavailable):
            if os.geteuid() != 0:
                raise
            # The package lists may be absent, or name files that the mirror dropped.
            subprocess.run(["apt-get", "-qq", "update"])
            _fetch(root, packages, libraries)
    return root


def kernel_image(series: str) -> Path:
    """The newest cloud kernel of a series such as 6.1, as ROOT/boot/vmlinuz-RELEASE."""
    package = rf"linux-image-{re.escape(series)}\.\d.*-cloud-amd64-unsigned"
    [image] = unpack(f"linux-{series}", package, libraries=False).glob("boot/vmlinuz-*")
    return image


@contextlib.contextmanager
def unpacking() -> Iterator[None]:
    """Lets one of the tests that run side by side add to build/unpacked."""
    UNPACKED.mkdir(parents=True, exist_ok=True)
    with open(UNPACKED / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def library_path(root: Path) -> dict[str, str]:
    """The environment in which a program under `root` finds its libraries."""
    folders = [root / top / "x86_64-linux-gnu" for top in ("usr/lib", "lib")]
    return {"LD_LIBRARY_PATH": ":".join(map(str, folders))}


def _fetch(root: Path, patterns: tuple[str, ...], libraries: bool) -> None:
    if root.exists():
        return
    packages = [_newest(pattern) for pattern in patterns]
    if libraries:
        plan = _run("apt-get", "install", "-s", "--no-install-recommends", *packages)
        packages += re.findall(r"^Inst (lib\S+) \(", plan, re.MULTILINE)
    with tempfile.TemporaryDirectory(dir=UNPACKED) as scratch:
        _run("apt-get", "download", *sorted(set(packages)), folder=scratch)
        for archive in Path(scratch).glob("*.deb"):
            _run("dpkg-deb", "--extract", archive.name, "root", folder=scratch)
        Path(scratch, "root").rename(root)


def _newest(pattern: str) -> str:
    known = _run("apt-cache", "pkgnames").split()
    names = [name for name in known if name == pattern or re.fullmatch(pattern, name)]
    if not names:
        raise Unavailable(f"apt knows no package {pattern}")
    return max(names, key=lambda name: [int(n) for n in re.findall(r"\d+", name)])


def _run(*command: str, folder: str | None = None) -> str:
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"{' '.join(command)} failed:\n{done.stderr}")
    return done.stdout
