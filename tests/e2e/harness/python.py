# SPDX-License-Identifier: MIT
"""A CPython with -X perf, which Debian 12 lacks."""

import shutil
import subprocess
from pathlib import Path

from .debian import UNPACKED, Unavailable, unpacking

CHECK = "import sys; sys.activate_stack_trampoline; print(sys.executable)"


def python_with_perf() -> Path:
    """Python 3.12 from PATH, or else conda-forge's, kept in build/unpacked."""
    if found := shutil.which("python3.12"):
        done = subprocess.run([found, "-c", CHECK], capture_output=True, text=True)
        if done.returncode == 0:
            return Path(done.stdout.strip())
    folder = UNPACKED / "python3.12"
    python = folder / "bin" / "python3.12"
    with unpacking():
        if not python.exists() and shutil.which("micromamba"):
            create = ["micromamba", "create", "-qy", "-p", str(folder)]
            subprocess.run([*create, "-c", "conda-forge", "python=3.12"])
    if not python.exists():
        raise Unavailable("python3.12 is not on PATH, and micromamba did not fetch it")
    return python
